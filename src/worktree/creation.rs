//! Making a worktree exactly at its base, with its assignment; or nothing at all.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::assignment::Assignment;
use super::audit::{DISPATCH_ACTION, Mark};
use super::journal::Step;
use super::retire::Retirement;
use super::{Action, Done, Owner, Session};
use crate::git::{Branch, Checkout, Head, Link, Repo};
use crate::limits::SETTINGS_BYTES;
use crate::repo_path::stored_path;
use crate::report::escape::shell;
use crate::report::{Code, Finding};
use crate::{disk, text};

/// A worktree that is being made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Creation {
    pub assignment: Assignment,
    /// False for a person's own worktree, which a host has asked for.
    pub is_assigned: bool,
    /// The checkout whose `.worktreeinclude` applies.
    source: Option<Checkout>,
    /// The nearest folder at or above the path that was there before.
    #[serde(with = "stored_path")]
    existing: PathBuf,
}

/// Makes the worktree of an assignment whose name, branch and path are free.
pub(super) fn make(owner: &Owner<'_>, assignment: Assignment, is_assigned: bool) -> Result<Done> {
    let existing = assignment
        .path
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(&assignment.path)
        .to_owned();
    let creation =
        Creation { assignment, is_assigned, source: owner.repo.here.checkout(), existing };
    if owner.manner.dry_run {
        return Ok(creation.done(0));
    }
    let pending =
        owner.begin_step(creation.assignment.name.as_str(), Step::Create(creation.clone()))?;
    let made = creation.add(owner.repo).and_then(|()| creation.finish(owner.repo));
    if let Err(error) = &made {
        creation
            .roll_back(owner.session)
            .with_context(|| format!("{error:#}; and undoing it failed"))?;
    }
    pending.end(owner.repo)?;
    made.map_err(|error| {
        let hint = format!(
            "nothing was left behind; mend the cause and run `{}` again",
            owner.manner.command
        );
        error
            .downcast()
            .unwrap_or_else(|error| Finding::error(Code::Rejected, format!("{error:#}")).hint(hint))
            .into()
    })
}

impl Creation {
    fn branch(&self) -> Result<&Branch> {
        self.assignment.branch.as_ref().context("a new worktree needs a branch")
    }

    fn checkout(&self, repo: &Repo) -> Result<Option<Checkout>> {
        Ok(repo.linked()?.into_iter().find(|checkout| checkout.root == self.assignment.path))
    }

    /// From a commit id, so that git sets no upstream and needs no `config.lock`.
    fn add(&self, repo: &Repo) -> Result<()> {
        repo.set_branch(self.branch()?, None, self.assignment.base, DISPATCH_ACTION)?;
        repo.add_worktree(&self.assignment.path, self.branch()?)
    }

    fn finish(&self, repo: &Repo) -> Result<Done> {
        let checkout = self.checkout(repo)?.filter(|checkout| checkout.link() == Link::Sound);
        let checkout = checkout.context("git reported success, but there is no worktree")?;
        let wanted =
            Head { branch: self.assignment.branch.clone(), commit: Some(self.assignment.base) };
        anyhow::ensure!(
            repo.head(&checkout.git_dir)? == wanted,
            "the new worktree is not at its base: has a hook moved it?"
        );
        let copied =
            self.source.as_ref().map_or(Ok(0), |source| copy_included(repo, source, &checkout))?;
        if self.is_assigned {
            let mark = Mark::end_of(&repo.branch_log(self.branch()?)?);
            Assignment { mark, ..self.assignment.clone() }.attach(repo, &checkout.git_dir)?;
        }
        Ok(self.done(copied))
    }

    fn done(&self, copied: usize) -> Done {
        let Assignment { name, role, base, target, branch, path, .. } = self.assignment.clone();
        let mut detail = format!("at {}, as {role}, for {}", base.short(), shell(target));
        if copied > 0 {
            detail +=
                &format!(", with {} that .worktreeinclude names", text::count(copied, "file"));
        }
        Done {
            action: Action::Dispatched,
            name: name.to_string(),
            path: Some(path),
            branch,
            detail,
        }
    }

    /// Finishes a creation that git had completed, and undoes any other.
    pub(super) fn recover(&self, session: &Session) -> Result<Option<Done>> {
        let repo = &session.repo;
        let checkout = self.checkout(repo)?.filter(|checkout| checkout.link() == Link::Sound);
        match checkout.filter(|checkout| {
            checkout.git_dir.join("index").exists() && checkout.lock_reason().is_none()
        }) {
            Some(checkout)
                if repo.head(&checkout.git_dir)?.commit == Some(self.assignment.base) =>
            {
                self.finish(repo).map(Some)
            }
            Some(checkout) => {
                // Someone has started work in it.
                self.is_assigned
                    .then(|| self.assignment.attach(repo, &checkout.git_dir))
                    .transpose()?;
                Ok(Some(self.done(0)))
            }
            None => self.roll_back(session).map(|()| None),
        }
    }

    fn roll_back(&self, session: &Session) -> Result<()> {
        let (repo, path) = (&session.repo, &self.assignment.path);
        let is_own = repo
            .branch_log(self.branch()?)?
            .first()
            .is_none_or(|first| first.message == DISPATCH_ACTION);
        let is_held = repo.holder(self.branch()?)?.is_some_and(|holder| holder.root != *path);
        let branch = (is_own && !is_held).then_some(self.branch()?);
        Retirement::of_half_made(session, &self.assignment, self.checkout(repo)?, branch)?
            .run(repo)?;
        repo.drop_unregistered(path)?;
        if *path == self.existing {
            std::fs::create_dir_all(path)?;
        }
        disk::remove_empty_parents(path, &self.existing);
        Ok(())
    }
}

/// Copies the ignored files that `.worktreeinclude` names, and counts them.
fn copy_included(repo: &Repo, source: &Checkout, new: &Checkout) -> Result<usize> {
    let list = source.root.join(".worktreeinclude");
    if !disk::exists(&list) {
        return Ok(0);
    }
    let patterns = text::read_file(&list, SETTINGS_BYTES)
        .with_context(|| format!("cannot read {}", list.display()))?;
    let mut named = repo.untracked_matching(source, &patterns)?;
    // A link on the way could lead out of the worktree.
    named.retain(|path| {
        !path.parent().ancestors().any(|above| above.on_disk(&new.root).is_symlink())
    });
    let mut copied = 0;
    for path in repo.ignored_among(new, &named)? {
        let (copy, partial) = (path.on_disk(&new.root), new.git_dir.join("msd-copy"));
        if !disk::exists(&copy) {
            disk::remove(&partial)?;
            disk::copy_file(&path.on_disk(&source.root), &partial)
                .with_context(|| format!("cannot copy {path}"))?;
            disk::move_over(&partial, &copy)?;
            copied += 1;
        }
    }
    Ok(copied)
}
