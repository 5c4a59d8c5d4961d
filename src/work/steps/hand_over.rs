//! Leaving a conflicted merge in a worktree, for its worker to finish.

use serde::{Deserialize, Serialize};

use super::undo_files;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Branch, Checkout, Conflicts, Head, Oid, Repo, Scope};
use crate::task::session::Session;
use crate::work::worktree::problems;

#[derive(Clone, Serialize, Deserialize)]
pub struct HandOver {
    pub checkout: Checkout,
    pub branch: Branch,
    /// The commit that the worktree is on.
    pub tip: Oid,
    pub merged: Oid,
    pub conflicts: Conflicts,
    pub message: String,
}

impl HandOver {
    /// After a refusal, the files are as they were; after a failure, [`Self::recover`] is still to be done.
    pub fn run(&self, session: &Session, name: &str) -> Result<()> {
        let repo = &session.repo;
        repo.wait_for_locks(Some(&self.checkout), Some(&self.branch));
        self.require_unmoved(repo)?;

        let written = repo.write_conflicts(&self.checkout, self.tip, &self.conflicts);
        if let Err(error) = written.and_then(|()| self.require_unmoved(repo)) {
            self.undo(session, name).with_context(|| format!("{error}; and undoing it failed"))?;
            self.require_unmoved(repo)?;
            let hint = "nothing was changed; mend the cause and run the command again";
            return Err(error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint)));
        }
        repo.note_merge(&self.checkout, self.merged, &self.message)
    }

    /// Undoes one that was killed before the merge was under way. Returns whether it had got that far.
    pub fn recover(&self, session: &Session, name: &str) -> Result<bool> {
        let repo = &session.repo;
        if !self.checkout.root.is_dir() || !self.checkout.git_dir.is_dir() {
            return Ok(false);
        }

        let is_finished = match repo.tip(&self.branch)? {
            Some(now) => {
                now != self.tip
                    && repo
                        .commits_without(now, &[self.tip])?
                        .iter()
                        .any(|&commit| self.is_its_merge(repo, commit))
            }
            None => false,
        };
        if is_finished || self.checkout.merging() == Some(self.merged) {
            return Ok(true);
        }
        self.undo(session, name).map(|()| false)
    }

    fn is_its_merge(&self, repo: &Repo, commit: Oid) -> bool {
        repo.commit(commit).is_ok_and(|commit| commit.parents == [self.tip, self.merged])
    }

    fn require_unmoved(&self, repo: &Repo) -> Result<()> {
        if repo.head(&self.checkout.git_dir)? != Head::on(&self.branch, self.tip)
            || repo.operation(&self.checkout)?.is_some()
        {
            return Err(problems::moved("its HEAD").into());
        }
        Ok(())
    }

    /// Puts back the files that it wrote, but for those that a commit has changed since.
    fn undo(&self, session: &Session, name: &str) -> Result<()> {
        let repo = &session.repo;
        let checkout = &self.checkout;
        if repo.head(&checkout.git_dir)?.commit.is_none() || repo.operation(checkout)?.is_some() {
            return Ok(());
        }

        repo.forget_merge_message(checkout)?;
        repo.put_back(checkout, &repo.dirt(checkout, Scope::Quick)?.conflicted, &[])?;
        undo_files::undo_move(session, name, checkout, Some(self.tip), self.conflicts.marked)
    }
}
