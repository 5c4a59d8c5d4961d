//! Keeping a refusal in its task's record and in the log, so that the owner can read it in the morning.

use crate::finding::{Code, Error, Finding, Result};
use crate::git::Repo;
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
    if standing.failure.iter().any(|failure| failure.text == note.text) {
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

/// `None` if there is no error, or no work for it to be about.
pub fn note(repo: &Repo, worktree: &Worktree, findings: &[Finding]) -> Result<Option<Note>> {
    let errors =
        findings.iter().filter(|finding| finding.is_error() && finding.code != Code::NotFound);
    let (Some(first), Some(tip)) =
        (errors.clone().min_by_key(|error| error.party), worktree.head.commit)
    else {
        return Ok(None);
    };

    let target_tip = worktree.assigned_target().map_or(Ok(None), |target| repo.tip(target))?;
    let kind =
        NoteKind::Refused { code: first.code.name().to_owned(), party: first.party, target_tip };
    let causes: Vec<_> = errors.map(|error| error.message.as_str()).collect();
    Ok(Some(Note::new(Author::Owner, kind, tip, Some(causes.join("\n")))))
}

/// An event that gives a finding's code and its words.
pub fn event(kind: EventKind, worktree: &Worktree, finding: &Finding) -> Event {
    let detail = format!("{}: {}", finding.code.name(), finding.message);
    Event::new(kind, &worktree.name, worktree.head.commit, &detail)
}
