//! What a judge has said of a proposal or a change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    Conflict,
    CarveOut,
    None,
}

/// The only fields that are taken from an answer.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub verdict: Ruling,
    pub record: Option<String>,
    pub quote: Option<String>,
    pub reason: Option<String>,
}
