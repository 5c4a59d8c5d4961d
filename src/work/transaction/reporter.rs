//! What a command has done and found so far, and telling the user as it goes.

use std::cell::RefCell;

use serde::Serialize;

use crate::base::progress::Steps;
use crate::finding::{Code, Finding, Party};
use crate::work::steps::{Action, Done};

/// Told how a long command is getting on.
pub trait Progress: Steps {
    fn waiting(&self, why: &str);
    /// Asked between two rounds of a landing, whether to leave the rest to a later command.
    fn wants_pause(&self, _so_far: &Outcome) -> bool {
        false
    }

    /// Offered the results that are new. Returns whether it has shown them.
    fn show(&self, _news: &Outcome) -> bool {
        false
    }
}

/// The report of an owner's command.
#[derive(Default, Serialize)]
pub struct Outcome {
    pub dry_run: bool,
    pub done: Vec<Done>,
    /// The size of the trash, after a command that may have changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trash_bytes: Option<u64>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub shown: Shown,
}

/// What a command has come to for one worktree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskResult {
    /// The command has not come to it, or has only passed over it.
    Untouched,
    Changed,
    /// Its work does not fit on its target, and needs a sync.
    Conflict,
    Refused(Party),
}

impl Outcome {
    /// With the errors that are about no worktree, since those have stopped the command for all.
    pub fn findings_about<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |finding| {
            finding.worktree.as_ref().map_or(finding.is_error(), |about| about == name)
        })
    }

    pub fn has_done(&self, name: &str, action: Action) -> bool {
        self.done.iter().any(|done| done.name == name && done.kind.action() == action)
    }

    pub fn has_changed(&self, name: &str) -> bool {
        self.done.iter().any(|done| done.name == name && done.kind.action() != Action::Unchanged)
    }

    /// Where several objections stand, the worker's count, since it can mend those meanwhile.
    pub fn result_for(&self, name: &str) -> TaskResult {
        let errors = self.findings_about(name).filter(|finding| finding.is_error());
        let is_conflict = |error: &Finding| matches!(error.code, Code::Conflict | Code::Diverged);
        match errors.min_by_key(|error| (error.party, is_conflict(error))) {
            Some(error) if error.party == Party::Worker && is_conflict(error) => {
                TaskResult::Conflict
            }
            Some(error) => TaskResult::Refused(error.party),
            None if self.has_changed(name) => TaskResult::Changed,
            None => TaskResult::Untouched,
        }
    }
}

/// How many of the first results and findings the user has seen already.
#[derive(Clone, Copy, Default)]
pub struct Shown {
    pub done: usize,
    pub findings: usize,
}

pub(super) struct Reporter<'a> {
    progress: &'a dyn Progress,
    outcome: RefCell<Outcome>,
    /// The worktree that new findings are about, unless they name another.
    subject: RefCell<Option<String>>,
}

/// A point in the report.
pub(super) struct Bookmark {
    done: usize,
    findings: usize,
}

impl<'a> Reporter<'a> {
    pub fn new(progress: &'a dyn Progress, dry_run: bool) -> Self {
        let outcome = Outcome { dry_run, ..Outcome::default() };
        Self { progress, outcome: outcome.into(), subject: RefCell::default() }
    }

    pub fn add_done(&self, done: Done) {
        self.outcome.borrow_mut().done.push(done);
    }

    /// A plan that is made again says its warnings once.
    pub fn add_findings(&self, findings: impl IntoIterator<Item = Finding>) {
        let mut outcome = self.outcome.borrow_mut();
        for mut finding in findings {
            finding.worktree = finding.worktree.or_else(|| self.subject.borrow().clone());
            if !outcome.findings.contains(&finding) {
                outcome.findings.push(finding);
            }
        }
    }

    /// Runs `job` with `name` as the subject of its findings.
    pub fn about<T>(&self, name: &str, job: impl FnOnce() -> T) -> T {
        let outer = self.subject.replace(Some(name.to_owned()));
        let result = job();
        self.subject.replace(outer);
        result
    }

    pub fn has_done(&self, name: &str, action: Action) -> bool {
        self.outcome.borrow().has_done(name, action)
    }

    /// Shows what is new. It comes before anything that takes a while, since the command may be
    /// stopped there.
    pub fn flush(&self) {
        let mut outcome = self.outcome.borrow_mut();
        let news = Outcome {
            dry_run: outcome.dry_run,
            done: outcome.done[outcome.shown.done..].to_vec(),
            findings: outcome.findings[outcome.shown.findings..].to_vec(),
            ..Outcome::default()
        };

        let has_news = !news.done.is_empty() || !news.findings.is_empty();
        if has_news && self.progress.show(&news) {
            outcome.shown = Shown { done: outcome.done.len(), findings: outcome.findings.len() };
        }
    }

    pub fn wants_pause(&self) -> bool {
        self.progress.wants_pause(&self.outcome.borrow())
    }

    pub fn bookmark(&self) -> Bookmark {
        let outcome = self.outcome.borrow();
        Bookmark { done: outcome.done.len(), findings: outcome.findings.len() }
    }

    /// Drops the unseen warnings of a plan that came to nothing, since the next plan gives its own.
    pub fn forget_since(&self, bookmark: &Bookmark) {
        let mut outcome = self.outcome.borrow_mut();
        if outcome.done.len() == bookmark.done {
            let kept = bookmark.findings.max(outcome.shown.findings);
            outcome.findings.truncate(kept);
        }
    }

    pub fn into_outcome(self) -> Outcome {
        self.outcome.into_inner()
    }
}
