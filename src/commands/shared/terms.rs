//! What the owner says of a worktree at hand-over, and whether the policy allows it.

use std::path::PathBuf;

use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::Branch;
use crate::policy::{Activity, RoleName};
use crate::store::{Assignment, Name, ports};
use crate::transaction::Owner;

#[derive(Clone)]
pub struct Terms {
    pub base: Option<String>,
    pub into: Option<String>,
    pub role: RoleName,
    pub activity: Activity,
    pub task: Option<String>,
}

impl Terms {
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
                policy.delegation_refusal(&self.activity, session.environment.today())?,
            )?;
        }
        if let Some(unknown) = governing.unknown_role(&self.role) {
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
            name,
            task: self.task.clone(),
            on: None,
            handed_over: Vec::new(),
            next_base: None,
            token: Assignment::new_token(),
            role: self.role.clone(),
            activity: self.activity.clone(),
            base,
            target,
            branch,
            path,
            time: session.environment.now.as_second(),
            mark: None,
            excesses: Vec::new(),
            receipt: None,
            seen: owner.seen()?,
        })
    }

    fn target(&self, owner: &Owner<'_>) -> Result<Branch> {
        if let Some(into) = &self.into {
            return owner.repo.named_branch(into);
        }

        owner.caller.head.branch.clone().ok_or_else(|| {
            let message = "HEAD is detached, so there is no branch for the work to land on";
            Finding::error(Code::Detached, message).hint("name one with `--into BRANCH`").into()
        })
    }
}
