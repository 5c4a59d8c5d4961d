//! What a worktree's reflog and commits cannot show by themselves, and places in a reflog.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Landing, json};
use crate::base::capability::Capability;
use crate::finding::Result;
use crate::git::{Branch, LogEntry, Oid, Repo};

/// For a worktree with no assignment. It lies in the worktree's git directory, and goes with it.
const FILE: &str = "msd-receipt.json";

/// `tip`, on `branch`, is work for `target`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub branch: Option<Branch>,
    pub tip: Oid,
    pub target: Branch,
    /// Where 0.1.0 and 0.2.0 noted the last landing. It is read as a [`Landing`].
    pub(super) result: Option<Oid>,
    /// For a worktree without an assignment, oldest first.
    #[serde(default)]
    pub landings: Vec<Landing>,
    /// For a worktree without an assignment, the forbidden moves of a reflog that went to the trash.
    #[serde(default)]
    pub excesses: Vec<Excess>,
}

impl Receipt {
    pub fn new(branch: Option<Branch>, tip: Oid, target: Branch) -> Self {
        Self { branch, tip, target, result: None, landings: Vec::new(), excesses: Vec::new() }
    }

    /// The receipt of a worktree that has no assignment.
    pub fn of_worktree(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        let Some(mut receipt) = json::read::<Self>(repo, &git_dir.join(FILE))? else {
            return Ok(None);
        };
        let landing = receipt.take_landing(repo, receipt.tip);
        receipt.landings.extend(landing);
        Ok(Some(receipt))
    }

    /// The landing that an earlier release noted here. Its change is that of the commit which it
    /// made; a fast-forward made none, and its change starts at `base`.
    pub(super) fn take_landing(&mut self, repo: &Repo, base: Oid) -> Option<Landing> {
        let result = self.result.take()?;
        let parent = repo.commit(result).ok().and_then(|commit| commit.parents.first().copied());
        let from = parent.filter(|_| result != self.tip).unwrap_or(base);
        Some(Landing { tip: self.tip, result, target: self.target.clone(), from, to: result })
    }

    pub fn leave_in(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        json::write(repo, &git_dir.join(FILE), self)
    }
}

/// A move that the role did not allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excess {
    pub capability: Capability,
    /// The reflog's words for it.
    pub entry: String,
}

/// A place in a reflog, which is found again after older entries have expired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    index: usize,
    pub entry: LogEntry,
}

impl Mark {
    pub fn end_of(log: &[LogEntry]) -> Option<Self> {
        Some(Self { entry: log.last()?.clone(), index: log.len() - 1 })
    }

    pub fn entries_after<'a>(&self, log: &'a [LogEntry]) -> &'a [LogEntry] {
        let own = &self.entry;

        // Expiry only takes entries out, so the marked one is at its old index or before it.
        let candidates = &log[..log.len().min(self.index + 1)];
        let found = candidates.iter().rposition(|entry| {
            entry.new == own.new && entry.time == own.time && entry.message == own.message
        });

        match found {
            Some(at) => &log[at + 1..],
            None => &log[log.iter().take_while(|entry| entry.time < own.time).count()..],
        }
    }
}
