//! Leaving a conflicted merge in a worktree, for its worker to finish.

use crate::finding::{Code, Context, Finding, Result};
use crate::git::Oid;
use crate::transaction::Transaction;
use crate::worktree::Worktree;

/// `base` is what the worktree's base will be once the merge is finished.
pub fn begin(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    merged: Oid,
    base: Oid,
    message: &str,
) -> Result<()> {
    let repo = transaction.repo;
    let checkout = worktree.sound().context("its folder is gone")?;
    let before = worktree.assignment.as_ref().context("it has no assignment")?;
    repo.wait_for_locks(Some(checkout), before.branch.as_ref());
    worktree.require_unmoved(repo)?;

    // The permission comes first, so that a kill never leaves a merge that nobody may finish.
    let mut assignment = before.clone();
    assignment.handed_over.push(merged);
    assignment.next_base = Some(base);
    assignment.save(repo)?;

    let said = repo.begin_merge(checkout, before.branch.as_ref(), merged, message);
    if checkout.merging() == Some(merged) {
        return Ok(());
    }

    before.save(repo)?;
    worktree.require_unmoved(repo)?;
    let cause = said.err().map_or("git began no merge".into(), |error| error.to_string());
    Err(Finding::error(Code::Rejected, cause)
        .hint("mend the cause and run the command again")
        .into())
}
