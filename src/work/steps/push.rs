//! Pushing a worktree's commit to a remote branch.

use serde::{Deserialize, Serialize};

use crate::finding::Result;
use crate::git::{Checkout, Oid, RemoteBranch, Repo};

#[derive(Clone, Serialize, Deserialize)]
pub struct Push {
    pub to: RemoteBranch,
    pub commit: Oid,
    /// Where the remote branch must be.
    pub lease: Option<Oid>,
    /// Where git and its hooks run.
    #[serde(default)]
    pub checkout: Option<Checkout>,
}

impl Push {
    pub fn run(&self, repo: &Repo) -> Result<()> {
        repo.push(self.checkout.as_ref(), &self.to, self.commit, self.lease)
    }

    /// For one that was killed. git notes a push only once the remote has taken it.
    pub fn has_arrived(&self, repo: &Repo) -> Result<bool> {
        match repo.last_seen(&self.to)? {
            Some(seen) => repo.holds(seen, self.commit),
            None => Ok(false),
        }
    }
}
