//! `revert`: a new commit backs a worktree's last landing out, and the work goes back to its worker.
//!
//! These are two steps. If the target has undone the landing already, by hand or by a `revert` that
//! was stopped, only the second is left to do.

mod back_out;
mod give_back;
mod subject;

use std::path::PathBuf;

use crate::finding::{Code, Finding, Result, hint};
use crate::work::landing::gate::{Access, Gate, Verification};
use crate::work::lifecycle::Setup;
use crate::work::steps::{Done, DoneKind};
use crate::work::transaction::{Transaction, Turn};
use subject::Subject;

pub struct Request {
    pub name: PathBuf,
    pub reason: Option<String>,
    pub verification: Verification,
    pub sets_up: bool,
}

pub fn run<'t>(transaction: &'t Transaction<'t>, request: &Request) -> Result<()> {
    let gate = Gate::new(transaction, &request.verification);
    let name = Subject::find(transaction.session, &request.name)?.worktree.name;

    transaction.each(&[name], String::clone, |_| {
        let reverted = revert(transaction, &gate, request);
        transaction.leave_gate();
        reverted
    });
    Ok(())
}

fn revert<'g>(transaction: &Transaction<'_>, gate: &'g Gate<'g>, request: &Request) -> Result<()> {
    let session = transaction.session;
    let reason = request.reason.as_deref();
    let mut subject = Subject::find(session, &request.name)?;
    if subject.is_given_back() {
        let hint = "its worker mends it, and reports; `git msd review` tells it more";
        transaction.remark([Finding::note(
            Code::Reverted,
            "its last landing has been backed out already",
        )
        .hint(hint)]);
        return Ok(());
    }
    let setup =
        Setup::find(session, &subject.landing.target, request.sets_up && subject.is_reaped)?;

    if subject.is_in_force(&session.repo)? {
        // Those who were ahead in the gate may have moved the target.
        if matches!(gate.access(&subject.landing.target)?, Access::Gated(_))
            && transaction.take_gate()? == Turn::AfterOthers
        {
            subject = Subject::find(session, &request.name)?;
        }
        back_out::run(transaction, gate, &subject, reason)?;
        transaction.leave_gate();
    }

    if transaction.is_dry_run() {
        transaction.report(Done::to(&subject.worktree, DoneKind::GivenBack));
        return Ok(());
    }
    let subject = Subject::find(session, &request.name)?;
    give_back::run(transaction, &subject, reason, &setup).inspect_err(|_| {
        let again = hint!("once that is mended, `{}` does", subject.worktree.command("revert"));
        transaction.remark([Finding::note(
            Code::Reverted,
            "the target no longer has its work, but its worker has not been given it back",
        )
        .hint(again)]);
    })
}
