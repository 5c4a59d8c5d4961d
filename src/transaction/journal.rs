//! Steps that take several changes are written down first, so that the next command can finish or
//! undo one that was cut short.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::disk;
use crate::finding::{Code, Finding, Result};
use crate::git::{Checkout, Head, Oid, Repo};
use crate::steps::{Creation, Removal, Replay, Restoration};
use crate::store::{json, lock};

const FOLDER: &str = "journal";

/// The names under which the steps are stored are fixed.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    #[serde(rename = "create")]
    Create(Creation),
    /// A checkout is being moved to `to`, or is merging it.
    #[serde(rename = "shift")]
    MoveHead { checkout: Checkout, from: Head, to: Oid, is_merge: bool },
    #[serde(rename = "replay")]
    Rebase(Replay),
    #[serde(rename = "retire")]
    Remove(Removal),
    #[serde(rename = "restore")]
    Restore(Restoration),
}

/// One entry of the journal. Each worktree has at most one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The command that was running, ready to paste.
    pub command: String,
    /// The worktree that it is about.
    pub name: String,
    pub process: u32,
    pub step: Step,
}

impl Pending {
    pub fn begin(repo: &Repo, command: &str, name: &str, step: Step) -> Result<Self> {
        let pending = Self {
            command: command.to_owned(),
            name: name.to_owned(),
            process: std::process::id(),
            step,
        };
        json::write(&pending.file(repo)?, &pending)?;
        Ok(pending)
    }

    pub fn file(&self, repo: &Repo) -> Result<PathBuf> {
        let digest = Oid::digest(self.name.as_bytes())?;
        Ok(json::path(repo, FOLDER).join(format!("{}.json", digest.short())))
    }

    /// Notes how far the step has come.
    pub fn advance(&mut self, repo: &Repo, step: Step) -> Result<()> {
        self.step = step;
        json::write(&self.file(repo)?, self)
    }

    pub fn end(self, repo: &Repo) -> Result<()> {
        Ok(disk::remove(&self.file(repo)?)?)
    }

    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        json::files_in(repo, FOLDER)?
            .iter()
            .filter_map(|file| json::read(file).transpose())
            .collect()
    }

    pub fn finding(&self) -> Finding {
        let command = &self.command;
        Finding::error(
            Code::Interrupted,
            format!("`{command}` was stopped half way; nothing is lost"),
        )
        .about(&self.name)
        .hint(format!("`{command}` again finishes it"))
    }
}

/// The steps that were cut short. While a command holds the lock, its step is merely under way.
pub fn interrupted(repo: &Repo) -> Vec<Finding> {
    match Pending::all(repo) {
        Ok(pending) if pending.is_empty() || lock::holder(repo).is_some() => Vec::new(),
        Ok(pending) => pending.iter().map(Pending::finding).collect(),
        Err(error) => error.findings(),
    }
}
