//! What the owner says of a worktree at hand-over, and whether the policy allows it.

use std::path::PathBuf;

use crate::base::pattern::PathGlob;
use crate::base::token;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::Branch;
use crate::policy::{Activity, RoleName};
use crate::task::store::{Assignment, Name, ports};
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
        let own = self.clone();
        Self {
            base: own.base.or(Some(old.base.to_string())),
            into: own.into.or(Some(old.target.to_string())),
            role: own.role.or(Some(old.role.clone())),
            activity: own.activity.or(Some(old.activity.clone())),
            task: own.task.or(old.task.clone()),
            only: if own.only.is_empty() { old.only.clone() } else { own.only },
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

        let mut assignment = Assignment {
            port: Some(ports::allot(owner.repo, name.as_str(), None)?),
            name,
            task: self.task.clone(),
            only: self.only.clone(),
            backed_out: Vec::new(),
            on: None,
            handed_over: Vec::new(),
            conflicted: Vec::new(),
            next_base: None,
            token: token::new(),
            role: self.role(),
            activity: self.activity(),
            published: None,
            delivery: None,
            start: None,
            next_start: None,
            superseded: Vec::new(),
            given_up: Vec::new(),
            landings: Vec::new(),
            base,
            target,
            branch,
            path,
            time: session.environment.now.as_second(),
            mark: None,
            excesses: Vec::new(),
            receipt: None,
            seen: owner.seen()?,
        };
        assignment.rest_on(owner.repo, base)?;
        Ok(assignment)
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
