//! One worktree's line of `status`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::finding::{Finding, Severity};
use crate::git::{Branch, Change, Link, Oid};
use crate::policy::RoleName;
use crate::policy::task_files::TaskProgress;
use crate::task::store::{Note, NoteKind, ReportKind};
use crate::work::worktree::returns::{Return, ReturnKind};
use crate::work::worktree::{Judgement, State, Worktree};

/// What cannot be told of a worktree is `None`.
#[derive(Default, Serialize)]
pub struct Row {
    pub name: String,
    #[serde(serialize_with = "serialize::optional_path")]
    pub path: Option<PathBuf>,
    #[serde(serialize_with = "serialize::optional_text")]
    pub branch: Option<Branch>,
    pub head: Option<Oid>,
    #[serde(rename = "assigned")]
    pub is_assigned: bool,
    pub role: Option<RoleName>,
    pub base: Option<Oid>,
    #[serde(serialize_with = "serialize::optional_text")]
    pub target: Option<Branch>,
    pub state: Option<State>,
    pub dirty: Option<bool>,
    #[serde(rename = "missing")]
    pub is_missing: bool,
    /// How many commits it has that the target lacks.
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    /// The task files that it has changed.
    pub tasks: Vec<TaskProgress>,
    pub task: Option<String>,
    pub only: Vec<PathGlob>,
    /// Whether a process that git msd started there is alive.
    #[serde(rename = "running")]
    pub is_running: bool,
    pub report: Option<ReportSummary>,
    pub review: Option<ReviewSummary>,
    /// Why its work has come back to its worker, oldest first.
    pub returned: Vec<Return>,
    /// Why it waits for the owner's word.
    pub held: Vec<Hold>,
    #[serde(skip)]
    pub(super) holds: Vec<Finding>,
    /// Whether its commits have failed the gate.
    #[serde(rename = "failed")]
    pub has_failed: bool,
    /// Of its last commit, if it has work.
    pub subject: Option<String>,
    /// The lines that its unlanded commits add.
    pub added: Option<usize>,
    pub removed: Option<usize>,
    /// The paths in which its commits conflict with its target.
    pub conflicts: Vec<String>,
    pub published: Option<PublishedState>,
    /// The worktree whose unlanded work it is stacked on.
    pub on: Option<String>,
    /// Whether it is in a merge that was handed over.
    #[serde(skip)]
    pub is_merging: bool,
    /// Its uncommitted paths.
    #[serde(skip)]
    pub edits: Option<BTreeSet<RepoPath>>,
    /// When it was last edited or committed to, or else handed over.
    #[serde(skip)]
    pub time: Option<i64>,
    /// What its commits change that has not landed.
    #[serde(skip)]
    pub(super) changes: Vec<Change>,
    #[serde(skip)]
    pub(super) refusal: Option<Finding>,
    #[serde(skip)]
    pub(super) findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Hold {
    pub code: &'static str,
    pub message: String,
}

/// A worker's report.
#[derive(Serialize)]
pub struct ReportSummary {
    pub kind: ReportKind,
    pub note: Option<String>,
}

#[derive(Serialize)]
pub struct ReviewSummary {
    pub kind: ReviewKind,
    pub note: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewKind {
    Changes,
    Approved,
}

impl ReviewSummary {
    pub(super) fn of(note: &Note) -> Self {
        let kind = if note.kind == NoteKind::Approved {
            ReviewKind::Approved
        } else {
            ReviewKind::Changes
        };
        Self { kind, note: note.text.clone() }
    }
}

/// How its published branch stands to its own, as that was last fetched.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PublishedState {
    Current,
    Stale,
    Gone,
}

impl PublishedState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Current => "published",
            Self::Stale => "stale",
            Self::Gone => "gone",
        }
    }
}

impl Row {
    pub(super) fn of(worktree: &Worktree) -> Self {
        let is_merging = worktree.is_finishing_merge();
        let unfit = worktree
            .unfit()
            .map(|unfit| if is_merging { unfit.with_severity(Severity::Note) } else { unfit });
        Self {
            name: worktree.name.clone(),
            path: worktree.path().map(PathBuf::from),
            branch: worktree.head.branch.clone(),
            head: worktree.head.commit,
            is_assigned: worktree.assignment.is_some(),
            is_missing: worktree.link == Link::FolderGone,
            role: worktree.assignment.as_ref().map(|assignment| assignment.role.clone()),
            task: worktree.assignment.as_ref().and_then(|assignment| assignment.task.clone()),
            only: worktree
                .assignment
                .as_ref()
                .map(|assignment| assignment.only.clone())
                .unwrap_or_default(),
            is_merging,
            findings: Vec::from_iter(unfit),
            ..Self::default()
        }
    }

    pub(super) fn set_holds(&mut self, holds: Vec<Finding>) {
        self.held = holds
            .iter()
            .map(|hold| Hold { code: hold.code.name(), message: hold.message.clone() })
            .collect();
        self.holds = holds;
    }

    pub(super) fn set_edits(&mut self, edits: BTreeSet<RepoPath>) {
        self.dirty = Some(!edits.is_empty());
        self.edits = Some(edits);
    }

    pub(super) fn set_judgement(&mut self, judged: &Judgement) {
        self.role = Some(judged.authority.role.clone());
        self.base = Some(judged.base);
        self.target = Some(judged.target.clone());
        self.state = Some(judged.state());
        self.ahead = Some(judged.work.drift.ahead.len());
        self.behind = Some(judged.work.drift.behind.len());
        self.findings.extend(judged.blocks.iter().cloned());
    }

    pub fn has_reported(&self, kind: ReportKind) -> bool {
        self.report.as_ref().is_some_and(|report| report.kind == kind)
    }

    /// Whether a review, a revert or a new task has sent it back.
    pub fn is_sent_back(&self) -> bool {
        self.returned.iter().any(|cause| {
            matches!(cause.kind, ReturnKind::Review | ReturnKind::Revert | ReturnKind::Task)
        })
    }

    /// The paths that it has changed, committed or not. One may come twice.
    pub(super) fn touched(&self) -> impl Iterator<Item = &RepoPath> {
        self.changes.iter().map(|change| &change.path).chain(self.edits.iter().flatten())
    }

    pub(super) fn has_edited(&self, path: &RepoPath) -> bool {
        self.edits.as_ref().is_some_and(|edits| edits.contains(path))
    }
}
