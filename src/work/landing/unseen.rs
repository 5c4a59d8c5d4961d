//! Work that the queue finds on its target, though it never went through the gate.

use super::gate::{Access, Gate};
use super::inspection::Inspection;
use super::{remember, reviewer};
use crate::finding::{Code, Finding, Result, hint, refuse_on_error};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Judgement, Worktree};

/// Refuses if the target fails with it, or if it lacks a review that was asked for. A pull request has
/// been reviewed and tested on its forge.
pub fn require_sound<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    worktree: &Worktree,
    judged: &Judgement,
    has_reviewer: bool,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    if worktree.published().is_some()
        || remember::events(worktree, &judged.work.landings).is_empty()
    {
        return Ok(());
    }

    let mut faults = Vec::new();
    if let Access::Gated(trial) = gate.access(&judged.target)? {
        transaction.take_gate()?;
        faults.extend(trial.failure_of_target(repo.require_tip(&judged.target)?)?);
    }
    let is_unreviewed = Inspection { session, worktree, judged }.unreviewed()?.is_some();
    if is_unreviewed || has_reviewer && reviewer::is_due(&worktree.standing(repo)?) {
        faults.push(Finding::error(Code::Unreviewed, "nobody has reviewed it"));
    }

    let lead = format!("its work has reached {} without the gate, and ", judged.target);
    let keep = worktree.command("reap");
    let hint = hint!("`{}` backs it out; `{keep}` lets it stay", worktree.command("revert"));
    refuse_on_error(faults.into_iter().map(|fault| fault.prefixed(&lead).hint(hint.clone())))
        .map(drop)
}
