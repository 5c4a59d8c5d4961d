//! What has been said of one worktree's work, in order. The list lies in the worktree's git
//! directory, so its worker adds to it with no lock and no write anywhere else.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::author::Author;
use super::event::Origin;
use super::{Event, EventKind, json_lines};
use crate::base::token;
use crate::finding::Result;
use crate::git::{Oid, Repo};

const FILE: &str = "msd-notes.jsonl";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    /// In microseconds since 1970.
    pub time: i64,
    pub author: Author,
    #[serde(flatten)]
    pub kind: NoteKind,
    /// The commit that it is about.
    pub tip: Oid,
    pub text: Option<String>,
    /// For a failure, the last lines that the command printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub output: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum NoteKind {
    Done,
    Stuck,
    Failed,
    /// A review asks for changes.
    Changes,
    Approved,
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
    /// The owner has replaced the task, so no report holds any longer.
    NewTask,
    /// The queue has started an agent.
    Started,
    Exited {
        how: AgentExit,
    },
    Aligned,
    Shelved,
    /// The log has the worker's notes up to this offset.
    Logged {
        offset: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentExit {
    Reported,
    Unreported,
    /// With no report, and so soon that another start would go the same way.
    AtOnce,
    /// At once, since the shell could not run the command. A later queue may have a better one.
    NotFound,
    /// Its queue was stopped, which is no fault of its own.
    Interrupted,
}

impl NoteKind {
    /// Whether such a note sends the work back to its worker.
    pub fn is_return(&self) -> bool {
        matches!(self, Self::Failed | Self::Changes | Self::Reverted | Self::HandedOver)
    }
}

impl Note {
    pub fn new(author: Author, kind: NoteKind, tip: Oid, text: Option<String>) -> Self {
        let time = Timestamp::now().as_microsecond();
        Self { id: token::new(), time, author, kind, tip, text, output: Vec::new() }
    }

    pub fn add_to(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        json_lines::append(repo, &git_dir.join(FILE), std::slice::from_ref(self))
    }

    /// As [`Self::add_to`], for a step that may be finished twice, or after its worktree has gone.
    pub fn add_once(&self, repo: &Repo, git_dir: &Path) -> Result<()> {
        if !git_dir.is_dir() || all(git_dir)?.iter().any(|note| note.id == self.id) {
            return Ok(());
        }
        self.add_to(repo, git_dir)
    }

    /// The event of a worker's or the queue's note. The owner's commands record theirs themselves.
    fn event(&self, name: &str) -> Option<Event> {
        let text = self.text.as_deref();
        let said = |word: &str| text.map_or(word.to_owned(), |text| format!("{word}: {text}"));
        let (kind, detail) = match self.kind {
            NoteKind::Started => (EventKind::Started, text?.to_owned()),
            NoteKind::Exited { .. } => (EventKind::Exited, text?.to_owned()),
            NoteKind::Stuck if self.author == Author::Queue => (EventKind::Stuck, text?.to_owned()),
            NoteKind::Failed if self.author == Author::Queue => {
                (EventKind::Returned, text?.to_owned())
            }
            _ if self.author != Author::Worker => return None,
            NoteKind::Done => (EventKind::Reported, said("done")),
            NoteKind::Stuck => (EventKind::Reported, said("stuck")),
            NoteKind::Aligned => (EventKind::Aligned, format!("to {}", self.tip.short())),
            NoteKind::Shelved => (EventKind::Shelved, text?.to_owned()),
            _ => return None,
        };

        let event = Event::new(kind, name, Some(self.tip), &detail);
        Some(Event { id: self.id.clone(), time: self.time, ..event })
    }
}

/// Oldest first.
pub fn all(git_dir: &Path) -> Result<Vec<Note>> {
    let read = json_lines::read(&git_dir.join(FILE), 0)?;
    Ok(read.entries.into_iter().map(|(_, note)| note).collect())
}

/// The worker's events that have not been copied to the log yet, with no name or task.
pub fn unlogged(git_dir: &Path) -> Result<Vec<Event>> {
    let notes = json_lines::read::<Note>(&git_dir.join(FILE), 0)?.entries;
    let Some((_, first)) = notes.first() else { return Ok(Vec::new()) };

    let mut logged = 0;
    for (_, note) in &notes {
        if let NoteKind::Logged { offset } = note.kind {
            logged = logged.max(offset);
        }
    }

    let mut events = Vec::new();
    for (offset, note) in notes.iter().filter(|(offset, _)| *offset > logged) {
        let origin = Some(Origin { list: first.id.clone(), offset: *offset });
        events.extend(note.event("").map(|event| Event { origin, ..event }));
    }
    Ok(events)
}

/// It grows with each note.
pub fn size(git_dir: &Path) -> u64 {
    std::fs::metadata(git_dir.join(FILE)).map_or(0, |meta| meta.len())
}
