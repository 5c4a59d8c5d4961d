//! `repair --rebase`: a worktree's own commits are replayed on its base, or nothing changes.

use serde::{Deserialize, Serialize};

use super::HeadMove;
use crate::base::disk;
use crate::finding::Result;
use crate::git::{Checkout, Head, Oid, OperationKind, Repo, Scope};
use crate::store::TrashEntry;

/// A rebase that is under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    pub checkout: Checkout,
    pub from: Head,
    pub base: Oid,
    pub saved: TrashEntry,
}

impl Replay {
    pub fn undo(&self, repo: &Repo) -> Result<()> {
        if self.checkout.git_dir.is_dir() && self.checkout.root.is_dir() {
            self.undo_with(repo, true).map(drop)
        } else {
            Ok(())
        }
    }

    /// Copies the edited files to the trash, and says whether there were any.
    fn salvage(&self, repo: &Repo) -> Result<bool> {
        let mut has_any = false;
        for path in repo.dirt(&self.checkout, Scope::EachFile)?.paths() {
            let file = path.on_disk(&self.checkout.root);
            if file.is_file() {
                disk::copy_file(&file, &path.on_disk(&self.saved.files(repo)))?;
                has_any = true;
            }
        }
        Ok(has_any)
    }

    /// Aborts the rebase unless it has finished, and says whether it has. Where time has passed,
    /// someone may have edited the files that the abort resets, so those are `salvaged`.
    pub fn undo_with(&self, repo: &Repo, salvaged: bool) -> Result<bool> {
        let checkout = &self.checkout;
        let mut has_salvage = false;
        if repo
            .operation(checkout)?
            .is_some_and(|operation| operation.kind == OperationKind::Rebase)
        {
            has_salvage = salvaged && self.salvage(repo)?;
            // A rebase that was killed while it wrote its notes has moved nothing, and cannot be aborted.
            let is_unstarted = repo.head(&checkout.git_dir)? == self.from;
            if is_unstarted { checkout.forget_rebase()? } else { repo.abort_rebase(checkout)? }
        }
        if repo.head(&checkout.git_dir)? != self.from {
            return Ok(true);
        }

        HeadMove {
            repo,
            checkout,
            from: &self.from,
            changes: &repo.changes(self.from.commit, self.base)?,
        }
        .undo(self.base)?;

        if !has_salvage {
            self.saved.delete(repo)?;
        }
        Ok(false)
    }
}
