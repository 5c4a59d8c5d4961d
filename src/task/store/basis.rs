//! What a task's work rests on. Only the owner's commands change it.

use serde::{Deserialize, Serialize};

use super::Name;
use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};

/// A basis remembers so many of the commits that the work no longer rests on.
const MOST_SUPERSEDED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// The commit that the worker was given. Its HEAD must descend from it.
    pub base: Oid,
    /// Where the commits that are to land begin. Usually `base`. If the owner chose a base that is
    /// ahead of the target, their merge-base.
    pub start: Oid,
    /// The task whose work this one is stacked on.
    pub parent: Option<Parent>,
    /// Commits that a merge has left in the branch's history, though its files no longer rest on them.
    pub superseded: Vec<Oid>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub name: Name,
    /// Tells the parent from a later task of its name.
    pub(super) token: String,
}

/// A conflicted merge that the owner has left for the worker to finish.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingMerge {
    pub merged: Oid,
    /// What the work rests on once the merge is committed.
    pub basis: Basis,
    /// Whether `merged` is from the task's own remote branch.
    pub is_pull: bool,
}

impl Basis {
    /// On no other task. What `target` lacks of `base` will land with the work.
    pub fn on_commit(repo: &Repo, base: Oid, target: &Branch) -> Result<Self> {
        let target_tip = repo.tip(target)?.unwrap_or(base);
        let start = repo.merge_base(base, target_tip)?.unwrap_or(target_tip);
        Ok(Self { base, start, parent: None, superseded: Vec::new() })
    }

    /// On a commit of another task, which is that task's to land.
    pub fn on_task(parent: Parent, commit: Oid) -> Self {
        Self { base: commit, start: commit, parent: Some(parent), superseded: Vec::new() }
    }

    pub fn supersede(&mut self, commits: &[Oid]) {
        self.superseded.retain(|commit| !commits.contains(commit));
        self.superseded.extend(commits);
        self.superseded.drain(..self.superseded.len().saturating_sub(MOST_SUPERSEDED));
    }
}
