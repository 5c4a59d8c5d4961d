//! `dispatch`: a new worktree, exactly at its base, with its assignment; or nothing at all.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, Name};
use super::audit::Mark;
use super::journal::Step;
use super::retire::Retirement;
use super::{Action, Done, Owner, Session, owner, place};
use crate::git::{Branch, Checkout, Head, Link, Repo};
use crate::limits::SETTINGS_BYTES;
use crate::policy::{Activity, RoleName};
use crate::repo_path::stored_path;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity};
use crate::{disk, text};

const ACTION: &str = "msd dispatch";

/// What the owner says of a worktree at hand-over.
pub struct Terms {
    pub base: Option<String>,
    pub into: Option<String>,
    pub role: RoleName,
    pub activity: Activity,
}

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

pub fn dispatch(
    owner: &mut Owner<'_>,
    name: &str,
    terms: &Terms,
    path: Option<&Path>,
) -> Result<()> {
    let name = Name::new(name)?;
    let branch = Branch::new(format!("agent-{name}")).context("the name makes no branch")?;
    create(owner, name, branch, terms, path, true)
}

/// For a host's own request: its branch name, and an assignment only on an agent branch.
pub fn dispatch_for_host(owner: &mut Owner<'_>, name: &str) -> Result<()> {
    let name = Name::new(&name.replace('/', "-"))?;
    let branch = Branch::new(format!("worktree-{name}")).context("the name makes no branch")?;
    let rules = &owner.caller.policy.worktrees;
    let is_assigned = rules.is_agent_branch(&branch);
    let role =
        if is_assigned { rules.agent_role() } else { owner.caller.policy.roles.default_role() }
            .clone();
    let into = owner
        .caller
        .head
        .branch
        .as_ref()
        .map_or_else(|| owner.session.require_default_branch(), Ok)?;
    let terms = Terms {
        base: None,
        into: Some(into.to_string()),
        role,
        activity: Activity::new("implement"),
    };
    create(owner, name, branch, &terms, None, is_assigned)
}

fn create(
    owner: &mut Owner<'_>,
    name: Name,
    branch: Branch,
    terms: &Terms,
    path: Option<&Path>,
    is_assigned: bool,
) -> Result<()> {
    if owner.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        return Ok(());
    }
    let path =
        path.map_or_else(|| usual_path(owner, &name), |path| owner.session.around.real_path(path));
    let assignment = owner.assign(name, Some(branch), path, terms)?;
    if let Some(taken) = what_is_taken(owner.repo, &assignment)? {
        let hint = "choose another name or --path; `git msd status` shows what is there";
        return Err(Finding::error(Code::Exists, format!("{taken} already exists"))
            .hint(hint)
            .into());
    }
    warn(owner);
    let done = make(owner, assignment, is_assigned)?;
    owner.outcome.done.push(done);
    Ok(())
}

impl Owner<'_> {
    /// An assignment on these terms, if the policy allows them.
    pub(super) fn assign(
        &self,
        name: Name,
        branch: Option<Branch>,
        path: PathBuf,
        terms: &Terms,
    ) -> Result<Assignment> {
        let base = self.repo.resolve(terms.base.as_deref().unwrap_or("HEAD"))?;
        let target = match (&terms.into, &self.caller.head.branch) {
            (Some(into), _) => target_branch(self.repo, into)?,
            (None, Some(own)) => own.clone(),
            (None, None) => {
                let finding = Finding::error(
                    Code::Detached,
                    "HEAD is detached, so there is no branch for the work to land on",
                );
                return Err(finding.hint("name one with `--into BRANCH`").into());
            }
        };
        let governing = self.session.policy_on(Some(&target))?;
        for policy in [&self.caller.policy, &governing] {
            policy
                .delegation_refusal(&terms.activity, self.session.around.today())?
                .map_or(Ok(()), Err)?;
        }
        if let Some(unknown) = governing.unknown_role(&terms.role) {
            return Err(Finding {
                message: format!("{}, as it is committed on {target}", unknown.message),
                ..unknown
            }
            .into());
        }
        if let Some(branch) = &branch
            && (*branch == target || self.session.is_protected(&governing, branch)?)
        {
            return Err(Finding::error(
                Code::ProtectedBranch,
                format!("{branch} is protected or is the target, so no worker may have it"),
            )
            .into());
        }
        Ok(Assignment {
            name,
            token: Assignment::new_token(),
            role: terms.role.clone(),
            activity: terms.activity.clone(),
            base,
            target,
            branch,
            path,
            time: self.session.around.now.as_second(),
            mark: None,
            excesses: Vec::new(),
            receipt: None,
            seen: self.seen()?,
        })
    }
}

pub(super) fn target_branch(repo: &Repo, name: &str) -> Result<Branch> {
    let branch = Branch::new(name)
        .ok_or_else(|| Finding::error(Code::NoSuchRef, format!("`{name}` is no branch name")))?;
    repo.require_tip(&branch)?;
    Ok(branch)
}

fn usual_path(owner: &Owner<'_>, name: &Name) -> PathBuf {
    let common = owner.repo.common_dir();
    let hidden_in = common.parent().filter(|_| {
        common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    let home = owner
        .repo
        .primary()
        .map(|primary| primary.root)
        .unwrap_or(hidden_in.unwrap_or(common).to_owned());
    let repo_name = home.file_name().unwrap_or_default().to_string_lossy();
    let template = owner.caller.policy.worktrees.path();
    let pieces: Vec<_> = template
        .split("{name}")
        .map(|piece| piece.replace("{repo}", repo_name.trim_end_matches(".git")))
        .collect();
    let path = pieces.join(name.as_str());
    match (path.strip_prefix("~/"), &owner.session.around.home) {
        (Some(rest), Some(user_home)) => disk::real_path(&user_home.join(rest)),
        _ => disk::real_path(&home.join(path)),
    }
}

/// What stands in the way of a new worktree.
fn what_is_taken(repo: &Repo, assignment: &Assignment) -> Result<Option<String>> {
    if disk::exists(&Assignment::file(repo, &assignment.name)) {
        return Ok(Some(format!("the assignment {}", assignment.name)));
    }
    if let Some(branch) = &assignment.branch {
        let below = repo.list_refs(&[&branch.full()[..], b"/"].concat())?;
        if repo.tip(branch)?.is_some() || !below.is_empty() {
            return Ok(Some(format!("the branch {branch}, or one below it,")));
        }
    }
    Ok((!is_free(repo, &assignment.path)?)
        .then(|| format!("the folder or worktree {}", assignment.path.display())))
}

pub(super) fn is_free(repo: &Repo, path: &Path) -> Result<bool> {
    Ok(disk::is_vacant(path) && repo.linked()?.iter().all(|checkout| checkout.root != path))
}

fn warn(owner: &mut Owner<'_>) {
    let (repo, policy) = (owner.repo, &owner.caller.policy);
    let unseen = match (repo.here.checkout(), &owner.primary_edits) {
        (Some(here), Some((primary, edits))) if here == *primary => edits.clone(),
        (here, _) => here.and_then(|here| owner::edits(repo, &here).ok()).unwrap_or_default(),
    };
    if !unseen.is_empty() {
        let message =
            format!("the worker will not see these uncommitted changes: {}", text::list(unseen));
        owner.outcome.findings.push(Finding::warning(Code::UncommittedChanges, message));
    }
    owner.outcome.findings.extend(
        place::flipped_primary(repo, policy)
            .map(|finding| finding.with_severity(Severity::Warning)),
    );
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
        repo.set_branch(self.branch()?, None, self.assignment.base, ACTION)?;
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
        let is_own =
            repo.branch_log(self.branch()?)?.first().is_none_or(|first| first.message == ACTION);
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
