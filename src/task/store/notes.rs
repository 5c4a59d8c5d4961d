//! What has been said of one task's work. The order of the notes counts, and not their times.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Author;
use crate::base::token;
use crate::finding::Party;
use crate::git::Oid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    pub time: Timestamp,
    pub author: Author,
    #[serde(flatten)]
    pub kind: NoteKind,
    /// The commit that it is about.
    pub tip: Oid,
    pub text: Option<String>,
    /// For a failure, the last lines that the command printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub output: Vec<String>,
    /// For a report, how many notes there were when it began. It answers no later one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<usize>,
    /// For a review that answers a worker's `stuck` report, that report's words.
    #[serde(skip)]
    pub question: Option<String>,
    /// How many notes come before it.
    #[serde(skip)]
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum NoteKind {
    Done,
    Stuck,
    /// The work has been refused for a cause that its worker is to mend.
    Failed,
    /// `land` or `publish` has refused the work, while the target was at `target_tip`.
    Refused {
        code: String,
        party: Party,
        target_tip: Option<Oid>,
    },
    /// A review asks for changes.
    Changes,
    Approved,
    /// The reviewer's command has approved it, which is less than a person's approval.
    Cleared,
    /// The reviewer's command leaves it to the owner.
    Asked,
    Reverted,
    /// A conflicted merge has been left for the worker.
    HandedOver,
    /// The owner has acted on a `stuck` report.
    Answered,
    /// The work has landed or been published, so whatever had sent it back is over.
    Delivered,
    /// The owner has moved the worktree from this commit. What was said of that holds for the new one.
    Synced {
        from: Oid,
    },
    /// As `Synced`, but it has brought in commits of others, which no approval covers.
    Pulled {
        from: Oid,
    },
    /// The owner has replaced the task.
    NewTask,
    /// The owner has changed the terms under which it was refused.
    NewTerms,
    /// The queue has started an agent.
    Started,
    Exited {
        how: AgentExit,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentExit {
    Reported,
    #[serde(alias = "at-once")]
    Unreported,
    /// It failed with no change and no report, and no other agent got work done meanwhile.
    #[serde(alias = "not-found")]
    Outage,
    /// Its queue was stopped, which is no fault of its own.
    Interrupted,
}

impl NoteKind {
    /// Whether such a note sends the work back to its worker.
    pub fn is_return(&self) -> bool {
        self.asks_for_changes() || matches!(self, Self::Failed | Self::HandedOver)
    }

    /// Whether such a note keeps the work from landing until its worker has heard and answered it.
    pub fn asks_for_changes(&self) -> bool {
        matches!(self, Self::Changes | Self::Reverted | Self::NewTask)
    }
}

impl Note {
    pub fn new(author: Author, kind: NoteKind, tip: Oid, text: Option<String>) -> Self {
        Self {
            id: token::new(),
            time: Timestamp::now(),
            author,
            kind,
            tip,
            text,
            output: Vec::new(),
            answers: None,
            question: None,
            position: 0,
        }
    }
}
