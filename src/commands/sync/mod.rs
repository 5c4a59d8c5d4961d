//! `sync`: the owner brings a worktree's target in, and that becomes its base.

mod hand_over;
mod route;
mod source;
mod syncing;

use std::path::PathBuf;

use super::shared::upstream;
use crate::finding::{Result, Severity};
use crate::session::Session;
use crate::transaction::Transaction;
use crate::worktree::{Judgement, State, Worktree, stack, state};
use route::Subject;
use source::Incoming;
use syncing::Syncing;

pub struct Request {
    /// None means all.
    pub names: Vec<PathBuf>,
    pub rebase: bool,
    pub hand_over: bool,
    pub fetch: bool,
    /// Whether it is the published branch that comes in, and not the target.
    pub pull: bool,
    /// For the merge commit.
    pub message: Option<String>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    upstream::attend_for(transaction, &request.names, None, request.fetch || request.pull)?;

    if request.names.is_empty() {
        let mut all = Worktree::all(session)?;
        all.retain(|worktree| worktree.assignment.is_some() || !worktree.problems.is_empty());
        stack::parents_first(repo, &mut all, |worktree| worktree.name.clone())?;
        transaction.each(
            &all,
            |worktree| worktree.name.clone(),
            |worktree| sync_if_due(transaction, &worktree.refreshed(repo), request),
        );
    }

    let mut names = request.names.clone();
    stack::parents_first(repo, &mut names, |name| name.display().to_string())?;
    transaction.each(
        &names,
        |name| name.display().to_string(),
        |name| {
            let worktree = Worktree::find(session, name)?;
            let judged = state::judge(session, &worktree, None)?;
            transaction.carry_out(&plan(session, &worktree, &judged, request)?)
        },
    );
    Ok(())
}

/// With `--all`: what has landed, been reverted, or is still finishing the last merge, is passed over.
fn sync_if_due(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    request: &Request,
) -> Result<()> {
    let judged = state::judge(transaction.session, worktree, None)?;
    if worktree.is_finishing_merge() {
        transaction.remark(worktree.unfit().map(|unfit| unfit.with_severity(Severity::Note)));
    } else if let Some(revert) = judged.revert(worktree) {
        transaction.remark([revert.with_severity(Severity::Note)]);
    } else if judged.work != State::Landed {
        transaction.carry_out(&plan(transaction.session, worktree, &judged, request)?)?;
    }
    Ok(())
}

fn plan<'w>(
    session: &Session,
    worktree: &'w Worktree,
    judged: &Judgement,
    request: &Request,
) -> Result<Syncing<'w>> {
    let repo = &session.repo;
    let subject = Subject::of(repo, worktree, judged)?;
    let source = if request.pull {
        Incoming::published(repo, subject.assignment)?
    } else {
        Incoming::of(session, worktree, subject.assignment, judged, request.fetch)?
    };
    let route = subject.route(repo, &source, request)?;

    let syncing = Syncing { subject, source, route, message: request.message.clone() };
    syncing.require_room(repo)?;
    Ok(syncing)
}
