//! `report`: a worker tells the owner that it is done, or stuck.

use serde::Serialize;

use crate::base::capability::Capability;
use crate::finding::{
    Code, Context, Error, Finding, Next, Result, Severity, hint, refuse_on_error,
};
use crate::git::{Checkout, Repo};
use crate::policy::Phase;
use crate::project_commands;
use crate::task::session::{Caller, Environment, Session};
use crate::task::store::{Author, Claim, Note, NoteKind, ReportKind, Told, WorkerReport, running};
use crate::work::landing::merge::{Extent, Merge};
use crate::work::landing::objections;
use crate::work::worktree::returns::Return;
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Judgement, Planned, State, WorkerCheck, Worktree, state};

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
        ReportKind::Done => {
            refuse_on_error(unheard_reviews(repo, &worktree)?)?;
            check_as_land_would(&session, &worktree)?
        }
        ReportKind::Stuck => Vec::new(),
    };

    let checkout: &Checkout = worktree.checkout.as_ref().context("it has no checkout")?;
    let tip = worktree
        .head
        .commit
        .ok_or_else(|| Finding::error(Code::BrokenWorktree, "HEAD names no commit"))?;
    Note::new(Author::Worker, kind.into(), tip, note.clone()).add_to(repo, &checkout.git_dir)?;
    let report = WorkerReport { kind, note, tip };
    Ok(Report { name: worktree.name, report, findings })
}

/// A report answers every review. So it is refused, once, for one that has come in while the agent
/// was running, and that no hook has told it of.
fn unheard_reviews(repo: &Repo, worktree: &Worktree) -> Result<Vec<Finding>> {
    let mut refusals = Vec::new();
    let Some(checkout) = &worktree.checkout else { return Ok(refusals) };
    let began = match running::since(repo, &checkout.git_dir) {
        Some(began) => jiff::Timestamp::try_from(began)?.as_microsecond(),
        None if Told::has_listener(&checkout.git_dir) => 0,
        None => return Ok(refusals),
    };

    for note in worktree.standing(repo)?.returns() {
        let is_late =
            matches!(note.kind, NoteKind::Changes | NoteKind::Reverted) && note.time > began;
        if is_late && Told::anyone(&checkout.git_dir).mark(&note.id)? {
            let hint = hint!(
                "this came in while you worked; `{}` has all of it. Mend it, and report again",
                Next::worker("brief")
            );
            refusals.extend(
                Return::of(note)
                    .map(|cause| cause.finding().with_severity(Severity::Error).hint(hint)),
            );
        }
    }
    Ok(refusals)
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

    let is_stuck = worktree.report(repo, || Ok(true))?.is_some();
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
    let land = judged.land_command(worktree);
    let mut warnings =
        refuse_on_error(objections::against_a_report(session, worktree, &judged, &land)?)
            .map_err(|error| with_way_back(error, &judged))
            .map_err(for_the_worker)?;
    if let Some(cause) = worktree.standing(repo)?.failure.as_ref().and_then(Return::of) {
        warnings.push(
            cause
                .finding()
                .hint("nothing has been committed since; `git msd brief` has the end of the log"),
        );
    }

    if judged.work.state == State::Unlanded {
        let extent = match stack::stacked_on(session, worktree, &Planned::default())? {
            StackedOn::Target => Extent::Work,
            _ => Extent::Stack,
        };
        let strategy = judged.policy.worktrees.strategy();
        let is_verified =
            project_commands::find(session, &judged.target, Phase::Verify, None)?.is_some();
        let merge = Merge::work_out(
            repo,
            worktree.clone(),
            judged,
            extent,
            strategy,
            worktree.sound(),
            is_verified,
        );

        // The queue brings the target in by itself, once the agent has ended.
        let is_queued = worktree
            .assignment
            .as_ref()
            .is_some_and(|assignment| Claim::is_held(repo, &assignment.name));
        match merge {
            Err(error) if is_queued && (error.has(Code::Conflict) || error.has(Code::Diverged)) => {
                let hint =
                    "stop here; the queue starts a worker again if there is something to resolve";
                warnings.extend(
                    error.findings().into_iter().map(|finding| finding.into_warning().hint(hint)),
                );
            }
            merge => drop(merge.map_err(for_the_worker)?),
        }
    }
    Ok(warnings)
}

/// A worker can take back its change to a path that is not its to change.
fn with_way_back(error: Error, judged: &Judgement) -> Error {
    let start = judged.work.start.unwrap_or(judged.base).short();
    let hint = format!(
        "put it back with `git restore --source {start} --staged --worktree PATH` and commit; if the task needs it, `git msd report stuck WHY`"
    );
    error.with_hint_for(Code::DeniedPath, hint)
}

/// Where the way out is a command that only the owner may run, the worker's is to say so.
fn for_the_worker(error: Error) -> Error {
    let Error::Refused(mut findings) = error else { return error };
    for finding in &mut findings {
        if finding.code == Code::Empty {
            finding.hint = Some(
                "commit your work on this branch; if there is none to do, `git msd report stuck WHY`"
                    .into(),
            );
        } else if let Some(hint) = finding.hint.as_mut().filter(|hint| hint.is_for_owner()) {
            *hint = hint!("say so with `git msd report stuck WHY`; for the owner: {}", hint);
        }
    }
    Error::Refused(findings)
}
