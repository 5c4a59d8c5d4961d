//! `sync`: the owner brings a worktree's target in, and that becomes its base.

mod request;
mod route;
mod source;
mod syncing;

use crate::finding::{Code, Party, Result, Severity};
use crate::work::landing::{selection, upstream};
use crate::work::lifecycle;
use crate::work::transaction::Transaction;
use crate::work::worktree::{State, Worktree, state};
use route::{Receiver, Route};
use source::Incoming;
use syncing::Syncing;

pub use request::Request;

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let selection = &request.selection;
    upstream::attend_for(transaction, selection, None, request.fetch || request.pull)?;

    let mut worktrees = selection.worktrees(transaction)?;
    if !selection.is_named() {
        worktrees.retain(|worktree| worktree.assignment.is_some() || !worktree.problems.is_empty());
    }
    transaction.each(
        &worktrees,
        |worktree| worktree.name.clone(),
        |worktree| sync(transaction, worktree, request),
    );
    Ok(())
}

fn sync(transaction: &Transaction<'_>, selected: &Worktree, request: &Request) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let worktree = selection::still_there(repo, selected)?;
    let planned = transaction.planned();
    let judged = state::judge_after(session, &worktree, None, &planned)?;

    // `--all` passes over what has landed, been reverted, or is still finishing the last merge.
    if !request.selection.is_named() {
        let merging = worktree.unfit().filter(|_| worktree.is_finishing_merge());
        if let Some(why) =
            merging.or(judged.revert(repo, &worktree, &judged.land_command(&worktree)))
        {
            transaction.remark([why.with_severity(Severity::Note)]);
            return Ok(());
        }
        if judged.work.state == State::Landed {
            return Ok(());
        }
    }

    let receiver = Receiver::of(session, &worktree, &judged)?;
    let source = if request.pull {
        Incoming::published(session, &worktree, receiver.assignment)?
    } else {
        Incoming::of(session, &worktree, receiver.assignment, &planned, request.fetch)?
    };
    let (route, settled) = receiver.route(transaction, &source, request)?;

    let syncing = Syncing {
        receiver,
        source,
        route,
        settled,
        message: request.message.clone(),
        deliver: judged.policy.worktrees.deliver,
        is_answer: request.is_answer,
    };
    // The files that are in the way are its worker's own.
    syncing.require_room(repo).map_err(|error| {
        error.blaming(Code::Dirty, Party::Worker).blaming(Code::WouldOverwrite, Party::Worker)
    })?;
    transaction.carry_out(&syncing)?;

    if request.sets_up
        && !transaction.is_dry_run()
        && let Some(now) = syncing.files_afterwards(repo)?
    {
        let conflicted = match &syncing.route {
            Route::HandOver(conflicts) => &conflicts.paths[..],
            _ => &[],
        };
        lifecycle::set_up_again(
            transaction,
            syncing.receiver.assignment,
            [syncing.receiver.tip, now],
            conflicted,
        )
        .map_err(|error| error.blaming(Code::SetupFailed, Party::Worker))?;
    }
    Ok(())
}
