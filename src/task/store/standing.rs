//! Which of a worktree's notes still hold.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Author, Note, NoteKind};
use crate::git::Oid;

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

/// What holds for one commit of a worktree. A commit by its worker ends the report, the failure and
/// the approval.
#[derive(Default)]
pub struct Standing {
    report: Option<Note>,
    pub failure: Option<Note>,
    pub approval: Option<Note>,
    /// The approval of the reviewer's command.
    pub clearance: Option<Note>,
    /// What the reviewer's command has left to the owner.
    pub question: Option<Note>,
    /// The last review or revert that sent it back, answered or not, unless it has been delivered since.
    /// An answer to a `stuck` report is none.
    pub last_sent_back: Option<Note>,
    /// Why `land` or `publish` last refused it.
    pub refusal: Option<Note>,
    /// How many notes there are.
    pub count: usize,
    /// Whether its worker has reported without having heard all that asks it for changes.
    pub has_reported_unheard: bool,
    /// All that has sent the work back since it was last reported done, oldest first.
    returns: Vec<Note>,
    /// The commit of the last `done` report, though that may have been withdrawn.
    pub last_reported: Option<Oid>,
    /// Each move that the owner's `sync` has made.
    pub syncs: Vec<(Oid, Oid)>,
}

impl Standing {
    pub fn of(notes: Vec<Note>, tip: Oid) -> Self {
        let mut standing = Self::default();
        for note in notes {
            standing.count = note.position + 1;
            standing.hear(note);
        }
        for held in standing.held() {
            held.take_if(|note| note.tip != tip);
        }
        standing
    }

    fn held(&mut self) -> [&mut Option<Note>; 6] {
        [
            &mut self.report,
            &mut self.failure,
            &mut self.approval,
            &mut self.clearance,
            &mut self.question,
            &mut self.refusal,
        ]
    }

    fn hear(&mut self, mut note: Note) {
        match note.kind {
            NoteKind::Done => {
                let answered = note.answers.unwrap_or(note.position);
                self.returns.retain(|cause| cause.position >= answered);
                self.has_reported_unheard = self.sent_back().is_some();
                self.last_reported = Some(note.tip);
                self.report = (!self.has_reported_unheard).then_some(note);
            }
            NoteKind::Refused { .. } => self.refusal = Some(note),
            NoteKind::Stuck => self.report = Some(note),
            NoteKind::Answered | NoteKind::Started => {
                drop(self.report.take_if(|report| report.kind == NoteKind::Stuck))
            }
            NoteKind::Failed | NoteKind::HandedOver => {
                self.returns.retain(|earlier| earlier.kind != note.kind);
                self.returns.push(note.clone());
                self.refusal = None;
                if note.kind == NoteKind::Failed {
                    self.failure = Some(note);
                }
            }
            NoteKind::Changes | NoteKind::Reverted | NoteKind::NewTask => {
                let stuck = self.report.take().filter(|report| report.kind == NoteKind::Stuck);
                let answers_a_question = stuck.is_some();
                note.question = stuck
                    .filter(|stuck| stuck.author == Author::Worker)
                    .and_then(|stuck| stuck.text);
                if note.kind == NoteKind::Reverted
                    || note.kind == NoteKind::Changes && !answers_a_question
                {
                    self.last_sent_back = Some(note.clone());
                }
                self.approval = None;
                self.clearance = None;
                self.question = None;
                self.refusal = None;
                self.returns.push(note);
            }
            NoteKind::Approved => {
                note.tip = self.after_syncs(note.tip);
                self.approval = Some(note);
            }
            NoteKind::Cleared => self.clearance = Some(note),
            NoteKind::Asked => self.question = Some(note),
            NoteKind::NewTerms => self.refusal = None,
            NoteKind::Delivered => {
                self.last_sent_back = None;
                self.returns.retain(|cause| cause.kind == NoteKind::NewTask);
                self.failure = None;
                self.refusal = None;
            }
            NoteKind::Pulled { from } => {
                if let Some(report) = self.report.as_mut().filter(|report| report.tip == from) {
                    report.tip = note.tip;
                }
            }
            NoteKind::Synced { from } => {
                self.refusal = None;
                self.syncs.push((from, note.tip));
                for held in self.held().into_iter().flatten().filter(|held| held.tip == from) {
                    held.tip = note.tip;
                }
            }
            NoteKind::Exited { .. } => {}
        }
    }

    /// The commit that the owner's syncs have made of this one.
    pub fn after_syncs(&self, commit: Oid) -> Oid {
        self.syncs
            .iter()
            .fold(commit, |commit, &(from, to)| if from == commit { to } else { commit })
    }

    /// The last review, revert or new task that its worker has yet to answer with a `done` report.
    pub fn sent_back(&self) -> Option<&Note> {
        self.returns.iter().rfind(|note| note.kind.asks_for_changes())
    }

    /// The review that stands: the approval, or else the last request for changes.
    pub fn review(&self) -> Option<&Note> {
        self.approval
            .as_ref()
            .or_else(|| self.returns.iter().rfind(|note| note.kind == NoteKind::Changes))
    }

    /// Why the work has come back, oldest first. A failure of this very commit outlasts a report.
    pub fn returns(&self) -> Vec<&Note> {
        let is_listed = |failure: &&Note| self.returns.iter().any(|note| note.id == failure.id);
        self.failure.iter().filter(|failure| !is_listed(failure)).chain(&self.returns).collect()
    }

    /// When its worker reported that it is done.
    pub fn done_at(&self) -> Option<Timestamp> {
        self.report.as_ref().filter(|note| note.kind == NoteKind::Done).map(|note| note.time)
    }

    /// Whether it is the queue, and not the worker, that has called the work stuck.
    pub fn is_given_up(&self) -> bool {
        self.report.as_ref().is_some_and(|note| note.author == Author::Queue)
    }

    /// The failure of this commit, unless its worker has reported it done again since.
    pub fn unanswered_failure(&self) -> Option<&Note> {
        self.failure
            .as_ref()
            .filter(|failure| self.returns.iter().any(|note| note.id == failure.id))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn commit(number: u8) -> Oid {
        Oid::digest(&[number]).unwrap()
    }

    fn after(notes: &[(NoteKind, u8)], tip: u8) -> Standing {
        let notes = notes.iter().enumerate().map(|(position, (kind, tip))| Note {
            position,
            ..Note::new(Author::Owner, kind.clone(), commit(*tip), None)
        });
        Standing::of(notes.collect(), commit(tip))
    }

    #[test]
    fn a_report_does_not_answer_a_review_that_came_in_while_it_ran() {
        let review = Note::new(Author::Owner, NoteKind::Changes, commit(1), None);
        let done =
            Note { position: 1, ..Note::new(Author::Worker, NoteKind::Done, commit(1), None) };
        for (answers, is_done) in [(0, false), (1, true)] {
            let done = Note { answers: Some(answers), ..done.clone() };
            let standing = Standing::of(vec![review.clone(), done], commit(1));
            assert_eq!(standing.report().is_some(), is_done);
            assert_eq!(standing.sent_back().is_none(), is_done);
        }
    }

    #[test]
    fn an_approval_follows_syncs_in_either_order_and_no_other_commit() {
        let sync = (NoteKind::Synced { from: commit(1) }, 2);
        let approval = (NoteKind::Approved, 1);
        assert!(after(&[approval.clone(), sync.clone()], 2).approval.is_some());
        assert!(after(&[sync.clone(), approval.clone()], 2).approval.is_some());
        assert!(after(&[approval.clone(), sync], 3).approval.is_none());
        assert!(after(&[approval, (NoteKind::Changes, 1)], 1).approval.is_none());
    }

    #[test]
    fn a_review_stands_through_commits_until_the_next_done() {
        let review = [(NoteKind::Done, 1), (NoteKind::Changes, 1)];
        assert!(after(&review, 1).report().is_none() && after(&review, 2).sent_back().is_some());
        assert!(after(&[&review[..], &[(NoteKind::Stuck, 2)]].concat(), 2).sent_back().is_some());
        assert!(after(&[&review[..], &[(NoteKind::Done, 2)]].concat(), 2).returns().is_empty());
    }

    #[test]
    fn a_failure_is_told_until_both_a_commit_and_a_report() {
        let failure = (NoteKind::Failed, 1);
        assert_eq!(after(std::slice::from_ref(&failure), 2).returns().len(), 1);
        assert_eq!(after(&[failure.clone(), (NoteKind::Done, 1)], 1).returns().len(), 1);
        assert_eq!(after(&[failure, (NoteKind::Done, 2)], 2).returns().len(), 0);
    }
}
