//! Where plans are applied: the owner's lock, the journal, and recovery. Nothing here decides.

mod apply;
mod journal;
mod mode;
mod owner;
mod recovery;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::finding::{Code, Error, Finding, Result, refuse_on_error};
use crate::git::Repo;
use crate::session::Session;
use crate::steps::{Action, Done, DoneKind};
use crate::store::lock::{self, Lock, Queue};
use crate::store::trash;
use crate::worktree::problems;
use recovery::Recovery;

pub use journal::{interrupted, set_aside_steps};
pub use mode::Mode;
pub use owner::Owner;

/// How often a command plans again after losing a race, before it gives up.
pub const MOST_PLANS: usize = 5;
/// How long the owner's lock is waited for. The gate's has no limit, since each run in it has one.
const USUAL_PATIENCE: Duration = Duration::from_secs(600);

/// Told how a long command is getting on.
pub trait Progress {
    fn waiting(&self, why: &str);
    /// `done` of `total` worktrees are behind it, and `name` is next.
    fn step(&self, done: usize, total: usize, name: &str);
}

/// How a command is to be run.
pub struct RunOptions<'a> {
    pub mode: Mode,
    /// How long to wait for a lock, if the user has said.
    pub patience: Option<Duration>,
    /// The command line, for the journal.
    pub command: String,
    /// From the environment, if a hook of another owner's command is the caller.
    pub owner_mark: Option<String>,
    pub progress: &'a dyn Progress,
}

/// A decided change to one worktree. Making a plan changes nothing.
pub trait Plan {
    /// What the user should know of it, whether or not it then succeeds.
    fn warnings(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// What applying it would do.
    fn preview(&self, session: &Session) -> Result<Done>;

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done>;
}

/// The report of an owner's command.
#[derive(Default, Serialize)]
pub struct Outcome {
    pub dry_run: bool,
    pub done: Vec<Done>,
    /// The size of the trash, after a command that may have changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trash_bytes: Option<u64>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// How many results and findings it has.
    fn lengths(&self) -> (usize, usize) {
        (self.done.len(), self.findings.len())
    }

    /// Drops the warnings of a plan that came to nothing, since the next plan gives its own.
    fn forget_plan(&mut self, (done, findings): (usize, usize)) {
        if self.done.len() == done {
            self.findings.truncate(findings);
        }
    }
}

/// One owner's command, from taking the lock to its report.
pub struct Transaction<'a> {
    pub owner: Owner<'a>,
    pub session: &'a Session,
    pub repo: &'a Repo,
    options: &'a RunOptions<'a>,
    outcome: RefCell<Outcome>,
    recovery: RefCell<Recovery>,
    /// The ids of the entries that rescues had put into the trash before it began.
    rescued_before: BTreeSet<String>,
    lock: RefCell<Option<Lock>>,
    gate_lock: OnceCell<Lock>,
}

impl<'a> Transaction<'a> {
    /// Runs a command, and reports what it did and found even if it is then refused.
    pub fn run(
        session: &'a Session,
        options: &'a RunOptions<'a>,
        command: impl Fn(&Self) -> Result<()>,
    ) -> Result<Outcome> {
        let transaction = Self::begin(session, options)?;
        if let Err(error) = transaction.until_unraced(|| command(&transaction)) {
            transaction.remark(error.findings());
        }
        transaction.end()
    }

    fn begin(session: &'a Session, options: &'a RunOptions<'a>) -> Result<Self> {
        let repo = &session.repo;
        refuse_on_error(repo.here.mismatch(&session.environment.git))?;
        session.caller()?.require_owner(&options.command, &repo.project_folder())?;

        let rescued_before = trash::rescued(repo);
        let (lock, mut recovery) = options.mode.choose(
            || Ok((None, Recovery::preview(repo))),
            || Ok::<_, Error>((Some(take_lock(repo, options)?), Recovery::run(session)?)),
        )?;

        // Observed only now: while it waited for the lock, the caller's HEAD may have moved.
        let owner = Owner::observe(session)?;
        let mut findings = std::mem::take(&mut recovery.findings);
        findings.extend(owner.uncommitted_policy());

        let outcome =
            Outcome { dry_run: options.mode.is_dry_run(), findings, ..Outcome::default() };
        Ok(Self {
            owner,
            session,
            repo,
            options,
            outcome: outcome.into(),
            recovery: recovery.into(),
            rescued_before,
            lock: lock.into(),
            gate_lock: OnceCell::new(),
        })
    }

    fn end(self) -> Result<Outcome> {
        self.options.mode.choose(
            || (),
            || {
                // The default branch's policy judges the worktrees that this command never saw.
                let _ = self.session.policy_on(None);
                self.session.note_verified();
            },
        );

        let mut outcome = self.outcome.into_inner();
        for id in trash::rescued(self.repo).difference(&self.rescued_before) {
            let message =
                "something turned up in a checkout while it was being changed, and is in the trash";
            let hint = format!("`git msd restore {id}` brings it back as a worktree");
            outcome.findings.push(Finding::warning(Code::Interrupted, message).hint(hint));
        }

        let touches_trash =
            |done: &Done| matches!(done.kind, DoneKind::Removed { .. } | DoneKind::Expired { .. });
        if outcome.done.iter().any(touches_trash) {
            outcome.trash_bytes = Some(trash::size(self.repo)?);
        }
        Ok(outcome)
    }

    /// Runs `job`, which observes, plans and applies, and runs it again whenever it loses a race.
    fn until_unraced(&self, job: impl Fn() -> Result<()>) -> Result<()> {
        for _ in 1..MOST_PLANS {
            let before = self.outcome.borrow().lengths();
            match job() {
                Err(error) if error.has(Code::Moved) => {
                    self.outcome.borrow_mut().forget_plan(before)
                }
                settled => return settled,
            }
        }
        job()
    }

    /// Applies a plan, or in a dry run previews it, and adds the result to the report.
    pub fn carry_out(&self, plan: &impl Plan) -> Result<()> {
        self.remark(plan.warnings());
        let done = self.options.mode.choose(|| plan.preview(self.session), || plan.apply(self))?;
        self.record(done);
        Ok(())
    }

    /// Runs a slow `job` while other owners' commands go ahead. Whatever was observed before it may
    /// have changed afterwards. A dry run leaves it out.
    pub fn unlocked<T: Default>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let run = || {
            self.lock.take();
            let result = job();

            // Giving up here would leave the rest of the command without the lock.
            let waiting = |why: &str| self.options.progress.waiting(why);
            self.lock.replace(Some(Queue::Owner.acquire(self.repo, Duration::MAX, &waiting)?));
            self.remark(Recovery::run(self.session)?.findings);
            result
        };
        self.options.mode.choose(|| Ok(T::default()), run)
    }

    /// Takes the gate for the rest of the command. Having to queue for it is a lost race, since
    /// those ahead move the target.
    pub fn take_gate(&self) -> Result<()> {
        let take = |patience| {
            let lock = Queue::Gate
                .acquire(self.repo, patience, &|why| self.options.progress.waiting(why))?;
            self.gate_lock.get_or_init(|| lock);
            Ok(())
        };
        if self.gate_lock.get().is_some()
            || self.options.mode.choose(|| Ok(()), || take(Duration::ZERO)).is_ok()
        {
            return Ok(());
        }

        self.unlocked(|| take(self.options.patience.unwrap_or(Duration::MAX)))?;
        Err(problems::moved("the gate").into())
    }

    /// Whether the report has this result for the worktree already.
    pub fn has_done(&self, name: &str, action: Action) -> bool {
        self.outcome
            .borrow()
            .done
            .iter()
            .any(|done| done.name == name && done.kind.action() == action)
    }

    pub fn mode(&self) -> Mode {
        self.options.mode
    }

    /// Adds a result to the report.
    pub fn record(&self, done: Done) {
        self.outcome.borrow_mut().done.push(done);
    }

    /// Adds findings to the report.
    pub fn remark(&self, findings: impl IntoIterator<Item = Finding>) {
        self.outcome.borrow_mut().findings.extend(findings);
    }

    /// Runs `job` for each item, and names the item in its findings. One that fails stops no other.
    pub fn each<T>(
        &self,
        items: &[T],
        name: impl Fn(&T) -> String,
        job: impl Fn(&T) -> Result<()>,
    ) {
        for (index, item) in items.iter().enumerate() {
            let name = name(item);
            self.options.progress.step(index, items.len(), &name);

            let earlier = self.outcome.borrow().findings.len();
            if let Err(error) = self.until_unraced(|| job(item)) {
                self.remark(error.findings());
            }
            for finding in &mut self.outcome.borrow_mut().findings[earlier..] {
                finding.worktree.get_or_insert_with(|| name.clone());
            }
        }
    }

    /// Whether recovery has just finished one of `actions` under this name. If so, the command
    /// that was killed is being run again, and that is its result.
    pub fn was_recovered(&self, name: &Path, actions: &[Action]) -> bool {
        let text = name.to_string_lossy();
        let path = self.session.environment.real_path(name);
        let finished = &mut self.recovery.borrow_mut().finished;

        let found = finished.iter().position(|done| {
            let is_meant = done.name == text
                || done.path.as_ref() == Some(&path)
                || done.branch.as_ref().is_some_and(|branch| branch.to_string() == text);
            is_meant && actions.contains(&done.kind.action())
        });
        if let Some(at) = found {
            self.outcome.borrow_mut().done.push(finished.remove(at));
        }
        found.is_some()
    }
}

fn take_lock(repo: &Repo, options: &RunOptions<'_>) -> Result<Lock> {
    // A hook that waited for the command that runs it would wait for ever.
    let is_own_hook = lock::is_held_by(repo, options.owner_mark.as_deref());
    let patience =
        if is_own_hook { Duration::ZERO } else { options.patience.unwrap_or(USUAL_PATIENCE) };
    Queue::Owner.acquire(repo, patience, &|why| options.progress.waiting(why))
}
