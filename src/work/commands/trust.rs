//! `trust`: the user approves the project's commands, exactly as they stand.

use crate::finding::{Code, Finding, Result};
use crate::git::Branch;
use crate::policy::Commands;
use crate::project_commands;
use crate::task::store::Trust;
use crate::work::steps::{Done, DoneKind, Effects, StateWrite, detail};
use crate::work::transaction::{Plan, Transaction};

struct Approval {
    branch: Branch,
    commands: Commands,
}

struct Revocation;

/// Approves those that are committed on `branch`, by default the caller's.
pub fn run(transaction: &Transaction<'_>, branch: Option<&str>) -> Result<()> {
    let session = transaction.session;
    let branch = match branch {
        Some(branch) => session.repo.named_branch(branch)?,
        None => project_commands::usual_branch(session)?,
    };

    let commands = session.policy_on(Some(&branch))?.commands.clone();
    if !commands.has_any() {
        let message =
            format!("no commands are committed on {branch}, so there is nothing to trust");
        let hint = "they go in commands.toml, beside the msd.toml that `git msd init` writes";
        transaction.remark([Finding::note(Code::NotFound, message).hint(hint)]);
        return Ok(());
    }
    transaction.carry_out(&Approval { branch, commands })
}

pub fn revoke(transaction: &Transaction<'_>) -> Result<()> {
    transaction.carry_out(&Revocation)
}

impl Plan for Approval {
    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        let done = Done::named(&self.branch, DoneKind::Trusted(self.commands.clone()));
        Ok(Done { branch: Some(self.branch.clone()), ..done })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        // A damaged record approves nothing, and this is how it is mended.
        let mut trust = match Trust::read(transaction.repo) {
            Err(error) if !error.is_refusal() => Trust::default(),
            read => read?,
        };
        trust.approve(&self.branch, &self.commands);
        store(transaction, trust, self.preview(transaction)?)
    }
}

impl Plan for Revocation {
    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        Ok(Done::named("every branch", DoneKind::Untrusted))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        store(transaction, Trust::default(), self.preview(transaction)?)
    }
}

fn store(transaction: &Transaction<'_>, trust: Trust, done: Done) -> Result<Done> {
    let mut effects = Effects::of_event(detail::event(&done));
    effects.write(StateWrite::Trust(trust));
    transaction.store(&done.name, effects)?;
    Ok(done)
}
