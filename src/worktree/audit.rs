//! Reading from a reflog what was done to a branch.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::capability::{Capabilities, Capability};
use crate::git::{Branch, LogEntry, Oid, Repo};

/// How `align` signs its move. Every other entry that starts with `msd ` is the owner's.
pub const ALIGN_ACTION: &str = "msd align";
pub const DISPATCH_ACTION: &str = "msd dispatch";

/// A place in a reflog, which is found again after older entries have expired.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    index: usize,
    entry: LogEntry,
}

impl Mark {
    pub fn end_of(log: &[LogEntry]) -> Option<Self> {
        Some(Self { entry: log.last()?.clone(), index: log.len() - 1 })
    }

    fn entries_after<'a>(&self, log: &'a [LogEntry]) -> &'a [LogEntry] {
        let own = &self.entry;
        let is_same = |entry: &LogEntry| {
            (entry.new, entry.time, &entry.message) == (own.new, own.time, &own.message)
        };
        let found = log[..log.len().min(self.index + 1)].iter().rposition(is_same);
        &log[found.map_or_else(
            || log.iter().take_while(|entry| entry.time < own.time).count(),
            |at| at + 1,
        )..]
    }
}

/// A move that the role did not allow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excess {
    pub capability: Capability,
    /// The reflog's words for it.
    pub entry: String,
}

/// The moves after `mark` that need more than `allowed`.
pub fn excesses(
    repo: &Repo,
    log: &[LogEntry],
    mark: Option<&Mark>,
    allowed: Capabilities,
) -> Vec<Excess> {
    let moves = mark.map_or(log, |mark| mark.entries_after(log)).iter();
    // A branch that is deleted and made again has a new log, which starts wherever it was put.
    let is_remade = |entry: &LogEntry| {
        entry.old.is_none() && mark.is_some_and(|mark| mark.entry.new != entry.new)
    };
    let needs = |entry: &LogEntry| match capability(repo, entry) {
        None if is_remade(entry) && entry.message.starts_with("branch: Created") => {
            Some(Capability::ForceMove)
        }
        known => known,
    };
    let excess = |entry: &LogEntry| {
        let capability = needs(entry).filter(|&capability| !allowed.has(capability))?;
        Some(Excess { capability, entry: entry.message.clone() })
    };
    moves.filter_map(excess).collect()
}

fn capability(repo: &Repo, entry: &LogEntry) -> Option<Capability> {
    let (action, detail) = entry.message.split_once(": ").unwrap_or((&entry.message, ""));
    let program = action.split(' ').next().unwrap_or_default();
    let is_creation = action == "branch" && detail.starts_with("Created");
    if entry.old == Some(entry.new) || is_creation {
        return None;
    }
    Some(match program {
        _ if action == ALIGN_ACTION => Capability::Align,
        "msd" => return None,
        "commit" if action.contains("(amend)") => Capability::Rewrite,
        "commit" if action.contains("(merge)") => Capability::Merge,
        "commit" | "cherry-pick" | "revert" | "am" => Capability::Commit,
        _ if entry.old.is_none() => return None,
        "merge" | "pull" if detail.starts_with("Fast-forward") => Capability::Align,
        "rebase" | "filter-branch" => Capability::Rewrite,
        _ if action.ends_with("(finish)") => Capability::Rewrite,
        "merge" | "pull" => Capability::Merge,
        "reset" => Capability::Reset,
        "checkout" => Capability::Switch,
        "branch" | "fetch" | "push" | "" => Capability::ForceMove,
        // Other tools word their entries themselves.
        _ if repo
            .commit(entry.new)
            .is_ok_and(|commit| commit.parents == Vec::from_iter(entry.old)) =>
        {
            Capability::Commit
        }
        _ => Capability::ForceMove,
    })
}

/// The commits that the log shows to have been made here, oldest first, with their rewrites.
pub fn own_commits<'a>(repo: &Repo, log: &'a [LogEntry]) -> Vec<&'a LogEntry> {
    let mut own = Vec::new();
    for entry in log {
        let is_rewrite =
            || entry.message.contains("(finish)") || entry.message.starts_with("commit (amend)");
        if capability(repo, entry) == Some(Capability::Commit) || !own.is_empty() && is_rewrite() {
            own.push(entry);
        }
    }
    own
}

/// Whether `tip` holds a commit that the log shows to have been made here.
pub fn shows_work(repo: &Repo, log: &[LogEntry], tip: Oid) -> Result<bool> {
    for entry in own_commits(repo, log).iter().rev() {
        if repo.has_object(entry.new) && repo.contains(tip, entry.new)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the log goes back to where the branch was forked. One that starts with a restore, or
/// with a checkout of the branch's own remote copy, says nothing of the commits before it.
pub fn is_complete(log: &[LogEntry], branch: Option<&Branch>) -> bool {
    log.first().is_some_and(|first| {
        let source = first.message.strip_prefix("branch: Created from ");
        let is_fork = source
            .is_some_and(|source| branch.is_none_or(|own| !source.ends_with(&format!("/{own}"))));
        first.old.is_none() && (is_fork || first.message == DISPATCH_ACTION || branch.is_none())
    })
}

/// Whether the log shows the branch being forked at `tip`, and nothing since.
pub fn is_untouched(log: &[LogEntry], branch: Option<&Branch>, tip: Oid) -> bool {
    is_complete(log, branch) && log.iter().all(|entry| entry.new == tip)
}
