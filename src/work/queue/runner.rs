//! The loop: observe, take each step that can be taken, and wait for something to end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::decide::{self, Limits, Refusal, Stage, Step, Why};
use super::job::{Job, JobKind, Pause};
use super::pulse::Pulse;
use super::refusals::Refusals;
use super::request::{Audience, Report, Request, Scene};
use super::task::{Observer, Task};
use super::{agent, below, left};
use crate::finding::{Context, Finding, Party, Result};
use crate::git::Repo;
use crate::task::session::{Environment, Session};
use crate::task::store::lock::Lock;
use crate::task::store::{Lease, Name, NoteKind, lock, trash};
use crate::work::landing::Selection;
use crate::work::steps::Action;
use crate::work::transaction::{Outcome, TaskResult};

/// How often it looks for a sign of change, and how often it observes everything even without one.
const GLANCE: Duration = Duration::from_millis(500);
const FULL_LOOK: Duration = Duration::from_secs(15);

/// The most tasks in one job. Each has a file open for its claim.
const BATCH: usize = 64;

enum Ended {
    Attempt(Box<Task>, Result<Vec<Finding>>),
    Job(Job, Outcome),
}

pub struct Runner<'a> {
    session: &'a Session,
    request: &'a Request,
    selection: Selection,
    audience: &'a dyn Audience,
    pulse: Pulse,
    refusals: Refusals,
    /// The tasks whose agents are running, each with the number and the start of its attempt.
    agents: BTreeMap<Name, (u32, Instant)>,
    job: Option<RunningJob>,
    /// The tokens of the assignments on which the queue's own steps have failed. They are left alone.
    broken: BTreeMap<String, Vec<Finding>>,
    /// The findings that have been said, or will be at the end.
    report: Report,
    waiting: usize,
    sender: Sender<Ended>,
    endings: Receiver<Ended>,
}

struct RunningJob {
    kind: JobKind,
    names: Vec<Name>,
    pause: Arc<Pause>,
}

/// What one pass has come to.
#[derive(Default)]
struct Pass {
    /// How soon the next is due, if anything can move without a message.
    again_in: Option<Duration>,
    staying: Vec<(Task, Why)>,
}

impl Pass {
    fn again_within(&mut self, time: Duration) {
        self.again_in = Some(self.again_in.map_or(time, |known| known.min(time)));
    }
}

impl<'a> Runner<'a> {
    pub fn new(
        session: &'a Session,
        request: &'a Request,
        selection: Selection,
        audience: &'a dyn Audience,
    ) -> Result<Self> {
        let (sender, endings) = mpsc::channel();
        Ok(Self {
            selection,
            pulse: Pulse::new(&session.repo)?,
            refusals: Refusals::default(),
            agents: BTreeMap::new(),
            job: None,
            broken: BTreeMap::new(),
            report: Report::default(),
            waiting: 0,
            session,
            request,
            audience,
            sender,
            endings,
        })
    }

    pub fn run(mut self) -> Result<Report> {
        // A command that was killed is finished before anything is observed.
        let recovery = Job::new(JobKind::Deliver);
        self.remark(recovery.run(&self.session.environment).findings);

        let mut was_idle = false;
        loop {
            let session = self.fresh_session()?;
            let observer = self.observer(&session);
            let pass = self.pass(&observer)?;
            self.audience.events(&self.pulse.news(&session.repo)?);

            let is_idle = pass.again_in.is_none() && self.agents.is_empty() && self.job.is_none();
            // A process in a worktree may be only someone's passing `git status`.
            let looks_again =
                is_idle && !was_idle && pass.staying.iter().any(|(task, _)| task.facts.is_occupied);
            was_idle = is_idle;
            if is_idle && !looks_again {
                let findings = self.what_is_left(&observer, &pass)?;
                if !self.request.watches {
                    self.report.findings.extend(findings);
                    return Ok(self.report);
                }
                self.remark(findings);
            }
            self.wait(
                &session,
                if looks_again { GLANCE } else { pass.again_in.unwrap_or(FULL_LOOK) },
            )?;
        }
    }

    fn fresh_session(&self) -> Result<Session> {
        Session::open(&Environment { now: Timestamp::now(), ..self.session.environment.clone() })
    }

    fn observer<'s>(&self, session: &'s Session) -> Observer<'s> {
        Observer::new(session, self.session.environment.now)
    }

    fn is_at_work_on(&self, name: &Name) -> bool {
        self.agents.contains_key(name)
            || self.job.as_ref().is_some_and(|job| job.names.contains(name))
    }

    fn decide(&self, task: &mut Task) -> Step {
        if let Some(findings) = self.broken.get(&task.assignment.token) {
            task.worktree.problems = findings.clone();
            return Step::Stay(Why::Unfit);
        }
        task.facts.refusal = self.refusals.standing(task, self.request.watches);
        let limits =
            Limits { has_agent: self.request.agent.is_some(), attempts: self.request.attempts };
        decide::next(&task.facts, limits, Timestamp::now())
    }

    fn pass(&mut self, observer: &Observer<'_>) -> Result<Pass> {
        let mut worktrees = self.selection.found(observer.session)?;
        worktrees.retain(|worktree| {
            worktree
                .assignment
                .as_ref()
                .is_some_and(|assignment| !self.is_at_work_on(&assignment.name))
        });

        // Work that has been begun comes first, so that new work does not overtake it again and again.
        let mut tasks: Vec<_> =
            worktrees.into_iter().filter_map(|worktree| observer.task(worktree)).collect();
        tasks.sort_by_key(|task| {
            (
                task.done_at.unwrap_or(Timestamp::MAX),
                task.facts.attempts.started == 0,
                task.assignment.time,
            )
        });
        self.waiting = tasks.len();

        let mut pass = Pass::default();
        let mut for_jobs = Vec::new();
        for mut task in tasks {
            match self.decide(&mut task) {
                Step::Stay(why) => pass.staying.push((task, why)),
                Step::Pause(time) => pass.again_within(time),
                Step::Sync => for_jobs.push((JobKind::Sync, task)),
                Step::Reap => for_jobs.push((JobKind::Reap, task)),
                Step::Deliver => for_jobs.push((JobKind::Deliver, task)),
                Step::Start if self.agents.len() >= self.request.jobs => {}
                step => match self.take(observer.session, &task, step) {
                    Ok(again_in) => again_in.into_iter().for_each(|time| pass.again_within(time)),
                    Err(error) => {
                        self.broken.insert(task.assignment.token.clone(), error.findings());
                        pass.again_within(Duration::ZERO);
                    }
                },
            }
        }

        if let Some(job) = &self.job {
            job.pause
                .is_wanted
                .store(for_jobs.iter().any(|(kind, _)| *kind == JobKind::Sync), Relaxed);
        }
        if self.job.is_none()
            && !for_jobs.is_empty()
            && !self.begin_job(observer.session, for_jobs)?
        {
            pass.again_within(GLANCE);
        }
        Ok(pass)
    }

    /// The task as it is now, with its claim, if `step` is still its next.
    fn claim(
        &self,
        observer: &Observer<'_>,
        task: &Task,
        step: Step,
    ) -> Result<Option<(Task, Lease)>> {
        let repo = &observer.session.repo;
        let Some(claim) = lock::claim(repo, task.name())? else { return Ok(None) };
        let Some(mut now) = observer.again(task) else { return Ok(None) };
        Ok((self.decide(&mut now) == step).then_some((now, claim)))
    }

    /// Takes a step that needs no transaction. Returns how soon the task wants another look.
    fn take(&mut self, session: &Session, task: &Task, step: Step) -> Result<Option<Duration>> {
        let repo = &session.repo;

        // Another owner's command may be in the middle of making or changing the worktree.
        let is_locked =
            Lock::Owner.holder(repo).is_some_and(|holder| holder != std::process::id().to_string());
        if is_locked && step == Step::Start {
            return Ok(Some(GLANCE));
        }
        let Some((task, claim)) = self.claim(&self.observer(session), task, step)? else {
            // The end of another queue's agent is a note, which wakes this one.
            return Ok(Some(if step == Step::Recover { FULL_LOOK } else { GLANCE }));
        };

        match step {
            Step::Recover => agent::recover(repo, &task)?,
            Step::GiveUp => {
                task.note(repo, NoteKind::Stuck, left::cause_of_giving_up(repo, &task)?)?
            }
            Step::SendBack => {
                let causes = self
                    .refusals
                    .findings(&task)
                    .into_iter()
                    .filter(|finding| finding.is_error() && finding.party == Party::Worker);
                task.note(
                    repo,
                    NoteKind::Failed,
                    causes.map(|cause| cause.message).collect::<Vec<_>>().join("\n"),
                )?;
            }
            _ => return self.start(repo, task, claim).map(|()| None),
        }
        Ok(Some(Duration::ZERO))
    }

    fn start(&mut self, repo: &Repo, task: Task, claim: Lease) -> Result<()> {
        let command = self.request.agent.clone().context("there is no agent to start")?;
        let number = task.facts.attempts.started + 1;
        task.note(repo, NoteKind::Started, format!("attempt {number}"))?;
        self.agents.insert(task.name().clone(), (number, Instant::now()));
        self.waiting -= 1;

        let (sender, environment) = (self.sender.clone(), self.session.environment.clone());
        std::thread::spawn(move || {
            let warnings = command.attempt(&environment, &task);
            drop(claim);
            sender.send(Ended::Attempt(Box::new(task), warnings)).ok()
        });
        Ok(())
    }

    /// Begins the most urgent kind of job. Returns whether there was a task to give it.
    fn begin_job(&mut self, session: &Session, wanted: Vec<(JobKind, Task)>) -> Result<bool> {
        let observer = self.observer(session);
        for (kind, step) in [
            (JobKind::Sync, Step::Sync),
            (JobKind::Reap, Step::Reap),
            (JobKind::Deliver, Step::Deliver),
        ] {
            let mut job = Job { reviewer: self.request.reviewer.clone(), ..Job::new(kind) };
            for (_, task) in wanted.iter().filter(|(own, _)| *own == kind) {
                if job.tasks.len() < BATCH
                    && let Some((task, claim)) = self.claim(&observer, task, step)?
                {
                    job.again.extend(
                        (task.disputes_failure && !self.refusals.has_seen(&task))
                            .then(|| task.name().clone()),
                    );
                    job.tasks.push(task);
                    job.claims.push(claim);
                }
            }
            if job.tasks.is_empty() {
                continue;
            }
            if kind == JobKind::Sync {
                job.below = claim_below(&observer, &job.tasks, &self.selection)?;
            }

            self.job = Some(RunningJob {
                kind,
                names: job.all_tasks().map(|task| task.name().clone()).collect(),
                pause: job.pause.clone(),
            });
            self.waiting -= job.tasks.len();
            let (sender, environment) = (self.sender.clone(), self.session.environment.clone());
            std::thread::spawn(move || {
                let outcome = job.run(&environment);
                sender.send(Ended::Job(job, outcome)).ok()
            });
            return Ok(true);
        }
        Ok(false)
    }

    /// Returns once something has ended or changed, or after `longest`.
    fn wait(&mut self, session: &Session, longest: Duration) -> Result<()> {
        let began = Instant::now();
        loop {
            self.audience.scene(&self.scene());
            let left = longest.saturating_sub(began.elapsed());
            if let Ok(first) = self.endings.recv_timeout(left.min(GLANCE)) {
                self.audience.events(&self.pulse.news(&session.repo)?);
                let all: Vec<_> = std::iter::once(first).chain(self.endings.try_iter()).collect();
                return all.into_iter().try_for_each(|ended| self.take_in(ended));
            }
            if left <= GLANCE || self.pulse.has_changed(&session.repo) {
                return Ok(());
            }
        }
    }

    fn take_in(&mut self, ended: Ended) -> Result<()> {
        match ended {
            Ended::Attempt(task, warnings) => {
                self.agents.remove(task.name());
                match warnings {
                    Ok(warnings) => self.remark(warnings),
                    Err(error) => drop(self.broken.insert(task.assignment.token, error.findings())),
                }
                Ok(())
            }
            Ended::Job(job, outcome) => {
                self.job = None;
                self.take_in_job(job, &outcome)
            }
        }
    }

    fn take_in_job(&mut self, job: Job, outcome: &Outcome) -> Result<()> {
        let mut remarks: Vec<_> = outcome
            .findings
            .iter()
            .filter(|finding| finding.worktree.is_none() && !finding.is_error())
            .cloned()
            .collect();
        let names_of = |action| {
            let done = outcome.done.iter().filter(move |done| done.kind.action() == action);
            done.map(|done| done.name.clone())
        };
        self.report.landed.extend(names_of(Action::Landed));
        self.report.published.extend(names_of(Action::Published));
        // A task goes on in spite of these, so they only warn.
        let as_remarks = |task: &Task| -> Vec<_> {
            let soften = |finding: Finding| {
                if finding.is_error() { finding.into_warning() } else { finding }
            };
            outcome.findings_about(&task.worktree.name).cloned().map(soften).collect()
        };
        remarks.extend(job.below.iter().flat_map(|(task, _)| as_remarks(task)));

        for task in &job.tasks {
            let name = &task.worktree.name;
            let result = outcome.result_for(name);
            let findings: Vec<_> = outcome.findings_about(name).cloned().collect();
            let has_moved = outcome
                .done
                .iter()
                .any(|done| done.name == *name && done.kind.action() != Action::Unchanged);
            if has_moved || job.kind == JobKind::Sync && result == TaskResult::Untouched {
                remarks.extend(as_remarks(task));
            }

            if outcome.has_done(name, Action::Reaped) {
                lock::forget_claim(&self.session.repo, task.name())?;
                continue;
            }
            if result == TaskResult::Untouched
                && findings.is_empty()
                && job.pause.was_taken.load(Relaxed)
            {
                continue;
            }
            let kind = match (job.kind, task.facts.stage) {
                (JobKind::Sync, _) => Refusal::of_sync(result),
                (JobKind::Deliver, Stage::Done) if !has_moved => Refusal::of_delivery(result),
                _ => Refusal::Other,
            };
            self.refusals.add(task, kind, findings);
        }
        if names_of(Action::Published).next().is_some() {
            self.refusals.forget_waiting();
        }
        self.remark(remarks);
        Ok(())
    }

    /// Says each finding once.
    pub fn remark(&mut self, mut findings: Vec<Finding>) {
        findings.retain(|finding| !self.report.findings.contains(finding));
        let is_shown = self.audience.remarks(&findings);
        self.report.findings.extend(findings);
        if is_shown {
            self.report.shown = self.report.findings.len();
        }
    }

    fn what_is_left(&mut self, observer: &Observer<'_>, pass: &Pass) -> Result<Vec<Finding>> {
        let unfinished = pass.staying.iter().filter(|(_, why)| *why != Why::Finished);
        self.report.left = unfinished.map(|(task, _)| task.worktree.name.clone()).collect();
        let mut findings: Vec<_> = pass
            .staying
            .iter()
            .flat_map(|(task, why)| {
                left::findings(observer, task, *why, self.refusals.findings(task))
            })
            .collect();

        // One whose assignment cannot be read is no task, but is left all the same.
        for damaged in self
            .selection
            .found(observer.session)?
            .into_iter()
            .filter(|worktree| worktree.assignment.is_none() && !worktree.problems.is_empty())
        {
            findings
                .extend(damaged.problems.into_iter().map(|problem| problem.about(&damaged.name)));
            self.report.left.push(damaged.name);
        }
        self.report.left.sort();
        findings.extend(trash::note_if_large(&observer.session.repo));
        findings.retain(|finding| !self.report.findings.contains(finding));
        Ok(findings)
    }

    fn scene(&self) -> Scene {
        let in_gate = self.job.as_ref().filter(|job| job.kind == JobKind::Deliver);
        Scene {
            running: self
                .agents
                .iter()
                .map(|(name, (number, start))| (name.clone(), *number, start.elapsed()))
                .collect(),
            in_gate: in_gate.map(|job| job.names.clone()).unwrap_or_default(),
            delivered: self.report.landed.len() + self.report.published.len(),
            waiting: self.waiting,
        }
    }
}

/// Of the selected work below these tasks, that which has to be synced first and is free to be. Work
/// that no worker has reported would have to wait for one afterwards.
fn claim_below(
    observer: &Observer<'_>,
    tasks: &[Task],
    selection: &Selection,
) -> Result<Vec<(Task, Lease)>> {
    let session = observer.session;
    let mut claimed = Vec::new();
    for task in tasks {
        let wants_target = matches!(task.facts.stage, Stage::Failed { .. })
            || task.facts.refusal == Some(Refusal::Conflict);
        // Whatever is wrong with the stack is for `sync` to say.
        let stale = below::to_sync_first(session, &task.worktree, wants_target).unwrap_or_default();

        for below in stale.into_iter().filter_map(|worktree| observer.task(worktree)) {
            if below.done_at.is_some()
                && selection.considers(below.name())
                && !below.facts.is_occupied
                && let Some(claim) = lock::claim(&session.repo, below.name())?
            {
                claimed.push((below, claim));
            }
        }
    }
    Ok(claimed)
}
