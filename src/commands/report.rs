//! `report`: a worker tells the owner that it is done, or stuck.

use serde::Serialize;

use super::land::merge::Merge;
use super::land::verify;
use super::shared::WorkerCheck;
use crate::base::capability::Capability;
use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::Checkout;
use crate::session::{Caller, Environment, Session};
use crate::store::{ReportKind, WorkerReport};
use crate::worktree::{State, Worktree, state};

/// The objections whose hints name commands that only the owner may run.
const OWNERS_CALL: [Code; 5] = [
    Code::DeniedPath,
    Code::MassDeletion,
    Code::Reverted,
    Code::RoleExceeded,
    Code::UnpushedSubmodule,
];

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

/// What `report done` would refuse, for a worker that stops without a report. `is_meant` says
/// whether the agent that stops is the one who answers for the worktree.
pub fn unfinished(session: &Session, is_meant: impl Fn(&Caller) -> bool) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let caller = session.caller()?;
    let Some(checkout) = repo.here.checkout().filter(|_| repo.here.is_linked()) else {
        return Ok(Vec::new());
    };
    let worktree = Worktree::of_checkout(repo, checkout);

    let is_stuck = worktree.report(repo, || true)?.is_some();
    if is_stuck || caller.authority.capabilities.has(Capability::Worktree) || !is_meant(&caller) {
        return Ok(Vec::new());
    }
    match check_as_land_would(session, &worktree) {
        Err(Error::Refused(findings)) => {
            Ok(findings.into_iter().filter(Finding::is_error).collect())
        }
        other => other.map(|_| Vec::new()),
    }
}

/// All that is about the work. The target's checkout and the gate are the owner's business.
fn check_as_land_would(session: &Session, worktree: &Worktree) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    repo.rehearse()?;
    refuse_on_error(worktree.lost_target(repo))?;

    let judged = state::judge(session, worktree, worktree.assigned_target())?;
    let mut objections = verify::objections(session, worktree, &judged, &[])?;
    objections
        .iter_mut()
        .filter(|finding| OWNERS_CALL.contains(&finding.code))
        .for_each(leave_to_owner);
    let warnings = refuse_on_error(objections)?;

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
    findings.iter_mut().for_each(leave_to_owner);
    Error::Refused(findings)
}

fn leave_to_owner(finding: &mut Finding) {
    if let Some(hint) = &mut finding.hint {
        *hint = format!("say so with `git msd report stuck WHY`; for the owner: {hint}");
    }
}
