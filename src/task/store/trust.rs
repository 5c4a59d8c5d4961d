//! The project's commands that the user has approved.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{json, layout};
use crate::finding::Result;
use crate::git::{Branch, Repo};
use crate::policy::Commands;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trust {
    approvals: Vec<ApprovalFile>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ApprovalFile {
    /// Where they were read. A later approval there replaces this one.
    branch: Branch,
    commands: Commands,
}

impl Trust {
    fn file(repo: &Repo) -> PathBuf {
        layout::path(repo, "trust.json")
    }

    pub fn read(repo: &Repo) -> Result<Self> {
        Ok(json::read(repo, &Self::file(repo))?.unwrap_or_default())
    }

    pub fn covers(&self, commands: &Commands) -> bool {
        self.approvals.iter().any(|approval| approval.commands == *commands)
    }

    pub fn approve(&mut self, branch: &Branch, commands: &Commands) {
        self.approvals.retain(|approval| approval.branch != *branch);
        self.approvals.push(ApprovalFile { branch: branch.clone(), commands: commands.clone() });
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        json::write(repo, &Self::file(repo), self)
    }
}
