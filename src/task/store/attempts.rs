//! What a worktree's notes say of the agents that the queue has started there.

use super::author::Author;
use super::notes::{AgentExit, Note, NoteKind};

#[derive(Clone, Debug, Default)]
pub struct Attempts {
    pub started: u32,
    /// Those that have run their course, and that no outage has ended.
    pub run: u32,
    /// Those of them since the owner last spoke.
    pub spent: u32,
    /// The note of the last start, if that has no end on record.
    pub open: Option<Note>,
    /// Whether a worker has reported since the last start.
    pub has_reported: bool,
    /// How the last one went, if it gave no report.
    pub trouble: Option<String>,
    /// Whether the worktree has been synced since its last failure.
    pub is_synced: bool,
    /// The id of the last note that says something of the work.
    pub last_word: Option<String>,
}

impl Attempts {
    pub fn of(notes: Vec<Note>) -> Self {
        let mut attempts = Self::default();
        notes.into_iter().for_each(|note| attempts.hear(note));
        attempts
    }

    fn hear(&mut self, note: Note) {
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
                if matches!(how, AgentExit::Reported | AgentExit::Unreported) {
                    self.run += 1;
                    self.spent += 1;
                }
                if how != AgentExit::Outage {
                    self.trouble = note.text.filter(|_| how != AgentExit::Reported);
                }
            }
            NoteKind::Changes if note.author == Author::Reviewer => {}
            NoteKind::Changes | NoteKind::Reverted | NoteKind::Answered | NoteKind::NewTask => {
                self.spent = 0;
            }
            NoteKind::Failed => self.is_synced = false,
            NoteKind::Synced { .. } | NoteKind::HandedOver => self.is_synced = true,
            _ => {}
        }
        self.last_word = Some(note.id);
    }
}
