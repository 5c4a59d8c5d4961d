//! Keeping a refusal in its task's record and in the log, so that the owner can read it in the morning.

use super::Override;
use crate::finding::{Code, Error, Finding, Party, Result, Severity};
use crate::git::{Oid, Repo};
use crate::task::store::{Author, Event, EventKind, Note, NoteKind};
use crate::work::steps::Effects;
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// Reports a refusal of `worktree`. The same one as last time is not logged again.
pub fn report(transaction: &Transaction<'_>, worktree: &Worktree, error: &Error) {
    let findings = error.findings();
    if !transaction.is_dry_run() {
        // The refusal is what matters, and its cause may be that nothing can be written.
        let _ = store(transaction, worktree, &findings);
    }
    transaction.remark(findings);
}

fn store(transaction: &Transaction<'_>, worktree: &Worktree, findings: &[Finding]) -> Result<()> {
    let repo = transaction.repo;
    let Some(note) = note(repo, worktree, findings)? else { return Ok(()) };
    let standing = worktree.standing(repo)?;
    // The gate and the reviewer have stored and logged what they sent back.
    let is_reviewers = findings
        .iter()
        .all(|finding| finding.code == Code::Returned && finding.party == Party::Worker);
    if is_reviewers || standing.failure.iter().any(|failure| failure.text == note.text) {
        return Ok(());
    }

    let mut effects = Effects::default();
    if standing.refusal.as_ref().is_none_or(|last| last.text != note.text) {
        let errors = findings.iter().filter(|finding| finding.is_error());
        effects.log(worktree, errors.map(|error| event(EventKind::Refused, worktree, error)));
    }
    if standing.refusal.is_none_or(|last| last.text != note.text || last.kind != note.kind) {
        effects.note(worktree, note);
    }
    // Nothing rests on it, so it needs no journal.
    effects.apply(repo)
}

/// For the refusal of a worker's report, which says nothing lasting of its work.
pub fn log(repo: &Repo, worktree: &Worktree, findings: &[Finding]) -> Result<()> {
    let mut effects = Effects::default();
    for error in findings.iter().filter(|finding| finding.is_error()) {
        let event = event(EventKind::Refused, worktree, error);
        // The log takes an id once, however often the worker tries.
        let id =
            Oid::digest(format!("{} {:?} {}", event.name, event.commit, event.detail).as_bytes())?
                .to_string();
        effects.log(worktree, [Event { id, ..event }]);
    }
    effects.apply(repo)
}

/// `None` if there is no error, or no work for it to be about.
pub fn note(repo: &Repo, worktree: &Worktree, findings: &[Finding]) -> Result<Option<Note>> {
    let errors =
        findings.iter().filter(|finding| finding.is_error() && finding.code != Code::NotFound);
    let (Some(first), Some(tip)) = (
        errors.clone().min_by_key(|error| (error.party, error.code != Code::ChangesTests)),
        worktree.head.commit,
    ) else {
        return Ok(None);
    };

    let target_tip = worktree.assigned_target().map_or(Ok(None), |target| repo.tip(target))?;
    let kind =
        NoteKind::Refused { code: first.code.name().to_owned(), party: first.party, target_tip };
    let causes: Vec<_> = errors
        .filter(|error| error.party == first.party)
        .map(|error| error.message.as_str())
        .collect();
    Ok(Some(Note::new(Author::Owner, kind, tip, Some(causes.join("\n")))))
}

/// An event for each warning with which work has been delivered. The gate logs `flaky` itself.
pub fn warning_events(
    accept: &[Override],
    worktree: &Worktree,
    findings: &[Finding],
) -> Vec<Event> {
    let warnings = findings.iter().filter(|finding| {
        finding.severity == Severity::Warning && finding.code != Code::Flaky
            || finding.code == Code::Squashed
    });
    let kind = |code| {
        if Override::is_among(accept, code) { EventKind::Accepted } else { EventKind::Warned }
    };
    warnings.map(|warning| event(kind(warning.code), worktree, warning)).collect()
}

/// An event that gives a finding's code and its words.
pub fn event(kind: EventKind, worktree: &Worktree, finding: &Finding) -> Event {
    let detail = format!("{}: {}", finding.code.name(), finding.message);
    Event::new(kind, &worktree.name, worktree.head.commit, &detail)
}
