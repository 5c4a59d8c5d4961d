//! What a proposal asks for, in the terms of the rules.

use std::fmt;

use crate::base::capability::Capabilities;
use crate::base::pattern::GlobList;
use crate::base::repo_path::RepoPath;
use crate::policy::sidecar::CarveOut;
use crate::policy::{Activity, RoleName};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Grant(RoleName, Capabilities),
    Delegate(Activity),
    Change(RepoPath),
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(role, capabilities) => write!(f, "to give the {role} {capabilities}"),
            Self::Delegate(activity) => write!(f, "to delegate the activity {activity}"),
            Self::Change(path) => write!(f, "to change {path}"),
        }
    }
}

impl Claim {
    /// What the claim adds to its proposal's words, for ranking.
    pub fn keywords(&self) -> String {
        match self {
            Self::Grant(role, capabilities) => format!("{role} {capabilities}"),
            Self::Delegate(activity) => format!("delegate {activity}"),
            Self::Change(path) => path.to_string(),
        }
    }

    pub fn falls_under(&self, open: &CarveOut) -> bool {
        match self {
            Self::Grant(role, wanted) => {
                open.role.as_ref() == Some(role)
                    && wanted.without(open.capabilities.unwrap_or_default()).is_empty()
            }
            Self::Delegate(_) => false,
            Self::Change(path) => open.paths.covers(path),
        }
    }
}
