//! Changes that have been planned and not made, for the plans that build on them: the later landings
//! of a batch, and the later previews of a dry run.

use std::collections::HashMap;

use super::Worktree;
use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};
use crate::task::store::Landing;

#[derive(Clone, Default)]
pub struct Planned {
    tips: HashMap<Branch, Oid>,
    /// By the worktree's name.
    landings: HashMap<String, Vec<Landing>>,
}

impl Planned {
    pub fn move_branch(&mut self, branch: &Branch, to: Oid) {
        self.tips.insert(branch.clone(), to);
    }

    /// `landings` takes the place of all that the worktree has.
    pub fn land(&mut self, name: &str, landings: Vec<Landing>) {
        self.landings.insert(name.to_owned(), landings);
    }

    /// Where a branch will be.
    pub fn tip(&self, repo: &Repo, branch: &Branch) -> Result<Option<Oid>> {
        match self.tips.get(branch) {
            Some(planned) => Ok(Some(*planned)),
            None => repo.tip(branch),
        }
    }

    /// As [`Self::tip`], where an absent branch is a refusal.
    pub fn require_tip(&self, repo: &Repo, branch: &Branch) -> Result<Oid> {
        match self.tips.get(branch) {
            Some(planned) => Ok(*planned),
            None => repo.require_tip(branch),
        }
    }

    /// Where a worktree's HEAD will be.
    pub fn head(&self, repo: &Repo, worktree: &Worktree) -> Result<Option<Oid>> {
        match &worktree.head.branch {
            Some(branch) => self.tip(repo, branch),
            None => Ok(worktree.head.commit),
        }
    }

    /// The landings that a worktree will have.
    pub fn landings<'a>(&'a self, worktree: &'a Worktree) -> &'a [Landing] {
        self.landings_named(&worktree.name).unwrap_or(&worktree.history.landings)
    }

    pub(super) fn landings_named(&self, name: &str) -> Option<&Vec<Landing>> {
        self.landings.get(name)
    }
}
