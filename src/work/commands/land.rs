//! `land`: bringing verified work to its target.

use super::reap;
use crate::finding::{Result, refuse_on_error};
use crate::git::Branch;
use crate::work::landing::gate::{Gate, Verification};
use crate::work::landing::{self, Engine, Selection, upstream};
use crate::work::steps::Action;
use crate::work::transaction::{Owner, Transaction};
use crate::work::worktree::{Worktree, problems};

pub struct Request {
    pub landing: landing::Request,
    pub verification: Verification,
    pub fetch: bool,
    pub reap: bool,
}

pub fn run<'t>(transaction: &'t Transaction<'t>, request: &Request) -> Result<()> {
    let Owner { repo, ref caller, .. } = transaction.owner;
    refuse_on_error(problems::flipped_primary(repo, &caller.policy))?;

    let into = request.landing.into.as_ref().map(|into| repo.named_branch(into)).transpose()?;
    upstream::attend_for(transaction, &request.landing.selection, into.as_ref(), request.fetch)?;

    let after_landing = |worktree: &Worktree, target: &Branch| {
        if request.reap { reap::run_after_landing(transaction, worktree, target) } else { Ok(()) }
    };
    let engine = Engine {
        transaction,
        request: &request.landing,
        into: into.as_ref(),
        gate: &Gate::new(transaction, &request.verification),
        after_landing: &after_landing,
    };
    engine.run(selected(transaction, request)?);
    Ok(())
}

/// A name whose removal recovery has just finished has no worktree left to look for.
fn selected(transaction: &Transaction<'_>, request: &Request) -> Result<Vec<Worktree>> {
    match &request.landing.selection {
        Selection::Named(names) if request.reap => {
            let mut names = names.clone();
            names.retain(|name| !transaction.was_recovered(name, &[Action::Reaped]));
            Selection::Named(names).worktrees(transaction)
        }
        selection => selection.worktrees(transaction),
    }
}
