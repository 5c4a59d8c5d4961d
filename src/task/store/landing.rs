//! The one stored fact about work that has reached a target.

use serde::{Deserialize, Serialize};

use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};

/// A worktree's commits up to `tip` reached `target` in the commit `result`.
///
/// It counts only while the target contains `result`. So a reset of the target cancels it, with
/// nothing to be told or rewritten.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub tip: Oid,
    pub result: Oid,
    pub target: Branch,
    /// The change that it made is the one from this commit to `to`. A revert undoes that change.
    pub from: Oid,
    pub to: Oid,
    /// Whether `revert` has made that change its task's work again.
    #[serde(default)]
    pub is_given_back: bool,
}

impl Landing {
    /// The landing of the commits up to `tip`, which took `target` from the commit `from` to `result`.
    pub fn new(tip: Oid, target: &Branch, from: Oid, result: Oid) -> Self {
        Self { tip, result, target: target.clone(), from, to: result, is_given_back: false }
    }
    pub fn counts_in(&self, repo: &Repo, target_tip: Oid) -> Result<bool> {
        repo.holds(target_tip, self.result)
    }

    /// Whether the commits that show its change are still there.
    pub fn has_change(&self, repo: &Repo) -> bool {
        self.from != self.to && repo.has_object(self.from) && repo.has_object(self.to)
    }
}
