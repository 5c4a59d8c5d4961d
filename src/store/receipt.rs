//! The receipt that `land` leaves, and the places in a reflog that an assignment remembers.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::capability::Capability;
use crate::finding::Result;
use crate::git::{Branch, LogEntry, Oid, Repo};

/// For a worktree with no assignment. It lies in the worktree's git directory, and goes with it.
const FILE: &str = "msd-receipt.json";

/// `tip`, on `branch`, is work; and with a `result`, `land` has brought it to `target`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub branch: Option<Branch>,
    pub tip: Oid,
    pub target: Branch,
    /// The target's commit that holds the work, once there is one.
    pub result: Option<Oid>,
    /// For a worktree without an assignment, the forbidden moves of a reflog that went to the trash.
    #[serde(default)]
    pub excesses: Vec<Excess>,
}

impl Receipt {
    /// The receipt of a worktree that has no assignment.
    pub fn of_worktree(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        json::read(repo, &git_dir.join(FILE))
    }

    pub fn leave_in(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        json::write(repo, &git_dir.join(FILE), self)
    }
}

/// A move that the role did not allow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excess {
    pub capability: Capability,
    /// The reflog's words for it.
    pub entry: String,
}

/// A place in a reflog, which is found again after older entries have expired.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
