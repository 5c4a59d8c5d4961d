//! One worktree's shelf, and the changes to it that keep it in step with the files.

use std::collections::HashSet;

use super::copies;
use crate::base::capability::Capability;
use crate::base::{relocate, token, wording};
use crate::finding::{Code, Context, Finding, Next, Result, hint, refuse_on_error};
use crate::git::{Change, Checkout, Oid, SpareIndex};
use crate::task::session::Session;
use crate::task::store::{EventKind, Shelf, ShelfMove};
use crate::work::steps::{Effects, undo_files};
use crate::work::worktree::{Worktree, problems};

pub struct Shelving<'s> {
    session: &'s Session,
    pub checkout: Checkout,
    pub head: Oid,
    pub head_tree: Oid,
    pub shelf: Shelf,
}

impl<'s> Shelving<'s> {
    pub fn open(session: &'s Session) -> Result<Self> {
        let repo = &session.repo;
        refuse_on_error(repo.here.mismatch(&session.environment.git))?;
        let caller = session.caller()?;
        caller.require(Capability::Commit)?;

        let Some(checkout) = repo.here.checkout() else {
            return Err(Finding::error(Code::NotAWorktree, "there are no files here").into());
        };
        refuse_on_error(problems::misdirection(repo, &checkout, &caller.policy))?;
        refuse_on_error(
            repo.operation(&checkout)?
                .map(|operation| problems::in_progress(&checkout, &operation)),
        )?;
        refuse_on_error(
            repo.wait_for_locks(Some(&checkout), None).iter().map(|lock| problems::lock_file(lock)),
        )?;

        let head = caller.head.commit.context("HEAD names no commit")?;
        let shelf = Shelf::read(repo, &checkout.git_dir)?;
        Ok(Self { session, head, head_tree: repo.commit(head)?.tree, shelf, checkout })
    }

    fn save(&self) -> Result<()> {
        self.shelf.save(&self.session.repo, &self.checkout.git_dir)
    }

    /// Puts the files of a move that was stopped back to HEAD's. If that move was on its way to the
    /// shelf, it is finished by that, and these are its changes.
    pub fn settle(&mut self) -> Result<Vec<Change>> {
        let repo = &self.session.repo;
        let Some(ShelfMove { head, tree, is_coming_back }) = self.shelf.moving else {
            return Ok(Vec::new());
        };

        // What has been committed since is no longer the move's.
        let committed = repo.changes(Some(head), self.head)?;
        let mut changes = repo.tree_changes(Some(repo.commit(head)?.tree), tree)?.to_vec();
        changes.retain(|change| committed.iter().all(|other| other.path != change.path));

        if let Some(&last) = self.shelf.commits.last() {
            copies::remove_originals(repo, &self.checkout, last, &changes)?;
        }
        undo_files::put_back(
            self.session,
            &self.checkout.id(),
            &self.checkout,
            Some(self.head),
            tree,
            &changes,
        )?;
        if is_coming_back {
            self.shelf.moving = None;
            return self.save().map(|()| Vec::new());
        }

        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        repo.put_back(&self.checkout, &paths, &[])?;
        self.finish(&format!("put aside {}", wording::list(paths)))?;
        Ok(changes)
    }

    /// Puts `tree`, which has these changes, on the shelf. The files are still to be changed.
    pub fn store(&mut self, tree: Oid, changes: &[Change]) -> Result<()> {
        let repo = &self.session.repo;
        let paths: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let staged = repo.staged(&self.checkout, Some(self.head), None)?;
        let staged: Vec<_> = staged.iter().filter(|change| paths.contains(&change.path)).collect();

        let index = SpareIndex::new(repo, &self.checkout, self.head)?;
        index.stage(&staged)?;
        let index = repo.write_private_commit(index.tree()?, &[self.head], "Staged")?;
        // The token keeps the same edits of two worktrees apart.
        let message = format!("Shelved in {}\n\n{}", self.checkout.root.display(), token::new());
        let commit = repo.write_private_commit(tree, &[self.head, index], &message)?;

        copies::make(repo, &self.checkout, commit, changes)?;
        repo.set_refs(&[(Shelf::ref_of(commit), Some(commit))])?;
        self.shelf.commits.push(commit);
        self.shelf.moving = Some(ShelfMove { head: self.head, tree, is_coming_back: false });
        self.save()
    }

    /// Changes the files from HEAD's to those of `tree`, or leaves them as they were.
    pub fn write_files(&mut self, tree: Oid) -> Result<()> {
        self.shelf.moving = Some(ShelfMove { head: self.head, tree, is_coming_back: true });
        self.save()?;

        let written = SpareIndex::new(&self.session.repo, &self.checkout, self.head)?
            .move_files(self.head_tree, tree);
        written.map_err(|error| {
            // What stopped the move may stop this too. The next `shelve` then tries again.
            let _ = self.settle();
            let hint = hint!(
                "the edits are still on the shelf; mend the cause, and run `{}` again",
                Next::worker("shelve --back")
            );
            error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
        })
    }

    /// Takes the last entry off the shelf. Unless all of it has come back, it can still be read.
    pub fn take_last(&mut self, is_whole: bool, detail: &str) -> Result<()> {
        let shelved = self.shelf.commits.pop().context("the shelf is empty")?;
        if !is_whole {
            self.shelf.kept.push(shelved);
            return self.finish(detail);
        }

        self.finish(detail)?;
        // It is all back, so a ref that stays, as in a sandbox that keeps git from deleting one, is no failure.
        if self.session.repo.set_refs(&[(Shelf::ref_of(shelved), None)]).is_err() {
            self.shelf.kept.push(shelved);
            self.save()?;
        }
        Ok(relocate::remove(&Shelf::copies(&self.checkout.git_dir, shelved))?)
    }

    /// Notes that the files have arrived, and has the log say `detail`.
    pub fn finish(&mut self, detail: &str) -> Result<()> {
        self.shelf.moving = None;
        self.save()?;
        let repo = &self.session.repo;
        let worktree = Worktree::of_checkout(repo, self.checkout.clone());
        Effects::of_report(&worktree, EventKind::Shelved, detail).apply(repo)
    }

    /// Notes a `shelve` that found nothing, for the `--back` that goes with it.
    pub fn note_blank(&mut self) -> Result<()> {
        self.shelf.blanks.push(self.shelf.commits.len());
        self.save()
    }

    /// Whether the last `shelve` found nothing. It is then forgotten.
    pub fn take_blank(&mut self) -> Result<bool> {
        let depth = self.shelf.commits.len();
        if self.shelf.blanks.pop_if(|at| *at >= depth).is_none() {
            return Ok(false);
        }
        self.save().map(|()| true)
    }
}
