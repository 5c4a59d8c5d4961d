//! What a worker has said of its work. It lies in the worktree's git directory, where the worker
//! writes it without the owner's lock.

use serde::{Deserialize, Serialize};

use super::json;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};

const FILE: &str = "msd-report.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerReport {
    pub kind: ReportKind,
    pub note: Option<String>,
    /// The commit that it is about.
    pub tip: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportKind {
    Done,
    Stuck,
}

impl WorkerReport {
    pub fn read(repo: &Repo, checkout: &Checkout) -> Result<Option<Self>> {
        json::read(repo, &checkout.git_dir.join(FILE))
    }

    pub fn leave_in(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        json::write(repo, &checkout.git_dir.join(FILE), self)
    }
}
