//! How far a worktree has come with the task files that it has changed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::StateFile;
use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::finding::Result;
use crate::git::{Files, Item};
use crate::policy::{Stage, Standing, StateKind, StateLayout};

#[derive(Clone, Serialize)]
pub struct TaskProgress {
    #[serde(serialize_with = "serialize::text")]
    pub path: RepoPath,
    pub status: Option<Stage>,
    pub done: usize,
    pub total: usize,
    #[serde(skip)]
    standing: Option<Standing>,
}

impl TaskProgress {
    pub fn of(file: StateFile, layout: &StateLayout) -> Self {
        let status = file.status();
        let standing = status.as_ref().map(|status| layout.standing(status));
        Self { status, standing, path: file.path, done: file.done, total: file.total }
    }

    pub fn is_abandoned(&self) -> bool {
        self.standing == Some(Standing::Dropped)
    }

    pub fn is_started(&self) -> bool {
        !self.is_abandoned() && (self.done > 0 || self.standing != Some(Standing::Waiting))
    }

    pub fn is_in_progress(&self) -> bool {
        match self.standing {
            Some(Standing::Started) => true,
            Some(Standing::Finished | Standing::Dropped) => false,
            Some(Standing::Waiting) | None => 0 < self.done && self.done < self.total,
        }
    }
}

/// The task files at, or below, the `touched` paths.
pub fn among<'p>(
    files: &Files,
    layout: &StateLayout,
    touched: impl Iterator<Item = &'p RepoPath>,
) -> Result<Vec<Item>> {
    let glob = layout.files(StateKind::Tasks);
    let folder = glob.folder().lowercase();

    let mut paths = BTreeSet::new();
    for path in touched {
        let lower = path.lowercase();
        if glob.matches_any_case(path) {
            paths.insert(path.clone());
        } else if folder.is_within(&lower) || lower.is_within(&folder) {
            // git lists an untracked folder as one entry.
            let below = files.walk(path)?.into_iter().map(|item| item.path);
            paths.extend(below.filter(|path| glob.matches_any_case(path)));
        }
    }
    paths.iter().filter_map(|path| files.find(path).transpose()).collect()
}
