//! `revert`: a new commit backs a worktree's last landing out, and the work goes back to its worker.
//!
//! These are two steps. If the target has undone the landing already, by hand or by a `revert` that
//! was stopped, only the second is left to do.

mod back_out;
mod give_back;
mod landed_task;

use std::path::Path;

use crate::finding::{Code, Finding, Result, hint};
use crate::work::landing::gate::{Access, Gate, Verification};
use crate::work::lifecycle::Setup;
use crate::work::steps::{Done, DoneKind};
use crate::work::transaction::{Transaction, Turn};
use landed_task::LandedTask;

/// `sets_up` says whether `setup` runs in a worktree that is made again.
pub fn run<'t>(
    transaction: &'t Transaction<'t>,
    name: &Path,
    reason: Option<&str>,
    verification: &Verification,
    sets_up: bool,
) -> Result<()> {
    let gate = Gate::new(transaction, verification);
    let worktree = LandedTask::find(transaction.session, name)?.worktree;

    transaction.each(
        &[worktree],
        |worktree| worktree.name.clone(),
        |_| {
            let reverted = revert(transaction, &gate, name, reason, sets_up);
            transaction.leave_gate();
            reverted
        },
    );
    Ok(())
}

fn revert<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    name: &Path,
    reason: Option<&str>,
    sets_up: bool,
) -> Result<()> {
    let session = transaction.session;
    let mut task = LandedTask::find(session, name)?;
    if task.landing.is_given_back {
        let hint = "its worker mends it, and reports; `git msd review` tells it more";
        transaction.remark([Finding::note(
            Code::Reverted,
            "its last landing has been backed out already",
        )
        .hint(hint)]);
        return Ok(());
    }
    let setup = Setup::find(session, &task.landing.target, sets_up && task.is_reaped)?;

    if task.is_in_force(&session.repo)? {
        // Those who were ahead in the gate may have moved the target.
        if matches!(gate.access(&task.landing.target)?, Access::Gated(_))
            && transaction.take_gate()? == Turn::AfterOthers
        {
            task = LandedTask::find(session, name)?;
        }
        back_out::run(transaction, gate, &task, reason)?;
        transaction.leave_gate();
    }

    if transaction.is_dry_run() {
        transaction.report(Done::to(&task.worktree, DoneKind::GivenBack));
        return Ok(());
    }
    let task = task.refreshed(&session.repo)?;
    give_back::run(transaction, &task, reason, &setup).inspect_err(|_| {
        let again = hint!("once that is mended, `{}` does", task.worktree.command("revert"));
        transaction.remark([Finding::note(
            Code::Reverted,
            "the target no longer has its work, but its worker has not been given it back",
        )
        .hint(again)]);
    })
}
