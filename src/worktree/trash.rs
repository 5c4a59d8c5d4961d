//! The private trash: what removal would have destroyed, until it is restored or expired.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, Receipt};
use super::subject::Subject;
use super::{Action, Done, Owner, Session, State, judge, store};
use crate::disk;
use crate::git::{Branch, Head, Oid, Repo};
use crate::limits::size_in_words;
use crate::repo_path::{RepoPath, stored_path};
use crate::report::Finding;

const FOLDER: &str = "trash";
const MANIFEST: &str = "entry.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Reaped,
    Abandoned,
    Repaired,
    Interrupted,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One removed worktree. Its folder holds this manifest, `files/` and the git directory, `git/`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub name: String,
    pub cause: Cause,
    /// In seconds since 1970.
    pub time: i64,
    /// Empty for a branch that had no worktree.
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub head: Head,
    /// The branch that went with it, and its commit.
    pub branch: Option<(Branch, Oid)>,
    pub assignment: Option<Assignment>,
    /// For a worktree that had no assignment.
    #[serde(default)]
    pub receipt: Option<Receipt>,
    /// The commits, and the tree of staged content, that nothing else may hold.
    pub objects: Vec<Oid>,
    /// Tracked files that had been deleted.
    pub deleted: Vec<RepoPath>,
}

impl Entry {
    pub(super) fn new(
        session: &Session,
        name: &str,
        path: Option<&Path>,
        head: Head,
        cause: Cause,
    ) -> Self {
        let (now, trash) = (session.around.now, store::path(&session.repo, FOLDER));
        let ids = (1..).map(|number| format!("{}-{number:03}", now.strftime("%Y%m%d-%H%M%S")));
        // Past the highest that is taken, so that the order of the ids is the order of removal.
        let taken =
            ids.clone().take(999).enumerate().filter(|(_, id)| trash.join(id).exists()).last();
        let id = ids
            .skip(taken.map_or(0, |(index, _)| index + 1))
            .find(|id| !trash.join(id).exists())
            .unwrap_or_default();
        let (name, path) = (name.to_owned(), path.map(Path::to_owned).unwrap_or_default());
        Self {
            id,
            name,
            cause,
            time: now.as_second(),
            path,
            head,
            branch: None,
            assignment: None,
            receipt: None,
            objects: Vec::new(),
            deleted: Vec::new(),
        }
    }

    /// An entry for a subject, which keeps what its reflog will no longer show.
    pub(super) fn of_subject(
        session: &Session,
        subject: &Subject,
        head: Head,
        cause: Cause,
    ) -> Self {
        let mut entry = Self::new(session, &subject.name, subject.path(), head, cause);
        entry.assignment = subject.assignment.clone();
        let (Ok(judged), Some(tip)) = (judge::judge(session, subject, None), subject.head.commit)
        else {
            return entry;
        };
        let receipt = subject.receipt(&session.repo, tip).ok().flatten().or_else(|| {
            let (branch, target) = (subject.head.branch.clone(), judged.target.clone());
            (judged.work != State::Empty).then(|| Receipt {
                branch,
                tip,
                target,
                result: None,
                excesses: Vec::new(),
            })
        });
        match &mut entry.assignment {
            Some(assignment) => {
                (assignment.receipt, assignment.excesses) = (receipt, judged.excesses)
            }
            None => {
                entry.receipt =
                    receipt.map(|receipt| Receipt { excesses: judged.excesses, ..receipt })
            }
        }
        entry
    }

    /// An entry for a commit that a repair moves the branch away from.
    pub(super) fn of_commit(
        session: &Session,
        subject: &Subject,
        commit: Oid,
        cause: Cause,
    ) -> Self {
        let head = Head { branch: subject.own_branch().cloned(), commit: Some(commit) };
        let branch = head.branch.clone().map(|branch| (branch, commit));
        Self { branch, objects: vec![commit], ..Self::of_subject(session, subject, head, cause) }
    }

    pub fn folder(&self, repo: &Repo) -> PathBuf {
        store::path(repo, FOLDER).join(&self.id)
    }

    pub fn files(&self, repo: &Repo) -> PathBuf {
        self.folder(repo).join("files")
    }

    pub(super) fn git_dir(&self, repo: &Repo) -> PathBuf {
        self.folder(repo).join("git")
    }

    fn ref_prefix(&self) -> String {
        format!("refs/msd/trash/{}/", self.id)
    }

    /// Writes the manifest, and the refs that carry its objects through `git gc`.
    pub(super) fn write(&self, repo: &Repo) -> Result<()> {
        std::fs::create_dir_all(store::path(repo, FOLDER))?;
        disk::set_mode(&store::path(repo, FOLDER), 0o700)?;
        store::write(&self.folder(repo).join(MANIFEST), self)?;
        let tips = self.head.commit.into_iter().chain(self.branch.as_ref().map(|(_, tip)| *tip));
        let objects: BTreeSet<_> = self.objects.iter().copied().chain(tips).collect();
        repo.set_refs(
            &objects
                .iter()
                .map(|id| (format!("{}{id}", self.ref_prefix()), Some(*id)))
                .collect::<Vec<_>>(),
        )?;
        anyhow::ensure!(
            repo.list_refs(self.ref_prefix().as_bytes())?.len() >= objects.len(),
            "the trash's refs cannot be read back"
        );
        Ok(())
    }

    /// Deletes the entry for good, its manifest last, so that a second try finds what is left.
    pub(super) fn delete(&self, repo: &Repo) -> Result<()> {
        let refs = repo.list_refs(self.ref_prefix().as_bytes())?.into_iter();
        disk::remove(&self.files(repo))?;
        disk::remove(&self.git_dir(repo))?;
        repo.set_refs(
            &refs
                .map(|(name, _)| (String::from_utf8_lossy(&name).into_owned(), None))
                .collect::<Vec<_>>(),
        )?;
        disk::remove(&self.folder(repo))
    }
}

/// The entries, oldest first, and a finding for each that cannot be read.
pub fn entries(repo: &Repo) -> Result<(Vec<Entry>, Vec<Finding>)> {
    let (mut entries, mut unreadable) = (Vec::new(), Vec::new());
    for folder in disk::children(&store::path(repo, FOLDER))? {
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match store::read::<Entry>(&folder.join(MANIFEST)) {
            Ok(entry) => entries.extend(entry.map(|entry| Entry { id, ..entry })),
            Err(error) => unreadable.extend(Finding::all_of(&error)),
        }
    }
    Ok((entries, unreadable))
}

pub fn size(repo: &Repo) -> Result<u64> {
    disk::size_below(&store::path(repo, FOLDER))
}

/// Deletes the entries that are at least `age` old.
pub fn expire(owner: &mut Owner<'_>, age: Duration) -> Result<()> {
    let (mut old, unreadable) = entries(owner.repo)?;
    owner.outcome.findings.extend(unreadable);
    let (now, pending) =
        (owner.session.around.now.as_second(), super::journal::Pending::all(owner.repo)?);
    old.retain(|entry| u64::try_from(now - entry.time).is_ok_and(|own| own >= age.as_secs()));
    old.retain(|entry| pending.iter().all(|pending| pending.name != entry.name));
    owner.each(
        &old,
        |entry| entry.name.clone(),
        |owner, entry| {
            let detail = format!(
                "{}, {}",
                entry.id,
                size_in_words(disk::size_below(&entry.folder(owner.repo))?)
            );
            if !owner.manner.dry_run {
                entry.delete(owner.repo)?;
            }
            owner.outcome.done.push(Done {
                action: Action::Expired,
                name: entry.name.clone(),
                path: None,
                branch: None,
                detail,
            });
            Ok(())
        },
    );
    Ok(())
}

/// The commits that only the worktree, its branch or their reflogs may hold.
pub(super) fn endangered(session: &Session, subject: &Subject, entry: &Entry) -> Result<Vec<Oid>> {
    let repo = &session.repo;
    let mut log =
        entry.branch.as_ref().map_or(Ok(Vec::new()), |(branch, _)| repo.branch_log(branch))?;
    let mut commits = Vec::from_iter(
        entry.head.commit.into_iter().chain(entry.branch.as_ref().map(|(_, tip)| *tip)),
    );
    if let Some(checkout) = &subject.checkout {
        log.extend(repo.head_log(checkout)?);
        commits.extend(checkout.noted_commits());
        // git cannot list the refs of a worktree whose HEAD is damaged.
        commits.extend(if entry.head.commit.is_some() {
            repo.private_refs(checkout)?
        } else {
            Vec::new()
        });
    }
    commits.extend(log.iter().rev().flat_map(|entry| entry.old.into_iter().chain([entry.new])));
    let target = subject
        .assignment
        .as_ref()
        .map(|own| &own.target)
        .into_iter()
        .chain(session.default_branch()?);
    let mut holders =
        target.filter_map(|branch| repo.tip(branch).transpose()).collect::<Result<Vec<_>>>()?;
    let (mut seen, mut endangered) = (BTreeSet::new(), Vec::new());
    for commit in
        commits.into_iter().filter(|commit| seen.insert(*commit) && repo.has_object(*commit))
    {
        let is_held = |holder: &Oid| repo.contains(*holder, commit).unwrap_or(false);
        if !holders.iter().any(is_held) {
            holders.push(commit);
            endangered.push(commit);
        }
    }
    Ok(endangered)
}
