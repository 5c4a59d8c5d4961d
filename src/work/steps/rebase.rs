//! Undoing a rebase that the first release began in the worktree itself. A rebase is now made in
//! a scratch checkout, so only that release's journals hold this step.

use serde::{Deserialize, Serialize};

use super::{keep_files, undo_files};
use crate::finding::Result;
use crate::git::{Checkout, Head, Oid, OperationKind, Repo, Scope};
use crate::task::session::Session;
use crate::task::store::TrashEntry;
use crate::work::worktree::reflog;

#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    pub checkout: Checkout,
    pub from: Head,
    base: Oid,
    saved: TrashEntry,
}

impl Replay {
    pub fn recover(&self, session: &Session) -> Result<()> {
        let repo = &session.repo;
        let checkout = &self.checkout;
        if !checkout.git_dir.is_dir() || !checkout.root.is_dir() {
            return Ok(());
        }

        match repo.operation(checkout)? {
            Some(operation) if operation.kind == OperationKind::Rebase && self.is_ours(repo)? => {
                self.abort(session)?
            }
            // A person has taken over.
            Some(_) => return Ok(()),
            None => {}
        }
        if repo.head(&checkout.git_dir)? != self.from {
            return Ok(());
        }

        let changes = repo.changes(self.from.commit, self.base)?;
        let tree = repo.commit(self.base)?.tree;
        undo_files::put_back(
            session,
            &self.saved.name,
            checkout,
            self.from.commit,
            tree,
            &changes,
        )?;
        self.saved.delete(repo)
    }

    /// Whether every move of HEAD since it left the branch is signed by the killed command.
    fn is_ours(&self, repo: &Repo) -> Result<bool> {
        let log = repo.head_log(&self.checkout)?;
        let start = log.iter().rposition(|entry| entry.old == self.from.commit);
        let is_unstarted = repo.head(&self.checkout.git_dir)? == self.from;
        Ok(is_unstarted || start.is_some_and(|start| log[start..].iter().all(reflog::is_ours)))
    }

    fn abort(&self, session: &Session) -> Result<()> {
        let repo = &session.repo;
        let checkout = &self.checkout;
        if repo.head(&checkout.git_dir)? == self.from {
            return checkout.forget_rebase();
        }

        // Someone may have edited the files that the abort resets.
        let dirt = repo.dirt(checkout, Scope::EachFile)?;
        let edited: Vec<_> = dirt.paths().into_iter().cloned().collect();
        keep_files::rescue(session, &self.saved.name, checkout, &edited)?;
        repo.abort_rebase(checkout)
    }
}
