//! `report`: a worker tells the owner that it is done, or stuck.

use serde::Serialize;

use crate::base::capability::Capability;
use crate::finding::{
    Code, Context, Error, Finding, Next, Result, Severity, hint, refuse_on_error,
};
use crate::git::{Repo, Scope};
use crate::policy::Phase;
use crate::project_commands;
use crate::task::session::{Caller, Environment, Session};
use crate::task::store::{
    Author, EventKind, Note, ReportKind, Standing, Told, WorkerReport, lock, running,
};
use crate::work::landing::pipeline::{Pipeline, Purpose};
use crate::work::landing::refusal;
use crate::work::steps::Effects;
use crate::work::worktree::returns::Return;
use crate::work::worktree::{Judgement, State, WorkerCheck, Worktree, problems, state};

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
    let (findings, answers) = match kind {
        ReportKind::Done => {
            let standing = worktree.standing(repo)?;
            let checked = refuse_on_error(unheard(repo, &worktree, &standing)?)
                .and_then(|_| check_as_land_would(&session, &worktree))
                .and_then(|warnings| tell_of_dropped_work(&worktree, warnings));
            // The refusal is what matters, whether or not it can be logged.
            let checked =
                checked.inspect_err(|error| drop(refusal::log(repo, &worktree, &error.findings())));
            (checked?, Some(standing.count))
        }
        ReportKind::Stuck => (Vec::new(), None),
    };

    let tip = worktree
        .head
        .commit
        .ok_or_else(|| Finding::error(Code::BrokenWorktree, "HEAD names no commit"))?;
    let word = if kind == ReportKind::Done { "done" } else { "stuck" };
    let detail = note.as_ref().map_or(word.to_owned(), |note| format!("{word}: {note}"));
    let mut effects = Effects::of_report(&worktree, EventKind::Reported, &detail);
    effects.note(
        &worktree,
        Note { answers, ..Note::new(Author::Worker, kind.into(), tip, note.clone()) },
    );
    effects.apply(repo)?;

    // A review that has come in during the checks is not answered by this report.
    if kind == ReportKind::Done {
        let standing = worktree.standing(repo)?;
        refuse_on_error(tell(&worktree, standing.sent_back().into_iter())?)?;
    }
    Ok(Report { name: worktree.name, report: WorkerReport { kind, note, tip }, findings })
}

/// A report answers all that has asked for changes. So it is refused, once, for what has come in while
/// the agent was running, unless a hook has told it of that.
fn unheard(repo: &Repo, worktree: &Worktree, standing: &Standing) -> Result<Vec<Finding>> {
    let Some(checkout) = &worktree.checkout else { return Ok(Vec::new()) };
    let in_its_brief = match running::notes_at_start(repo, &checkout.git_dir) {
        Some(count) => count,
        None if Told::has_listener(&checkout.git_dir) => 0,
        None => standing.count,
    };
    let late = standing.returns().into_iter().filter(|note| note.position >= in_its_brief);
    tell(worktree, late.filter(|note| note.kind.asks_for_changes()))
}

/// A refusal for each of the notes that no agent there has been told of. They are then told.
fn tell<'n>(worktree: &Worktree, notes: impl Iterator<Item = &'n Note>) -> Result<Vec<Finding>> {
    let told = Told::anyone(&worktree.checkout.as_ref().context("it has no checkout")?.git_dir);
    let hint = hint!(
        "this came in while you worked; `{}` has all of it. Mend it, and report again",
        Next::worker("brief")
    );

    let mut refusals = Vec::new();
    for cause in notes.filter_map(Return::of) {
        if told.mark(&cause.id)? {
            refusals.push(cause.finding().with_severity(Severity::Error).hint(hint.clone()));
        }
    }
    Ok(refusals)
}

/// A worker that has dropped landed work is refused once for each merge. If it reports again, the work is held.
fn tell_of_dropped_work(worktree: &Worktree, mut warnings: Vec<Finding>) -> Result<Vec<Finding>> {
    let (Some(assignment), Some(checkout)) = (&worktree.assignment, &worktree.checkout) else {
        return Ok(warnings);
    };
    for warning in warnings.iter_mut().filter(|warning| warning.code == Code::DropsLandedWork) {
        if Told::anyone(&checkout.git_dir)
            .mark(&format!("dropped in {:?}", assignment.handed_over))?
        {
            let hint = "put that back beside your own work, and commit; if it has to go, report again and say why";
            return Err(warning.clone().with_severity(Severity::Error).hint(hint).into());
        }
        warning.hint = Some("the work is held until the owner approves it".into());
    }
    Ok(warnings)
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
    let pipeline = Pipeline { session, purpose: Purpose::Report, accept: &[] };
    let mut warnings = pipeline
        .judge(worktree, &judged)
        .map_err(|error| with_way_back(error, &judged))
        .map_err(for_the_worker)?;
    // Other commands clear most files by their times. git also sees a file that new attributes
    // would change, and only the worker can commit that.
    if let Some(checkout) = worktree.sound() {
        let dirt = repo.dirt_below(checkout, Scope::Tracked, &[])?;
        refuse_on_error(problems::dirty(checkout, &dirt))?;
    }
    if let Some(cause) = worktree.standing(repo)?.failure.as_ref().and_then(Return::of) {
        warnings.push(
            cause
                .finding()
                .hint("nothing has been committed since; `git msd brief` has the end of the log"),
        );
    }

    if judged.work.state == State::Unlanded {
        let is_verified =
            project_commands::find(session, &judged.target, Phase::Verify, None)?.is_some();
        let merge =
            pipeline.merge(worktree.clone(), judged, worktree.sound(), is_verified, &mut warnings);

        // The queue brings the target in by itself, once the agent has ended.
        let is_queued = worktree
            .assignment
            .as_ref()
            .is_some_and(|assignment| lock::is_claimed(repo, &assignment.name));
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
