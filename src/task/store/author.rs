//! Who has said or done something.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Worker,
    Owner,
    Gate,
    Queue,
    /// The user's own command that reads finished work.
    Reviewer,
}
