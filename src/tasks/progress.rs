//! How far a worktree has come with the task files that it has changed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::StateFile;
use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::finding::Result;
use crate::git::{Files, Item};
use crate::policy::{Stage, StateKind, StateLayout};

#[derive(Clone, Serialize)]
pub struct TaskProgress {
    #[serde(serialize_with = "serialize::text")]
    pub path: RepoPath,
    pub status: Option<Stage>,
    pub done: usize,
    pub total: usize,
}

impl TaskProgress {
    pub fn of(file: StateFile) -> Self {
        Self { status: file.status(), path: file.path, done: file.done, total: file.total }
    }

    fn is(&self, status: &str) -> bool {
        self.status == Some(Stage::new(status))
    }

    pub fn is_abandoned(&self) -> bool {
        self.is("abandoned")
    }

    pub fn is_started(&self) -> bool {
        let is_waiting = self.is("ready") || self.is("generating");
        !self.is_abandoned() && (self.done > 0 || !is_waiting)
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
