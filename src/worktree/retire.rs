//! Taking a worktree away. The whole folder is renamed into the trash in one step, and only there
//! is what git can write again deleted; so a file that appears at the last moment is kept too.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, Name};
use super::journal::Step;
use super::sift::Sieve;
use super::subject::Subject;
use super::trash::{Cause, Entry, endangered};
use super::{Action, Done, Owner, Session};
use crate::git::{Branch, Checkout, Dirt, Head, Link, Oid, Repo};
use crate::repo_path::RepoPath;
use crate::report::escape::shell;
use crate::{disk, text};

#[derive(Clone, Serialize, Deserialize)]
pub struct Retirement {
    pub entry: Entry,
    checkout: Option<Checkout>,
    /// Whether the folder at the entry's path is the worktree's, and goes too.
    has_folder: bool,
    sieve: Sieve,
    /// An assignment that cannot be read, and goes with its worktree.
    damaged: Option<Name>,
}

impl Retirement {
    pub(super) fn plan(
        session: &Session,
        subject: &Subject,
        dirt: Option<&Dirt>,
        cause: Cause,
    ) -> Result<Self> {
        let repo = &session.repo;
        let checkout = subject.checkout.clone();
        // During a rebase, the subject's head is the branch; the files are those of the real HEAD.
        let head = checkout
            .as_ref()
            .and_then(|checkout| repo.head(&checkout.git_dir).ok())
            .unwrap_or(subject.head.clone());
        let mut entry = Entry::of_subject(session, subject, head, cause);
        if let Some(branch) = subject.own_branch()
            && repo.holder(branch)?.is_none_or(|holder| Some(holder) == checkout)
        {
            entry.branch = repo.tip(branch)?.map(|tip| (branch.clone(), tip));
        }
        entry.objects = endangered(session, subject, &entry)?;
        let is_deleted = |path: &&RepoPath| !disk::exists(&path.on_disk(&entry.path));
        entry.deleted =
            dirt.iter().flat_map(|dirt| dirt.paths()).filter(is_deleted).cloned().collect();
        let policy = session.policy_on(subject.assignment.as_ref().map(|own| &own.target))?;
        let sieve = Sieve::new(entry.head.commit, dirt, policy.worktrees.disposable());
        // A folder whose `.git` is another repository's is not ours to move.
        let is_foreign = |checkout: &Checkout| {
            checkout.root.join(".git").is_dir()
                || checkout
                    .pointed_at()
                    .is_some_and(|other| other != checkout.git_dir && other.exists())
        };
        let has_folder = checkout
            .as_ref()
            .is_some_and(|checkout| subject.link != Link::FolderGone && !is_foreign(checkout));
        let damaged =
            Name::new(&subject.name).ok().filter(|name| Assignment::named(repo, name).is_err());
        Ok(Self { entry, checkout, has_folder, sieve, damaged })
    }

    /// For what a failed `git worktree add` has left.
    pub(super) fn of_half_made(
        session: &Session,
        assignment: &Assignment,
        checkout: Option<Checkout>,
        branch: Option<&Branch>,
    ) -> Result<Self> {
        let (repo, base) = (&session.repo, assignment.base);
        let head = Head { branch: assignment.branch.clone(), commit: Some(base) };
        let mut entry = Entry::new(
            session,
            assignment.name.as_str(),
            Some(&assignment.path),
            head,
            Cause::Interrupted,
        );
        entry.branch = branch.cloned().zip(branch.map_or(Ok(None), |branch| repo.tip(branch))?);
        entry.objects.extend(entry.branch.iter().map(|(_, tip)| *tip).filter(|tip| *tip != base));
        let has_folder = disk::is_folder(&assignment.path)
            && (checkout.is_some() || disk::is_vacant(&assignment.path));
        Ok(Self {
            entry,
            checkout,
            has_folder,
            sieve: Sieve::new(Some(base), None, &[]),
            damaged: None,
        })
    }

    /// Content that only the index holds would go at the next `git gc`.
    fn keep_staged(&mut self, repo: &Repo) -> Result<()> {
        let Some(checkout) =
            self.checkout.as_ref().filter(|checkout| checkout.git_dir.join("index").exists())
        else {
            return Ok(());
        };
        let staged = match repo.staged(checkout, self.entry.head.commit, None) {
            // An index that is damaged goes to the trash as it is.
            Err(_)
                if self.entry.cause != Cause::Reaped
                    && repo.is_index_damaged(checkout, &checkout.git_dir.join("index")) =>
            {
                Vec::new()
            }
            staged => staged?,
        };
        self.entry.objects.extend(repo.bundle_blobs(&staged)?);
        Ok(())
    }

    /// Where the folder goes first if the trash is on another file system.
    fn beside(&self) -> PathBuf {
        self.entry.path.with_file_name(format!(".msd-trash-{}", self.entry.id))
    }

    fn has_begun(&self, repo: &Repo) -> bool {
        let entry = &self.entry;
        match &self.checkout {
            _ if self.has_folder => {
                entry.files(repo).exists()
                    || self.beside().exists()
                    || !entry.path.exists()
                    || entry.git_dir(repo).exists()
            }
            Some(checkout) => entry.git_dir(repo).exists() || !checkout.git_dir.exists(),
            None => {
                entry.branch.as_ref().is_none_or(|(branch, _)| matches!(repo.tip(branch), Ok(None)))
            }
        }
    }

    /// Does it, and says what was kept.
    pub(super) fn run(&self, repo: &Repo) -> Result<String> {
        self.entry.write(repo)?;
        if self.has_folder {
            let (from, to) = (&self.entry.path, self.entry.files(repo));
            let moved = match std::fs::rename(from, to) {
                Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                    std::fs::rename(from, self.beside())
                }
                other => other,
            };
            moved.with_context(|| format!("cannot move {}", from.display()))?;
        }
        self.finish(repo)
    }

    /// Until the folder has moved, its worker may have carried on, and so the plan is dropped.
    pub(super) fn recover(&self, repo: &Repo) -> Result<Option<Done>> {
        if !self.has_begun(repo) {
            return self.entry.delete(repo).map(|()| None);
        }
        let Entry { name, path, branch, cause, .. } = self.entry.clone();
        let action = if cause == Cause::Abandoned { Action::Abandoned } else { Action::Reaped };
        Ok(Some(Done {
            action,
            name,
            path: Some(path),
            branch: branch.map(|(branch, _)| branch),
            detail: self.finish(repo)?,
        }))
    }

    /// Every step may be taken twice.
    fn finish(&self, repo: &Repo) -> Result<String> {
        let mut entry = self.entry.clone();
        let (files, git_dir) = (entry.files(repo), entry.git_dir(repo));
        if let Some(checkout) = self
            .checkout
            .as_ref()
            .filter(|checkout| checkout.git_dir.exists() && checkout.link() != Link::Sound)
        {
            let last = repo.head(&checkout.git_dir).ok().and_then(|head| head.commit);
            if let Some(late) =
                last.filter(|last| Some(*last) != entry.head.commit && !last.is_null())
            {
                entry.objects.push(late);
                entry.write(repo)?;
            }
            disk::move_over(&checkout.git_dir, &git_dir)?;
        }
        if let Some((branch, tip)) = &entry.branch
            && repo.tip(branch)? == Some(*tip)
            && repo.holder(branch)?.is_none()
        {
            repo.delete_branch(branch, *tip)?;
            anyhow::ensure!(
                repo.tip(branch)?.is_none(),
                "git reported success, but {branch} is still there"
            );
        }
        if let Some(assignment) =
            entry.assignment.as_ref().filter(|_| entry.cause != Cause::Repaired)
        {
            assignment.remove(repo)?;
        }
        if let Some(name) = &self.damaged {
            disk::move_over(
                &Assignment::file(repo, name),
                &entry.folder(repo).join("assignment.json"),
            )?;
        }
        self.sieve.sift(repo, &self.beside(), true)?;
        disk::move_over(&self.beside(), &files)?;
        let kept = self.sieve.sift(repo, &files, true)?;
        let refs = repo.list_refs(format!("refs/msd/trash/{}/", entry.id).as_bytes())?;
        let planned = |id: &Oid| {
            entry.head.commit == Some(*id)
                || entry.branch.as_ref().is_some_and(|(_, tip)| tip == id)
        };
        let late: Vec<_> = refs
            .iter()
            .map(|(_, id)| *id)
            .filter(|id| !planned(id) && !entry.objects.contains(id))
            .collect();
        entry.objects.extend(late);
        let has_modules = git_dir.join("modules").exists();
        if kept.is_empty()
            && entry.objects.is_empty()
            && !has_modules
            && entry.cause != Cause::Abandoned
        {
            entry.delete(repo)?;
        }
        Ok(describe(&entry, &kept, has_modules))
    }
}

impl Owner<'_> {
    /// Retires a subject under the journal, and says what was kept.
    pub(super) fn retire(&self, subject: &Subject, retirement: Retirement) -> Result<String> {
        let (repo, entry) = (self.repo, &retirement.entry);
        if self.manner.dry_run {
            let kept = if retirement.has_folder {
                retirement.sieve.sift(repo, &entry.path, false)?
            } else {
                Vec::new()
            };
            return Ok(describe(
                entry,
                &kept,
                retirement
                    .checkout
                    .is_some_and(|checkout| checkout.git_dir.join("modules").exists()),
            ));
        }
        let mut retirement = retirement.clone();
        retirement.keep_staged(repo)?;
        let pending = self.begin_step(&subject.name, Step::Retire(retirement.clone()))?;
        let result = retirement.run(repo);
        if result.is_err() && !retirement.has_begun(repo) {
            retirement.entry.delete(repo)?;
        } else if let Err(error) = result {
            return Err(error.context(format!(
                "nothing is lost, and `{}` again finishes it",
                self.manner.command
            )));
        }
        pending.end(repo)?;
        result
    }
}

fn describe(entry: &Entry, files: &[RepoPath], has_modules: bool) -> String {
    let mut kept = Vec::new();
    kept.extend((!files.is_empty()).then(|| text::list(files)));
    kept.extend((!entry.objects.is_empty()).then(|| {
        format!("the history of {}", text::list(entry.objects.iter().map(|id| id.short())))
    }));
    kept.extend(has_modules.then(|| "its submodules' repositories".to_owned()));
    if kept.is_empty() {
        return "nothing needed keeping".into();
    }
    format!(
        "the trash keeps {}; `git msd restore {}` brings it back",
        kept.join("; "),
        shell(&entry.name)
    )
}
