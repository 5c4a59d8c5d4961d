//! Keeping a checkout's submodules at their gitlinks. git itself leaves them empty in a new worktree,
//! and behind after a merge, where the next `git add -A` would take the old commit back in.

use super::Transaction;
use super::run::Moved;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Change, Checkout, Gitlink};
use crate::work::worktree::problems;

impl Transaction<'_> {
    /// Checks out the submodules that are empty, and that the user has initialised in the repository.
    pub fn check_out_submodules(&self, checkout: &Checkout) -> Result<()> {
        if disk::exists(&checkout.root.join(".gitmodules"))
            && let Some(head) = self.repo.head(&checkout.git_dir)?.commit
        {
            self.move_submodules_later(checkout, &self.repo.changes(None, head)?);
        }
        self.move_submodules()
    }

    /// Has the submodules follow `changes`, once the command can let go of the lock for a fetch.
    pub fn move_submodules_later(&self, checkout: &Checkout, changes: &[Change]) {
        let changes: Vec<_> =
            changes.iter().filter(|change| change.touches_submodule()).cloned().collect();
        if !changes.is_empty() && !self.is_dry_run() {
            self.moved.borrow_mut().push(Moved { checkout: checkout.clone(), changes });
        }
    }

    pub(super) fn move_submodules(&self) -> Result<()> {
        for Moved { checkout, changes } in self.moved.take() {
            self.clear_removed(&checkout, &changes)?;
            self.follow(&checkout, &changes)?;
        }
        Ok(())
    }

    fn clear_removed(&self, checkout: &Checkout, changes: &[Change]) -> Result<()> {
        for Change { path, .. } in changes.iter().filter(|change| change.new.is_none()) {
            self.repo.drop_untouched_submodule(checkout, path)?;
            let folder = path.on_disk(&checkout.root);
            if std::fs::remove_dir(&folder).is_err() && checkout.submodule_commit(path).is_some() {
                let message = format!("{} is no longer a submodule", folder.display());
                self.remark([Finding::warning(Code::Dirty, message).hint(
                    "take what you need from it and delete it, so that no commit adds it again",
                )]);
            }
        }
        Ok(())
    }

    /// One that someone has put on another commit stays there.
    fn follow(&self, checkout: &Checkout, changes: &[Change]) -> Result<()> {
        let is_untouched = |change: &&Change| {
            checkout.submodule_commit(&change.path).is_none_or(|commit| {
                change.old.iter().chain(&change.new).any(|entry| entry.id == commit)
            })
        };
        let links: Vec<_> =
            changes.iter().filter(is_untouched).filter_map(Gitlink::after).collect();
        if links.is_empty() {
            return Ok(());
        }
        let placed = self.run_hooks(|| Ok(self.repo.place_submodules(checkout, &links)))?;
        let Err(error) = placed else { return Ok(()) };

        // An empty submodule is the safer one, since no commit can take its old commit back in.
        for link in &links {
            if checkout.submodule_commit(&link.path) != Some(link.commit) {
                self.repo.drop_untouched_submodule(checkout, &link.path)?;
            }
        }
        let paths: Vec<&RepoPath> = links.iter().map(|link| &link.path).collect();
        let message = format!(
            "in {}, the submodules {} are not at their commits: {error}",
            checkout.root.display(),
            wording::list(paths)
        );
        let update = problems::git_in(checkout).with("submodule update --recursive");
        self.remark([Finding::warning(Code::SetupFailed, message)
            .hint(hint!("once the cause is mended, `{}`", update))]);
        Ok(())
    }
}
