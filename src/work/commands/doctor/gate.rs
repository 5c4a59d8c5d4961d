//! `doctor --gate`: whether `setup` and `verify` work on the target.

use std::time::Instant;

use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::project_commands;
use crate::work::landing::gate::{Access, Gate, TrialResult, Verification};
use crate::work::transaction::Transaction;

pub fn try_gate(transaction: &Transaction<'_>) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let target = project_commands::usual_branch(session)?;
    let verification = Verification::default();
    let gate = Gate::new(transaction, &verification);

    let access = gate.access(&target)?;
    refuse_on_error(project_commands::unverified(session, &target)?)?;
    let Access::Gated(trial) = access else {
        let message = format!("`verify` is empty, so work goes to {target} untested");
        transaction.remark([Finding::note(Code::Unverified, message)]);
        return Ok(());
    };
    if transaction.is_dry_run() {
        return Ok(());
    }

    transaction.take_gate()?;
    let began = Instant::now();
    match trial.run(&[], repo.require_tip(&target)?)? {
        TrialResult::Passed(warnings) => {
            transaction.remark(warnings);
            let message = format!(
                "the gate works: {target} passes there, in {:.1} s",
                began.elapsed().as_secs_f64()
            );
            transaction.remark([Finding::note(Code::Ready, message)]);
            Ok(())
        }
        TrialResult::Failed(failure) => {
            let hint = "the gate is a fresh clone, without your virtualenv and your ignored files. If the tests lack something there, \
                install it in `setup` in commands.toml, or name the file in .worktreeinclude. Then commit that, and run `git msd trust`";
            Err(failure.prefixed(format!("on {target} alone, ")).hint(hint).into())
        }
    }
}
