//! What a worktree's notes say of the agents that the queue has started there.

use jiff::Timestamp;

use super::author::Author;
use super::notes::{AgentExit, Note, NoteKind};

#[derive(Clone, Debug, Default)]
pub struct Attempts {
    pub started: u32,
    /// Those that have run their course since the owner last spoke.
    pub spent: u32,
    /// The note of the last start, if that has no end on record.
    pub open: Option<Note>,
    /// Whether a worker has reported since the last start.
    pub has_reported: bool,
    /// How many of the last ones in a row ended at once.
    pub at_once: u32,
    /// When the last one ended.
    pub ended: Timestamp,
    /// How the last one went, if it gave no report.
    pub trouble: Option<String>,
    /// Whether the worktree has been synced since its last failure.
    pub is_synced: bool,
    /// The id of the last note that says something of the work.
    pub last_word: Option<String>,
}

impl Attempts {
    /// As a queue counts them that began at this time.
    pub fn of(notes: Vec<Note>, began: Timestamp) -> Self {
        let mut attempts = Self::default();
        notes.into_iter().for_each(|note| attempts.hear(note, began));
        attempts
    }

    fn hear(&mut self, note: Note, began: Timestamp) {
        match note.kind {
            NoteKind::Refused { .. } => return,
            NoteKind::Started => {
                self.started += 1;
                self.open = Some(note.clone());
                self.has_reported = false;
            }
            NoteKind::Done | NoteKind::Stuck if note.author == Author::Worker => {
                self.has_reported = true
            }
            NoteKind::Exited { how } => {
                self.open = None;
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
            NoteKind::Changes if note.author == Author::Reviewer => {}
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
