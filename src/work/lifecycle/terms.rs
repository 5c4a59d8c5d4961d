//! What the owner says of a worktree at hand-over, and whether the policy allows it.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::base::pattern::PathGlob;
use crate::base::token;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Branch, Repo};
use crate::policy::{Activity, RoleName};
use crate::task::store::{Assignment, Basis, Name, Parent, TaskRecord, ports};
use crate::work::transaction::Owner;

/// What is `None` has not been said, and has its default.
#[derive(Clone, Default)]
pub struct Terms {
    pub base: Option<String>,
    pub into: Option<String>,
    pub role: Option<RoleName>,
    pub activity: Option<Activity>,
    pub task: Option<String>,
    pub only: Vec<PathGlob>,
    /// The codes for which the work is not to be held.
    pub accept: Vec<String>,
    /// The names of the tasks that have to land first. An empty one stands for none.
    pub after: Vec<String>,
    /// The key of the proposal that the task is made of.
    pub proposal: Option<String>,
}

impl Terms {
    pub fn role(&self) -> RoleName {
        self.role.clone().unwrap_or(RoleName::new("executor"))
    }

    pub fn activity(&self) -> Activity {
        self.activity.clone().unwrap_or(Activity::new("implement"))
    }

    /// These terms, with those of `old` for whatever they do not say.
    pub fn over(&self, old: &Assignment) -> Self {
        let given = self.clone();
        Self {
            base: given.base.or(Some(old.basis.base.to_string())),
            into: given.into.or(Some(old.target.to_string())),
            role: given.role.or(Some(old.role.clone())),
            activity: given.activity.or(Some(old.activity.clone())),
            task: given.task.or(old.task.clone()),
            after: given.after,
            proposal: old.proposal.clone(),
            accept: if given.accept.is_empty() { old.accept.clone() } else { given.accept },
            only: if given.only.is_empty() { old.only.clone() } else { given.only },
        }
    }

    /// An assignment on these terms, which is not stored yet.
    pub fn assignment(
        &self,
        owner: &Owner<'_>,
        name: Name,
        branch: Option<Branch>,
        path: PathBuf,
    ) -> Result<Assignment> {
        let session = owner.session;
        let base = owner.repo.resolve(self.base.as_deref().unwrap_or("HEAD"))?;
        let target = self.target(owner)?;

        let governing = session.policy_on(Some(&target))?;
        for policy in [&owner.caller.policy, &governing] {
            refuse_on_error(
                policy.delegation_refusal(&self.activity(), session.environment.today())?,
            )?;
        }
        if let Some(unknown) = governing.unknown_role(&self.role()) {
            return Err(unknown.suffixed(format!(", as it is committed on {target}")).into());
        }
        if let Some(branch) = &branch
            && (*branch == target || session.is_protected(&governing, branch)?)
        {
            let message =
                format!("{branch} is protected or is the target, so no worker may have it");
            return Err(Finding::error(Code::ProtectedBranch, message).into());
        }

        Ok(Assignment {
            port: Some(ports::allot(owner.repo, name.as_str(), None)?),
            follows_target: self.base.is_none()
                && owner
                    .repo
                    .tip(&target)?
                    .map_or(Ok(false), |tip| owner.repo.contains(tip, base))?,
            after: self.prerequisites(owner.repo, &name)?,
            proposal: self.proposal.clone(),
            defers_setup: false,
            name,
            token: token::new(),
            task: self.task.clone(),
            only: self.only.clone(),
            accept: self.accept.clone(),
            role: self.role(),
            activity: self.activity(),
            basis: Basis::on_commit(owner.repo, base, &target)?,
            merge: None,
            handed_over: Vec::new(),
            conflicted: Vec::new(),
            published: None,
            target,
            branch,
            path,
            time: session.environment.now,
            mark: None,
            seen: owner.seen()?,
        })
    }

    /// Refuses a task that would wait for itself.
    fn prerequisites(&self, repo: &Repo, name: &Name) -> Result<Vec<Parent>> {
        let mut prerequisites = Vec::new();
        for typed in self.after.iter().filter(|typed| !typed.is_empty()) {
            let circle = || {
                Finding::error(
                    Code::Usage,
                    format!("{name} cannot start after {typed}, since it would wait for itself"),
                )
            };
            let earlier = Name::new(typed)?;
            if earlier == *name {
                return Err(circle().into());
            }
            let unknown = || {
                Finding::error(Code::NotFound, format!("no task is named {typed}"))
                    .hint("dispatch that one first")
            };
            let record = TaskRecord::named(repo, &earlier)?.next().ok_or_else(unknown)??;
            prerequisites.push(record.assignment.as_parent());

            let mut pending = vec![record.assignment];
            let mut seen = HashSet::new();
            while let Some(assignment) = pending.pop() {
                for before in assignment
                    .after
                    .iter()
                    .chain(&assignment.basis.parent)
                    .filter(|before| seen.insert(before.name.clone()))
                {
                    match Assignment::named(repo, &before.name)?.filter(|open| open.is(before)) {
                        Some(open) if open.name == *name => return Err(circle().into()),
                        open => pending.extend(open),
                    }
                }
            }
        }
        Ok(prerequisites)
    }

    pub fn target(&self, owner: &Owner<'_>) -> Result<Branch> {
        if let Some(into) = &self.into {
            return owner.repo.named_branch(into);
        }

        owner.caller.head.branch.clone().ok_or_else(|| {
            let message = "HEAD is detached, so there is no branch for the work to land on";
            Finding::error(Code::Detached, message).hint("name one with `--into BRANCH`").into()
        })
    }
}
