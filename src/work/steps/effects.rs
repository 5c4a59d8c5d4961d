//! What is stored and logged once a step has gone through. It is written to the journal with the
//! step, so that the command which finishes a killed one stores it too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Done, detail};
use crate::base::repo_path::stored_path;
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::task::store::layout::RecordId;
use crate::task::store::{
    Assignment, Author, Event, EventKind, History, Name, Note, NoteKind, Published, ReportKind,
    Trust, event_log, upgrade,
};
use crate::work::worktree::Worktree;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Effects {
    writes: Vec<StateWrite>,
    events: Vec<Event>,
}

/// One change to the store. Making it twice does no harm.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StateWrite {
    Assignment(Box<Assignment>),
    /// An assignment, with the token that ties it to its worktree.
    Attachment {
        assignment: Box<Assignment>,
        #[serde(with = "stored_path")]
        git_dir: PathBuf,
    },
    /// Only this field, since other commands may change the assignment during a push.
    Publication {
        name: Name,
        token: String,
        published: Published,
    },
    History {
        record: RecordId,
        history: History,
    },
    Note {
        record: RecordId,
        note: Note,
    },
    /// All of a record but its terms, in place of whatever it has.
    Record {
        record: RecordId,
        history: History,
        notes: Vec<Note>,
    },
    Trust(Trust),
}

impl Effects {
    /// The event of something that was done to a worktree.
    pub fn of(worktree: &Worktree, done: &Done) -> Self {
        let mut effects = Self::default();
        effects.log(worktree, detail::event(done));
        effects
    }

    /// An event about a worktree's HEAD.
    pub fn of_report(worktree: &Worktree, kind: EventKind, detail: &str) -> Self {
        let mut effects = Self::default();
        effects.log(worktree, [Event::new(kind, &worktree.name, worktree.head.commit, detail)]);
        effects
    }

    /// The event of something that is about no worktree, or about one that is not there yet.
    pub fn of_event(event: impl IntoIterator<Item = Event>) -> Self {
        Self { events: Vec::from_iter(event), ..Self::default() }
    }

    pub fn log(&mut self, worktree: &Worktree, events: impl IntoIterator<Item = Event>) {
        let task = worktree.assignment.as_ref().and_then(|assignment| assignment.task.as_deref());
        self.events.extend(events.into_iter().map(|event| event.with_task(task)));
    }

    pub fn write(&mut self, write: StateWrite) {
        self.writes.push(write);
    }

    pub fn save(&mut self, assignment: Assignment) {
        self.write(StateWrite::Assignment(Box::new(assignment)));
    }

    pub fn note(&mut self, worktree: &Worktree, note: Note) {
        self.write(StateWrite::Note { record: worktree.record.clone(), note });
    }

    pub fn save_history(&mut self, worktree: &Worktree, history: History) {
        if history != worktree.history {
            self.write(StateWrite::History { record: worktree.record.clone(), history });
        }
    }

    /// For work that lands or is published: whatever had sent it back is over.
    pub fn note_delivery(&mut self, repo: &Repo, worktree: &Worktree, tip: Oid) -> Result<()> {
        let standing = worktree.standing(repo)?;
        if !standing.returns().is_empty()
            || standing.refusal.is_some()
            || standing.last_sent_back.is_some()
        {
            self.note(worktree, Note::new(Author::Owner, NoteKind::Delivered, tip, None));
        }
        Ok(())
    }

    /// For the owner's act on this very worktree, which ends a `stuck` report.
    pub fn note_answer(&mut self, repo: &Repo, worktree: &Worktree) -> Result<()> {
        if let Some(stuck) =
            worktree.standing(repo)?.report().filter(|report| report.kind == ReportKind::Stuck)
        {
            self.note(worktree, Note::new(Author::Owner, NoteKind::Answered, stuck.tip, None));
        }
        Ok(())
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// A worker's command and the queue call this themselves, with no lock and no journal.
    pub fn apply(&self, repo: &Repo) -> Result<()> {
        upgrade::run_as_worker(repo)?;
        for write in &self.writes {
            write.apply(repo)?;
        }
        event_log::append(repo, &self.events)
    }
}

impl StateWrite {
    fn apply(&self, repo: &Repo) -> Result<()> {
        match self {
            Self::Assignment(assignment) => assignment.save(repo),
            Self::Attachment { assignment, git_dir } if git_dir.is_dir() => {
                assignment.attach(repo, git_dir)
            }
            Self::History { record, history } if record.is_open(repo) => {
                record.save_history(repo, history)
            }
            Self::Note { record, note } if record.is_open(repo) => record.add_note(repo, note),
            // The worktree has gone since.
            Self::Attachment { .. } | Self::History { .. } | Self::Note { .. } => Ok(()),
            Self::Record { record, history, notes } => record.replace(repo, history, notes),
            Self::Publication { name, token, published } => {
                match Assignment::named(repo, name)?.filter(|stored| stored.token == *token) {
                    Some(stored) => {
                        Assignment { published: Some(published.clone()), ..stored }.save(repo)
                    }
                    None => Ok(()),
                }
            }
            Self::Trust(trust) => trust.save(repo),
        }
    }
}
