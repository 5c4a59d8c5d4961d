//! What a worktree's notes say of the agents that the queue has started there.

use std::path::Path;

use super::author::Author;
use super::notes::{self, AgentExit, Note, NoteKind};
use crate::finding::Result;

#[derive(Clone, Debug, Default)]
pub struct Attempts {
    pub started: u32,
    /// Those that have run their course since the owner last spoke.
    pub spent: u32,
    /// Whether the last one has no end on record.
    pub is_open: bool,
    /// Whether a worker has reported since the last start.
    pub has_reported: bool,
    /// How many of the last ones in a row ended at once.
    pub at_once: u32,
    /// The last one's end, in microseconds since 1970.
    pub ended: i64,
    /// How the last one went, if it gave no report.
    pub trouble: Option<String>,
    /// Whether the worktree has been synced since its last failure.
    pub is_synced: bool,
    /// The id of the last note that says something of the work.
    pub last_word: Option<String>,
}

impl Attempts {
    pub fn read(git_dir: &Path) -> Result<Self> {
        Self::for_queue(git_dir, 0)
    }

    /// As a queue counts them that began at this time, in microseconds since 1970.
    pub fn for_queue(git_dir: &Path, began: i64) -> Result<Self> {
        let mut attempts = Self::default();
        notes::all(git_dir)?.into_iter().for_each(|note| attempts.hear(note, began));
        Ok(attempts)
    }

    fn hear(&mut self, note: Note, began: i64) {
        match note.kind {
            NoteKind::Logged { .. } => return,
            NoteKind::Started => {
                self.started += 1;
                self.is_open = true;
                self.has_reported = false;
            }
            NoteKind::Done | NoteKind::Stuck if note.author == Author::Worker => {
                self.has_reported = true
            }
            NoteKind::Exited { how } => {
                self.is_open = false;
                let counts = match how {
                    AgentExit::Interrupted => false,
                    AgentExit::NotFound => note.time >= began,
                    _ => true,
                };
                let is_at_once = counts && matches!(how, AgentExit::AtOnce | AgentExit::NotFound);
                self.spent += u32::from(counts);
                self.at_once = if is_at_once { self.at_once + 1 } else { 0 };
                self.ended = note.time;
                self.trouble = note.text.filter(|_| how != AgentExit::Reported);
            }
            NoteKind::Changes | NoteKind::Reverted | NoteKind::Answered | NoteKind::NewTask => {
                self.spent = 0;
                self.at_once = 0;
            }
            NoteKind::Failed => self.is_synced = false,
            NoteKind::Synced { .. } | NoteKind::HandedOver => self.is_synced = true,
            _ => {}
        }
        self.last_word = Some(note.id);
    }
}
