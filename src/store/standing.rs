//! Which of a worktree's notes still hold.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Author, Note, NoteKind, json, notes};
use crate::finding::Result;
use crate::git::{Oid, Repo};

/// Where 0.2.0 kept the last report, and the last commit that had failed the gate.
const EARLIER_REPORT: &str = "msd-report.json";
const EARLIER_FAILURE: &str = "msd-failed.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerReport {
    pub kind: ReportKind,
    pub note: Option<String>,
    /// The commit that it is about.
    pub tip: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportKind {
    Done,
    Stuck,
}

#[derive(Deserialize)]
struct EarlierFailure {
    tip: Oid,
}

/// What holds for one commit of a worktree. A commit by its worker ends all of it.
#[derive(Default)]
pub struct Standing {
    report: Option<Note>,
    pub failure: Option<Note>,
}

impl Standing {
    pub fn read(repo: &Repo, git_dir: &Path, tip: Oid) -> Result<Self> {
        let mut notes = earlier_notes(repo, git_dir)?;
        notes.extend(notes::all(git_dir)?);
        Ok(Self::of(notes, tip))
    }

    fn of(notes: Vec<Note>, tip: Oid) -> Self {
        let mut standing = Self::default();
        for note in notes {
            standing.hear(note);
        }
        for held in standing.held() {
            held.take_if(|note| note.tip != tip);
        }
        standing
    }

    fn held(&mut self) -> [&mut Option<Note>; 2] {
        [&mut self.report, &mut self.failure]
    }

    fn hear(&mut self, note: Note) {
        match note.kind {
            NoteKind::Done | NoteKind::Stuck => self.report = Some(note),
            NoteKind::Failed => self.failure = Some(note),
            NoteKind::Synced { from } => {
                for held in self.held().into_iter().flatten().filter(|held| held.tip == from) {
                    held.tip = note.tip;
                }
            }
            NoteKind::Aligned | NoteKind::Shelved | NoteKind::Logged { .. } => {}
        }
    }

    /// When its worker reported that it is done, in microseconds since 1970.
    pub fn done_at(&self) -> Option<i64> {
        self.report.as_ref().filter(|note| note.kind == NoteKind::Done).map(|note| note.time)
    }

    pub fn report(&self) -> Option<WorkerReport> {
        let note = self.report.as_ref()?;
        let kind = if note.kind == NoteKind::Done { ReportKind::Done } else { ReportKind::Stuck };
        Some(WorkerReport { kind, note: note.text.clone(), tip: note.tip })
    }
}

impl From<ReportKind> for NoteKind {
    fn from(kind: ReportKind) -> Self {
        match kind {
            ReportKind::Done => Self::Done,
            ReportKind::Stuck => Self::Stuck,
        }
    }
}

/// What 0.2.0 stored, as notes from before all others.
fn earlier_notes(repo: &Repo, git_dir: &Path) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if let Some(WorkerReport { kind, note, tip }) = json::read(repo, &git_dir.join(EARLIER_REPORT))?
    {
        notes.push(Note::new(Author::Worker, kind.into(), tip, note));
    }
    if let Some(EarlierFailure { tip }) = json::read(repo, &git_dir.join(EARLIER_FAILURE))? {
        notes.push(Note::new(Author::Gate, NoteKind::Failed, tip, None));
    }
    notes.iter_mut().for_each(|note| note.time = 0);
    Ok(notes)
}
