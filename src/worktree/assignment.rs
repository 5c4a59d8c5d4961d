//! The owner's statement about one worktree, and the receipt that `land` leaves.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::audit::{Excess, Mark};
use super::store;
use crate::disk;
use crate::git::{Branch, Oid, Repo};
use crate::policy::{Activity, RoleName};
use crate::repo_path::stored_path;
use crate::report::escape::shell;
use crate::report::{Code, Finding};

const FOLDER: &str = "assignments";
/// In the worktree's own git directory, so that it goes when the worktree goes.
const TOKEN_FILE: &str = "msd-token.json";
const RECEIPT_FILE: &str = "msd-receipt.json";

/// A name that is safe as a file name, a folder name and the end of a branch name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn new(name: &str) -> Result<Self> {
        let fault = match name {
            "" => "is empty",
            _ if name.starts_with(['-', '.']) => "starts with `-` or `.`",
            _ if name.contains(['/', '\\']) => "holds a slash",
            _ if name.len() > 100 => "is longer than 100 bytes",
            _ if name.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) => {
                "is not plain text"
            }
            _ if Branch::new(format!("agent-{name}")).is_none() => {
                "cannot be part of a branch name"
            }
            _ => return Ok(Self(name.to_owned())),
        };
        let hint = "use letters, digits, `-` and `_`, as in api-client";
        Err(Finding::error(Code::BadName, format!("the name `{name}` {fault}")).hint(hint).into())
    }

    /// A valid name that resembles any text.
    pub fn resembling(text: &str) -> Self {
        let plain = text.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
        let name: String = plain.take(24).collect();
        Self::new(text)
            .or_else(|_| Self::new(name.trim_matches('-')))
            .unwrap_or(Self("worktree".into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = anyhow::Error;
    fn try_from(name: String) -> Result<Self> {
        Self::new(&name)
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub name: Name,
    pub token: String,
    pub role: RoleName,
    pub activity: Activity,
    pub base: Oid,
    pub target: Branch,
    /// The branch at hand-over; `None` if the worktree was detached.
    pub branch: Option<Branch>,
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    /// When it was handed over, in seconds since 1970.
    pub time: i64,
    /// The end of the branch's reflog at the owner's last act.
    pub mark: Option<Mark>,
    /// Forbidden moves from a reflog that went to the trash.
    #[serde(default)]
    pub excesses: Vec<Excess>,
    pub receipt: Option<Receipt>,
    pub seen: Seen,
}

/// What `doctor` later compares with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    pub hooks_path: Option<String>,
    /// A digest of each uncommitted file of the primary checkout; `None` if that was not known.
    pub primary_edits: Option<Vec<String>>,
}

/// `tip`, on `branch`, is work; and with a `result`, `land` has brought it to `target`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub branch: Option<Branch>,
    pub tip: Oid,
    pub target: Branch,
    /// The target's commit that holds the work, once there is one.
    pub result: Option<Oid>,
    /// For a worktree without an assignment, the forbidden moves of a reflog that went to the trash.
    #[serde(default)]
    pub excesses: Vec<Excess>,
}

#[derive(Serialize, Deserialize)]
struct Token {
    name: Name,
    token: String,
}

impl Assignment {
    pub fn new_token() -> String {
        use std::hash::BuildHasher;
        format!("{:016x}", std::hash::RandomState::new().hash_one(std::process::id()))
    }

    pub fn file(repo: &Repo, name: &Name) -> PathBuf {
        store::path(repo, FOLDER).join(format!("{name}.json"))
    }

    pub fn named(repo: &Repo, name: &Name) -> Result<Option<Self>> {
        store::read(&Self::file(repo, name))
    }

    /// The name of each `wanted` assignment, and its content if that can be read.
    pub fn all(repo: &Repo, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Result<Self>)>> {
        let read = |file: PathBuf| {
            let name = Some(file.file_stem()?.to_string_lossy().into_owned())
                .filter(|name| wanted(name))?;
            Some((name, store::read(&file).transpose()?))
        };
        Ok(store::files_in(repo, FOLDER)?.into_iter().filter_map(read).collect())
    }

    /// The assignment of the worktree whose git directory this is.
    ///
    /// A token whose assignment is gone is an error: as unassigned, the worktree could get a wider role.
    pub fn of_worktree(repo: &Repo, git_dir: &Path) -> Result<Option<Self>> {
        let read = || -> Result<Option<Self>> {
            let Some(Token { name, token }) = store::read(&git_dir.join(TOKEN_FILE))? else {
                return Ok(None);
            };
            match Self::named(repo, &name)? {
                Some(assignment) if assignment.token == token => Ok(Some(assignment)),
                _ => anyhow::bail!(
                    "the worktree was assigned as {name}, and that assignment is gone"
                ),
            }
        };
        read().map_err(|error| damaged(error).into())
    }

    /// The name in a worktree's token, whether or not its assignment can be read.
    pub fn name_in(git_dir: &Path) -> Option<Name> {
        Some(store::read::<Token>(&git_dir.join(TOKEN_FILE)).ok()??.name)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        store::write(&Self::file(repo, &self.name), self)
    }

    pub fn attach(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        self.save(repo)?;
        store::write(
            &git_dir.join(TOKEN_FILE),
            &Token { name: self.name.clone(), token: self.token.clone() },
        )
    }

    /// Removes the file, unless a later assignment has taken the name.
    pub fn remove(&self, repo: &Repo) -> Result<()> {
        match Self::named(repo, &self.name)? {
            Some(stored) if stored.token == self.token => {
                disk::remove(&Self::file(repo, &self.name))
            }
            _ => Ok(()),
        }
    }

    pub fn repair_command(&self) -> String {
        format!("git msd repair {}", shell(&self.name))
    }
}

pub fn damaged(error: anyhow::Error) -> Finding {
    error.downcast().unwrap_or_else(|error| {
        Finding::error(Code::BadAssignment, format!("{error:#}"))
            .hint("the owner assigns the worktree again with `git msd adopt PATH`")
    })
}

impl Receipt {
    /// The receipt of a worktree that has no assignment.
    pub fn of_worktree(git_dir: &Path) -> Result<Option<Self>> {
        store::read(&git_dir.join(RECEIPT_FILE))
    }

    pub fn leave_in(&self, git_dir: &Path) -> Result<()> {
        store::write(&git_dir.join(RECEIPT_FILE), self)
    }
}
