//! The edits that a worker has put aside. The list lies in the worktree's git directory, and so is
//! private to it; a ref holds each commit, since `git gc` overlooks another worktree's own refs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Oid, Repo};

const FILE: &str = "msd-shelf.json";
const COPIES: &str = "msd-shelf";

#[derive(Default, Serialize, Deserialize)]
pub struct Shelf {
    /// Oldest first. Each has the files as its tree, and as its parents HEAD and what was staged.
    pub commits: Vec<Oid>,
    /// For each `shelve` that found nothing, how many commits were on the shelf then. Its
    /// `--back` must not take an older entry.
    #[serde(default)]
    pub blanks: Vec<usize>,
    /// Entries that came back with conflicts, and can still be read as they were.
    #[serde(default)]
    pub kept: Vec<Oid>,
    /// The paths in which they conflicted.
    #[serde(default)]
    pub conflicted: Vec<RepoPath>,
    /// Set while files are being changed, so that the next command can settle what a kill leaves.
    #[serde(default)]
    pub moving: Option<ShelfMove>,
}

/// Files are on their way between `head` and `tree`, and the shelf holds all that is in `tree`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ShelfMove {
    pub head: Oid,
    pub tree: Oid,
    pub is_coming_back: bool,
}

impl Shelf {
    pub fn read(repo: &Repo, git_dir: &Path) -> Result<Self> {
        Ok(json::read(repo, &git_dir.join(FILE))?.unwrap_or_default())
    }

    pub fn save(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        json::write(repo, &git_dir.join(FILE), self)
    }

    pub fn ref_of(commit: Oid) -> String {
        format!("refs/msd/shelf/{commit}")
    }

    /// The refs that go when the shelf goes.
    pub fn refs(&self) -> impl Iterator<Item = String> {
        self.commits.iter().chain(&self.kept).map(|&commit| Self::ref_of(commit))
    }

    /// The folder with the very bytes of those files of an entry that git's filters would change.
    pub fn copies(git_dir: &Path, commit: Oid) -> PathBuf {
        git_dir.join(COPIES).join(commit.to_string())
    }
}
