//! The owner's statement about one worktree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Mark, Name, json};
use crate::base::pattern::PathGlob;
use crate::base::relocate;
use crate::base::repo_path::{RepoPath, stored_path};
use crate::finding::{Code, Error, Finding, Next, Result, bail};
use crate::git::{Branch, Checkout, Link, Oid, RemoteBranch, Repo};
use crate::policy::{Activity, RoleName};

use super::layout::{self, RecordId, TERMS, TOKEN};
use super::{Basis, Parent, PendingMerge, files};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: Name,
    pub token: String,
    pub role: RoleName,
    pub activity: Activity,
    pub basis: Basis,
    pub merge: Option<PendingMerge>,
    pub target: Branch,
    /// The branch at hand-over; `None` if the worktree was detached.
    pub branch: Option<Branch>,
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    /// When it was handed over.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub time: jiff::Timestamp,
    /// The end of the branch's reflog at the owner's last act.
    pub mark: Option<Mark>,
    pub seen: SharedState,
    /// What the work is.
    #[serde(default)]
    pub task: Option<String>,
    /// The paths that the work may change; without any, all that its role may.
    #[serde(default)]
    pub only: Vec<PathGlob>,
    /// The codes for which the work is not to be held.
    #[serde(default)]
    pub accept: Vec<String>,
    /// Whether the queue brings the newest target in before it starts an agent. It does not where the owner chose the base.
    #[serde(default)]
    pub follows_target: bool,
    /// The tasks that have to land before the queue starts this one.
    #[serde(default)]
    pub after: Vec<Parent>,
    /// What tells the proposal that it was made of from every other.
    #[serde(default)]
    pub proposal: Option<String>,
    /// Whether its `setup` is left for the queue to run before the first start.
    #[serde(default)]
    pub defers_setup: bool,
    #[serde(default)]
    pub port: Option<u16>,
    /// The commits whose merge the owner has left for the worker to finish, oldest first.
    #[serde(default)]
    pub handed_over: Vec<Oid>,
    /// The paths in which those merges conflicted.
    #[serde(default)]
    pub conflicted: Vec<RepoPath>,
    #[serde(default)]
    pub published: Option<Published>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub to: RemoteBranch,
    /// What we last pushed, or pulled. No other commit is ever replaced.
    pub pushed: Oid,
    /// Where it was before a fetch found it gone.
    pub last_seen: Option<Oid>,
    /// Whether commits of others have been pulled from it.
    #[serde(default)]
    pub has_pulled: bool,
}

impl Published {
    /// Notes that the branch now has the remote's `commit`, which is so its own to replace.
    pub fn take_in(&mut self, commit: Oid) {
        self.has_pulled |= self.pushed != commit;
        self.pushed = commit;
        self.last_seen = None;
    }

    /// Where the remote branch is, or was before it went, as far as has been fetched.
    pub fn last_known(&self, repo: &Repo) -> Result<Option<Oid>> {
        Ok(repo.last_seen(&self.to)?.or(self.last_seen.filter(|&seen| repo.has_object(seen))))
    }
}

/// What `doctor` later compares with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SharedState {
    pub hooks_path: Option<String>,
    /// A digest of each uncommitted file of the primary checkout; `None` if that was not known.
    pub primary_edits: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct TokenFile {
    name: Name,
    token: String,
}

impl Assignment {
    /// The assignment as it stands for a worker whose HEAD is `tip`. Committing a merge that was
    /// handed over puts the work on what that merge has brought in.
    pub fn at(mut self, repo: &Repo, tip: Option<Oid>) -> Self {
        let is_committed = |merge: &mut PendingMerge| {
            tip.is_some_and(|tip| repo.holds(tip, merge.merged).unwrap_or(false))
        };
        if let Some(merge) = self.merge.take_if(is_committed) {
            self.basis = merge.basis;
            if let (true, Some(published)) = (merge.is_pull, &mut self.published) {
                published.take_in(merge.merged);
            }
        }
        self
    }

    /// The first line of its task. Only that goes into a commit or a pull request, since the rest is
    /// written for one worker, and may hold a password.
    pub fn title(&self) -> Option<&str> {
        self.task.as_deref()?.trim().lines().next()
    }

    pub fn record(&self) -> RecordId {
        RecordId::Assigned(self.name.clone())
    }

    fn file(repo: &Repo, name: &Name) -> PathBuf {
        RecordId::Assigned(name.clone()).folder(repo).join(TERMS)
    }

    pub fn named(repo: &Repo, name: &Name) -> Result<Option<Self>> {
        json::read(repo, &Self::file(repo, name))
    }

    /// Whether an assignment has this name, though it may be damaged.
    pub fn is_taken(repo: &Repo, name: &Name) -> bool {
        !matches!(Self::named(repo, name), Ok(None))
    }

    /// Whether its name is still its own, and not a later task's.
    pub fn is_stored(&self, repo: &Repo) -> Result<bool> {
        Ok(Self::named(repo, &self.name)?.is_some_and(|stored| stored.token == self.token))
    }

    /// Makes `base` its base, off any stack.
    pub fn rest_on(&mut self, repo: &Repo, base: Oid) -> Result<()> {
        let superseded = std::mem::take(&mut self.basis.superseded);
        self.basis = Basis { superseded, ..Basis::on_commit(repo, base, &self.target)? };
        self.merge = None;
        Ok(())
    }

    pub fn as_parent(&self) -> Parent {
        Parent { name: self.name.clone(), token: self.token.clone() }
    }

    /// A restored assignment's token starts with its old one.
    pub fn is(&self, parent: &Parent) -> bool {
        self.name == parent.name && self.token.starts_with(&parent.token)
    }

    /// The name of each `wanted` assignment, and its content if that can be read.
    pub fn all(repo: &Repo, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Result<Self>)>> {
        let mut all = Vec::new();
        for folder in files::children(repo, &layout::open_tasks(repo))? {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if wanted(&name)
                && let Some(content) = json::read(repo, &folder.join(TERMS)).transpose()
            {
                all.push((name, content));
            }
        }
        Ok(all)
    }

    /// The assignment of the worktree whose git directory this is.
    ///
    /// A token whose assignment is gone is an error: as unassigned, the worktree could get a wider role.
    pub fn of_worktree(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        Self::by_token(repo, git_dir).map_err(damaged)
    }

    fn by_token(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        let Some(TokenFile { name, token }) = json::read(repo, &git_dir.join(TOKEN))? else {
            return Ok(None);
        };
        match Self::named(repo, &name)? {
            Some(assignment) if assignment.token == token => Ok(Some(assignment)),
            _ => bail!("the worktree was assigned as {name}, and that assignment is gone"),
        }
    }

    /// The name in a worktree's token, whether or not its assignment can be read.
    pub fn name_in(repo: &Repo, git_dir: &Path) -> Option<Name> {
        Some(json::read::<TokenFile>(repo, &git_dir.join(TOKEN)).ok()??.name)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        json::write(repo, &Self::file(repo, &self.name), self)
    }

    pub fn attach(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        self.save(repo)?;
        json::write(
            repo,
            &git_dir.join(TOKEN),
            &TokenFile { name: self.name.clone(), token: self.token.clone() },
        )
    }

    /// Removes the record of a task that has never begun, unless a later one has taken the name.
    pub fn withdraw(&self, repo: &Repo) -> Result<()> {
        if self.is_stored(repo)? {
            relocate::remove(&self.record().folder(repo))?;
        }
        Ok(())
    }

    /// Where its branch has been published, or would be.
    pub fn remote_branch(&self, repo: &Repo) -> Option<RemoteBranch> {
        if let Some(published) = &self.published {
            return Some(published.to.clone());
        }
        let checkout = repo
            .linked_at(&self.path)
            .ok()
            .flatten()
            .filter(|checkout| checkout.link() == Link::Sound);
        repo.push_destination(checkout.as_ref(), self.branch.as_ref()?, &self.target).ok()
    }

    /// The commit of the remote branch `to` that its work at `tip` was last level with.
    pub fn last_shared_with(
        &self,
        repo: &Repo,
        to: &RemoteBranch,
        tip: Oid,
    ) -> Result<Option<Oid>> {
        let mut shared = self
            .published
            .as_ref()
            .filter(|published| published.to == *to)
            .map(|published| published.pushed);

        // What was there before the dispatch, or was pulled by hand, is only in git's reflog.
        let earlier = repo.ever_seen(to, self.branch.as_ref())?;
        for commit in repo.last_seen(to)?.into_iter().chain(earlier) {
            if repo.holds(tip, commit)?
                && shared.map_or(Ok(true), |shared| repo.holds(commit, shared))?
            {
                shared = Some(commit);
            }
        }
        Ok(shared)
    }

    /// Whether the checkout is in a merge that the owner has handed over.
    pub fn is_finishing_merge(&self, checkout: &Checkout) -> bool {
        checkout.merging().is_some_and(|merged| self.handed_over.contains(&merged))
    }

    /// One of the owner's commands for this worktree, ready to paste.
    pub fn command(&self, command: &str) -> Next {
        Next::owner(command).arg(&self.name)
    }
}

/// The refusal for an assignment that cannot be read.
pub fn damaged(error: Error) -> Error {
    error.or_refusal(|cause| {
        Finding::error(Code::BadAssignment, cause)
            .hint("the owner assigns the worktree again with `git msd adopt PATH`")
    })
}
