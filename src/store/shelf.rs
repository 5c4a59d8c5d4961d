//! The edits that a worker has put aside. The list lies in the worktree's git directory, and so is
//! private to it; a ref holds each commit, since `git gc` overlooks another worktree's own refs.

use serde::{Deserialize, Serialize};

use super::json;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};

const FILE: &str = "msd-shelf.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Shelf {
    /// Oldest first. Each has the files as its tree, and as its parents HEAD and what was staged.
    pub commits: Vec<Oid>,
}

impl Shelf {
    pub fn read(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        Ok(json::read(repo, &checkout.git_dir.join(FILE))?.unwrap_or_default())
    }

    pub fn save(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        json::write(repo, &checkout.git_dir.join(FILE), self)
    }

    pub fn ref_of(commit: Oid) -> String {
        format!("refs/msd/shelf/{commit}")
    }
}
