//! Pushing a worktree's commit to a remote branch.

use serde::{Deserialize, Serialize};

use crate::finding::Result;
use crate::git::{Oid, RemoteBranch, Repo};

#[derive(Clone, Serialize, Deserialize)]
pub struct Push {
    pub to: RemoteBranch,
    pub commit: Oid,
    /// The one commit that it may replace.
    pub lease: Option<Oid>,
}

impl Push {
    pub fn run(&self, repo: &Repo) -> Result<()> {
        repo.push(&self.to, self.commit, self.lease)
    }

    /// For one that was killed. git notes a push only once the remote has taken it.
    pub fn has_arrived(&self, repo: &Repo) -> Result<bool> {
        match repo.last_seen(&self.to)? {
            Some(seen) => repo.holds(seen, self.commit),
            None => Ok(false),
        }
    }
}
