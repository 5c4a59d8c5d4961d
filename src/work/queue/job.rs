//! The owner's commands, as the queue gives them. Each is one transaction, on a fresh view.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::Timestamp;

use super::below;
use super::decide::{Refusal, Stage};
use super::task::{Observer, Task};
use crate::base::progress::Steps;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Code, Finding, Next, Party, Result};
use crate::git::Scope;
use crate::policy::{Deliver, Strategy};
use crate::task::Mode;
use crate::task::session::Environment;
use crate::task::store::lock;
use crate::task::store::{Lease, Name};
use crate::work::commands::{land, publish, reap, sync};
use crate::work::landing::gate::{Access, Gate, Verification};
use crate::work::landing::selection::Ready;
use crate::work::landing::upstream;
use crate::work::landing::{self, Selection};
use crate::work::lifecycle::Setup;
use crate::work::lifecycle::removable::Asked;
use crate::work::steps::Action;
use crate::work::transaction::TaskResult;
use crate::work::transaction::{Outcome, Progress, RunOptions, Transaction};
use crate::work::worktree::{Worktree, problems};

#[derive(Clone, Copy, PartialEq)]
pub enum JobKind {
    Sync,
    /// Before a start: bring the newest target in if that needs no worker, and run a `setup` that was put off.
    Prepare,
    Reap,
    Deliver,
    /// Verify each target alone, so that the owner hears at once if it fails.
    TryTarget,
    Fetch,
}

pub struct Job {
    pub kind: JobKind,
    pub tasks: Vec<Task>,
    /// Those that go to the gate even if they have failed there as they are.
    pub again: Vec<Name>,
    claims: Vec<Lease>,
    /// Work that the tasks are stacked on, and that is synced before them.
    pub below: Vec<(Task, Lease)>,
    pause: Pause,
    /// All the queue's tasks.
    selection: Selection,
    reviewer: Option<Judge>,
}

/// A long landing ends at its first refusal, so that the refused work can go back to an agent meanwhile.
#[derive(Default)]
struct Pause {
    was_taken: AtomicBool,
}

impl Steps for Pause {
    fn step(&self, _done: usize, _total: usize, _name: &str) {}
}

impl Progress for Pause {
    fn wants_pause(&self, so_far: &Outcome) -> bool {
        let is_wanted = so_far.findings.iter().any(Finding::is_error);
        self.was_taken.store(is_wanted, Relaxed);
        is_wanted
    }

    // The log tells how a job is getting on.
    fn waiting(&self, _why: &str) {}
}

impl Job {
    pub fn new(kind: JobKind, selection: Selection, reviewer: Option<Judge>) -> Self {
        Self {
            kind,
            tasks: Vec::new(),
            again: Vec::new(),
            claims: Vec::new(),
            below: Vec::new(),
            pause: Pause::default(),
            selection,
            reviewer,
        }
    }

    pub fn add(&mut self, task: Task, claim: Lease) {
        self.tasks.push(task);
        self.claims.push(claim);
    }

    pub fn has_paused(&self) -> bool {
        self.pause.was_taken.load(Relaxed)
    }

    /// Whether the task's agent can start now, with no further look at its target.
    pub fn has_prepared(&self, task: &Task, outcome: &Outcome) -> bool {
        match self.kind {
            // An agent can start without the newest target. A conflict is handed over once its work is done.
            JobKind::Prepare => {
                let is_of_setup = |finding: &Finding| {
                    finding.is_error()
                        && matches!(
                            finding.code,
                            Code::SetupFailed | Code::UntrustedCommands | Code::Failure
                        )
                };
                !(task.awaits_setup()
                    && outcome.findings_about(&task.worktree.name).any(is_of_setup))
            }
            JobKind::Sync => !task.awaits_setup(),
            _ => false,
        }
    }

    /// The findings to say at once. The tasks go on in spite of them, so they only warn.
    pub fn remarks(&self, outcome: &Outcome) -> Vec<Finding> {
        let goes_on = |task: &&Task| {
            let name = &task.worktree.name;
            let is_untouched = outcome.result_for(name) == TaskResult::Untouched;
            outcome.has_changed(name)
                || is_untouched && matches!(self.kind, JobKind::Sync | JobKind::Prepare)
        };
        let going_on =
            self.below.iter().map(|(task, _)| task).chain(self.tasks.iter().filter(goes_on));
        let of_tasks = going_on.flat_map(|task| outcome.findings_about(&task.worktree.name));
        let general = outcome.findings.iter().filter(|finding| {
            self.tasks.is_empty() || finding.worktree.is_none() && !finding.is_error()
        });
        let soften =
            |finding: Finding| if finding.is_error() { finding.into_warning() } else { finding };
        general.chain(of_tasks).cloned().map(soften).collect()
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
            progress: &self.pause,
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
            JobKind::Sync => {
                self.all_tasks().try_for_each(|task| sync(transaction, task, self.kind))
            }
            JobKind::Prepare => self.tasks.iter().try_for_each(|task| prepare(transaction, task)),
            JobKind::TryTarget => try_targets(transaction, &self.selection),
            JobKind::Fetch => upstream::attend_for(transaction, &self.selection, None, true),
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

        if self.has_paused() {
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

fn try_targets<'t>(transaction: &'t Transaction<'t>, selection: &Selection) -> Result<()> {
    let worktrees = selection.found(transaction.session)?;
    let verification = Verification::default();
    let gate = Gate::new(transaction, &verification);
    for target in worktrees.iter().filter_map(Worktree::assigned_target).collect::<HashSet<_>>() {
        let Access::Gated(trial) = gate.access(target)? else { continue };
        transaction.take_gate()?;
        if let Some(failure) = trial.failure_of_target(transaction.repo.require_tip(target)?)? {
            let hint = "only work that mends it can land; the agents go on, and their work waits";
            transaction.remark([failure
                .prefixed(format!("the target {target} fails by itself: "))
                .hint(hint)]);
        }
    }
    Ok(())
}

fn prepare(transaction: &Transaction<'_>, task: &Task) -> Result<()> {
    if task.lags {
        sync(transaction, task, JobKind::Prepare)?;
    }
    let setup = Setup::find(transaction.session, &task.assignment.target, true);
    if task.awaits_setup() { setup?.run(transaction, &task.assignment) } else { Ok(()) }
}

fn sync(transaction: &Transaction<'_>, task: &Task, kind: JobKind) -> Result<()> {
    let policy = transaction.session.policy_on(Some(&task.assignment.target));
    let request = sync::Request {
        selection: Selection::Named(vec![task.name().as_str().into()]),
        rebase: policy.is_ok_and(|policy| policy.worktrees.strategy() == Strategy::FfOnly),
        hand_over: kind == JobKind::Sync,
        fetch: false,
        sets_up: !task.awaits_setup(),
        pull: false,
        is_answer: false,
        message: None,
    };
    sync::run(transaction, &request)
}

/// Of the selected work below these tasks, that which has to be synced first and is free to be. Work
/// that no worker has reported would have to wait for one afterwards.
pub fn claim_below(
    observer: &Observer<'_>,
    tasks: &[Task],
    selection: &Selection,
) -> Result<Vec<(Task, Lease)>> {
    let session = observer.session;
    let mut claimed = Vec::new();
    for task in tasks {
        let wants_target = matches!(task.facts.stage, Stage::Failed { .. } | Stage::Outdated)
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
