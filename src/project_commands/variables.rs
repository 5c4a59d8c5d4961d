//! What a command that runs in a worktree is told of it.

use std::path::PathBuf;
use std::process::Command;

use crate::base::wording;
use crate::finding::Result;
use crate::git::{self, Branch, Oid, Repo};
use crate::policy::Phase;
use crate::task::store::{gate, ports};

use crate::base::processes::PHASE_MARK;

pub const ID_MARK: &str = "MSD_ID";

#[derive(Clone)]
pub struct Variables {
    pub name: String,
    /// Whom the log of a command is named for.
    pub logged_as: String,
    /// Unique to the project and the worktree.
    pub id: String,
    target: Branch,
    primary: PathBuf,
    port: u16,
}

impl Variables {
    pub fn new(repo: &Repo, name: &str, target: &Branch) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            logged_as: name.to_owned(),
            id: id_of(repo, name)?,
            target: target.clone(),
            primary: repo.project_folder(),
            port: ports::allot(repo, name, None)?,
        })
    }

    /// The same place and port, at work for another name.
    pub fn on_behalf_of(self, name: &str) -> Self {
        Self { name: name.to_owned(), logged_as: name.to_owned(), ..self }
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
            .env_remove(PHASE_MARK)
            .env("MSD_NAME", &self.name)
            .env(ID_MARK, &self.id)
            .env("MSD_TARGET", self.target.to_string())
            .env("MSD_PRIMARY", &self.primary)
            .env("MSD_PORT", self.port.to_string());
    }
}

/// At most 63 bytes, which is what PostgreSQL takes. The digest keeps `a-b` and `a_b` apart.
pub fn id_of(repo: &Repo, name: &str) -> Result<String> {
    let digest = Oid::digest(name.as_bytes())?.short();
    Ok(format!("{}_{}_{}", repo.project_id()?, wording::identifier(name, 24), &digest[..6]))
}
