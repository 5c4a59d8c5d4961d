//! The mark of the gate's own worktree, and what has been set up in it.

use serde::{Deserialize, Serialize};

use super::json;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};

/// Stands for an assignment's name in its path and its variables.
pub const NAME: &str = "msd-gate";
const FILE: &str = "msd-gate.json";

#[derive(Default, Serialize, Deserialize)]
pub struct GateMark {
    /// A digest of all that its last successful `setup` rested on.
    pub set_up: Option<Oid>,
}

impl GateMark {
    pub fn is_in(checkout: &Checkout) -> bool {
        checkout.git_dir.join(FILE).exists()
    }

    pub fn read(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        Ok(json::read(repo, &checkout.git_dir.join(FILE))?.unwrap_or_default())
    }

    pub fn leave_in(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        json::write(repo, &checkout.git_dir.join(FILE), self)
    }
}
