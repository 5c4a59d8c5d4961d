//! What is kept of the sidecars for a refusal to cite.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::RoleName;
use crate::base::capability::Capabilities;
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::finding::Citation;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Citations {
    /// Each rule in force that keeps capabilities from a role.
    pub(super) denials: Vec<(RoleName, Capabilities, Citation)>,
    /// The records that define a role, and the copies of the built-in ones.
    pub(super) named: Vec<Citation>,
    /// Each glob that a sidecar governs or has a rule for; `None` if that is not known.
    #[serde(default)]
    pub(super) globs: Option<BTreeSet<String>>,
}

impl Citations {
    pub fn may_bear_on(&self, path: &RepoPath) -> bool {
        let covers = |glob: &String| {
            PathGlob::try_from(glob.clone()).map_or(true, |glob| glob.covers_any_case(path))
        };
        self.globs.as_ref().is_none_or(|globs| globs.iter().any(covers))
    }
}
