//! Noting that a worktree's tip is work, and where it has landed.

use crate::finding::Result;
use crate::git::Repo;
use crate::store::{Assignment, Mark, Receipt};
use crate::worktree::Worktree;

/// Tells the assignments that are stacked on this worktree that its work has landed, if it has.
pub fn tell_children(
    repo: &Repo,
    worktree: &Worktree,
    has_landed: impl Fn() -> bool,
) -> Result<()> {
    let Some(landed) = &worktree.assignment else { return Ok(()) };
    for mut child in Assignment::all(repo, |_| true)?.into_iter().flat_map(|(_, child)| child) {
        if let Some(parent) = child.on.as_mut().filter(|on| on.is(landed) && !on.has_landed) {
            parent.has_landed = has_landed();
            child.save(repo)?;
        }
    }
    Ok(())
}

/// Stores the receipt with the assignment, or else in the worktree's git directory.
pub fn leave(repo: &Repo, worktree: &Worktree, receipt: Receipt) -> Result<()> {
    let Some(mut assignment) = worktree.assignment.clone() else {
        let Some(checkout) = &worktree.checkout else { return Ok(()) };
        return receipt.leave_in(repo, &checkout.git_dir);
    };

    // Once the work has landed, the moves that made it have been accepted.
    if receipt.result.is_some() {
        let log = worktree.log(repo)?;
        if let Some(audited) = log.iter().rposition(|entry| entry.new == receipt.tip) {
            assignment.mark = Mark::end_of(&log[..=audited]);
        }
        assignment.excesses.clear();
    }

    assignment.receipt = Some(receipt);
    assignment.save(repo)
}
