//! What is stored and logged once a step has gone through. It is written to the journal with the
//! step, so that the command which finishes a killed one stores it too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Done, detail};
use crate::base::repo_path::stored_path;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::task::store::{
    Assignment, Author, Event, Landing, Name, Note, NoteKind, Published, Receipt, ReportKind,
    Trust, event_log,
};
use crate::work::worktree::Worktree;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Effects {
    writes: Vec<StateWrite>,
    /// The checkouts whose workers' own events come before these.
    workers: Vec<Checkout>,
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
    Receipt {
        receipt: Receipt,
        #[serde(with = "stored_path")]
        git_dir: PathBuf,
    },
    Note {
        note: Note,
        #[serde(with = "stored_path")]
        git_dir: PathBuf,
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

    /// The event of something that is about no worktree, or about one that is not there yet.
    pub fn of_event(event: impl IntoIterator<Item = Event>) -> Self {
        Self { events: Vec::from_iter(event), ..Self::default() }
    }

    pub fn log(&mut self, worktree: &Worktree, events: impl IntoIterator<Item = Event>) {
        let before = self.events.len();
        self.events
            .extend(events.into_iter().map(|event| event.under(worktree.assignment.as_ref())));
        if self.events.len() > before {
            self.workers.extend(worktree.checkout.clone());
        }
    }

    pub fn write(&mut self, write: StateWrite) {
        self.writes.push(write);
    }

    pub fn save(&mut self, assignment: Assignment) {
        self.write(StateWrite::Assignment(Box::new(assignment)));
    }

    /// A worktree that git no longer lists has nowhere to keep one.
    pub fn note(&mut self, worktree: &Worktree, note: Note) {
        if let Some(checkout) = &worktree.checkout {
            self.write(StateWrite::Note { note, git_dir: checkout.git_dir.clone() });
        }
    }

    /// For work that lands or is published: whatever had sent it back is over.
    pub fn note_delivery(&mut self, repo: &Repo, worktree: &Worktree, tip: Oid) -> Result<()> {
        if !worktree.standing(repo)?.returns().is_empty() {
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

    /// Stores a worktree's landings: in `assignment`, or with none in its git directory.
    pub fn store_landings(
        &mut self,
        worktree: &Worktree,
        assignment: Option<Assignment>,
        landings: Vec<Landing>,
    ) {
        if let Some(assignment) = assignment {
            return self.save(Assignment { landings, ..assignment });
        }
        if let (Some(checkout), Some(last)) = (&worktree.checkout, landings.last()) {
            let mut receipt =
                Receipt::new(worktree.head.branch.clone(), last.tip, last.target.clone());
            receipt.landings = landings;
            self.write(StateWrite::Receipt { receipt, git_dir: checkout.git_dir.clone() });
        }
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub fn apply(&self, repo: &Repo) -> Result<()> {
        for write in &self.writes {
            write.apply(repo)?;
        }
        for worker in &self.workers {
            event_log::take_in(repo, &worker.git_dir)?;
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
            Self::Receipt { receipt, git_dir } if git_dir.is_dir() => {
                receipt.leave_in(repo, git_dir)
            }
            // The worktree has gone since.
            Self::Attachment { .. } | Self::Receipt { .. } => Ok(()),
            Self::Publication { name, token, published } => {
                match Assignment::named(repo, name)?.filter(|stored| stored.token == *token) {
                    Some(stored) => {
                        Assignment { published: Some(published.clone()), ..stored }.save(repo)
                    }
                    None => Ok(()),
                }
            }
            Self::Note { note, git_dir } => note.add_once(repo, git_dir),
            Self::Trust(trust) => trust.save(repo),
        }
    }
}
