//! Assignments whose worktrees have been removed. Work that was stacked on one still has to learn
//! whether it landed, and what it was stacked on itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Assignment, Name, Parent, json};
use crate::base::{disk, relocate, token};
use crate::finding::Result;
use crate::git::Repo;

const FOLDER: &str = "former";
/// Past this many, the oldest are forgotten. Work that stood on one of those then needs a sync.
const MOST: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Former {
    /// With every landing that was known at its removal.
    pub assignment: Assignment,
    /// Whether it went with work that its target lacked.
    pub was_unlanded: bool,
}

impl Former {
    /// A restored assignment's token starts with its old one, and so has the same file.
    fn file(repo: &Repo, name: &Name, token: &str) -> PathBuf {
        let first: String =
            token.chars().filter(char::is_ascii_hexdigit).take(token::LENGTH).collect();
        json::path(repo, FOLDER).join(format!("{name}.{first}.json"))
    }

    pub fn of(repo: &Repo, parent: &Parent) -> Result<Option<Self>> {
        json::read(repo, &Self::file(repo, &parent.name, &parent.token))
    }

    /// Those of this name, newest first.
    pub fn named(repo: &Repo, name: &Name) -> Result<Vec<Self>> {
        let mut files = json::files_in(repo, FOLDER)?;
        files.retain(|file| {
            file.with_extension("").file_stem().is_some_and(|stem| stem == name.as_str())
        });
        files.sort_by_cached_key(|file| std::cmp::Reverse(disk::modified(file)));
        files.iter().filter_map(|file| json::read(repo, file).transpose()).collect()
    }

    /// All that can be read.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let files = json::files_in(repo, FOLDER)?;
        Ok(files.iter().filter_map(|file| json::read(repo, file).ok()?).collect())
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        json::write(repo, &Self::file(repo, &self.assignment.name, &self.assignment.token), self)
    }
}

/// Deletes the oldest of those past the limit.
pub fn prune(repo: &Repo) -> Result<()> {
    let mut files = json::files_in(repo, FOLDER)?;
    if files.len() > MOST {
        files.sort_by_cached_key(|file| std::cmp::Reverse(disk::modified(file)));
        files[MOST..].iter().try_for_each(|old| relocate::remove(old))?;
    }
    Ok(())
}
