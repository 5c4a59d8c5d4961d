//! The mark of the gate's own worktree, and what has been set up in it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{json, layout};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};

/// Stands for an assignment's name in its variables.
pub const NAME: &str = "msd-gate";

const FILE: &str = "msd-gate.json";

pub fn git_dir(repo: &Repo) -> PathBuf {
    layout::path(repo, "gate")
}

/// The gate's checkout, once there is one. Its folder may be gone.
pub fn checkout(repo: &Repo) -> Option<Checkout> {
    let git_dir = git_dir(repo);
    git_dir.exists().then(|| Checkout::registered_in(git_dir))
}

#[derive(Default, Serialize, Deserialize)]
pub struct GateMark {
    /// A digest of all that its last successful `setup` rested on.
    pub set_up: Option<Oid>,
    /// Whether a `setup` has begun there that no `teardown` has followed.
    #[serde(default)]
    pub needs_teardown: bool,
    /// What that `setup` and `.worktreeinclude` put there, if it is to be reused.
    #[serde(default)]
    pub provided: Option<Vec<Provided>>,
    /// The topmost paths that it made inside caches. Runs may change those, but not delete them.
    #[serde(default)]
    pub in_caches: BTreeSet<RepoPath>,
    /// Whether it changed tracked files, which no checkout keeps.
    #[serde(default)]
    pub edits_tracked_files: bool,
    /// Whether it left a process running.
    #[serde(default)]
    pub has_server: bool,
    /// Whether the owner has been told how to reuse the output of a slow `setup`.
    #[serde(default)]
    pub has_advised: bool,
    /// A digest of the attributes by which the files were written.
    #[serde(default)]
    pub attributes: Option<Oid>,
}

/// An untracked file or folder, with a fingerprint for each thing in it.
#[derive(Serialize, Deserialize)]
pub struct Provided {
    pub top: RepoPath,
    pub fingerprints: Vec<u64>,
}

impl GateMark {
    pub fn is_in(checkout: &Checkout) -> bool {
        checkout.git_dir.join(FILE).exists()
    }

    /// One that is damaged vouches for nothing, so the gate is set up again.
    pub fn read(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        match json::read(repo, &checkout.git_dir.join(FILE)) {
            Err(error) if !error.is_refusal() => Ok(Self::default()),
            read => Ok(read?.unwrap_or_default()),
        }
    }

    pub fn leave_in(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        json::write(repo, &checkout.git_dir.join(FILE), self)
    }
}
