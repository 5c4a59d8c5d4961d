//! One owner's command, from taking the lock to its report.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::locks::Locks;
use super::recovery::Recovery;
use super::reporter::{Progress, Reporter};
use super::{Outcome, Owner, Turn};
use crate::base::disk;
use crate::finding::{Code, Finding, Next, Result, ensure, hint, refuse_on_error};
use crate::git::{Branch, Change, Checkout, HeldBack, Repo};
use crate::task::Mode;
use crate::task::session::Session;
use crate::task::store::{trash, upgrade};
use crate::work::steps::{Action, Done, DoneKind, submodules};
use crate::work::worktree::Planned;

/// How often a command plans again after losing a race, before it gives up.
const MOST_PLANS: usize = 5;

/// How a command is to be run.
pub struct RunOptions<'a> {
    pub mode: Mode,
    /// How long to wait for a lock, if the user has said.
    pub patience: Option<Duration>,
    /// The command line, for the journal.
    pub command: Next,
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
    fn preview(&self, transaction: &Transaction<'_>) -> Result<Done>;

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done>;
}

/// A hook that a move has held back, so that it can run without the lock.
pub(super) struct LaterHook {
    pub hook: HeldBack,
    pub root: PathBuf,
    pub args: Vec<String>,
}

/// What a checkout has just been through, and its submodules have not.
struct Moved {
    checkout: Checkout,
    changes: Vec<Change>,
}

/// A command observes the repository, decides on plans, and has this carry them out.
///
/// It holds the owner's lock throughout, except while something slow runs: a fetch, a push, a hook or
/// one of the project's commands. What a plan rests on is compared again as it is applied. If someone
/// has changed that, the plan is refused with `moved`, and is made again.
pub struct Transaction<'a> {
    pub owner: Owner<'a>,
    pub session: &'a Session,
    pub repo: &'a Repo,
    pub(super) options: &'a RunOptions<'a>,
    pub(super) later_hooks: RefCell<Vec<LaterHook>>,
    moved: RefCell<Vec<Moved>>,
    reporter: Reporter<'a>,
    locks: Locks<'a>,
    /// What an earlier command began, and this one has finished.
    recovered: RefCell<Vec<Done>>,
    /// In a dry run, what the previews so far would have changed.
    previewed: RefCell<Planned>,
    /// The ids of the entries that rescues had put into the trash before it began.
    rescued_before: BTreeSet<String>,
}

impl<'a> Transaction<'a> {
    /// Runs a command, and reports what it did and found even if it is then refused.
    pub fn run(
        session: &'a Session,
        options: &'a RunOptions<'a>,
        command: impl Fn(&Self) -> Result<()>,
    ) -> Result<Outcome> {
        let transaction = Self::begin(session, options)?;
        transaction.until_unraced(|| command(&transaction));
        transaction.end()
    }

    fn begin(session: &'a Session, options: &'a RunOptions<'a>) -> Result<Self> {
        let repo = &session.repo;
        refuse_on_error(repo.here.mismatch(&session.environment.git))?;
        session.caller()?.require_owner(&options.command, &repo.project_folder())?;

        let rescued_before = trash::rescued(repo);
        let locks =
            Locks::new(repo, options.progress, options.patience, options.owner_mark.as_deref());
        let recovery = if options.mode.is_dry_run() {
            Recovery::preview(repo)
        } else {
            locks.take_owners()?;
            upgrade::run(repo)?;
            Recovery::run(session)?
        };

        // Observed only now: while it waited for the lock, the caller's HEAD may have moved.
        let owner = Owner::observe(session)?;
        let reporter = Reporter::new(options.progress, options.mode.is_dry_run());
        reporter.add_findings(recovery.findings);
        reporter.add_findings(owner.uncommitted_policy());
        reporter.add_findings(owner.unread_policy());
        if !options.mode.is_dry_run() {
            reporter.add_findings(owner.settings_left_changed()?);
        }

        Ok(Self {
            owner,
            session,
            repo,
            options,
            later_hooks: RefCell::default(),
            moved: RefCell::default(),
            reporter,
            locks,
            recovered: recovery.finished.into(),
            previewed: RefCell::default(),
            rescued_before,
        })
    }

    fn end(self) -> Result<Outcome> {
        if !self.is_dry_run() {
            // The default branch's policy judges the worktrees that this command never saw.
            let _ = self.session.policy_on(None);
            self.session.note_verified();
        }

        let mut outcome = self.reporter.into_outcome();
        for id in trash::rescued(self.repo).difference(&self.rescued_before) {
            let message = "a checkout had something of its own where it was being changed, and that is in the trash";
            let hint = hint!("`{}` brings it back as a worktree", Next::owner("restore").arg(id));
            outcome.findings.push(Finding::warning(Code::Interrupted, message).hint(hint));
        }

        let touches_trash = outcome
            .done
            .iter()
            .any(|done| matches!(done.kind, DoneKind::Removed { .. } | DoneKind::Expired { .. }));
        if touches_trash {
            outcome.trash_bytes = Some(trash::size(self.repo)?);
        }
        Ok(outcome)
    }

    pub fn is_dry_run(&self) -> bool {
        self.options.mode.is_dry_run()
    }

    /// Runs `job`, which observes, plans and applies, and runs it again whenever it loses a race.
    /// What it is refused with goes into the report, and the answer is then `None`.
    pub fn until_unraced<T>(&self, job: impl Fn() -> Result<T>) -> Option<T> {
        self.replanning(job).map_err(|error| self.remark(error.findings())).ok()
    }

    /// As [`Self::until_unraced`], for a caller who deals with the refusal.
    pub fn replanning<T>(&self, job: impl Fn() -> Result<T>) -> Result<T> {
        for _ in 1..MOST_PLANS {
            let bookmark = self.reporter.bookmark();
            match job() {
                Err(error) if error.has(Code::Moved) => self.reporter.forget_since(&bookmark),
                result => return result,
            }
        }
        job()
    }

    /// Runs `job` for each worktree, as [`Self::until_unraced`] does. One that fails stops no other.
    pub fn each<T>(
        &self,
        items: &[T],
        name: impl Fn(&T) -> String,
        job: impl Fn(&T) -> Result<()>,
    ) {
        for (index, item) in items.iter().enumerate() {
            let name = name(item);
            self.step(index, items.len(), &name);
            self.about(&name, || self.until_unraced(|| job(item)));
        }
    }

    /// Shows the results so far, and that `name` is next.
    pub fn step(&self, done: usize, total: usize, name: &str) {
        if done > 0 {
            self.reporter.flush();
        }
        self.options.progress.step(done, total, name);
    }

    /// Runs `job`, whose findings are about the worktree `name` unless they say otherwise.
    pub fn about<T>(&self, name: &str, job: impl FnOnce() -> T) -> T {
        self.reporter.about(name, job)
    }

    /// Applies a plan, or in a dry run previews it, and adds the result to the report.
    pub fn carry_out(&self, plan: &impl Plan) -> Result<()> {
        self.remark(plan.warnings());
        let done = if self.is_dry_run() { plan.preview(self)? } else { plan.apply(self)? };
        self.report(done);
        self.run_later_hooks()
    }

    /// Whether the caller wants the worktrees that are still waiting left to a later command.
    pub fn wants_pause(&self) -> bool {
        self.reporter.wants_pause()
    }

    /// Adds a result to the report.
    pub fn report(&self, done: Done) {
        self.reporter.add_done(done);
    }

    /// Adds findings to the report.
    pub fn remark(&self, findings: impl IntoIterator<Item = Finding>) {
        self.reporter.add_findings(findings);
    }

    /// Whether the report has this result for the worktree already.
    pub fn has_done(&self, name: &str, action: Action) -> bool {
        self.reporter.has_done(name, action)
    }

    /// What the next plan has to take as done. Outside a dry run, that is nothing.
    pub fn planned(&self) -> Planned {
        self.previewed.borrow().clone()
    }

    /// For a preview, to say what later ones build on.
    pub fn assume(&self, change: impl FnOnce(&mut Planned)) {
        change(&mut self.previewed.borrow_mut());
    }

    /// Runs a slow `job` while other owners' commands go ahead. Whatever was observed before it may
    /// have changed afterwards.
    pub fn unlocked<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        ensure!(!self.is_dry_run(), "a dry run was about to run something");
        self.reporter.flush();
        self.locks.release_owners()?;
        let result = job();

        if self.locks.retake_owners()? {
            self.session.forget_assignments();
            self.remark(Recovery::run(self.session)?.findings);
        }
        result
    }

    /// As [`Self::unlocked`], for the user's hooks. A command that a hook has started keeps the lock
    /// for its own hooks, so that hooks and commands cannot start each other without end.
    pub fn run_hooks<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.locks.is_in_hook { job() } else { self.unlocked(job) }
    }

    /// Has the submodules follow `changes`, once the command can let go of the lock for a fetch.
    pub fn move_submodules_later(&self, checkout: &Checkout, changes: &[Change]) {
        let changes: Vec<_> =
            changes.iter().filter(|change| change.touches_submodule()).cloned().collect();
        if !changes.is_empty() && !self.is_dry_run() {
            self.moved.borrow_mut().push(Moved { checkout: checkout.clone(), changes });
        }
    }

    /// Checks out the submodules that are empty, and that the user has initialised in the repository.
    pub fn check_out_submodules(&self, checkout: &Checkout) -> Result<()> {
        if disk::exists(&checkout.root.join(".gitmodules"))
            && let Some(head) = self.repo.head(&checkout.git_dir)?.commit
        {
            self.move_submodules_later(checkout, &self.repo.changes(None, head)?);
        }
        self.move_submodules()
    }

    fn move_submodules(&self) -> Result<()> {
        for Moved { checkout, changes } in self.moved.take() {
            self.remark(self.run_hooks(|| submodules::follow(self.repo, &checkout, &changes))?);
        }
        Ok(())
    }

    /// Has the submodules follow the moves made so far, and runs the hooks that come after those.
    /// As in git, a hook's failure changes nothing.
    pub fn run_later_hooks(&self) -> Result<()> {
        self.run_later_hooks_keeping(None)
    }

    /// As [`Self::run_later_hooks`], where they may not move the branch `kept`.
    pub fn run_later_hooks_keeping(&self, kept: Option<&Branch>) -> Result<()> {
        self.move_submodules()?;
        for LaterHook { hook, root, args } in self.later_hooks.take() {
            if let Err(error) = self.run_hooks(|| Ok(hook.run(self.repo, &root, &args, kept)))? {
                self.remark([Finding::warning(Code::CommandFailed, error.to_string())]);
            }
        }
        Ok(())
    }

    /// Takes the gate, and keeps it until [`Self::leave_gate`].
    pub fn take_gate(&self) -> Result<Turn> {
        if self.is_dry_run() || self.locks.try_gate()? {
            return Ok(Turn::AtOnce);
        }
        self.unlocked(|| self.locks.wait_for_gate())?;
        Ok(Turn::AfterOthers)
    }

    pub fn leave_gate(&self) {
        self.locks.leave_gate();
    }

    /// Whether recovery has just finished one of `actions` under this name. If so, the command
    /// that was killed is being run again, and that is its result.
    pub fn was_recovered(&self, name: &Path, actions: &[Action]) -> bool {
        let text = name.to_string_lossy();
        let path = self.session.environment.real_path(name);
        let mut recovered = self.recovered.borrow_mut();

        let found = recovered.iter().position(|done| {
            let is_meant = done.name == text
                || done.path.as_ref() == Some(&path)
                || done.branch.as_ref().is_some_and(|branch| branch.to_string() == text);
            is_meant && actions.contains(&done.kind.action())
        });
        if let Some(at) = found {
            self.report(recovered.remove(at));
        }
        found.is_some()
    }
}
