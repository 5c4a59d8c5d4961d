//! Noting that a worktree's tip is work, and where it has landed.

use crate::finding::Result;
use crate::git::Repo;
use crate::store::{Mark, Receipt};
use crate::worktree::Worktree;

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
