//! Making a worktree exactly at its base, with its assignment; or nothing at all.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Done, DoneKind, Removal, included};
use crate::base::disk;
use crate::base::repo_path::stored_path;
use crate::finding::{Context, Result, ensure};
use crate::git::{self, Branch, Checkout, Head, HeldBack, Link, Oid, Repo};
use crate::task::session::Session;
use crate::task::store::{Assignment, History, Mark, Note};
use crate::work::worktree::reflog;

/// A worktree that is being made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Creation {
    pub assignment: Assignment,
    /// False for a person's own worktree, which a host has asked for.
    is_assigned: bool,
    /// The checkout whose `.worktreeinclude` applies.
    source: Option<Checkout>,
    /// The nearest folder at or above the path that was there before.
    #[serde(with = "stored_path")]
    existing: PathBuf,
    #[serde(default)]
    start: Start,
    /// For a task that has had a worktree before.
    pub history: History,
    /// What its worker is to be told first.
    #[serde(default)]
    pub note: Option<Note>,
}

/// Where the new worktree's branch starts.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    #[default]
    AtBase,
    At(Oid),
    /// It is there already, at this commit, and is not ours to take away.
    Existing(Oid),
}

impl Start {
    /// `None` for the base.
    pub fn commit(self) -> Option<Oid> {
        match self {
            Self::AtBase => None,
            Self::At(commit) | Self::Existing(commit) => Some(commit),
        }
    }
}

impl Creation {
    /// For an assignment whose name, branch and path are free.
    pub fn new(repo: &Repo, assignment: Assignment, start: Start, is_assigned: bool) -> Self {
        let path = &assignment.path;
        let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(path).to_owned();
        let here = repo.here.checkout().filter(|_| repo.here.is_linked());
        let source = here.or_else(|| repo.owners_checkout(&assignment.target).ok()?);
        Self {
            assignment,
            is_assigned,
            source,
            existing,
            start,
            history: History::default(),
            note: None,
        }
    }

    fn first_commit(&self) -> Oid {
        self.start.commit().unwrap_or(self.assignment.basis.base)
    }

    /// `copied` counts the files that `.worktreeinclude` named.
    pub fn done(&self, copied: usize) -> Done {
        let Assignment { name, role, basis, target, branch, path, .. } = self.assignment.clone();
        let kind = DoneKind::Dispatched { base: basis.base, role, target, copied };
        Done {
            path: Some(path),
            branch,
            commit: Some(self.first_commit()),
            ..Done::named(name, kind)
        }
    }

    /// Has git make the branch and the worktree. [`Self::finish`] does the rest.
    pub fn begin(&self, repo: &Repo, held_back: Option<&HeldBack>) -> Result<()> {
        if self.is_assigned {
            self.assignment.record().replace(repo, &self.history, &[])?;
        }
        // From a commit id, so that git sets no upstream and needs no `config.lock`.
        if !matches!(self.start, Start::Existing(_)) {
            repo.set_branch(self.branch()?, None, self.first_commit(), reflog::DISPATCH_ACTION)?;
        }
        repo.add_worktree(&self.assignment.path, self.branch()?, held_back)
    }

    /// Keeps its name and its port from other commands, which may run before it is finished.
    pub fn reserve(&self, repo: &Repo) -> Result<()> {
        match self.sound_checkout(repo)? {
            Some(checkout) if self.is_assigned => self.assignment.attach(repo, &checkout.git_dir),
            _ => Ok(()),
        }
    }

    /// Gives up what [`Self::reserve`] took.
    pub fn release(&self, repo: &Repo) -> Result<()> {
        self.assignment.withdraw(repo)
    }

    pub fn post_checkout_args(&self) -> Vec<String> {
        git::post_checkout_args(None, self.first_commit())
    }

    /// Finishes a creation that git had completed, and undoes any other.
    pub fn recover(&self, session: &Session) -> Result<Option<Done>> {
        let repo = &session.repo;

        // git keeps a new worktree locked until it has written the files.
        let is_complete = |made: &Checkout| {
            made.index_file().exists()
                && made.lock_reason().is_none_or(|reason| reason != "initializing")
        };
        let Some(checkout) = self.sound_checkout(repo)?.filter(is_complete) else {
            self.roll_back(session)?;
            return Ok(None);
        };
        if repo.head(&checkout.git_dir)?.commit == Some(self.first_commit()) {
            return self.finish(repo).map(Some);
        }

        // Someone has started work in it.
        if self.is_assigned {
            self.assignment.attach(repo, &checkout.git_dir)?;
        }
        Ok(Some(self.done(0)))
    }

    pub fn roll_back(&self, session: &Session) -> Result<()> {
        let repo = &session.repo;
        let path = &self.assignment.path;
        let branch = self.branch()?;

        let log = repo.branch_log(branch)?;
        let is_own = !matches!(self.start, Start::Existing(_))
            && log.first().is_none_or(|first| first.message == reflog::DISPATCH_ACTION);
        let is_held = repo.holder(branch)?.is_some_and(|holder| holder.root != *path);
        let branch = (is_own && !is_held).then_some(branch);
        Removal::of_half_made(session, &self.assignment, self.first_commit(), branch)?.run(repo)?;

        repo.drop_unregistered(path)?;
        if *path == self.existing {
            fs::create_dir_all(path)?;
        }
        disk::remove_empty_parents(path, &self.existing);
        Ok(())
    }

    fn branch(&self) -> Result<&Branch> {
        self.assignment.branch.as_ref().context("a new worktree needs a branch")
    }

    fn sound_checkout(&self, repo: &Repo) -> Result<Option<Checkout>> {
        Ok(repo.linked_at(&self.assignment.path)?.filter(|made| made.link() == Link::Sound))
    }

    pub fn finish(&self, repo: &Repo) -> Result<Done> {
        let checkout =
            self.sound_checkout(repo)?.context("git reported success, but there is no worktree")?;
        ensure!(
            repo.head(&checkout.git_dir)? == Head::on(self.branch()?, self.first_commit()),
            "the new worktree is not at its base: has a hook moved it?"
        );

        let copied = match &self.source {
            Some(source) => {
                included::hand_out(repo, source, &checkout, Some(&self.assignment.target))?
            }
            None => 0,
        };
        if self.is_assigned {
            let record = self.assignment.record();
            record.save_history(repo, &self.history)?;
            self.note.iter().try_for_each(|note| record.add_note(repo, note))?;
            let mark = Mark::end_of(&repo.branch_log(self.branch()?)?);
            Assignment { mark, ..self.assignment.clone() }.attach(repo, &checkout.git_dir)?;
        }
        Ok(self.done(copied))
    }
}
