//! What a command did, or in a dry run would do. `detail` puts it into words.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::finding::Result;
use crate::git::{Branch, Checkout, Oid, RemoteBranch};
use crate::policy::{Commands, RoleName};
use crate::task::store::{Cause, Name};
use crate::work::worktree::Worktree;

/// One thing that was done to one worktree.
#[derive(Clone, Serialize)]
pub struct Done {
    pub name: String,
    #[serde(serialize_with = "serialize::optional_path")]
    pub path: Option<PathBuf>,
    #[serde(serialize_with = "serialize::optional_text")]
    pub branch: Option<Branch>,
    /// The commit that it ended at: for a landing, the target's.
    pub commit: Option<Oid>,
    /// In JSON it appears as its action, beside its detail.
    #[serde(rename = "action", serialize_with = "as_action")]
    pub kind: DoneKind,
}

#[derive(Clone)]
pub enum DoneKind {
    Dispatched {
        base: Oid,
        role: RoleName,
        target: Branch,
        copied: usize,
    },
    /// A host has asked again for a worktree that it has.
    Reopened,
    Adopted {
        base: Oid,
        role: RoleName,
        target: Branch,
    },
    /// `moved_to` is where it was put on its branch, and `replayed` counts commits put on `base`.
    Repaired {
        base: Oid,
        moved_to: Option<Oid>,
        replayed: Option<usize>,
    },
    Recreated {
        base: Oid,
        kept: Kept,
    },
    /// `result` is the target's new tip, once it has moved.
    Landed {
        commits: usize,
        method: Method,
        target: Branch,
        result: Option<Oid>,
    },
    AlreadyLanded {
        target: Branch,
        is_ancestor: bool,
    },
    /// `source` is the target, or the branch that it is stacked on.
    Synced {
        source: String,
        how: Synced,
    },
    /// `next` is the command that opens the pull request.
    Published {
        to: RemoteBranch,
        is_forced: bool,
        next: String,
    },
    Approved,
    /// With the review's text.
    SentBack(String),
    /// `result` is the target's new tip, once it has moved.
    Reverted {
        target: Branch,
        result: Option<Oid>,
    },
    /// What had landed is its work again.
    GivenBack,
    Trusted(Commands),
    Untrusted,
    GateRemoved,
    Removed {
        cause: Cause,
        kept: Kept,
    },
    /// `other_refs` hold the saved commits that the restored branch lacks.
    Restored {
        new_name: Option<Name>,
        other_refs: Vec<String>,
    },
    Expired {
        id: String,
        bytes: u64,
    },
    Fixed(Fix),
}

/// How work reached its target.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    FastForward,
    Merge,
    Squash,
    /// Its commits were made again on the target, without the rest of its branch's history.
    Copy,
}

/// How newer commits reached a worktree.
#[derive(Clone, PartialEq)]
pub enum Synced {
    Already,
    FastForward,
    Merge,
    /// With the number of commits that were replayed.
    Rebase(usize),
    Squash,
    /// With the paths that conflict.
    HandOver(Vec<RepoPath>),
}

/// What a removal left in the trash.
#[derive(Clone, Default)]
pub struct Kept {
    pub files: Vec<RepoPath>,
    /// Whether `setup` has made all of those files, so that they are no news.
    pub are_from_setup: bool,
    pub objects: Vec<Oid>,
    pub has_submodules: bool,
    /// Its folder was gone, and may yet turn up somewhere else.
    pub is_missing: bool,
}

impl Kept {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.objects.is_empty() && !self.has_submodules && !self.is_missing
    }
}

/// A repair of `doctor --fix`.
#[derive(Clone)]
pub enum Fix {
    /// Sets a key in a config file, or with no value unsets it.
    Config {
        file: PathBuf,
        key: &'static str,
        value: Option<&'static str>,
    },
    Relink(Checkout),
}

/// The stable name of what was done, in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Dispatched,
    Adopted,
    Repaired,
    Landed,
    Reaped,
    Abandoned,
    Restored,
    Expired,
    Fixed,
    Synced,
    HandedOver,
    Published,
    Reviewed,
    Reverted,
    Returned,
    Trusted,
    Untrusted,
    Unchanged,
}

impl Done {
    pub fn to(worktree: &Worktree, kind: DoneKind) -> Self {
        Self {
            name: worktree.name.clone(),
            path: worktree.path().map(Path::to_owned),
            branch: worktree.own_branch().cloned(),
            commit: worktree.head.commit,
            kind,
        }
    }

    /// For something that has no folder and no branch.
    pub fn named(name: impl ToString, kind: DoneKind) -> Self {
        Self { name: name.to_string(), path: None, branch: None, commit: None, kind }
    }
}

impl DoneKind {
    pub fn action(&self) -> Action {
        match self {
            Self::Dispatched { .. } => Action::Dispatched,
            Self::Adopted { .. } => Action::Adopted,
            Self::Repaired { moved_to: None, replayed: None, .. } => Action::Unchanged,
            Self::Repaired { .. } | Self::Recreated { .. } => Action::Repaired,
            Self::Landed { .. } => Action::Landed,
            Self::Reopened | Self::AlreadyLanded { .. } => Action::Unchanged,
            Self::Synced { how: Synced::Already, .. } => Action::Unchanged,
            Self::Synced { how: Synced::HandOver(_), .. } => Action::HandedOver,
            Self::Synced { .. } => Action::Synced,
            Self::Published { .. } => Action::Published,
            Self::Approved | Self::SentBack(_) => Action::Reviewed,
            Self::Reverted { .. } => Action::Reverted,
            Self::GivenBack => Action::Returned,
            Self::Trusted(_) => Action::Trusted,
            Self::Untrusted => Action::Untrusted,
            Self::GateRemoved => Action::Reaped,
            Self::Removed { cause: Cause::Abandoned, .. } => Action::Abandoned,
            Self::Removed { .. } => Action::Reaped,
            Self::Restored { .. } => Action::Restored,
            Self::Expired { .. } => Action::Expired,
            Self::Fixed(_) => Action::Fixed,
        }
    }
}

fn as_action<S: Serializer>(kind: &DoneKind, serializer: S) -> Result<S::Ok, S::Error> {
    kind.action().serialize(serializer)
}
