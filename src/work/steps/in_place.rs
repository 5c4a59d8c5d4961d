//! Steps that were made in a checkout itself, where someone may have worked since they were killed.
//! No command begins one: they come only from a journal that the store's upgrade has converted.

use serde::{Deserialize, Serialize};

use super::{Done, HeadMove, Restoration, keep_files, undo_files};
use crate::finding::Result;
use crate::git::{Branch, Checkout, Head, Merged, Oid, OperationKind, Repo, Scope};
use crate::policy::Disposable;
use crate::task::session::Session;
use crate::task::store::TrashEntry;
use crate::work::worktree::reflog;

use super::keep_files::FileFilter;
use super::restore::Checkpoint;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InPlace {
    Merge(Box<HeadMove>),
    Rebase(Box<Replay>),
    Restore(Box<Restoration>),
}

impl InPlace {
    /// The checkout and the branch that its git may have locked.
    pub fn place(&self) -> (Option<&Checkout>, Option<&Branch>) {
        match self {
            Self::Merge(merge) => (Some(&merge.checkout), merge.branch()),
            Self::Rebase(replay) => (Some(&replay.checkout), replay.from.branch.as_ref()),
            Self::Restore(restoration) => {
                (restoration.checkout.as_ref(), restoration.branch.as_ref())
            }
        }
    }

    /// A merge or a rebase is undone. A restoration that has begun is finished, and has a result.
    pub fn recover(
        self,
        session: &Session,
        name: &str,
        checkpoint: Checkpoint<'_>,
    ) -> Result<Option<Done>> {
        match self {
            Self::Merge(merge) => undo_merge(session, name, &merge).map(|()| None),
            Self::Rebase(replay) => replay.recover(session).map(|()| None),
            Self::Restore(restoration) => finish_restoration(session, *restoration, checkpoint),
        }
    }
}

fn undo_merge(session: &Session, name: &str, merge: &HeadMove) -> Result<()> {
    let repo = &session.repo;
    let HeadMove { checkout, from, to, .. } = merge;
    if !checkout.root.is_dir() || !checkout.git_dir.is_dir() {
        return Ok(());
    }
    let head = repo.head(&checkout.git_dir)?;
    let (Some(start), Some(now)) = (from.commit, head.commit) else { return Ok(()) };
    if checkout.merging().is_some_and(|other| other != *to) {
        return Ok(());
    }

    if head == *from {
        // No merge that conflicts was ever begun, so such a one is a person's.
        let Merged::Tree(tree) = repo.merge_trees(Some(checkout), start, *to)? else {
            return Ok(());
        };
        undo_files::undo_move(session, name, checkout, Some(start), tree)?;
    } else if checkout.merging().is_none() || !repo.contains(now, *to)? {
        return Ok(());
    }
    repo.forget_merge(checkout)
}

fn finish_restoration(
    session: &Session,
    mut restoration: Restoration,
    checkpoint: Checkpoint<'_>,
) -> Result<Option<Done>> {
    let repo = &session.repo;
    if let Some(checkout) = &restoration.checkout {
        let head = repo.head(&checkout.git_dir)?.commit;
        let edited =
            FileFilter::new(head, None, Disposable::default()).precious(repo, &checkout.root);
        keep_files::rescue(session, &restoration.entry.name, checkout, &edited)?;
        if !restoration.is_populated {
            checkout.copy_settings_from(&restoration.entry.git_dir(repo))?;
            repo.populate(checkout)?;
            restoration.is_populated = true;
        }
    } else if let Some(half) =
        repo.linked_at(&restoration.path)?.filter(|half| !half.index_file().exists())
    {
        half.unregister()?;
        repo.drop_unregistered(&restoration.path)?;
    }
    restoration.recover(session, checkpoint)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    pub checkout: Checkout,
    pub from: Head,
    base: Oid,
    saved: TrashEntry,
}

impl Replay {
    fn recover(&self, session: &Session) -> Result<()> {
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
