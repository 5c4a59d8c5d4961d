//! `report`: a worker tells the owner that it is done, or stuck.

use serde::Serialize;

use super::land::merge::Merge;
use super::land::verify;
use super::shared::WorkerCheck;
use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::Checkout;
use crate::session::{Environment, Session};
use crate::store::{ReportKind, WorkerReport};
use crate::worktree::{State, Worktree, state};

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    pub report: WorkerReport,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(environment: &Environment, kind: ReportKind, note: Option<String>) -> Result<Report> {
    let session = Session::open(environment)?;
    let repo = &session.repo;
    let worktree = Worktree::of_checkout(repo, WorkerCheck::own_checkout(&session)?);

    // Being stuck can be said whatever else is wrong.
    let findings = match kind {
        ReportKind::Done => check_as_land_would(&session, &worktree)?,
        ReportKind::Stuck => Vec::new(),
    };

    let checkout: &Checkout = worktree.checkout.as_ref().context("it has no checkout")?;
    let tip = worktree
        .head
        .commit
        .ok_or_else(|| Finding::error(Code::BrokenWorktree, "HEAD names no commit"))?;
    let report = WorkerReport { kind, note, tip };
    report.leave_in(repo, checkout)?;
    Ok(Report { name: worktree.name, report, findings })
}

/// All that is about the work. The target's checkout and the gate are the owner's business.
fn check_as_land_would(session: &Session, worktree: &Worktree) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    repo.rehearse()?;
    refuse_on_error(worktree.lost_target(repo))?;

    let judged = state::judge(session, worktree, worktree.assigned_target())?;
    let warnings = refuse_on_error(verify::objections(session, worktree, &judged, &[])?)?;
    if judged.work == State::Unlanded {
        let strategy = judged.policy.worktrees.strategy();
        Merge::work_out(session, worktree.clone(), judged, strategy, worktree.sound())
            .map_err(for_the_owner)?;
    }
    Ok(warnings)
}

/// The way out of a clash with the target is a command that a worker may not run.
fn for_the_owner(error: Error) -> Error {
    let Error::Refused(mut findings) = error else { return error };
    for hint in findings.iter_mut().filter_map(|finding| finding.hint.as_mut()) {
        *hint = format!("say so with `git msd report stuck WHY`; for the owner: {hint}");
    }
    Error::Refused(findings)
}
