//! Whether a target has undone work that it took from a worktree earlier. The worktree's own
//! commits cannot tell that once it has been synced, or has gone on working.

use super::{Worktree, squashed};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::store::Delivery;

/// The paths of the delivery, if `target` has undone every one of them. Later work may well undo some.
pub fn paths(repo: &Repo, delivery: &Delivery, target: Oid) -> Result<Vec<RepoPath>> {
    if !repo.has_object(delivery.from) || !repo.has_object(delivery.to) {
        return Ok(Vec::new());
    }

    let changes = repo.changes(Some(delivery.from), delivery.to)?;
    let undone = squashed::undone(repo, &changes, target)?;
    if undone.len() < changes.len() {
        return Ok(Vec::new());
    }
    Ok(undone.into_iter().cloned().collect())
}

impl Worktree {
    /// Whether `source` lacks all that the worktree is on record as having delivered.
    pub fn is_undone_in(&self, repo: &Repo, source: Oid) -> Result<bool> {
        is_whole(repo, self.assignment.as_ref().and_then(|own| own.delivery), source)
    }
}

pub fn is_whole(repo: &Repo, delivery: Option<Delivery>, source: Oid) -> Result<bool> {
    let Some(delivery) = delivery else { return Ok(false) };
    Ok(!paths(repo, &delivery, source)?.is_empty())
}
