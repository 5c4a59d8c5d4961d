//! Observing and judging worktrees. Nothing here writes.

pub mod edits;
mod find;
mod moved;
pub mod obstacles;
pub mod other_gits;
mod planned;
pub mod problems;
pub mod reflog;
pub mod returns;
pub mod rivals;

pub mod scope;
pub mod stack;
pub mod state;
pub mod to_replay;
pub mod unlanded;
mod work;
mod worker_check;

use std::path::Path;

use crate::finding::{Code, Error, Finding, Hint, Next, Result, Who, hint};
use crate::git::{Branch, Checkout, Head, Link, LogEntry, Oid, Operation, Repo};
use crate::policy::Policy;
use crate::task::session::Session;
use crate::task::store::layout::RecordId;
use crate::task::store::{
    Assignment, History, Note, Published, ReportKind, Standing, WorkerReport, running,
};

pub use planned::Planned;
pub use state::Judgement;
pub use work::{Provenance, State, Work, landing_in_force, last_landing};
pub use worker_check::{Base, WorkerCheck};

/// What an owner's command is about: a worktree, or the assignment or branch that one left behind.
#[derive(Clone)]
pub struct Worktree {
    pub name: String,
    /// `None` once git no longer lists the worktree.
    pub checkout: Option<Checkout>,
    pub link: Link,
    pub assignment: Option<Assignment>,
    pub record: RecordId,
    pub history: History,
    /// During a rebase or bisect, the branch that it will return to, and that branch's commit.
    pub head: Head,
    pub operation: Option<Operation>,
    /// Why it cannot be judged.
    pub problems: Vec<Finding>,
}

impl Worktree {
    pub fn of_checkout(repo: &Repo, checkout: Checkout) -> Self {
        let mut problems = Vec::new();
        let (head, operation) = observe_head(repo, &checkout).unwrap_or_else(|error| {
            problems.push(problems::damaged_head(&checkout, &error));
            Default::default()
        });
        let assignment = Assignment::of_worktree(repo, &checkout.git_dir).unwrap_or_else(|error| {
            problems.extend(error.findings());
            None
        });
        let assignment = assignment.map(|assignment| assignment.at(repo, head.commit));

        let assigned_name = match &assignment {
            Some(assignment) => Some(assignment.name.clone()),
            None => Assignment::name_in(repo, &checkout.git_dir),
        };
        let name = match (&assigned_name, &head.branch) {
            (Some(name), _) => name.to_string(),
            (None, Some(branch)) => branch.to_string(),
            (None, None) => checkout.id(),
        };

        let record = match assigned_name {
            Some(name) => RecordId::Assigned(name),
            None => RecordId::unassigned(head.branch.as_ref(), &checkout.git_dir),
        };
        let link = checkout.link();
        let history = History::default();
        Self {
            name,
            link,
            checkout: Some(checkout),
            assignment,
            record,
            history,
            head,
            operation,
            problems,
        }
        .with_history(repo)
    }

    /// What is left of a worktree that git no longer lists.
    fn left_behind(repo: &Repo, name: String, record: RecordId, branch: Option<Branch>) -> Self {
        let tip = branch.as_ref().map_or(Ok(None), |branch| repo.tip(branch));
        let worktree = Self {
            name,
            checkout: None,
            link: Link::FolderGone,
            assignment: None,
            record,
            history: History::default(),
            operation: None,
            problems: tip.as_ref().err().map(Error::findings).unwrap_or_default(),
            head: Head { branch, commit: tip.unwrap_or_default() },
        };
        worktree.with_history(repo)
    }

    /// For an assignment whose worktree is known to be gone.
    pub fn without_checkout(repo: &Repo, assignment: Assignment) -> Self {
        let name = assignment.name.to_string();
        let worktree =
            Self::left_behind(repo, name, assignment.record(), assignment.branch.clone());
        Self { assignment: Some(assignment.at(repo, worktree.head.commit)), ..worktree }
    }

    fn with_history(mut self, repo: &Repo) -> Self {
        match self.record.history(repo) {
            Ok(history) => self.history = history,
            Err(error) => self.problems.extend(error.findings()),
        }

        // A branch may have been deleted, and its name given to other work.
        let has_commit =
            |commit| self.head.commit.is_some_and(|tip| repo.holds(tip, commit).unwrap_or(false));
        match (self.history.known_work, &self.record) {
            (Some(work), RecordId::Unassigned(_)) if !has_commit(work) => {
                self.history = History::default()
            }
            (Some(work), RecordId::Assigned(_)) if !has_commit(work) => {
                self.history.known_work = None
            }
            _ => {}
        }
        self
    }

    pub fn of_assignment(session: &Session, assignment: Assignment) -> Result<Self> {
        let repo = &session.repo;
        let has_token = |checkout: &Checkout| {
            Assignment::name_in(repo, &checkout.git_dir).as_ref() == Some(&assignment.name)
        };
        let mut found = repo.linked_at(&assignment.path)?.filter(has_token);
        if found.is_none() {
            found = repo.linked()?.into_iter().find(has_token);
        }

        Ok(match found {
            Some(checkout) => Self::of_linked(session, checkout),
            None => Self::without_checkout(repo, assignment),
        })
    }

    /// As [`Self::of_checkout`], where a folder that is gone is looked for, since it may only have
    /// moved with the project.
    fn of_linked(session: &Session, checkout: Checkout) -> Self {
        let worktree = Self::of_checkout(&session.repo, checkout.clone());
        if worktree.link != Link::FolderGone {
            return worktree;
        }
        match moved::look_for(session, &checkout, &worktree.name) {
            Some(found) => Self::of_checkout(&session.repo, found),
            None => worktree,
        }
    }

    pub fn of_branch(repo: &Repo, branch: &Branch) -> Self {
        let record = RecordId::unassigned(Some(branch), Path::new(""));
        Self::left_behind(repo, branch.to_string(), record, Some(branch.clone()))
    }

    /// The same worktree, as it is now.
    pub fn refreshed(&self, repo: &Repo) -> Self {
        if let Some(checkout) = &self.checkout {
            return Self::of_checkout(repo, checkout.clone());
        }
        if !self.problems.is_empty() {
            return self.clone();
        }

        match self.assignment.as_ref().and_then(|old| Assignment::named(repo, &old.name).ok()?) {
            Some(stored) => Self::without_checkout(repo, stored),
            None => Self::left_behind(
                repo,
                self.name.clone(),
                self.record.clone(),
                self.head.branch.clone(),
            ),
        }
    }

    /// As [`Self::refreshed`], after other owners have had the lock. If one of them has removed or
    /// replaced it, that is a lost race.
    pub fn found_again(&self, repo: &Repo) -> Result<Self> {
        let now = self.refreshed(repo);
        let token = |own: &Self| own.assignment.as_ref().map(|own| own.token.clone());
        if token(&now) != token(self) || now.problems.len() > self.problems.len() {
            return Err(problems::moved("the worktree").into());
        }
        Ok(now)
    }

    /// Oldest first. Without an assignment, they may be about an earlier branch of its name. Those
    /// are left out if the reflog shows that this branch never had their commit.
    pub fn notes(&self, repo: &Repo) -> Result<Vec<Note>> {
        let mut notes = self.record.notes(repo)?;
        if self.assignment.is_none() && !notes.is_empty() {
            let log = self.log(repo)?;
            if reflog::is_complete(&log, self.head.branch.as_ref()) {
                notes.retain(|note| log.iter().any(|entry| entry.new == note.tip));
            }
        }
        Ok(notes)
    }

    /// The notes that hold for its HEAD.
    pub fn standing(&self, repo: &Repo) -> Result<Standing> {
        match self.head.commit {
            Some(tip) => Ok(Standing::of(self.notes(repo)?, tip)),
            None => Ok(Standing::default()),
        }
    }

    /// What its worker has said, unless a later commit has withdrawn that. An edit withdraws `done`.
    pub fn report(
        &self,
        repo: &Repo,
        is_dirty: impl Fn() -> Result<bool>,
    ) -> Result<Option<WorkerReport>> {
        match self.standing(repo)?.report() {
            Some(report) if report.kind == ReportKind::Done && is_dirty()? => Ok(None),
            report => Ok(report),
        }
    }

    /// Whether a process that git msd has started in it is still alive.
    pub fn is_running(&self, repo: &Repo) -> bool {
        let git_dir = self.checkout.as_ref().map(|checkout| &checkout.git_dir);
        git_dir.is_some_and(|git_dir| running::notes_at_start(repo, git_dir).is_some())
    }

    /// Whether it is in a merge that the owner has left for its worker to finish.
    pub fn is_finishing_merge(&self) -> bool {
        let both = self.assignment.as_ref().zip(self.checkout.as_ref());
        both.is_some_and(|(assignment, checkout)| assignment.is_finishing_merge(checkout))
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.checkout {
            Some(checkout) => Some(&checkout.root),
            None => self.assignment.as_ref().map(|assignment| &*assignment.path),
        }
    }

    /// The checkout, if its files can be worked with.
    pub fn sound(&self) -> Option<&Checkout> {
        self.checkout.as_ref().filter(|_| self.link == Link::Sound)
    }

    /// The branch that belongs to it: the assigned one, or else the one that it is on.
    pub fn own_branch(&self) -> Option<&Branch> {
        match &self.assignment {
            Some(assignment) => assignment.branch.as_ref(),
            None => self.head.branch.as_ref(),
        }
    }

    pub fn published(&self) -> Option<&Published> {
        self.assignment.as_ref()?.published.as_ref()
    }

    /// Whether the commit that it is on is the one that was last pushed.
    pub fn is_published(&self) -> bool {
        self.published().is_some_and(|published| Some(published.pushed) == self.head.commit)
    }

    pub fn assigned_target(&self) -> Option<&Branch> {
        self.assignment.as_ref().map(|assignment| &assignment.target)
    }

    /// Whether it is a person's own: unassigned, and on a branch that is no agent branch.
    pub fn is_personal(&self, policy: &Policy) -> bool {
        let branch = self.head.branch.as_ref();
        self.assignment.is_none()
            && branch.is_some_and(|branch| !policy.worktrees.is_agent_branch(branch))
    }

    /// The moves of its branch or, when detached, of its HEAD.
    pub fn log(&self, repo: &Repo) -> Result<Vec<LogEntry>> {
        match (&self.head.branch, &self.checkout) {
            (Some(branch), _) => repo.branch_log(branch),
            (None, Some(checkout)) => repo.head_log(checkout),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// The refusal for an assigned target that has been deleted.
    pub fn lost_target(&self, repo: &Repo) -> Option<Finding> {
        let gone = self.assigned_target().filter(|target| matches!(repo.tip(target), Ok(None)))?;
        let finding = Finding::error(Code::NoSuchRef, format!("its target {gone} is gone"));
        Some(finding.hint(format!("`{} --into BRANCH`", self.command("land"))))
    }

    /// Refuses if its HEAD is no longer the one that was observed.
    pub fn require_unmoved(&self, repo: &Repo) -> Result<()> {
        if self.refreshed(repo).head != self.head {
            return Err(problems::moved("its HEAD").into());
        }
        Ok(())
    }

    /// As [`Self::require_unmoved`], for its assignment too. Another owner may have changed that
    /// while a hook ran.
    pub fn require_unchanged(&self, repo: &Repo) -> Result<()> {
        let now = self.refreshed(repo);
        if now.head != self.head || !now.has_record_of(self) {
            return Err(problems::moved("the worktree").into());
        }
        Ok(())
    }

    /// Whether the terms and the history are as they were at an `earlier` look.
    pub fn has_record_of(&self, earlier: &Self) -> bool {
        self.assignment == earlier.assignment && self.history == earlier.history
    }

    /// A broken link, or an unfinished operation.
    pub fn unfit(&self) -> Option<Finding> {
        let checkout = self.checkout.as_ref()?;
        match &self.link {
            Link::Broken(cause) => Some(problems::broken(checkout, cause)),
            _ if self.is_finishing_merge() => Some(problems::handed_over(checkout)),
            _ => Some(problems::in_progress(checkout, self.operation.as_ref()?)),
        }
    }

    /// One of the owner's commands for it, ready to paste.
    pub fn command(&self, command: &str) -> Next {
        Next::owner(command).arg(&self.name)
    }

    /// The way to bring `target` into it: `sync` with `flags`, after whatever that needs.
    pub fn sync_hint(&self, target: &Branch, flags: &str) -> Hint {
        let sync = self.command("sync").with(flags);
        let path = self.path().map_or("PATH".into(), |path| path.display().to_string());
        let sync_by_path = Next::owner("sync").arg(&path).with(flags);
        let mut adopt = Next::owner("adopt").arg(&path).with("--into").arg(target);

        match (self.sound(), &self.assignment, &self.head.branch) {
            (Some(_), Some(assignment), _) if assignment.target == *target => sync.into(),
            (Some(_), Some(_), _) => {
                let retarget = self.command("adopt").with("--update --into").arg(target);
                hint!("`{}`, then `{}`", retarget, sync)
            }
            (None, old, Some(branch)) => {
                let add = Next::new(Who::Owner, "git worktree add --force").arg(&path).arg(branch);
                if let Some(old) = old {
                    adopt = adopt.with("--name").arg(&self.name).with("--as").arg(&old.role);
                }
                hint!("`{}`, `{}`, then `{}`", add, adopt, sync_by_path)
            }
            _ => hint!("`{}`, then `{}`", adopt.with("--repair"), sync_by_path),
        }
    }

    /// The way to give a task whose folder is gone a worktree again, with all that its record has.
    pub fn way_back(&self) -> Option<Hint> {
        let (path, branch) = (self.path()?.display(), self.head.branch.as_ref()?);
        let add = Next::new(Who::Owner, "git worktree add --force").arg(&path).arg(branch);
        self.head.commit.map(|_| {
            hint!("`{}`, then `{}` brings its folder back", add, Next::owner("adopt").arg(&path))
        })
    }

    /// For a worktree with no assignment, the task whose branch it is on. Plain git has added it again.
    pub fn task_of_branch(&self, repo: &Repo) -> Result<Option<Assignment>> {
        if self.assignment.is_some() || self.checkout.is_none() || self.head.branch.is_none() {
            return Ok(None);
        }
        let mut assignments =
            Assignment::all(repo, |_| true)?.into_iter().filter_map(|(_, read)| read.ok());
        Ok(assignments.find(|assignment| assignment.branch == self.head.branch))
    }

    /// `repair` for it, with `--base` if the base is a new one.
    pub fn repair_command(&self, base: Oid) -> Next {
        let repair = self.command("repair");
        match &self.assignment {
            Some(assignment) if assignment.basis.base == base => repair,
            _ => repair.with("--base").arg(base.short()),
        }
    }
}

fn observe_head(repo: &Repo, checkout: &Checkout) -> Result<(Head, Option<Operation>)> {
    let mut head = repo.head(&checkout.git_dir)?;
    let operation = repo.operation(checkout)?;

    if head.branch.is_none()
        && let Some(branch) = operation.as_ref().and_then(|operation| operation.branch.clone())
    {
        head = Head { commit: repo.tip(&branch)?, branch: Some(branch) };
    }
    Ok((head, operation))
}
