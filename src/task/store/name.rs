//! An assignment's name.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::finding::{Code, Context, Error, Finding, Result};
use crate::git::Branch;

const LONGEST: usize = 100;

/// A name that is safe as a file name, a folder name and the end of a branch name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn new(name: &str) -> Result<Self> {
        let fault = match name {
            "" => "is empty",
            _ if name.starts_with(['-', '.']) => "starts with `-` or `.`",
            _ if name.contains(['/', '\\']) => "holds a slash",
            _ if name.len() > LONGEST => "is longer than 100 bytes",
            _ if name.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) => {
                "is not plain text"
            }
            _ if cfg!(windows) && !crate::git::is_valid_on_windows(name) => {
                "is none that Windows allows"
            }
            _ if Self(name.to_owned()).branch().is_err() => "cannot be part of a branch name",
            _ => return Ok(Self(name.to_owned())),
        };

        let finding = Finding::error(Code::BadName, format!("the name `{name}` {fault}"));
        Err(finding.hint("use letters, digits, `-` and `_`, as in api-client").into())
    }

    /// The name of a task that was dispatched as `typed`, which may be a branch such as `feat/login`.
    pub fn of_typed(typed: &str) -> Result<Self> {
        Self::new(&typed.replace('/', "-"))
    }

    /// A valid name that resembles any text.
    pub fn resembling(text: &str) -> Self {
        let plain = text.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
        let plain: String = plain.take(24).collect();
        let valid = Self::new(text).or_else(|_| Self::new(plain.trim_matches('-')));
        valid.unwrap_or(Self("worktree".into()))
    }

    /// The branch that a worktree of this name gets.
    pub fn branch(&self) -> Result<Branch> {
        Branch::new(format!("agent-{self}")).context("the name makes no branch")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::new(&name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
