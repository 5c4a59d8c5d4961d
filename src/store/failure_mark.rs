//! That a worktree's work has failed the gate. It only informs `status`: the next `land` tries again.

use serde::{Deserialize, Serialize};

use super::json;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};

const FILE: &str = "msd-failed.json";

#[derive(Serialize, Deserialize)]
pub struct FailureMark {
    /// The commit that failed. A later one by the worker has not been tried.
    pub tip: Oid,
}

impl FailureMark {
    pub fn is_on(repo: &Repo, checkout: &Checkout, tip: Oid) -> Result<bool> {
        let mark: Option<Self> = json::read(repo, &checkout.git_dir.join(FILE))?;
        Ok(mark.is_some_and(|mark| mark.tip == tip))
    }

    pub fn leave_in(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        json::write(repo, &checkout.git_dir.join(FILE), self)
    }
}
