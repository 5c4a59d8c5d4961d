//! What a command that runs in a worktree is told of it.

use std::path::PathBuf;
use std::process::Command;

use crate::finding::Result;
use crate::git::{self, Branch, Repo};
use crate::policy::Phase;
use crate::store::{gate, ports};

#[derive(Clone)]
pub struct Variables {
    pub name: String,
    target: Branch,
    primary: PathBuf,
    port: u16,
}

impl Variables {
    pub fn new(repo: &Repo, name: &str, target: &Branch) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            target: target.clone(),
            primary: repo.project_folder(),
            port: ports::allot(repo, name, None)?,
        })
    }

    /// The same place and port, at work for another name.
    pub fn on_behalf_of(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// Whom a command of this phase runs for, as a person would say it.
    pub fn subject(&self, phase: Phase) -> String {
        if phase == Phase::Verify && self.name == gate::NAME {
            return format!("{} alone", self.target);
        }
        self.name.clone()
    }

    pub fn set_for(&self, command: &mut Command) {
        git::clear_aim(command);
        command
            .env("MSD_NAME", &self.name)
            .env("MSD_TARGET", self.target.to_string())
            .env("MSD_PRIMARY", &self.primary)
            .env("MSD_PORT", self.port.to_string());
    }
}
