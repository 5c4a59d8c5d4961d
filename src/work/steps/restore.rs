//! Bringing a worktree back from the trash. It is put together in a hidden folder, where nobody
//! works, and takes its place in one step.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Done, DoneKind, included};
use crate::base::repo_path::stored_path;
use crate::base::{disk, relocate};
use crate::finding::{Context, Result, ensure};
use crate::git::{Branch, Checkout, Head, Link, Repo};
use crate::task::session::Session;
use crate::task::store::layout::RecordId;
use crate::task::store::{Assignment, Mark, Name, TrashEntry, ports};
use crate::work::worktree::{problems, reflog};

#[derive(Clone, Serialize, Deserialize)]
pub struct Restoration {
    pub entry: TrashEntry,
    name: Name,
    /// Empty for a branch that had no worktree.
    #[serde(with = "stored_path")]
    pub(super) path: PathBuf,
    pub branch: Option<Branch>,
    /// Set once git has registered the worktree.
    pub checkout: Option<Checkout>,
    /// Set once HEAD's files are written, and the saved ones may go on top.
    pub(super) is_populated: bool,
}

/// Stores how far a restoration has come.
pub(super) type Checkpoint<'a> = &'a mut dyn FnMut(&Restoration) -> Result<()>;

impl Restoration {
    /// The name, path and branch are free.
    pub fn new(entry: TrashEntry, name: Name, path: PathBuf, branch: Option<Branch>) -> Self {
        Self { entry, name, path, branch, checkout: None, is_populated: false }
    }

    pub fn done(&self, other_refs: Vec<String>) -> Done {
        let is_renamed = self.entry.assignment.is_some() && self.name.as_str() != self.entry.name;
        let kind =
            DoneKind::Restored { new_name: is_renamed.then(|| self.name.clone()), other_refs };
        Done {
            path: self.has_folder().then(|| self.path.clone()),
            branch: self.branch.clone(),
            commit: self.entry.head.commit,
            ..Done::named(&self.entry.name, kind)
        }
    }

    fn has_folder(&self) -> bool {
        !self.path.as_os_str().is_empty()
    }

    /// Where it is put together. The last part gives git's id for it.
    fn workshop(&self) -> PathBuf {
        let hidden = self.path.with_file_name(format!(".msd-restore-{}", self.entry.id));
        hidden.join(self.path.file_name().unwrap_or_default())
    }

    /// Does all that can fail for an outside cause, and takes nothing from the trash yet.
    pub fn prepare(&mut self, repo: &Repo) -> Result<()> {
        if self.has_folder() {
            let checkout = self.register(repo)?;
            repo.populate(&checkout)?;
            self.checkout = Some(checkout);
        }
        if let (Some(branch), Some(tip)) = (&self.branch, self.entry.branch_tip()) {
            let made = repo.set_branch(branch, None, tip, reflog::RESTORE_ACTION);
            if made.is_err() && !repo.can_create(branch)? {
                return Err(problems::moved(branch).into());
            }
            made?;
        }

        self.is_populated = true;
        Ok(())
    }

    /// Takes away what [`Self::prepare`] has made.
    pub fn roll_back(&self, repo: &Repo) -> Result<()> {
        if self.has_folder() {
            let root = self.workshop();
            if let Some(half) = repo.linked_at(&root)? {
                half.unregister()?;
            }
            repo.drop_unregistered(&root)?;
            relocate::remove(&self.workshop().with_file_name(""))?;
        }

        if let (Some(branch), Some(tip)) = (&self.branch, self.entry.branch_tip())
            && matches!(&repo.branch_log(branch)?[..], [only] if only.message == reflog::RESTORE_ACTION)
            && repo.holder(branch)?.is_none()
        {
            repo.delete_branch(branch, tip)?;
        }
        Ok(())
    }

    /// Finishes one that has begun to take files from the trash, and rolls back any other.
    pub fn recover(self, session: &Session, checkpoint: Checkpoint<'_>) -> Result<Option<Done>> {
        let repo = &session.repo;
        if !self.is_populated {
            return self.roll_back(repo).map(|()| None);
        }
        self.finish(repo, checkpoint).map(Some)
    }

    /// Every part may be done twice.
    pub fn finish(mut self, repo: &Repo, checkpoint: Checkpoint<'_>) -> Result<Done> {
        if let Some(checkout) = self.checkout.clone() {
            if checkout.root.exists() {
                self.fill(repo, &checkout)?;
                self.put_in_place(repo, &checkout, checkpoint)?;
            }

            let placed = Checkout { root: self.path.clone(), ..checkout };
            ensure!(
                placed.pointed_at().as_ref() == Some(&placed.git_dir),
                "{} is not the restored worktree",
                self.path.display()
            );
            repo.tie(&placed)?;
            placed.relink_submodules(self.path != self.entry.path)?;
            repo.refresh_index(&placed)?;
            if let Some(primary) = repo.primary() {
                // The trash keeps no unchanged copy. One that cannot be made is still at its source.
                let _ = included::hand_out(repo, &primary, &placed, None);
            }
            relocate::remove(&self.workshop().with_file_name(""))?;
        }

        if self.entry.assignment.is_none() && disk::exists(&self.entry.folder(repo)) {
            let git_dir =
                self.checkout.as_ref().map_or(Path::new(""), |checkout| &checkout.git_dir);
            let record = RecordId::unassigned(self.branch.as_ref(), git_dir);
            record.replace(repo, &self.entry.history, &self.entry.notes)?;
        }

        let other_refs = self.keep_other_commits(repo)?;
        self.entry.delete(repo)?;
        Ok(self.done(other_refs))
    }

    fn register(&self, repo: &Repo) -> Result<Checkout> {
        let root = self.workshop();
        let start = self.entry.tips().first().copied().map_or_else(|| repo.resolve("HEAD"), Ok)?;
        repo.add_bare_worktree(&root, start)?;
        let checkout = repo.linked_at(&root)?.filter(|made| made.link() == Link::Sound);
        let checkout = checkout.context("git reported success, but there is no worktree")?;

        let saved = self.entry.git_dir(repo);
        if saved.exists() {
            checkout.copy_settings_from(&saved)?;
        }
        Ok(checkout)
    }

    /// Puts what the trash holds on top of HEAD's files.
    fn fill(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let head =
            Head { branch: self.branch_for_head(repo, checkout)?, commit: self.entry.head.commit };
        repo.set_head(checkout, &head)?;
        self.put_back_files(repo, checkout)?;
        // The saved folder has brought its own permissions along.
        repo.make_checkout_folder(&checkout.root)?;

        repo.take_back_state(checkout, &self.entry.git_dir(repo))?;

        if let (Some(old), Some(new)) = (self.entry.branch_name(), &self.branch) {
            checkout.redirect_rebase(old, new)?;
        }
        Ok(())
    }

    fn put_in_place(
        &mut self,
        repo: &Repo,
        checkout: &Checkout,
        checkpoint: Checkpoint<'_>,
    ) -> Result<()> {
        // Something may have taken the path since the plan, and is not displaced.
        while checkout.root != self.path && !disk::is_vacant(&self.path) {
            self.path.as_mut_os_string().push("-restored");
            checkpoint(self)?;
        }

        self.reassign(repo, checkout)?;
        checkout.write_link()?;
        fs::rename(&checkout.root, &self.path)
            .with_context(|| format!("cannot create {}", self.path.display()))
    }

    /// The restored branch, or another that HEAD was on; if that is still free, and where it was.
    fn branch_for_head(&self, repo: &Repo, checkout: &Checkout) -> Result<Option<Branch>> {
        let head = &self.entry.head;
        let Some(old) = &head.branch else { return Ok(None) };
        let branch =
            self.branch.as_ref().filter(|_| self.entry.branch_name() == Some(old)).unwrap_or(old);

        let is_free = repo.holder(branch)?.is_none_or(|holder| holder == *checkout);
        Ok((is_free && repo.tip(branch)? == head.commit).then(|| branch.clone()))
    }

    fn put_back_files(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let files = self.entry.files(repo);
        if files.exists() || self.entry.git_dir(repo).exists() {
            for path in &self.entry.deleted {
                let file = path.on_disk(&checkout.root);
                if !disk::is_folder(&file) && !disk::is_behind_link(&file, &checkout.root) {
                    relocate::remove(&file)?;
                    disk::remove_empty_parents(&file, &checkout.root);
                }
            }
        }
        // A removal that was cut short may have left some beside the worktree's old place.
        for saved in [files, self.entry.beside()] {
            relocate::move_over(&saved, &checkout.root)?;
        }
        Ok(())
    }

    fn reassign(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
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
            port: Some(ports::allot(repo, self.name.as_str(), old.port)?),
            // A recreated worktree still has the old token.
            token: format!("{}-{}", old.token, self.entry.id),
            ..old
        };
        assignment.record().replace(repo, &self.entry.history, &self.entry.notes)?;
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
