//! The loop: observe, take each step that can be taken, and wait for something to end.

use std::collections::{BTreeMap, HashSet};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::agent::{self, Attempt};
use super::crew::Crew;
use super::decide::{self, Agents, Limits, Step, Why};
use super::health::Starts;
use super::job::{Job, JobKind, claim_below};
use super::left;
use super::pulse::Pulse;
use super::refusals::Refusals;
use super::request::{Audience, Report, Request, Scene};
use super::room::{Admission, Room};
use super::roster::{FULL_LOOK, Roster};
use super::task::{Conflicts, Observer, Task};
use crate::finding::{Context, Finding, Result};
use crate::git::{CommitCache, Repo};
use crate::task::session::{Environment, Session};
use crate::task::store::lock::Lock;
use crate::task::store::{Lease, Name, NoteKind, lock, trash};
use crate::work::landing::Selection;
use crate::work::steps::Action;
use crate::work::transaction::Outcome;
use crate::work::worktree::Worktree;

/// How often it looks for a sign of change.
const GLANCE: Duration = Duration::from_millis(500);
const FETCH_INTERVAL: Duration = Duration::from_secs(60);
/// With `--watch`, a step of the queue's own that has failed is tried again after this long.
const RETRY: Duration = Duration::from_secs(5);

/// The most tasks in one job. Each has a file open for its claim.
const BATCH: usize = 64;

enum Ended {
    Attempt(Name, Lease, Result<Attempt>),
    Job(usize, Job, Outcome),
}

pub struct Runner<'a> {
    session: &'a Session,
    /// For each further session. They share the commits that they have read, until the next full look.
    environment: Environment,
    request: &'a Request,
    selection: Selection,
    audience: &'a dyn Audience,
    pulse: Pulse,
    refusals: Refusals,
    conflicts: Conflicts,
    crew: Crew<'a>,
    /// By a number that each is given.
    jobs: BTreeMap<usize, RunningJob>,
    /// The tasks that have just been made ready for their agents.
    prepared: HashSet<Name>,
    /// The tokens of the assignments on which the queue's own steps have failed, with when and why.
    broken: BTreeMap<String, (Instant, Vec<Finding>)>,
    roster: Roster,
    has_tried_target: bool,
    last_fetch: Instant,
    /// The findings that have been said, or will be at the end.
    report: Report,
    sender: Sender<Ended>,
    endings: Receiver<Ended>,
}

struct RunningJob {
    kind: JobKind,
    tasks: Vec<Task>,
    takes_a_slot: bool,
}

/// What one pass has come to.
#[derive(Default)]
struct Pass {
    /// How soon the next is due, if anything can move without a message.
    again_in: Option<Duration>,
    staying: Vec<(Task, Why)>,
}

impl Pass {
    fn again_within(&mut self, time: Option<Duration>) {
        self.again_in = self.again_in.into_iter().chain(time).min();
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
            conflicts: Conflicts::default(),
            crew: Crew::new(request),
            jobs: BTreeMap::new(),
            prepared: HashSet::new(),
            broken: BTreeMap::new(),
            roster: Roster::default(),
            environment: session.environment.clone(),
            has_tried_target: false,
            last_fetch: Instant::now(),
            report: Report::default(),
            session,
            request,
            audience,
            sender,
            endings,
        })
    }

    pub fn run(mut self) -> Result<Report> {
        // Any job finishes a command that was killed, and that must come before anything is observed.
        let first = if self.request.fetches { JobKind::Fetch } else { JobKind::Deliver };
        let outcome = self.job(first).run(&self.session.environment);
        self.remark(outcome.findings.into_iter().map(Finding::into_warning).collect());

        let mut was_idle = false;
        loop {
            let is_full_look = self.roster.wants_full_look();
            if is_full_look {
                self.environment.git.shared_commits = Some(CommitCache::default());
            }
            let session = self.fresh_session()?;
            let observer =
                Observer::new(&session, self.session.environment.now, self.conflicts.clone());
            let pass = self.pass(&observer)?;
            self.hear_news()?;

            let is_idle =
                pass.again_in.is_none() && self.crew.running.is_empty() && self.jobs.is_empty();
            if is_idle && !is_full_look {
                self.roster.call_for_full_look();
                continue;
            }
            // A process in a worktree may be only someone's passing `git status`.
            let looks_again =
                is_idle && !was_idle && pass.staying.iter().any(|(task, _)| task.facts.is_occupied);
            was_idle = is_idle;
            if is_idle && !looks_again {
                let findings = self.what_is_left(&observer, &pass)?;
                self.remark(findings);
                if !self.request.watches || self.crew.agents() == Agents::Halted {
                    return Ok(self.report);
                }
            }
            let usual = if self.broken.is_empty() { FULL_LOOK } else { RETRY };
            self.wait(
                &session,
                if looks_again { GLANCE } else { pass.again_in.unwrap_or(usual).min(usual) },
            )?;
            if is_idle {
                self.roster.call_for_full_look();
            }
            self.roster.expire();
        }
    }

    fn fresh_session(&self) -> Result<Session> {
        Session::open(&Environment { now: Timestamp::now(), ..self.environment.clone() })
    }

    fn job(&self, kind: JobKind) -> Job {
        Job::new(kind, self.selection.clone(), self.request.reviewer.clone())
    }

    /// Shows the new events.
    fn hear_news(&mut self) -> Result<()> {
        let events = self.pulse.news(&self.session.repo)?;
        self.roster.hear(&events);
        self.audience.events(&events);
        Ok(())
    }

    /// The tasks that nothing is at work on, in the order in which they are served.
    fn observe(&mut self, observer: &Observer<'_>) -> Result<Vec<Task>> {
        let (free_slots, _) = self.crew.slots(Instant::now());
        let worktrees = self.roster.worktrees(observer.session, &self.selection, free_slots)?;

        let in_jobs = self.jobs.values().flat_map(|job| &job.tasks).map(Task::name);
        let at_work: HashSet<_> = in_jobs.chain(self.crew.running.keys()).collect();
        let is_free = |worktree: &Worktree| {
            worktree
                .assignment
                .as_ref()
                .is_some_and(|assignment| !at_work.contains(&assignment.name))
        };
        let mut tasks: Vec<_> = worktrees
            .into_iter()
            .filter(is_free)
            .filter_map(|worktree| observer.task(worktree))
            .collect();

        // Work that has been begun comes first, so that new work does not overtake it again and again.
        let is_probing = self.crew.health.starts(Instant::now()) != Starts::Any;
        tasks.sort_by_key(|task| {
            (
                !self.prepared.contains(task.name()),
                self.crew.health.last_miss(task.name()).filter(|_| is_probing),
                task.done_at.unwrap_or(Timestamp::MAX),
                task.facts.attempts.started == 0,
                task.assignment.time,
                task.name().clone(),
            )
        });
        Ok(tasks)
    }

    fn decide(&self, task: &mut Task) -> Step {
        if let Some((time, findings)) = self.broken.get(&task.assignment.token)
            && !(self.request.watches && time.elapsed() >= RETRY)
        {
            task.worktree.problems = findings.clone();
            return Step::Stay(Why::Unfit);
        }
        task.facts.refusal = self.refusals.standing(task, self.request.watches);
        task.facts.wants_preparing &= !self.prepared.contains(task.name());
        decide::next(
            &task.facts,
            Limits { agents: self.crew.agents(), attempts: self.request.attempts },
        )
    }

    /// What the agents and the jobs that are running leave for others.
    fn room(&self, slots: usize) -> Room {
        let preparing = self.jobs.values().filter(|job| job.takes_a_slot).count();
        let mut room =
            Room::new(self.request.agent.as_ref().map(|_| slots.saturating_sub(preparing)));
        for agent in self.crew.running.values() {
            room.occupy(Step::Start, &agent.task.facts);
        }
        for job in self.jobs.values() {
            let step = if job.kind == JobKind::Sync { Step::Sync } else { Step::Deliver };
            job.tasks.iter().for_each(|task| room.occupy(step, &task.facts));
        }
        room
    }

    fn pass(&mut self, observer: &Observer<'_>) -> Result<Pass> {
        let session = observer.session;
        self.crew.look_at_probes(&session.repo);
        let tasks = self.observe(observer)?;
        let now = Instant::now();
        let (slots, pause) = self.crew.slots(now);
        let mut room = self.room(slots);
        let steps: Vec<_> =
            tasks.into_iter().map(|mut task| (self.decide(&mut task), task)).collect();
        steps.iter().for_each(|(step, task)| room.expect(*step, &task.facts));

        let mut pass = Pass::default();
        let (mut in_line, mut backlog) = (Vec::new(), Vec::new());
        let starts_agents =
            !self.crew.running.is_empty() || steps.iter().any(|(step, _)| *step == Step::Start);
        for (step, task) in steps {
            match (room.admit(step, &task.facts), step) {
                (_, Step::Stay(why)) => pass.staying.push((task, why)),
                (Admission::NotItsTurn, _) => pass.again_within(Some(FULL_LOOK)),
                (Admission::NoSlot, _) => {
                    pass.again_within(pause);
                    backlog.extend(
                        (task.facts.attempts.started == 0 && task.done_at.is_none())
                            .then(|| task.name().clone()),
                    );
                }
                // A stack is synced from its bottom, which no other job may have meanwhile.
                (_, Step::Sync) if task.assignment.basis.parent.is_some() => {
                    in_line.push((step, task))
                }
                (_, Step::Reap | Step::Deliver) => in_line.push((step, task)),
                (_, step) => match self.take(observer, &task, step, now) {
                    Ok(again_in) => pass.again_within(again_in),
                    Err(error) => {
                        self.broken.insert(task.assignment.token.clone(), (now, error.findings()));
                        pass.again_within(Some(Duration::ZERO));
                    }
                },
            }
        }
        self.roster.put_off(backlog);
        if self.roster.has_backlog() {
            pass.again_within(pause);
        }

        if self.jobs.values().all(|job| job.takes_a_slot) {
            if !in_line.is_empty() {
                let has_begun = self.begin_next_in_line(observer, &in_line)?;
                pass.again_within((!has_begun).then_some(GLANCE));
            } else if starts_agents && !std::mem::replace(&mut self.has_tried_target, true) {
                self.begin(self.job(JobKind::TryTarget), false);
            } else if self.request.fetches && self.last_fetch.elapsed() >= FETCH_INTERVAL {
                self.last_fetch = now;
                self.begin(self.job(JobKind::Fetch), false);
            }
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

    /// Takes a step that needs no place in the line. Returns how soon the task wants another look.
    fn take(
        &mut self,
        observer: &Observer<'_>,
        task: &Task,
        step: Step,
        now: Instant,
    ) -> Result<Option<Duration>> {
        let repo = &observer.session.repo;

        // Another owner's command may be in the middle of making or changing the worktree.
        let is_locked =
            Lock::Owner.holder(repo).is_some_and(|holder| holder != std::process::id().to_string());
        if is_locked && step == Step::Start {
            return Ok(Some(GLANCE));
        }
        let Some((task, claim)) = self.claim(observer, task, step)? else {
            // The end of another queue's agent is a note, which wakes this one.
            return Ok(Some(if step == Step::Recover { FULL_LOOK } else { GLANCE }));
        };
        self.broken.remove(&task.assignment.token);

        match step {
            Step::Recover => agent::recover(repo, &task)?,
            Step::GiveUp => {
                task.note(repo, NoteKind::Stuck, left::cause_of_giving_up(repo, &task)?)?
            }
            Step::SendBack => task.note(repo, NoteKind::Failed, self.refusals.to_mend(&task))?,
            Step::Sync | Step::Prepare => {
                let mut job =
                    self.job(if step == Step::Sync { JobKind::Sync } else { JobKind::Prepare });
                job.add(task, claim);
                self.begin(job, true);
                return Ok(None);
            }
            _ => return self.start(repo, task, claim, now).map(|()| None),
        }
        Ok(Some(Duration::ZERO))
    }

    fn start(&mut self, repo: &Repo, task: Task, claim: Lease, now: Instant) -> Result<()> {
        let command = self.request.agent.clone().context("there is no agent to start")?;
        task.note(repo, NoteKind::Started, format!("attempt {}", task.facts.attempts.run + 1))?;
        self.prepared.remove(task.name());
        self.crew.add(repo, task.clone(), now);

        let (sender, environment) = (self.sender.clone(), self.environment.clone());
        std::thread::spawn(move || {
            let attempt = command.attempt(&environment, &task);
            sender.send(Ended::Attempt(task.name().clone(), claim, attempt)).ok()
        });
        Ok(())
    }

    /// Begins the most urgent kind of job. Returns whether there was a task to give it.
    fn begin_next_in_line(
        &mut self,
        observer: &Observer<'_>,
        wanted: &[(Step, Task)],
    ) -> Result<bool> {
        for (kind, step) in [
            (JobKind::Sync, Step::Sync),
            (JobKind::Reap, Step::Reap),
            (JobKind::Deliver, Step::Deliver),
        ] {
            let mut job = self.job(kind);
            for (_, task) in wanted.iter().filter(|(next, _)| *next == step).take(BATCH) {
                if let Some((task, claim)) = self.claim(observer, task, step)? {
                    job.again.extend(
                        (task.disputes_failure && !self.refusals.has_seen(&task))
                            .then(|| task.name().clone()),
                    );
                    job.add(task, claim);
                }
            }
            if job.tasks.is_empty() {
                continue;
            }
            if kind == JobKind::Sync {
                job.below = claim_below(observer, &job.tasks, &self.selection)?;
            }
            self.has_tried_target |= kind == JobKind::Deliver;
            self.begin(job, false);
            return Ok(true);
        }
        Ok(false)
    }

    fn begin(&mut self, job: Job, takes_a_slot: bool) {
        let number = self.jobs.last_key_value().map_or(0, |(last, _)| last + 1);
        self.jobs.insert(
            number,
            RunningJob { kind: job.kind, tasks: job.all_tasks().cloned().collect(), takes_a_slot },
        );
        let (sender, environment) = (self.sender.clone(), self.environment.clone());
        std::thread::spawn(move || {
            let outcome = job.run(&environment);
            sender.send(Ended::Job(number, job, outcome)).ok()
        });
    }

    /// Returns once something has ended or changed, or after `longest`.
    fn wait(&mut self, session: &Session, longest: Duration) -> Result<()> {
        let began = Instant::now();
        loop {
            self.audience.scene(&self.scene());
            let left = longest.saturating_sub(began.elapsed());
            if let Ok(first) = self.endings.recv_timeout(left.min(GLANCE)) {
                self.hear_news()?;
                let all: Vec<_> = std::iter::once(first).chain(self.endings.try_iter()).collect();
                return all.into_iter().try_for_each(|ended| self.take_in(ended));
            }
            if left <= GLANCE || self.pulse.has_changed(&session.repo) {
                return self.hear_news();
            }
        }
    }

    fn take_in(&mut self, ended: Ended) -> Result<()> {
        let session = self.fresh_session()?;
        let remarks = match ended {
            Ended::Attempt(name, _claim, attempt) => {
                let token =
                    self.crew.running.get(&name).map(|agent| agent.task.assignment.token.clone());
                self.crew.conclude(&session.repo, &name, attempt).unwrap_or_else(|error| {
                    self.broken
                        .extend(token.map(|token| (token, (Instant::now(), error.findings()))));
                    Vec::new()
                })
            }
            Ended::Job(number, job, outcome) => {
                self.jobs.remove(&number);
                self.report.add(&outcome);
                for task in &job.tasks {
                    if outcome.has_done(&task.worktree.name, Action::Reaped) {
                        lock::forget_claim(&session.repo, task.name())?;
                        self.roster.strike(task.name());
                    } else if job.has_prepared(task, &outcome) {
                        self.prepared.insert(task.name().clone());
                    }
                }
                self.refusals.learn(&job, &outcome);
                job.remarks(&outcome)
            }
        };
        self.hear_news()?;
        self.remark(remarks);
        Ok(())
    }

    /// Says each finding once.
    fn remark(&mut self, mut findings: Vec<Finding>) {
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
        let mut findings = Vec::new();
        for (task, why) in &pass.staying {
            let causes = if *why == Why::Halted {
                Vec::from_iter(self.crew.halt())
            } else {
                self.refusals.findings(task)
            };
            findings.extend(left::findings(observer, task, *why, causes));
        }

        // One whose assignment cannot be read is no task, but is left all the same.
        let all = self.selection.found(observer.session)?.into_iter();
        for damaged in
            all.filter(|worktree| worktree.assignment.is_none() && !worktree.problems.is_empty())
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
        let running = self.crew.running.iter();
        let running: Vec<_> = running
            .map(|(name, agent)| (name.clone(), agent.task.attempt(), agent.began.elapsed()))
            .collect();
        let deliveries = self.jobs.values().filter(|job| job.kind == JobKind::Deliver);
        let in_gate: Vec<_> =
            deliveries.flat_map(|job| &job.tasks).map(|task| task.name().clone()).collect();
        Scene {
            waiting: self.roster.count().saturating_sub(running.len() + in_gate.len()),
            delivered: self.report.landed.len() + self.report.published.len(),
            running,
            in_gate,
        }
    }
}
