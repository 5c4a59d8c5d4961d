//! The owner's statement about one worktree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Excess, Landing, Mark, Name, Receipt, json};
use crate::base::pattern::PathGlob;
use crate::base::relocate;
use crate::base::repo_path::{RepoPath, stored_path};
use crate::finding::{Code, Error, Finding, Next, Result, bail};
use crate::git::{Branch, Checkout, Link, Oid, RemoteBranch, Repo};
use crate::policy::{Activity, RoleName};

const FOLDER: &str = "assignments";
/// In the worktree's own git directory, so that it goes when the worktree goes.
const TOKEN_FILE: &str = "msd-token.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: Name,
    pub token: String,
    pub role: RoleName,
    pub activity: Activity,
    pub base: Oid,
    pub target: Branch,
    /// The branch at hand-over; `None` if the worktree was detached.
    pub branch: Option<Branch>,
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    /// When it was handed over, in seconds since 1970.
    pub time: i64,
    /// The end of the branch's reflog at the owner's last act.
    pub mark: Option<Mark>,
    /// Forbidden moves from a reflog that went to the trash.
    #[serde(default)]
    pub excesses: Vec<Excess>,
    pub receipt: Option<Receipt>,
    pub seen: SharedState,
    /// What the work is.
    #[serde(default)]
    pub task: Option<String>,
    /// The paths that the work may change; without any, all that its role may.
    #[serde(default)]
    pub only: Vec<PathGlob>,
    #[serde(default)]
    pub port: Option<u16>,
    /// The assignment whose work it is stacked on.
    #[serde(default)]
    pub on: Option<Parent>,
    /// The commits whose merge the owner has left for the worker to finish, oldest first.
    #[serde(default)]
    pub handed_over: Vec<Oid>,
    /// The paths in which those merges conflicted.
    #[serde(default)]
    pub conflicted: Vec<RepoPath>,
    /// Its base once the last of those merges is finished.
    #[serde(default)]
    pub next_base: Option<Oid>,
    #[serde(default)]
    pub published: Option<Published>,
    /// The last commit that it was given and that does not land with it: its base, or where that
    /// has commits which the target never had, the commit before those. 0.2.0 did not store it.
    #[serde(default)]
    pub start: Option<Oid>,
    /// What takes the place of `start` together with `next_base`.
    #[serde(default)]
    pub next_start: Option<Oid>,
    /// Commits that a merge has left in its history, though its files no longer rest on them.
    #[serde(default)]
    pub superseded: Vec<Oid>,
    /// The first commit of each piece of work that `repair --recreate` has put in the trash.
    #[serde(default)]
    pub given_up: Vec<Oid>,
    /// Oldest first.
    #[serde(default)]
    pub landings: Vec<Landing>,
    /// The results of those that `revert` has made work again.
    #[serde(default)]
    pub backed_out: Vec<Oid>,
    /// Where 0.2.0 noted the last landing's change. It is read as a [`Landing`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
}

/// The change from one commit to another, which the target has had since its commit `holder`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    from: Oid,
    to: Oid,
    holder: Oid,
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
    /// The commit of a pull whose merge the worker has yet to finish.
    #[serde(default)]
    pub pulling: Option<Oid>,
}

impl Published {
    /// Notes that the branch now has the remote's `commit`, which is so its own to replace.
    pub fn take_in(&mut self, commit: Oid) {
        self.has_pulled |= self.pushed != commit;
        self.pushed = commit;
        self.pulling = None;
        self.last_seen = None;
    }

    /// Where the remote branch is, or was before it went, as far as has been fetched.
    pub fn last_known(&self, repo: &Repo) -> Result<Option<Oid>> {
        Ok(repo.last_seen(&self.to)?.or(self.last_seen.filter(|&seen| repo.has_object(seen))))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub name: Name,
    pub(super) token: String,
    /// All that 0.2.0 kept of a parent that was reaped. A `Former` now does that.
    #[serde(default)]
    pub has_landed: bool,
}

impl Parent {
    pub fn of(assignment: &Assignment) -> Self {
        Self { name: assignment.name.clone(), token: assignment.token.clone(), has_landed: false }
    }

    /// A restored assignment's token starts with its old one.
    pub fn is(&self, assignment: &Assignment) -> bool {
        assignment.name == self.name && assignment.token.starts_with(&self.token)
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
    /// Where the work up to `tip` starts, as far as that can be told without its target.
    pub fn known_start(&self, repo: &Repo, tip: Oid) -> Result<Oid> {
        let mut start = self.start.unwrap_or(self.base);
        let landed = self.landings.last().map(|last| last.tip);
        for later in [landed, self.next_start.or(self.next_base)].into_iter().flatten() {
            if repo.holds(tip, later)? && !repo.holds(start, later)? {
                start = later;
            }
        }
        Ok(start)
    }

    /// The first line of its task. Only that goes into a commit or a pull request, since the rest is
    /// written for one worker, and may hold a password.
    pub fn title(&self) -> Option<&str> {
        self.task.as_deref()?.trim().lines().next()
    }

    pub fn file(repo: &Repo, name: &Name) -> PathBuf {
        json::path(repo, FOLDER).join(format!("{name}.json"))
    }

    pub fn named(repo: &Repo, name: &Name) -> Result<Option<Self>> {
        Self::read(repo, &Self::file(repo, name))
    }

    fn read(repo: &Repo, file: &Path) -> Result<Option<Self>> {
        Ok(json::read::<Self>(repo, file)?.map(|stored| stored.with_earlier_landing(repo)))
    }

    /// Turns the receipt and the delivery of an earlier release into the landing that they describe.
    fn with_earlier_landing(mut self, repo: &Repo) -> Self {
        let noted = self.receipt.as_mut().and_then(|receipt| receipt.take_landing(repo, self.base));
        let landing = match (noted, self.delivery.take()) {
            (Some(noted), Some(Delivery { from, to, .. })) => Some(Landing { from, to, ..noted }),
            (None, Some(Delivery { from, to, holder })) => {
                Some(Landing { tip: to, result: holder, target: self.target.clone(), from, to })
            }
            (noted, None) => noted,
        };
        self.landings.extend(landing);
        self
    }

    /// Makes `base` its base, off any stack. What the target lacks of that will land with it.
    pub fn rest_on(&mut self, repo: &Repo, base: Oid) -> Result<()> {
        let target_tip = repo.tip(&self.target)?.unwrap_or(base);
        self.base = base;
        self.start = Some(repo.merge_base(base, target_tip)?.unwrap_or(target_tip));
        self.on = None;
        self.next_base = None;
        self.next_start = None;
        Ok(())
    }

    /// Has it start from another assignment's commit, which is that one's to land.
    pub fn stack_on(&mut self, parent: &Self, commit: Oid) {
        self.base = commit;
        self.start = Some(commit);
        self.on = Some(Parent::of(parent));
    }

    /// The name of each `wanted` assignment, and its content if that can be read.
    pub fn all(repo: &Repo, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Result<Self>)>> {
        let mut all = Vec::new();
        for file in json::files_in(repo, FOLDER)? {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if wanted(&name)
                && let Some(content) = Self::read(repo, &file).transpose()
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
        let Some(TokenFile { name, token }) = json::read(repo, &git_dir.join(TOKEN_FILE))? else {
            return Ok(None);
        };
        match Self::named(repo, &name)? {
            Some(assignment) if assignment.token == token => Ok(Some(assignment)),
            _ => bail!("the worktree was assigned as {name}, and that assignment is gone"),
        }
    }

    /// The name in a worktree's token, whether or not its assignment can be read.
    pub fn name_in(repo: &Repo, git_dir: &Path) -> Option<Name> {
        Some(json::read::<TokenFile>(repo, &git_dir.join(TOKEN_FILE)).ok()??.name)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        json::write(repo, &Self::file(repo, &self.name), self)
    }

    pub fn attach(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        self.save(repo)?;
        json::write(
            repo,
            &git_dir.join(TOKEN_FILE),
            &TokenFile { name: self.name.clone(), token: self.token.clone() },
        )
    }

    /// Removes the file, unless a later assignment has taken the name.
    pub fn remove(&self, repo: &Repo) -> Result<()> {
        match Self::named(repo, &self.name)? {
            Some(stored) if stored.token == self.token => {
                Ok(relocate::remove(&Self::file(repo, &self.name))?)
            }
            _ => Ok(()),
        }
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
