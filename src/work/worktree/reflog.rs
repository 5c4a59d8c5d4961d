//! Reading from a reflog what was done to a branch.

use crate::base::capability::{Capabilities, Capability};
use crate::finding::Result;
use crate::git::{self, Branch, LogEntry, Oid, Repo};
use crate::task::store::{Assignment, Excess, Mark};

/// How `align` signs its move. Every other entry that starts with `msd ` is the owner's.
pub const ALIGN_ACTION: &str = "msd align";
pub const DISPATCH_ACTION: &str = "msd dispatch";
pub const FETCH_ACTION: &str = "msd fetch";
pub const LAND_ACTION: &str = "msd land";
pub const REPAIR_ACTION: &str = "msd repair";
pub const REVERT_ACTION: &str = "msd revert";
pub const SYNC_ACTION: &str = "msd sync";
pub const RESTORE_ACTION: &str = "msd restore";

/// Whether git msd itself made the move.
pub fn is_ours(entry: &LogEntry) -> bool {
    entry.message.starts_with("msd ") || entry.message.ends_with(git::OWN_SPELLING)
}

/// Whether the log accounts for every move from `mark`, or else from its start, up to `tip`.
/// git expires the entries of commits that a reset left behind sooner than the others.
pub fn is_unbroken(repo: &Repo, log: &[LogEntry], mark: Option<&Mark>, tip: Oid) -> bool {
    let entries = mark.map_or(log, |mark| mark.entries_after(log));
    let mut at = mark.map(|mark| mark.entry.new).or(entries.first().and_then(|first| first.old));

    for entry in entries {
        // Some logs do not say where a move started. A plain commit still starts at its parent.
        let commit =
            entry.message.starts_with("commit: ").then(|| repo.commit(entry.new).ok()).flatten();
        let start = commit.and_then(|commit| commit.parents.first().copied()).or(entry.old);
        if start.is_some() && at.is_some() && start != at {
            return false;
        }
        at = Some(entry.new);
    }
    !log.is_empty() && at == Some(tip)
}

/// Whether the last entry only gives up a cherry-pick or revert of several commits. git logs that
/// `--abort` as a reset to where the sequence began.
fn aborts_a_sequence(log: &[LogEntry]) -> bool {
    let Some((last, before)) = log.split_last() else { return false };
    let is_step = |entry: &&LogEntry| {
        ["cherry-pick: ", "revert: ", "commit (cherry-pick): "]
            .iter()
            .any(|start| entry.message.starts_with(start))
    };

    last.message == format!("reset: moving to {}", last.new)
        && before.iter().rev().take_while(is_step).any(|step| step.old == Some(last.new))
}

/// A fast-forward is `align`, but `git merge` and `git pull --rebase` make one too where they can.
fn permits(allowed: Capabilities, needed: Capability, entry: &LogEntry) -> bool {
    let is_git_fast_forward = needed == Capability::Align && !is_ours(entry);
    allowed.has(needed)
        || is_git_fast_forward && allowed.has(Capability::Merge)
        || is_git_fast_forward
            && allowed.has(Capability::Rewrite)
            && entry.message.starts_with("pull")
}

/// Whether the entry commits one of the merges that the owner has handed over.
fn finishes_hand_over(repo: &Repo, entry: &LogEntry, assignment: &Assignment) -> bool {
    entry.message.starts_with("commit (merge)")
        && repo.commit(entry.new).is_ok_and(|commit| {
            matches!(commit.parents[..], [_, merged] if assignment.handed_over.contains(&merged))
        })
}

/// The moves that need more than `allowed`; with an assignment, those since its mark.
pub fn excesses(
    repo: &Repo,
    log: &[LogEntry],
    assignment: Option<&Assignment>,
    allowed: Capabilities,
) -> Vec<Excess> {
    let mark = assignment.and_then(|assignment| assignment.mark.as_ref());
    let mut excesses = Vec::new();
    let audited = mark.map_or(log, |mark| mark.entries_after(log));
    for (index, entry) in audited.iter().enumerate() {
        if aborts_a_sequence(&audited[..=index])
            || entry.message.ends_with(git::OWN_SPELLING)
            || assignment.is_some_and(|assignment| finishes_hand_over(repo, entry, assignment))
        {
            continue;
        }
        // A branch that is deleted and made again has a new log, which starts wherever it was put.
        let is_remade = entry.old.is_none()
            && entry.message.starts_with("branch: Created")
            && mark.is_some_and(|mark| mark.entry.new != entry.new);
        let needed = if is_remade { Some(Capability::ForceMove) } else { capability(repo, entry) };

        if let Some(capability) = needed.filter(|&capability| !permits(allowed, capability, entry))
        {
            excesses.push(Excess { capability, entry: entry.message.clone() });
        }
    }
    excesses
}

/// What a move needed; `None` for one that moved nothing, or was the owner's.
fn capability(repo: &Repo, entry: &LogEntry) -> Option<Capability> {
    classify(entry, || {
        let commit = repo.commit(entry.new);
        commit.is_ok_and(|commit| commit.parents == Vec::from_iter(entry.old))
    })
}

/// `adds_one_commit` is asked only where the entry's words say nothing.
fn classify(entry: &LogEntry, adds_one_commit: impl FnOnce() -> bool) -> Option<Capability> {
    let (action, detail) = entry.message.split_once(": ").unwrap_or((&entry.message, ""));
    let program = action.split(' ').next().unwrap_or_default();
    let is_creation = action == "branch" && detail.starts_with("Created");
    if entry.old == Some(entry.new) || is_creation {
        return None;
    }

    Some(match program {
        _ if action == ALIGN_ACTION => Capability::Align,
        _ if is_ours(entry) => return None,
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
        _ if adds_one_commit() => Capability::Commit,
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

/// Where an owner's last rebase has put the branch, if that left it commits on top of `base`.
pub fn last_replay(repo: &Repo, log: &[LogEntry], base: Oid) -> Result<Option<Oid>> {
    let last = log.iter().rfind(|entry| entry.message.ends_with(git::OWN_SPELLING));
    let Some(last) = last.filter(|last| repo.has_object(last.new)) else { return Ok(None) };
    let is_in_base = repo.has_object(base) && repo.contains(base, last.new)?;
    Ok(Some(last.new).filter(|_| !is_in_base))
}

/// Where the branch was put by each move that may have brought in commits, and that was neither the
/// owner's nor a merge that the owner handed over. A fork that `dispatch` did not make is one.
pub fn intakes(repo: &Repo, log: &[LogEntry], assignment: Option<&Assignment>) -> Vec<Oid> {
    let fork = log.first().filter(|first| !is_ours(first));
    let moves = log.iter().filter(|entry| {
        capability(repo, entry).is_some_and(|needed| needed != Capability::Commit)
            && !assignment.is_some_and(|assignment| finishes_hand_over(repo, entry, assignment))
    });
    fork.into_iter().chain(moves).map(|entry| entry.new).collect()
}

/// Whether the log goes back to where the branch was forked. One that starts with a restore, or
/// with a checkout of the branch's own remote copy, says nothing of the commits before it.
pub fn is_complete(log: &[LogEntry], branch: Option<&Branch>) -> bool {
    log.first().is_some_and(|first| {
        let source = first.message.strip_prefix("branch: Created from ");
        let is_fork = source.is_some_and(|source| {
            branch.is_none_or(|branch| !source.ends_with(&format!("/{branch}")))
        });
        first.old.is_none() && (is_fork || first.message == DISPATCH_ACTION || branch.is_none())
    })
}

/// Whether the log shows the branch being forked at `tip`, and nothing since.
pub fn is_untouched(log: &[LogEntry], branch: Option<&Branch>, tip: Oid) -> bool {
    is_complete(log, branch) && log.iter().all(|entry| entry.new == tip)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u8) -> Oid {
        Oid::digest(&[number]).unwrap()
    }

    fn entry(old: Option<u8>, new: u8, message: &str) -> LogEntry {
        LogEntry { old: old.map(id), new: id(new), time: new.into(), message: message.into() }
    }

    #[test]
    fn each_move_needs_the_capability_of_its_command() {
        for (message, needed) in [
            ("commit: add", Some(Capability::Commit)),
            ("commit (amend): add", Some(Capability::Rewrite)),
            ("commit (merge): add", Some(Capability::Merge)),
            ("merge main: Fast-forward", Some(Capability::Align)),
            ("pull: Merge made by the 'ort' strategy.", Some(Capability::Merge)),
            ("pull --rebase (finish): refs/heads/a onto 1", Some(Capability::Rewrite)),
            ("reset: moving to main", Some(Capability::Reset)),
            ("msd align: Fast-forward", Some(Capability::Align)),
            ("msd repair: updating HEAD", None),
            ("", Some(Capability::ForceMove)),
        ] {
            assert_eq!(classify(&entry(Some(1), 2, message), || false), needed, "{message}");
        }
    }

    #[test]
    fn another_tools_move_is_a_commit_only_if_it_adds_one() {
        let moved = entry(Some(1), 2, "jj export");
        assert_eq!(classify(&moved, || true), Some(Capability::Commit));
        assert_eq!(classify(&moved, || false), Some(Capability::ForceMove));
        assert_eq!(classify(&entry(Some(1), 1, "reset: moving to HEAD"), || false), None);
    }

    #[test]
    fn a_mark_is_found_after_older_entries_have_expired() {
        let log = [entry(None, 1, "a"), entry(Some(1), 2, "b"), entry(Some(2), 3, "c")];
        let mark = Mark::end_of(&log[..2]).unwrap();
        for expired in 0..3 {
            assert_eq!(mark.entries_after(&log[expired..]), &log[2..]);
        }
    }

    #[test]
    fn a_log_that_starts_at_the_branchs_own_remote_copy_is_incomplete() {
        let branch = Branch::new("a");
        let from = |source: &str| [entry(None, 1, &format!("branch: Created from {source}"))];
        assert!(is_complete(&from("main"), branch.as_ref()));
        assert!(!is_complete(&from("refs/remotes/origin/a"), branch.as_ref()));
        assert!(!is_complete(&[entry(Some(1), 2, "commit: add")], branch.as_ref()));
    }
}
