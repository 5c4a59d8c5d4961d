//! `land`: bringing verified work to its target.

mod merge;
mod message;
mod verify;

use std::path::PathBuf;

use super::reap;
use crate::finding::{Code, Finding, Result, Severity, refuse_on_error};
use crate::git::{Branch, Strategy};
use crate::steps::{Action, Deed, Done};
use crate::transaction::{Owner, Transaction};
use crate::worktree::{Judgement, State, Worktree, problems, state};

/// The refusals that an owner may overrule.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Override {
    RoleExceeded,
    DeniedPath,
    Reverted,
    MassDeletion,
    UnpushedSubmodule,
}

pub struct Request {
    /// None means all.
    pub names: Vec<PathBuf>,
    pub into: Option<String>,
    pub accept: Vec<Override>,
    pub strategy: Option<Strategy>,
    /// For the merge or squash commit.
    pub message: Option<String>,
    pub reap: bool,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let Owner { session, repo, ref caller, .. } = transaction.owner;
    refuse_on_error(problems::flipped_primary(repo, &caller.policy))?;
    let into = request.into.as_ref().map(|into| repo.named_branch(into)).transpose()?;

    if request.names.is_empty() {
        transaction.each(
            &Worktree::all(session)?,
            |worktree| worktree.name.clone(),
            |worktree| land_if_due(transaction, &worktree.refreshed(repo), into.as_ref(), request),
        );
    }
    transaction.each(
        &request.names,
        |name| name.display().to_string(),
        |name| {
            if request.reap && transaction.was_recovered(name, &[Action::Reaped]) {
                return Ok(());
            }
            land_one(transaction, &Worktree::find(session, name)?, into.as_ref(), request)
        },
    );
    Ok(())
}

/// With `--all`: what has no work or is a person's own is passed over, and `into` is only for the
/// unassigned.
fn land_if_due(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    into: Option<&Branch>,
    request: &Request,
) -> Result<()> {
    let into = into.filter(|_| worktree.assignment.is_none());
    let lacks_target = worktree.assignment.is_none() && into.is_none();
    let judged = state::judge(transaction.session, worktree, into)?;

    let passed_over = match judged.state() {
        _ if worktree.is_personal(&judged.policy) => return Ok(()),
        State::Empty => verify::empty(worktree, &judged),
        State::Landed if lacks_target => return Ok(()),
        _ if lacks_target => no_target(worktree, &judged),
        _ => return land_one(transaction, worktree, into, request),
    };
    transaction.remark([passed_over.with_severity(Severity::Note)]);
    Ok(())
}

fn land_one(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    into: Option<&Branch>,
    request: &Request,
) -> Result<()> {
    let Owner { session, repo, .. } = transaction.owner;
    let target = into.or(worktree.assigned_target());
    if into.is_none() {
        refuse_on_error(worktree.lost_target(repo))?;
    }

    let judged = state::judge(session, worktree, target)?;
    if target.is_none() {
        return Err(no_target(worktree, &judged).into());
    }
    transaction.remark(refuse_on_error(verify::objections(
        session,
        worktree,
        &judged,
        &request.accept,
    )?)?);

    let target = judged.target.clone();
    if judged.work == State::Unlanded {
        transaction.carry_out(&merge::plan(repo, worktree.clone(), judged, request)?)?;
    } else {
        let deed = Deed::AlreadyLanded {
            target: target.clone(),
            is_ancestor: judged.drift.ahead.is_empty(),
        };
        transaction.record(Done::to(worktree, deed));
    }

    if request.reap {
        reap::run_after_landing(transaction, &worktree.refreshed(repo), &target)?;
    }
    Ok(())
}

fn no_target(worktree: &Worktree, judged: &Judgement) -> Finding {
    Finding::error(Code::Unassigned, "it has no assignment, so its target is not known")
        .hint(format!("`{}`", judged.land_command(worktree)))
}
