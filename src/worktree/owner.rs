//! What all the owner's commands share: permission, the lock, recovery, and their outcome.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::assignment::Seen;
use super::journal::{self, Pending, Step};
use super::lock::{self, Lock};
use super::shift::Shift;
use super::subject::Subject;
use super::{Caller, Session};
use crate::capability::Capability;
use crate::git::{Branch, Checkout, Move, Oid, Repo, Scope};
use crate::repo_path::RepoPath;
use crate::report::{Code, Finding, Severity};
use crate::text;

/// Told how a long command is getting on.
pub trait Progress {
    fn waiting(&self, why: &str);
    /// `done` of `total` worktrees are behind it, and `name` is next.
    fn step(&self, done: usize, total: usize, name: &str);
}

/// How a command is to be run.
pub struct Manner<'a> {
    pub dry_run: bool,
    /// How long to wait for the lock.
    pub patience: Duration,
    /// The command line, for the journal.
    pub command: String,
    /// From the environment, if a hook of another owner's command is the caller.
    pub mark: Option<String>,
    pub progress: &'a dyn Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Dispatched,
    Adopted,
    Repaired,
    Landed,
    Reaped,
    Abandoned,
    Restored,
    Expired,
    Fixed,
    Unchanged,
}

/// One thing that was done, or in a dry run would be.
#[derive(Clone, Debug)]
pub struct Done {
    pub action: Action,
    pub name: String,
    pub path: Option<PathBuf>,
    pub branch: Option<Branch>,
    /// The rest of a sentence that starts with the action and the name.
    pub detail: String,
}

impl Done {
    pub(super) fn to(subject: &Subject, action: Action, detail: String) -> Self {
        Self {
            action,
            name: subject.name.clone(),
            path: subject.path().map(Path::to_owned),
            branch: subject.own_branch().cloned(),
            detail,
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub done: Vec<Done>,
    pub findings: Vec<Finding>,
}

pub struct Owner<'a> {
    pub(super) session: &'a Session,
    pub(super) repo: &'a Repo,
    pub(super) caller: Caller,
    pub(super) manner: &'a Manner<'a>,
    pub(super) outcome: Outcome,
    /// The uncommitted paths of the primary checkout, if they can be had.
    pub(super) primary_edits: Option<(Checkout, Vec<RepoPath>)>,
    /// What an earlier command began, and this one has finished.
    recovered: Vec<Done>,
    /// The worktrees whose interrupted step could not be recovered.
    stuck: Vec<Finding>,
    _lock: Option<Lock>,
}

impl<'a> Owner<'a> {
    pub fn begin(session: &'a Session, manner: &'a Manner<'a>) -> Result<Self> {
        let repo = &session.repo;
        if let Some(mismatch) = repo.here.mismatch(&session.around.git) {
            return Err(mismatch.into());
        }
        session.caller()?.require(Capability::Worktree)?;
        // A hook that waited for the command that runs it would wait for ever.
        let patience = if lock::is_held_by(repo, manner.mark.as_deref()) {
            Duration::ZERO
        } else {
            manner.patience
        };
        let _lock = (!manner.dry_run)
            .then(|| lock::acquire(repo, patience, &|why| manner.progress.waiting(why)))
            .transpose()?;
        // While it waited, the caller's HEAD may have moved.
        let (caller, outcome) = (session.caller()?, Outcome::default());
        let mut owner = Self {
            session,
            repo,
            caller,
            manner,
            outcome,
            primary_edits: None,
            recovered: Vec::new(),
            stuck: Vec::new(),
            _lock,
        };
        owner.recover()?;
        owner.primary_edits =
            repo.primary().and_then(|primary| Some((primary.clone(), edits(repo, &primary).ok()?)));
        owner.warn_of_uncommitted_policy();
        Ok(owner)
    }

    fn recover(&mut self) -> Result<()> {
        if self.manner.dry_run {
            let interrupted = journal::interrupted(self.repo).into_iter();
            self.outcome
                .findings
                .extend(interrupted.map(|finding| finding.with_severity(Severity::Warning)));
            return Ok(());
        }
        for pending in Pending::all(self.repo)? {
            let (finding, command) = (pending.finding(), pending.command.clone());
            match pending.recover(self.session) {
                Ok(done) => {
                    let how = if done.is_some() { "finished" } else { "cleared up after" };
                    let message = format!("{how} `{command}`, which was stopped half way");
                    self.outcome.findings.push(Finding {
                        message,
                        hint: None,
                        ..finding.with_severity(Severity::Note)
                    });
                    self.recovered.extend(done);
                }
                Err(error) => {
                    let finding = Finding {
                        message: format!(
                            "{}, but it cannot be finished: {error:#}",
                            finding.message
                        ),
                        ..finding
                    };
                    self.outcome.findings.push(finding.clone().with_severity(Severity::Warning));
                    self.stuck.push(finding);
                }
            }
        }
        Ok(())
    }

    fn warn_of_uncommitted_policy(&mut self) {
        let edits = self.primary_edits.iter().flat_map(|(_, edits)| edits);
        let edits: Vec<_> =
            edits.filter(|path| self.caller.policy.governs(path).unwrap_or(false)).collect();
        if !edits.is_empty() {
            let message = format!(
                "worktrees are judged by the committed policy, and these are not committed: {}",
                text::list(edits)
            );
            self.outcome.findings.push(
                Finding::warning(Code::UncommittedPolicy, message)
                    .hint("commit them on the target branch"),
            );
        }
    }

    /// Runs the command, and keeps what it did and found even if it is then refused.
    pub fn run(mut self, command: impl FnOnce(&mut Self) -> Result<()>) -> Outcome {
        if let Err(error) = command(&mut self) {
            self.outcome.findings.extend(Finding::all_of(&error));
        }
        if !self.manner.dry_run {
            // The default branch's policy judges the worktrees that this command never saw.
            let _ = self.session.policy_on(None);
            self.session.note_verified();
        }
        self.outcome
    }

    /// Runs `job` for each name. One that fails does not stop the others.
    pub(super) fn each<T>(
        &mut self,
        items: &[T],
        name: impl Fn(&T) -> String,
        job: impl Fn(&mut Self, &T) -> Result<()>,
    ) {
        for (index, item) in items.iter().enumerate() {
            let (name, start) = (name(item), self.outcome.findings.len());
            self.manner.progress.step(index, items.len(), &name);
            if let Err(error) = job(self, item) {
                self.outcome.findings.extend(Finding::all_of(&error));
            }
            for finding in &mut self.outcome.findings[start..] {
                finding.worktree.get_or_insert_with(|| name.clone());
            }
        }
    }

    /// Takes up what recovery has finished under this name, if it is one of `actions`.
    pub(super) fn was_recovered(&mut self, name: &Path, actions: &[Action]) -> bool {
        let (text, path) = (name.to_string_lossy(), self.session.around.real_path(name));
        let is_meant = |done: &Done| {
            done.name == text
                || done.path.as_ref() == Some(&path)
                || done.branch.as_ref().is_some_and(|branch| branch.to_string() == text)
        };
        let found =
            self.recovered.iter().position(|done| actions.contains(&done.action) && is_meant(done));
        self.outcome.done.extend(found.map(|at| self.recovered.remove(at)));
        found.is_some()
    }

    /// Writes a step down before it is taken.
    pub(super) fn begin_step(&self, name: &str, step: Step) -> Result<Pending> {
        match self.stuck.iter().find(|finding| finding.worktree.as_deref() == Some(name)) {
            Some(stuck) => Err(stuck.clone().into()),
            None => Pending::begin(self.repo, &self.manner.command, name, step),
        }
    }

    /// Moves a checkout under the journal.
    pub(super) fn shift(
        &self,
        name: &str,
        shift: &Shift<'_>,
        how: &Move<'_>,
        to: Oid,
        action: &str,
    ) -> Result<Oid> {
        let is_merge = matches!(how, Move::Merge { .. } | Move::Squash { .. });
        let pending = self.begin_step(
            name,
            Step::Shift {
                checkout: shift.checkout.clone(),
                from: shift.from.clone(),
                to,
                is_merge,
            },
        )?;
        let result = shift.run(how, to, action);
        // A refusal has been undone; after any other failure the journal must stay.
        if result.as_ref().err().is_none_or(|error| error.is::<Finding>()) {
            pending.end(self.repo)?;
        }
        result
    }

    /// What `doctor` will compare with.
    pub(super) fn seen(&self) -> Result<Seen> {
        const MOST: usize = 500;
        let edits = self.primary_edits.as_ref().filter(|(_, edits)| edits.len() <= MOST);
        let digests = edits
            .map(|(primary, edits)| edits.iter().map(|path| edit_digest(primary, path)).collect());
        Ok(Seen {
            hooks_path: self.repo.config("core.hooksPath"),
            primary_edits: digests.transpose()?,
        })
    }
}

/// A checkout's uncommitted files, without the worktrees that lie inside it.
pub(super) fn edits(repo: &Repo, checkout: &Checkout) -> Result<Vec<RepoPath>> {
    let nested: Vec<_> = repo
        .linked()?
        .iter()
        .filter(|other| *other != checkout)
        .filter_map(|other| RepoPath::inside(&checkout.root, &other.root))
        .collect();
    let dirt = repo.dirt(checkout, Scope::EachFile)?;
    Ok(dirt
        .paths()
        .into_iter()
        .filter(|path| !nested.iter().any(|folder| path.is_within(folder)))
        .cloned()
        .collect())
}

/// Changes when the file is edited again.
pub(super) fn edit_digest(checkout: &Checkout, path: &RepoPath) -> Result<String> {
    let meta = std::fs::symlink_metadata(path.on_disk(&checkout.root)).ok();
    let age =
        |meta: &std::fs::Metadata| meta.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok();
    let (size, time) =
        meta.map_or((0, 0), |meta| (meta.len(), age(&meta).unwrap_or_default().as_nanos()));
    Ok(Oid::digest(format!("{path} {size} {time}").as_bytes())?.short())
}
