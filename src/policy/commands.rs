//! commands.toml: how the project sets up, verifies and tears down a worktree.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::pattern::PathGlob;
use crate::finding::Result;

/// commands.toml. Its commands run in the shell, once the user has trusted them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    /// Runs in a new worktree, after the files of .worktreeinclude are copied.
    setup: Option<String>,
    /// Runs on the merged result, before the target moves.
    verify: Option<String>,
    /// Runs before a worktree is removed.
    teardown: Option<String>,
    /// How long each may take, such as "90s" or "20m".
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Timeout>,
    /// Further files whose change runs `setup` again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub setup_inputs: Vec<PathGlob>,
    /// Further ignored paths that may outlive a run of the gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub caches: Vec<PathGlob>,
    /// How often the gate tries again after a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u8>", range(max = 10))]
    pub retries: Option<Retries>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Retries(u8);

impl Retries {
    pub fn count(self) -> u8 {
        self.0
    }
}

impl TryFrom<i64> for Retries {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let count = u8::try_from(number).ok().filter(|count| *count <= 10);
        count.map(Self).ok_or(format!("{number} is no number of retries from 0 to 10"))
    }
}

/// The point in a worktree's life at which a command runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Setup,
    Verify,
    Teardown,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timeout(SignedDuration);

impl Commands {
    pub fn get(&self, phase: Phase) -> Option<&str> {
        let line = match phase {
            Phase::Setup => &self.setup,
            Phase::Verify => &self.verify,
            Phase::Teardown => &self.teardown,
        };
        line.as_deref().filter(|line| !line.trim().is_empty())
    }

    /// Each key that is set, with its value as a person is shown it.
    pub fn entries(&self) -> BTreeMap<String, String> {
        let mut entries = BTreeMap::new();
        let written = serde_json::json!(self);
        for (key, value) in
            written.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            entries.insert(
                key.clone(),
                value.as_str().map_or_else(|| value.to_string(), String::from),
            );
        }
        entries
    }

    pub fn all(&self) -> impl Iterator<Item = (Phase, &str)> {
        Phase::ALL.into_iter().filter_map(|phase| Some((phase, self.get(phase)?)))
    }
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Setup, Self::Verify, Self::Teardown];

    pub fn key(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Verify => "verify",
            Self::Teardown => "teardown",
        }
    }
}

impl Timeout {
    pub const USUAL: Self = Self(SignedDuration::from_mins(30));

    pub fn duration(self) -> Duration {
        self.0.unsigned_abs()
    }
}

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parsed = text.trim().to_lowercase().parse().ok().filter(SignedDuration::is_positive);
        parsed.map(Self).ok_or(format!("`{text}` is no length of time, such as 90s, 20m or 1h"))
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        timeout.to_string()
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}
