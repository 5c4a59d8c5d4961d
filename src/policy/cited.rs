//! What is kept of the sidecars for a refusal to cite.

use super::RoleName;
use serde::{Deserialize, Serialize};

use crate::base::capability::Capabilities;
use crate::finding::Citation;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Citations {
    /// Each rule in force that keeps capabilities from a role.
    pub(super) denials: Vec<(RoleName, Capabilities, Citation)>,
    /// The records that define a role, and the copies of the built-in ones.
    pub(super) named: Vec<Citation>,
}
