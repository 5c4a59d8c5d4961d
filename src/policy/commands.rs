//! commands.toml: how the project sets up, verifies and tears down a worktree.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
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
    /// With this, even if it is empty, the gate reuses what `setup` made until a manifest or one of these files changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub setup_inputs: Option<Vec<PathGlob>>,
    /// The tests. Work that passes only with its own changes to them is held. By default, the usual names.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub tests: Option<Vec<PathGlob>>,
    /// Further ignored paths that may outlive a run of the gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub caches: Vec<PathGlob>,
    /// How often the gate tries again after a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u8>", range(max = 10))]
    pub retries: Option<Retries>,
    /// For a glob of generated files, the command that makes them again after a conflict.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, String>")]
    regenerate: BTreeMap<PathGlob, String>,
    /// The commands that a rule's `check` can name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    checks: BTreeMap<String, String>,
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
    Regenerate,
    Check,
    /// The queue's agent.
    Agent,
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
            Phase::Regenerate | Phase::Check | Phase::Agent => &None,
        };
        line.as_deref().filter(|line| !line.trim().is_empty())
    }

    /// Whether `verify` is set, though it may be empty.
    pub fn names_verify(&self) -> bool {
        self.verify.is_some()
    }

    pub fn check_lines(&self) -> impl Iterator<Item = &str> {
        self.checks.values().map(String::as_str)
    }

    pub fn check(&self, name: &str) -> Option<&str> {
        self.checks.get(name).map(String::as_str).filter(|line| !line.trim().is_empty())
    }

    /// The command that makes this file. Of two globs that fit, the longer counts.
    pub fn regenerator_of(&self, path: &RepoPath) -> Option<&str> {
        let fitting = self.regenerate.iter().filter(|(glob, _)| glob.covers(path));
        let (glob, line) = fitting.max_by_key(|(glob, _)| glob.as_str().len())?;
        Some(line.as_str()).filter(|line| !glob.is_negated() && !line.trim().is_empty())
    }

    /// Each key that is set, with its value as a person is shown it.
    pub fn entries(&self) -> BTreeMap<String, String> {
        let mut entries = BTreeMap::new();
        let written = serde_json::json!(self);
        for (key, value) in
            written.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            let shown = |value: &serde_json::Value| {
                value.as_str().map_or_else(|| value.to_string(), String::from)
            };
            match value.as_object() {
                Some(table) => entries.extend(
                    table.iter().map(|(name, value)| (format!("{key}.{name}"), shown(value))),
                ),
                None => drop(entries.insert(key.clone(), shown(value))),
            }
        }
        entries
    }

    /// Whether there is anything to run.
    pub fn has_any(&self) -> bool {
        Phase::ALL.into_iter().any(|phase| self.get(phase).is_some())
            || !self.regenerate.is_empty()
            || !self.checks.is_empty()
    }
}

impl Phase {
    /// Those that have one command each in commands.toml.
    pub const ALL: [Self; 3] = [Self::Setup, Self::Verify, Self::Teardown];

    pub fn key(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Verify => "verify",
            Self::Teardown => "teardown",
            Self::Regenerate => "regenerate",
            Self::Check => "check",
            Self::Agent => "agent",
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
