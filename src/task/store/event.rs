//! One thing that happened, as the log keeps it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::author::Author;
use crate::base::{token, wording};
use crate::git::Oid;

/// An event that did not give out the task keeps only so many characters of it.
const TASK_SUMMARY: usize = 200;
const DETAIL_CHARACTERS: usize = 4000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    /// A step that is finished twice records its events once, by this.
    pub id: String,
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    pub time: Timestamp,
    pub kind: EventKind,
    /// The worktree, or else the branch or setting, that it is about.
    pub name: String,
    pub task: Option<String>,
    pub commit: Option<Oid>,
    pub detail: String,
    /// For work that is published, the command that opens its pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Dispatched,
    Adopted,
    Repaired,
    Aligned,
    Shelved,
    Reported,
    Reviewed,
    Synced,
    Fetched,
    Passed,
    Failed,
    Flaky,
    Accepted,
    Landed,
    Reverted,
    Published,
    Reaped,
    Restored,
    Expired,
    Trusted,
    Untrusted,
    Fixed,
    Resolved,
    Started,
    Exited,
    Returned,
    Stuck,
    Refused,
    Warned,
}

impl EventKind {
    pub fn author(self) -> Author {
        match self {
            Self::Reported | Self::Aligned | Self::Shelved => Author::Worker,
            Self::Passed | Self::Failed | Self::Flaky => Author::Gate,
            Self::Started | Self::Exited | Self::Returned | Self::Stuck => Author::Queue,
            _ => Author::Owner,
        }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Event {
    /// The detail of an agent's end, where it has reported and then exited with nothing left over.
    pub const PLAIN_EXIT: &str = "the agent reported, and exited";

    /// One that is happening now.
    pub fn new(kind: EventKind, name: impl ToString, commit: Option<Oid>, detail: &str) -> Self {
        // A command's output stays in its own log, which the detail names.
        let (detail, _) = wording::split_output(detail);
        Self {
            id: token::new(),
            time: Timestamp::now(),
            kind,
            name: name.to_string(),
            task: None,
            next: None,
            commit,
            detail: wording::shorten(&detail, DETAIL_CHARACTERS),
        }
    }

    /// With the text of the task that it is about.
    pub fn with_task(self, whole: Option<&str>) -> Self {
        let task = match self.kind {
            EventKind::Dispatched | EventKind::Adopted => whole.map(String::from),
            _ => whole.map(|task| wording::shorten(task, TASK_SUMMARY)),
        };
        Self { task, ..self }
    }
}
