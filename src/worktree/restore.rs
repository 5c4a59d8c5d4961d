//! `restore`: a worktree comes back from the trash, and displaces nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, Name, Receipt};
use super::audit::Mark;
use super::journal::{Pending, Step};
use super::trash::{self, Entry};
use super::{Action, Done, Owner, Session, dispatch};
use crate::git::{self, Branch, Checkout, Head, Link, Repo};
use crate::repo_path::stored_path;
use crate::report::{Code, Finding, Severity};
use crate::{disk, text};

/// The files of a git directory that tie it to its place, or that git has just made anew.
const NOT_RESTORED: &[&str] =
    &["HEAD", "gitdir", "commondir", "locked", "reftable", "index", "index.lock", "HEAD.lock"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Restoration {
    entry: Entry,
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

/// `name` is an entry's id, or the name, branch or path that its worktree had; the newest wins.
pub fn restore(owner: &mut Owner<'_>, name: &Path, path: Option<&Path>) -> Result<()> {
    if owner.was_recovered(name, &[Action::Restored]) {
        return Ok(());
    }
    let (entries, unreadable) = trash::entries(owner.repo)?;
    let (text, real) = (name.to_string_lossy(), owner.session.around.real_path(name));
    let is_meant = |entry: &&Entry| {
        let branch =
            entry.branch.as_ref().map(|(branch, _)| branch.to_string()).unwrap_or_default();
        [&entry.id, &entry.name, &branch].contains(&&text.to_string())
            || branch == format!("agent-{text}")
            || entry.path == real
            || entry.path.file_name() == Some(name.as_os_str())
    };
    let named = entries.iter().rev().find(|entry| entry.name == text);
    let Some(entry) = named.or_else(|| entries.iter().rev().find(is_meant)) else {
        let absent =
            Finding::error(Code::NotFound, format!("the trash holds nothing called `{text}`"))
                .hint("`git msd restore` lists it");
        return Err(crate::report::Refusal([unreadable, vec![absent]].concat()).into());
    };
    owner
        .outcome
        .findings
        .extend(unreadable.into_iter().map(|finding| finding.with_severity(Severity::Warning)));
    let restoration =
        plan(owner.repo, entry, path.map(|path| owner.session.around.real_path(path)))?;
    let done = if owner.manner.dry_run {
        restoration.done(String::new())
    } else {
        let mut pending = owner.begin_step(&entry.name, Step::Restore(restoration.clone()))?;
        let again = format!("nothing is lost, and `{}` again finishes it", owner.manner.command);
        let done = restoration.run(owner.session, &mut pending).context(again)?;
        pending.end(owner.repo)?;
        done
    };
    owner.outcome.done.push(done);
    Ok(())
}

/// Its old name, branch and path; each that is taken gets a suffix.
fn plan(repo: &Repo, entry: &Entry, path: Option<PathBuf>) -> Result<Restoration> {
    if let Some(path) = &path
        && !dispatch::is_free(repo, path)?
    {
        return Err(Finding::error(Code::Exists, format!("{} already exists", path.display()))
            .hint("choose another --path")
            .into());
    }
    let suffixes = || {
        ["".to_owned(), "-restored".to_owned()]
            .into_iter()
            .chain((2..1000).map(|number| format!("-restored-{number}")))
    };
    let mut names = suffixes().map(|suffix| Name::resembling(&format!("{}{suffix}", entry.name)));
    let name = names
        .find(|name| entry.assignment.is_none() || !disk::exists(&Assignment::file(repo, name)))
        .context("no name is free")?;
    let branch = entry.branch.as_ref().map(|(old, _)| {
        let mut branches =
            suffixes().filter_map(|suffix| Branch::new([&old.full(), suffix.as_bytes()].concat()));
        branches
            .find(|branch| matches!(repo.tip(branch), Ok(None)))
            .context("no branch name is free")
    });
    let with_suffix = |suffix: String| {
        let mut path = entry.path.clone().into_os_string();
        path.push(suffix);
        PathBuf::from(path)
    };
    let free =
        || suffixes().map(with_suffix).find(|path| dispatch::is_free(repo, path).unwrap_or(false));
    let path = path.or_else(free).context("no path is free")?;
    Ok(Restoration {
        entry: entry.clone(),
        name,
        path,
        branch: branch.transpose()?,
        checkout: None,
        is_populated: false,
    })
}

impl Restoration {
    /// Every step may be taken twice.
    pub(super) fn run(mut self, session: &Session, pending: &mut Pending) -> Result<Done> {
        let repo = &session.repo;
        if let (Some(branch), Some((_, tip))) = (&self.branch, &self.entry.branch)
            && repo.tip(branch)?.is_none()
        {
            repo.set_branch(branch, None, *tip, "msd restore")?;
        }
        if !self.path.as_os_str().is_empty() {
            let checkout = self.checkout.clone().map_or_else(|| self.register(session), Ok)?;
            if !self.is_populated {
                self.checkout = Some(checkout.clone());
                pending.advance(repo, Step::Restore(self.clone()))?;
                self.populate(repo, &checkout)?;
                self.is_populated = true;
                pending.advance(repo, Step::Restore(self.clone()))?;
            }
            self.overlay(repo, &checkout)?;
        }
        let kept = self.keep_other_objects(repo)?;
        self.entry.delete(repo)?;
        Ok(self.done(kept))
    }

    fn register(&self, session: &Session) -> Result<Checkout> {
        let repo = &session.repo;
        let find = || {
            Ok::<_, anyhow::Error>(
                repo.linked()?.into_iter().find(|checkout| checkout.root == self.path),
            )
        };
        // An earlier try leaves at most a `.git` file and a git directory with no index.
        if let Some(half) = find()?.filter(|half| !half.git_dir.join("index").exists()) {
            disk::remove(&self.path.join(".git"))?;
            disk::remove(&half.git_dir)?;
        }
        repo.drop_unregistered(&self.path)?;
        let start = self.entry.head.commit.or(self.entry.branch.as_ref().map(|(_, tip)| *tip));
        repo.add_bare_worktree(&self.path, start.map_or_else(|| repo.resolve("HEAD"), Ok)?)?;
        let checkout = find()?
            .filter(|checkout| checkout.link() == Link::Sound)
            .context("git reported success, but there is no worktree")?;
        if self.entry.git_dir(repo).exists() {
            // git has copied these from the primary checkout.
            disk::remove(&checkout.git_dir.join("info/sparse-checkout"))?;
            disk::remove(&checkout.git_dir.join("config.worktree"))?;
        }
        Ok(checkout)
    }

    fn populate(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let Entry { head, branch: own, .. } = &self.entry;
        let branch = match &head.branch {
            Some(old) if own.as_ref().is_some_and(|(own, _)| own == old) => self.branch.clone(),
            Some(other)
                if repo.tip(other)? == head.commit
                    && repo.holder(other)?.is_none_or(|holder| holder == *checkout) =>
            {
                Some(other.clone())
            }
            _ => None,
        };
        repo.set_head(checkout, &Head { branch, commit: head.commit })?;
        for name in ["info", "config.worktree"] {
            disk::move_over(&self.entry.git_dir(repo).join(name), &checkout.git_dir.join(name))?;
        }
        repo.populate(checkout)
    }

    fn overlay(&self, repo: &Repo, checkout: &Checkout) -> Result<()> {
        let (files, saved) = (self.entry.files(repo), self.entry.git_dir(repo));
        if files.exists() || saved.exists() {
            for file in self
                .entry
                .deleted
                .iter()
                .map(|path| path.on_disk(&checkout.root))
                .filter(|file| !disk::is_folder(file))
            {
                disk::remove(&file)?;
                disk::remove_empty_parents(&file, &checkout.root);
            }
        }
        disk::move_over(&files, &checkout.root)?;
        for item in disk::children(&saved)? {
            let name = item.file_name().unwrap_or_default();
            if !NOT_RESTORED.iter().any(|skipped| name == *skipped) {
                disk::move_over(&item, &checkout.git_dir.join(name))?;
            }
        }
        if saved.join("index").exists() && !repo.is_index_damaged(checkout, &saved.join("index")) {
            disk::move_over(&saved.join("index"), &checkout.git_dir.join("index"))?;
        }
        self.relink(checkout)?;
        if let Some(receipt) = self.entry.receipt.clone() {
            Receipt { branch: self.branch.clone(), ..receipt }.leave_in(&checkout.git_dir)?;
        }
        if let Some(old) = self.entry.assignment.clone() {
            let branch = self.branch.clone().or(old.branch.clone());
            let log = branch
                .as_ref()
                .map_or_else(|| repo.head_log(checkout), |branch| repo.branch_log(branch))?;
            let (name, path, mark) = (self.name.clone(), self.path.clone(), Mark::end_of(&log));
            Assignment {
                name,
                path,
                branch,
                mark,
                token: format!("{}-{}", old.token, self.entry.id),
                ..old
            }
            .attach(repo, &checkout.git_dir)?;
        }
        Ok(())
    }

    /// Points what names the old place or branch at the new one.
    fn relink(&self, checkout: &Checkout) -> Result<()> {
        for name in ["rebase-merge/head-name", "rebase-apply/head-name"] {
            let file = checkout.git_dir.join(name);
            if let (Some(new), Some((old, _)), Ok(named)) =
                (&self.branch, &self.entry.branch, std::fs::read(&file))
                && Branch::from_full(&named).as_ref() == Some(old)
            {
                disk::write_atomically(&file, &[&new.full()[..], b"\n"].concat())?;
            }
        }
        if !checkout.git_dir.join("modules").exists() {
            return Ok(());
        }
        let links =
            disk::files_below(&checkout.root)?.into_iter().filter(|file| file.ends_with(".git"));
        for root in links
            .filter_map(|link| Some(link.parent()?.to_owned()))
            .filter(|root| *root != checkout.root)
        {
            let old = Checkout { root: root.clone(), git_dir: PathBuf::new() }
                .pointed_at()
                .unwrap_or_default();
            let module =
                old.iter().skip_while(|part| *part != "worktrees").skip(2).collect::<PathBuf>();
            let git_dir = checkout.git_dir.join(&module);
            if module.starts_with("modules")
                && git_dir.exists()
                && (git_dir != old || self.path != self.entry.path)
            {
                git::set_in_file(&git_dir.join("config"), "core.worktree", Some(root.as_os_str()))?;
                Checkout { root, git_dir }.write_link()?;
            }
        }
        Ok(())
    }

    /// Gives a lasting ref to each saved commit that the restored branch does not hold.
    fn keep_other_objects(&self, repo: &Repo) -> Result<String> {
        let tip = self.entry.branch.as_ref().map(|(_, tip)| *tip);
        let is_on_branch = |id| tip.is_some_and(|tip| repo.contains(tip, id).unwrap_or(false));
        let others = self
            .entry
            .objects
            .iter()
            .copied()
            .filter(|&id| repo.commit(id).is_ok() && !is_on_branch(id));
        let refs: Vec<_> = others
            .map(|id| (format!("refs/msd/kept/{}/{}", self.name, id.short()), Some(id)))
            .collect();
        repo.set_refs(&refs)?;
        Ok(if refs.is_empty() {
            String::new()
        } else {
            format!("; other commits are at {}", text::list(refs.iter().map(|(name, _)| name)))
        })
    }

    fn done(&self, more: String) -> Done {
        let mut detail =
            self.branch.as_ref().map_or("detached".into(), |branch| format!("on {branch}"));
        if self.entry.assignment.is_some() && self.name.as_str() != self.entry.name {
            detail += &format!(", as {}", self.name);
        }
        let path = Some(self.path.clone()).filter(|path| !path.as_os_str().is_empty());
        Done {
            action: Action::Restored,
            name: self.entry.name.clone(),
            path,
            branch: self.branch.clone(),
            detail: detail + &more,
        }
    }
}
