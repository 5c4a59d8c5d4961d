//! Bringing a worktree back from the trash.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Deed, Done};
use crate::base::disk;
use crate::base::repo_path::stored_path;
use crate::finding::{Context, Result};
use crate::git::{Branch, Checkout, Head, Link, Repo};
use crate::store::{Assignment, Mark, Name, Receipt, TrashEntry};
use crate::worktree::reflog;

#[derive(Clone, Serialize, Deserialize)]
pub struct Restoration {
    pub entry: TrashEntry,
    name: Name,
    /// Empty for a branch that had no worktree.
    #[serde(with = "stored_path")]
    path: PathBuf,
    pub branch: Option<Branch>,
    /// Set once git has registered the worktree.
    pub checkout: Option<Checkout>,
    /// Set once HEAD's files are written, and the saved ones may go on top.
    is_populated: bool,
}

/// Stores how far a restoration has come.
type Checkpoint<'a> = &'a mut dyn FnMut(&Restoration) -> Result<()>;

impl Restoration {
    /// The name, path and branch are free.
    pub fn new(entry: TrashEntry, name: Name, path: PathBuf, branch: Option<Branch>) -> Self {
        Self { entry, name, path, branch, checkout: None, is_populated: false }
    }

    pub fn done(&self, other_refs: Vec<String>) -> Done {
        let is_renamed = self.entry.assignment.is_some() && self.name.as_str() != self.entry.name;
        let deed = Deed::Restored { new_name: is_renamed.then(|| self.name.clone()), other_refs };
        Done {
            path: self.has_folder().then(|| self.path.clone()),
            branch: self.branch.clone(),
            ..Done::named(&self.entry.name, deed)
        }
    }

    fn has_folder(&self) -> bool {
        !self.path.as_os_str().is_empty()
    }

    /// Every part may be done twice.
    pub fn run(mut self, repo: &Repo, checkpoint: Checkpoint<'_>) -> Result<Done> {
        if let (Some(branch), Some(tip)) = (&self.branch, self.entry.branch_tip())
            && repo.tip(branch)?.is_none()
        {
            repo.set_branch(branch, None, tip, reflog::RESTORE_ACTION)?;
        }

        if self.has_folder() {
            let checkout = self.checkout.clone().map_or_else(|| self.register(repo), Ok)?;
            if !self.is_populated {
                self.checkout = Some(checkout.clone());
                checkpoint(&self)?;
                self.populate(repo, &checkout)?;
                self.is_populated = true;
                checkpoint(&self)?;
            }
            self.put_back_files(repo, &checkout)?;
            self.put_back_git_state(repo, &checkout)?;
            self.reassign(repo, &checkout)?;
        }

        let other_refs = self.keep_other_commits(repo)?;
        self.entry.delete(repo)?;
        Ok(self.done(other_refs))
    }

    fn register(&self, repo: &Repo) -> Result<Checkout> {
        // An earlier try leaves at most a `.git` file and a git directory with no index.
        if let Some(half) = repo.linked_at(&self.path)?.filter(|half| !half.index_file().exists()) {
            half.unregister()?;
        }
        repo.drop_unregistered(&self.path)?;

        let start = self.entry.tips().first().copied().map_or_else(|| repo.resolve("HEAD"), Ok)?;
        repo.add_bare_worktree(&self.path, start)?;
        let checkout = repo.linked_at(&self.path)?.filter(|made| made.link() == Link::Sound);
        let checkout = checkout.context("git reported success, but there is no worktree")?;

        if self.entry.git_dir(repo).exists() {
            checkout.drop_inherited_settings()?;
        }
        Ok(checkout)
    }

    fn populate(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let head =
            Head { branch: self.branch_for_head(repo, checkout)?, commit: self.entry.head.commit };
        repo.set_head(checkout, &head)?;
        checkout.take_back_settings(&self.entry.git_dir(repo))?;
        repo.populate(checkout)
    }

    /// The restored branch; or another that HEAD was on, if that is still free and where it was.
    fn branch_for_head(&self, repo: &Repo, checkout: &Checkout) -> Result<Option<Branch>> {
        let head = &self.entry.head;
        let Some(old) = &head.branch else { return Ok(None) };
        if self.entry.branch_name() == Some(old) {
            return Ok(self.branch.clone());
        }

        let is_free = repo.holder(old)?.is_none_or(|holder| holder == *checkout);
        Ok((is_free && repo.tip(old)? == head.commit).then(|| old.clone()))
    }

    fn put_back_files(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let files = self.entry.files(repo);
        if files.exists() || self.entry.git_dir(repo).exists() {
            for path in &self.entry.deleted {
                let file = path.on_disk(&checkout.root);
                if !disk::is_folder(&file) {
                    disk::remove(&file)?;
                    disk::remove_empty_parents(&file, &checkout.root);
                }
            }
        }
        Ok(disk::move_over(&files, &checkout.root)?)
    }

    fn put_back_git_state(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        repo.take_back_state(checkout, &self.entry.git_dir(repo))?;
        if let (Some(old), Some(new)) = (self.entry.branch_name(), &self.branch) {
            checkout.redirect_rebase(old, new)?;
        }
        checkout.relink_submodules(self.path != self.entry.path)
    }

    fn reassign(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        if let Some(receipt) = self.entry.receipt.clone() {
            Receipt { branch: self.branch.clone(), ..receipt }.leave_in(&checkout.git_dir)?;
        }
        let Some(old) = self.entry.assignment.clone() else { return Ok(()) };

        let branch = self.branch.clone().or(old.branch.clone());
        let log = match &branch {
            Some(branch) => repo.branch_log(branch)?,
            None => repo.head_log(checkout)?,
        };
        let assignment = Assignment {
            name: self.name.clone(),
            path: self.path.clone(),
            branch,
            mark: Mark::end_of(&log),
            // A recreated worktree still has the old token.
            token: format!("{}-{}", old.token, self.entry.id),
            ..old
        };
        assignment.attach(repo, &checkout.git_dir)
    }

    /// Gives a lasting ref to each saved commit that the restored branch does not hold.
    fn keep_other_commits(&self, repo: &Repo) -> Result<Vec<String>> {
        let tip = self.entry.branch_tip();
        let mut refs = Vec::new();
        for &id in &self.entry.objects {
            let is_on_branch = tip.is_some_and(|tip| repo.contains(tip, id).unwrap_or(false));
            if repo.commit(id).is_ok() && !is_on_branch {
                refs.push((format!("refs/msd/kept/{}/{}", self.name, id.short()), Some(id)));
            }
        }

        repo.set_refs(&refs)?;
        Ok(refs.into_iter().map(|(name, _)| name).collect())
    }
}
