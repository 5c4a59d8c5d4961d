//! `dispatch`: the terms of a new worktree, and whether its name, branch and path are free.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::assignment::{Assignment, Name};
use super::creation::make;
use super::{Action, Owner, owner, place};
use crate::git::{Branch, Repo};
use crate::policy::{Activity, RoleName};
use crate::report::{Code, Finding, Severity};
use crate::{disk, text};

/// What the owner says of a worktree at hand-over.
pub struct Terms {
    pub base: Option<String>,
    pub into: Option<String>,
    pub role: RoleName,
    pub activity: Activity,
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
    repo.real_branch(branch)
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
