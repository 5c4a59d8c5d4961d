//! Where each thing lies under `msd/` in the common git directory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Name;
use crate::git::{Branch, Oid, Repo};

/// The version of all that the store holds.
pub const VERSION: u32 = 2;

/// The records of the tasks. A store that has this folder is of version 2.
pub const TASKS: &str = "tasks";
pub const EVENTS: &str = "events";
pub const TRASH: &str = "trash";
pub const JOURNAL: &str = "journal";

/// In the journal's folder. Every release reads all files there before it changes anything, so this
/// one makes an older release refuse the store.
pub const VERSION_FILE: &str = ".version.json";

/// The three files of a task's record.
pub const TERMS: &str = "terms.json";
pub const HISTORY: &str = "history.json";
pub const NOTES: &str = "notes.jsonl";

/// In a worktree's own git directory, so that it goes when the worktree goes.
pub const TOKEN: &str = "msd-token.json";
pub const TRASH_MANIFEST: &str = "entry.json";

pub fn path(repo: &Repo, name: &str) -> PathBuf {
    repo.common_dir().join("msd").join(name)
}

pub fn open_tasks(repo: &Repo) -> PathBuf {
    path(repo, TASKS).join("open")
}

/// The records of the tasks that have been reaped.
pub fn closed_tasks(repo: &Repo) -> PathBuf {
    path(repo, TASKS).join("closed")
}

/// `number` counts the tasks in the order in which they were reaped.
pub fn closed_task(repo: &Repo, number: usize, name: &Name) -> PathBuf {
    closed_tasks(repo).join(format!("{number:010}.{name}"))
}

pub fn event_file(repo: &Repo, number: u64) -> PathBuf {
    path(repo, EVENTS).join(format!("{number:08}.jsonl"))
}

/// The number with which the name of an event file or a closed task begins.
pub fn number_of(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.split('.').next()?.parse().ok()
}

/// Names the record of a task that has not been reaped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordId {
    Assigned(Name),
    /// Work that has no assignment has a record too, with no terms. This is a digest of its branch.
    Unassigned(String),
}

impl RecordId {
    /// A detached worktree is known by its `git_dir`.
    pub fn unassigned(branch: Option<&Branch>, git_dir: &Path) -> Self {
        let worktree_id = git_dir.file_name().unwrap_or_default().as_encoded_bytes();
        let key = branch.map_or(worktree_id.to_vec(), Branch::full);
        Self::Unassigned(Oid::digest(&key).map(|digest| digest.to_string()).unwrap_or_default())
    }

    pub fn folder(&self, repo: &Repo) -> PathBuf {
        match self {
            Self::Assigned(name) => open_tasks(repo).join(name.as_str()),
            Self::Unassigned(key) => path(repo, TASKS).join("unassigned").join(key),
        }
    }
}
