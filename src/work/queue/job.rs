//! The owner's commands, as the queue gives them. Each is one transaction, on a fresh view.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::Timestamp;

use super::task::Task;
use crate::base::progress::Steps;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Finding, Next, Party, Result};
use crate::git::Scope;
use crate::policy::{Deliver, Strategy};
use crate::task::Mode;
use crate::task::session::Environment;
use crate::task::store::{Lease, Name};
use crate::work::commands::{land, publish, reap, sync};
use crate::work::landing::gate::Verification;
use crate::work::landing::selection::Ready;
use crate::work::landing::{self, Selection};
use crate::work::lifecycle::removable::Asked;
use crate::work::steps::Action;
use crate::work::transaction::{Outcome, Progress, RunOptions, Transaction};
use crate::work::worktree::problems;

#[derive(Clone, Copy, PartialEq)]
pub enum JobKind {
    Sync,
    Reap,
    Deliver,
}

pub struct Job {
    pub kind: JobKind,
    pub tasks: Vec<Task>,
    /// Those that go to the gate even if they have failed there as they are.
    pub again: Vec<Name>,
    pub claims: Vec<Lease>,
    /// Work that the tasks are stacked on, and that is synced before them.
    pub below: Vec<(Task, Lease)>,
    pub pause: Arc<Pause>,
    pub reviewer: Option<Judge>,
}

/// A long landing gives way to work that is on its way to an agent, so that none of those idles.
#[derive(Default)]
pub struct Pause {
    pub is_wanted: AtomicBool,
    pub was_taken: AtomicBool,
}

impl Steps for Pause {
    fn step(&self, _done: usize, _total: usize, _name: &str) {}
}

impl Progress for Pause {
    fn wants_pause(&self, so_far: &Outcome) -> bool {
        let is_wanted = self.is_wanted.load(Relaxed) && !so_far.done.is_empty()
            || so_far.findings.iter().any(Finding::is_error);
        self.was_taken.store(is_wanted, Relaxed);
        is_wanted
    }

    // The log tells how a job is getting on.
    fn waiting(&self, _why: &str) {}
}

impl Job {
    pub fn new(kind: JobKind) -> Self {
        Self {
            kind,
            tasks: Vec::new(),
            again: Vec::new(),
            claims: Vec::new(),
            below: Vec::new(),
            pause: Arc::default(),
            reviewer: None,
        }
    }

    /// In the order in which it takes them.
    pub fn all_tasks(&self) -> impl Iterator<Item = &Task> {
        self.below.iter().map(|(task, _)| task).chain(&self.tasks)
    }

    /// Whatever goes wrong is among the outcome's findings.
    pub fn run(&self, environment: &Environment) -> Outcome {
        let options = RunOptions {
            mode: Mode::new(false),
            patience: Some(Duration::MAX),
            command: Next::owner("queue"),
            owner_mark: None,
            progress: &*self.pause,
        };
        let session =
            options.mode.open(&Environment { now: Timestamp::now(), ..environment.clone() });
        let outcome = session.and_then(|session| {
            Transaction::run(&session, &options, |transaction| self.give(transaction))
        });
        outcome.unwrap_or_else(|error| Outcome { findings: error.findings(), ..Outcome::default() })
    }

    fn give<'t>(&self, transaction: &'t Transaction<'t>) -> Result<()> {
        let names = || self.tasks.iter().map(|task| PathBuf::from(task.name().as_str())).collect();
        match self.kind {
            JobKind::Reap => reap::run(
                transaction,
                &reap::Request {
                    names: names(),
                    asked: Asked::Named,
                    tears_down: true,
                    fetch: false,
                },
            ),
            JobKind::Sync => self.all_tasks().try_for_each(|task| sync(transaction, task)),
            JobKind::Deliver => self.deliver(transaction),
        }
    }

    fn deliver<'t>(&self, transaction: &'t Transaction<'t>) -> Result<()> {
        let (mut to_land, mut to_publish) = (Vec::new(), Vec::new());
        for task in &self.tasks {
            // A policy that cannot be read is for `land` to refuse.
            let policy = transaction.session.policy_on(Some(&task.assignment.target));
            let is_published =
                policy.is_ok_and(|policy| policy.worktrees.deliver == Deliver::Publish);
            if is_published {
                to_publish.push(task.name().clone());
            } else {
                to_land.push(task.name().clone());
            }
        }
        let ready =
            |among| Selection::Ready(Ready { among: Some(among), again: self.again.clone() });

        if !to_publish.is_empty() {
            let request = publish::Request {
                selection: ready(to_publish),
                remote: None,
                accept: Vec::new(),
                verification: Verification::default(),
                fetch: false,
                reviewer: self.reviewer.clone(),
            };
            publish::run(transaction, &request)?;
        }
        if !to_land.is_empty() {
            let landing = landing::Request {
                selection: ready(to_land),
                into: None,
                accept: Vec::new(),
                strategy: None,
                message: None,
                batch: true,
                caller: landing::Caller::Queue,
                reviewer: self.reviewer.clone(),
            };
            land::run(
                transaction,
                &land::Request {
                    landing,
                    verification: Verification::default(),
                    fetch: false,
                    reap: true,
                },
            )?;
        }

        if self.pause.was_taken.load(Relaxed) {
            return Ok(());
        }

        // `--ready` passes in silence over a report that an edit has withdrawn.
        let is_delivered = |task: &&Task| {
            [Action::Landed, Action::Published, Action::Reaped]
                .into_iter()
                .any(|action| transaction.has_done(&task.worktree.name, action))
        };
        for task in self.tasks.iter().filter(|task| !is_delivered(task)) {
            if let Some(checkout) = task.worktree.sound()
                && let Ok(dirt) = transaction.repo.dirt(checkout, Scope::Quick)
            {
                transaction.remark(
                    problems::dirty(checkout, &dirt)
                        .map(|finding| finding.about(task.name()).for_party(Party::Worker)),
                );
            }
        }
        Ok(())
    }
}

fn sync(transaction: &Transaction<'_>, task: &Task) -> Result<()> {
    let policy = transaction.session.policy_on(Some(&task.assignment.target));
    let request = sync::Request {
        selection: Selection::Named(vec![task.name().as_str().into()]),
        rebase: policy.is_ok_and(|policy| policy.worktrees.strategy() == Strategy::FfOnly),
        hand_over: true,
        fetch: false,
        sets_up: true,
        pull: false,
        is_answer: false,
        message: None,
    };
    sync::run(transaction, &request)
}
