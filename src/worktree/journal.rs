//! Steps that take several changes are written down first, so that the next command can finish or
//! undo one that was cut short.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::creation::Creation;
use super::replay::Replay;
use super::restore::Restoration;
use super::retire::Retirement;
use super::shift::Shift;
use super::{Done, Session, lock, processes, store};
use crate::disk;
use crate::git::{Checkout, Head, Oid, Repo, Trial};
use crate::report::{Code, Finding};

const FOLDER: &str = "journal";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Create(Creation),
    /// A checkout is being moved to `to`, or is merging it.
    Shift {
        checkout: Checkout,
        from: Head,
        to: Oid,
        is_merge: bool,
    },
    Replay(Replay),
    Retire(Retirement),
    Restore(Restoration),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The command that was running, ready to paste.
    pub command: String,
    /// The worktree that it is about.
    pub name: String,
    process: u32,
    pub step: Step,
}

impl Pending {
    pub fn begin(repo: &Repo, command: &str, name: &str, step: Step) -> Result<Self> {
        let pending = Self {
            command: command.to_owned(),
            name: name.to_owned(),
            process: std::process::id(),
            step,
        };
        store::write(&pending.file(repo)?, &pending)?;
        Ok(pending)
    }

    fn file(&self, repo: &Repo) -> Result<PathBuf> {
        Ok(store::path(repo, FOLDER)
            .join(format!("{}.json", Oid::digest(self.name.as_bytes())?.short())))
    }

    /// Notes how far the step has come.
    pub fn advance(&mut self, repo: &Repo, step: Step) -> Result<()> {
        self.step = step;
        store::write(&self.file(repo)?, self)
    }

    pub fn end(self, repo: &Repo) -> Result<()> {
        disk::remove(&self.file(repo)?)
    }

    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        store::files_in(repo, FOLDER)?
            .iter()
            .filter_map(|file| store::read(file).transpose())
            .collect()
    }

    pub fn finding(&self) -> Finding {
        Finding::error(
            Code::Interrupted,
            format!("`{}` was stopped half way; nothing is lost", self.command),
        )
        .about(&self.name)
        .hint(format!("`{}` again finishes it", self.command))
    }

    /// Finishes the step or undoes it. What is returned has been finished.
    pub fn recover(mut self, session: &Session) -> Result<Option<Done>> {
        let repo = &session.repo;
        processes::settle_children_of(self.process);
        self.clear_locks(repo)?;
        let done = match self.step.clone() {
            Step::Create(creation) => creation.recover(session)?,
            Step::Shift { checkout, from, to, is_merge } => {
                undo_shift(repo, &checkout, &from, to, is_merge).map(|()| None)?
            }
            Step::Replay(replay) => replay.undo(repo).map(|()| None)?,
            Step::Retire(retirement) => retirement.recover(repo)?,
            Step::Restore(restoration) => Some(restoration.run(session, &mut self)?),
        };
        self.end(repo)?;
        Ok(done)
    }

    /// Removes the lock files of a git that died with the command, unless another git may own them.
    fn clear_locks(&self, repo: &Repo) -> Result<()> {
        let (checkout, branch) = match &self.step {
            Step::Create(creation) => (None, creation.assignment.branch.as_ref()),
            Step::Shift { checkout, from, .. } | Step::Replay(Replay { checkout, from, .. }) => {
                (Some(checkout), from.branch.as_ref())
            }
            Step::Retire(retirement) => {
                (None, retirement.entry.branch.as_ref().map(|(branch, _)| branch))
            }
            Step::Restore(restoration) => {
                (restoration.checkout.as_ref(), restoration.branch.as_ref())
            }
        };
        let nowhere = store::path(repo, FOLDER);
        let mut locks =
            repo.blocking_locks(checkout.map_or(&nowhere, |checkout| &checkout.git_dir), branch);
        let began = std::fs::metadata(self.file(repo)?)?.modified()?;
        locks.retain(|lock| {
            std::fs::metadata(lock).and_then(|meta| meta.modified()).is_ok_and(|made| made >= began)
        });
        if locks.is_empty() {
            return Ok(());
        }
        if processes::git_runs_in(
            &checkout.map_or_else(|| repo.checkouts(), |checkout| Ok(vec![checkout.clone()]))?,
        ) {
            return Err(super::place::locked(&locks[0]).into());
        }
        locks.iter().try_for_each(|lock| disk::remove(lock))
    }
}

/// The steps that were cut short. While a command holds the lock, its step is merely under way.
pub fn interrupted(repo: &Repo) -> Vec<Finding> {
    match Pending::all(repo) {
        Ok(pending) if pending.is_empty() || lock::holder(repo).is_some() => Vec::new(),
        Ok(pending) => pending.iter().map(Pending::finding).collect(),
        Err(error) => Finding::all_of(&error),
    }
}

fn undo_shift(
    repo: &Repo,
    checkout: &Checkout,
    from: &Head,
    to: Oid,
    is_merge: bool,
) -> Result<()> {
    let (Some(start), true) = (from.commit, checkout.root.is_dir() && checkout.git_dir.is_dir())
    else {
        return Ok(());
    };
    let head = repo.head(&checkout.git_dir)?;
    if head != *from {
        let is_committed = checkout.merging() == Some(to)
            && head.commit.map_or(Ok(false), |now| repo.contains(now, to))?;
        return if is_committed { repo.forget_merge(checkout) } else { Ok(()) };
    }
    let changes = match is_merge.then(|| repo.try_merge(Some(checkout), start, to)).transpose()? {
        Some(Trial::Clean(changes)) => changes,
        _ => repo.changes(Some(start), to)?,
    };
    Shift { repo, checkout, from, changes: &changes }.undo(to)
}
