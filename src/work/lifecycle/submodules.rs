//! Keeping a worktree's submodules at their gitlinks. git itself leaves them empty in a new worktree,
//! and behind after a merge, where the next `git add -A` would take the old commit back in.

use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Change, Checkout, EntryKind};
use crate::work::transaction::Transaction;
use crate::work::worktree::problems;

/// Checks out the submodules that are empty, and that the user has initialised in the repository.
pub fn check_out(transaction: &Transaction<'_>, checkout: &Checkout) -> Result<()> {
    let repo = transaction.repo;
    if !disk::exists(&checkout.root.join(".gitmodules")) {
        return Ok(());
    }
    let Some(head) = repo.head(&checkout.git_dir)?.commit else { return Ok(()) };
    follow(transaction, checkout, &repo.changes(None, head)?)
}

/// Moves the submodules along with `changes`, which the checkout has just been through. One that its
/// worker has put on another commit stays there.
pub fn follow(
    transaction: &Transaction<'_>,
    checkout: &Checkout,
    changes: &[Change],
) -> Result<()> {
    let is_left_behind = |change: &&Change| {
        change.new.is_some_and(|new| new.kind == EntryKind::Submodule)
            && checkout
                .submodule_commit(&change.path)
                .is_none_or(|commit| change.old.is_some_and(|old| old.id == commit))
    };
    let paths: Vec<&RepoPath> =
        changes.iter().filter(is_left_behind).map(|change| &change.path).collect();
    if paths.is_empty() || transaction.is_dry_run() {
        return Ok(());
    }

    let updated = transaction.unlocked(|| Ok(checkout.update_submodules(&paths)))?;
    let Err(error) = updated else { return Ok(()) };

    let message =
        format!("its submodules {} are not at their commits: {error}", wording::list(&paths));
    let update = problems::git_in(checkout).with("submodule update");
    let finding = Finding::error(Code::SetupFailed, message)
        .hint(hint!("once the cause is mended, `{}`", update));
    // An empty submodule is safe, since no commit can take its old commit back in.
    for path in &paths {
        transaction.repo.drop_untouched_submodule(checkout, path)?;
    }
    if paths.iter().any(|path| checkout.submodule_commit(path).is_some()) {
        return Err(finding.into());
    }
    transaction.remark([finding.into_warning()]);
    Ok(())
}
