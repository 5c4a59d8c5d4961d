//! The files that set a team up: a policy, new records, and hooks. Each command plans its edits
//! first, so that a dry run is the plan without the act.

pub mod cite;
pub mod draft;
mod guess;
pub mod import;
pub mod init;
pub mod reopen;
pub mod scaffold;
mod series;
mod starter;
mod toml_file;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate, serialize};
use crate::finding::{Code, Context, Finding, Result};
use crate::hosts::Host;
use crate::policy::records::Folder;
use crate::task::Mode;
use crate::task::session::Session;

/// What one file should be.
pub struct Edit {
    pub path: PathBuf,
    /// `None` if it should not exist.
    pub content: Option<Vec<u8>>,
    pub is_executable: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Created,
    Updated,
    Removed,
    Unchanged,
}

impl Edit {
    pub fn write(path: PathBuf, content: impl Into<Vec<u8>>) -> Self {
        Self { path, content: Some(content.into()), is_executable: false }
    }

    pub fn remove(path: PathBuf) -> Self {
        Self { path, content: None, is_executable: false }
    }

    /// A settings file may be a link into someone's dot-files, and has to stay one.
    fn real_path(&self) -> PathBuf {
        disk::real_path(&self.path)
    }

    /// The edit that puts the file back as it is now.
    fn undoing(&self) -> Result<Self> {
        let content = disk::unless_absent(fs::read(self.real_path()))?;
        Ok(Self { path: self.path.clone(), content, is_executable: false })
    }

    fn effect(&self) -> Result<Effect> {
        Ok(match (self.undoing()?.content, &self.content) {
            (old, new) if old == *new => Effect::Unchanged,
            (None, _) => Effect::Created,
            (_, None) => Effect::Removed,
            _ => Effect::Updated,
        })
    }

    fn apply(&self) -> Result<()> {
        let Some(content) = &self.content else { return Ok(relocate::remove(&self.path)?) };

        let path = self.real_path();
        disk::write_atomically(&path, content)?;
        if self.is_executable {
            disk::change_mode(&path, |_| 0o755)?;
        }
        Ok(())
    }
}

/// The plan of a command that writes files.
#[derive(Default)]
pub struct Edits {
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
    pub advice: Vec<Advice>,
}

/// What is left for the user to do.
pub enum Advice {
    PolicyInPlace,
    CommitPolicy,
    /// The file of commands that were guessed.
    ReadCommands(RepoPath),
    ImportsCurrent,
    /// The folders of the team's own records.
    TakenUp(Vec<Folder>),
    /// A file that worktrees get only from a commit.
    Commit(&'static str),
    ZshPath(PathBuf),
    Trust(&'static Host),
}

#[derive(Serialize)]
pub struct Written {
    pub dry_run: bool,
    pub files: Vec<WrittenFile>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub advice: Vec<Advice>,
}

#[derive(Serialize)]
pub struct WrittenFile {
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    pub action: Effect,
}

impl Edits {
    pub fn carry_out(self, mode: Mode) -> Result<Written> {
        let mut files = Vec::new();
        let mut changes = Vec::new();
        for edit in self.edits {
            let action = edit.effect()?;
            files.push(WrittenFile { path: edit.path.clone(), action });
            if action != Effect::Unchanged {
                changes.push(edit);
            }
        }
        if !mode.is_dry_run() {
            apply_all_or_none(&changes)?;
        }

        Ok(Written {
            dry_run: mode.is_dry_run(),
            files,
            findings: self.findings,
            advice: self.advice,
        })
    }
}

fn apply_all_or_none(edits: &[Edit]) -> Result<()> {
    let undoings: Vec<_> = edits.iter().map(Edit::undoing).collect::<Result<_>>()?;
    for (done, edit) in edits.iter().enumerate() {
        if let Err(error) = edit.apply() {
            let undone = undoings[..done].iter().rev().try_for_each(Edit::apply);
            undone.with_context(|| format!("{error}; and undoing the other edits failed"))?;
            return Err(error).context("nothing was changed");
        }
    }
    Ok(())
}

/// Refuses a caller who lacks `capability`. Anyone may see what would be written.
pub fn permit(session: &Session, capability: Capability, mode: Mode) -> Result<()> {
    if mode.is_dry_run() { Ok(()) } else { session.caller()?.require(capability) }
}

/// The checkout at hand, for a command that writes files there and needs `capability` for it.
pub fn writable_root(session: &Session, capability: Capability, mode: Mode) -> Result<&Path> {
    let Some(root) = &session.repo.here.root else {
        return Err(Finding::error(Code::Usage, "this command needs a checkout to write to").into());
    };
    permit(session, capability, mode)?;
    Ok(root)
}

/// A string as TOML writes it.
fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edits_before_one_that_fails_are_undone() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
        fs::write(&old, "before").unwrap();
        let edits = [old.clone(), new.clone(), new.join("below-a-file")]
            .map(|path| Edit::write(path, "after"));

        assert!(apply_all_or_none(&edits).is_err());
        assert_eq!(fs::read_to_string(old).unwrap(), "before");
        assert!(!new.exists());
    }
}
