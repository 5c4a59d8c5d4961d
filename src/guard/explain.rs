//! `explain`: the caller's role, and what the guard would say of a shell line.

use serde::Serialize;

use super::assess::{self, Assessment};
use super::effects;
use crate::base::capability::{Capabilities, Capability};
use crate::base::repo_path::RepoPath;
use crate::finding::{Error, Finding, Result};
use crate::git::Branch;
use crate::hosts::Tool;
use crate::policy::{Reason, RoleName};
use crate::task::session::{Caller, Session};

#[derive(Serialize)]
pub struct Explanation {
    pub role: RoleName,
    pub capabilities: Capabilities,
    #[serde(flatten)]
    pub line: Option<LineVerdict>,
    #[serde(skip)]
    pub reasons: Vec<(RoleName, Reason)>,
    /// `None` for the built-in policy.
    #[serde(skip)]
    pub policy_folder: Option<RepoPath>,
    #[serde(skip)]
    pub policy_branch: Option<Branch>,
}

#[derive(Serialize)]
pub struct LineVerdict {
    pub allowed: bool,
    /// Without `outside`, which has a field of its own.
    pub needs: Capabilities,
    pub outside: bool,
    #[serde(skip)]
    pub refusals: Vec<Finding>,
}

pub fn explain(session: &Session, line: Option<&str>) -> Result<Explanation> {
    let caller = session.caller()?;
    Ok(Explanation {
        line: line.map(|line| verdict(session, &caller, line)).transpose()?,
        policy_folder: caller.policy.home.as_ref().map(|home| home.path.clone()),
        policy_branch: caller.policy.branch.clone(),
        role: caller.authority.role,
        capabilities: caller.authority.capabilities,
        reasons: caller.authority.roles,
    })
}

fn verdict(session: &Session, caller: &Caller, line: &str) -> Result<LineVerdict> {
    let environment = &session.environment;
    let effects =
        effects::of(Some(session), environment, &environment.folder, &Tool::Shell(line.to_owned()));
    let Assessment { needs, refusals } =
        match effects.and_then(|effects| assess::effects(session, caller, &effects)) {
            // A line that cannot be judged could need anything.
            Err(Error::Refused(mut refusals)) => {
                if caller.policy.is_unrestricted(&caller.authority) {
                    refusals.clear();
                }
                Assessment { needs: Capability::Unknown.into(), refusals }
            }
            assessed => assessed?,
        };

    Ok(LineVerdict {
        allowed: refusals.is_empty(),
        needs: needs.without(Capability::Outside),
        outside: needs.has(Capability::Outside),
        refusals,
    })
}
