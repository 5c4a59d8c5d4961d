//! Having the user's own reviewer read work that has passed the gate.

use super::objection::Objection;
use super::overrides::Override;
use crate::decisions::rules::Range;
use crate::decisions::triage::Triage;
use crate::decisions::triage::judge::{Judge, Review, ReviewVerdict, Submission};
use crate::finding::{Code, Context, Finding, Party, Result, Severity, hint, refuse_on_error};
use crate::task::session::Session;
use crate::task::store::{Author, Event, EventKind, Note, NoteKind, Standing};
use crate::work::steps::Effects;
use crate::work::transaction::Transaction;
use crate::work::worktree::returns::Return;
use crate::work::worktree::{Judgement, Worktree, returns};

/// Whether a reviewer has yet to see this change. A person's approval needs no second opinion.
pub fn is_due(standing: &Standing) -> bool {
    standing.approval.is_none() && standing.clearance.is_none() && standing.question.is_none()
}

/// What a reviewer is asked; `None` if the change is too large to be shown whole.
pub fn prompt(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    holds: &[Finding],
) -> Result<Option<String>> {
    let repo = &session.repo;
    let start = judged.work.start.context("it has no history in common with its target")?;
    let standing = worktree.standing(repo)?;
    let submission = Submission {
        task: worktree.assignment.as_ref().and_then(|assignment| assignment.task.as_deref()),
        report: standing.report().and_then(|report| report.note),
        last_review: standing.last_sent_back.and_then(|note| note.text),
        owners_words: returns::owners_words(repo, worktree)?,
        holds: holds
            .iter()
            .filter(|hold| hold.code != Code::Unreviewed)
            .map(|hold| hold.message.as_str())
            .collect(),
        range: &Range::of_commits(repo, start, judged.work.tip)?,
    };
    Ok(Triage::new(&judged.policy, Some(repo), session.environment.today())?
        .prompt_for_review(&submission))
}

/// Has the `reviewer`, if there is one, read work that has passed the gate. Refuses unless that releases
/// all of its `holds`, and else returns them as warnings.
pub fn weigh(
    transaction: &Transaction<'_>,
    reviewer: Option<&Judge>,
    worktree: &Worktree,
    judged: &Judgement,
    mut holds: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let Some(reviewer) = reviewer else { return refuse_on_error(holds) };
    if transaction.is_dry_run() || !is_due(&worktree.standing(transaction.repo)?) {
        return refuse_on_error(holds);
    }

    let review = match prompt(transaction.session, worktree, judged, &holds)? {
        Some(prompt) => transaction.unlocked(|| Ok(reviewer.review(&prompt)))?,
        None => Ok(Review {
            verdict: ReviewVerdict::Ask,
            text: "the change is too large to be shown to a reviewer whole".into(),
        }),
    };
    let Review { verdict, text } = match review {
        Ok(review) => review,
        Err(cause) => {
            let hint = hint!(
                "the work waits; `{}` shows what was asked",
                worktree.command("review").with("--print-prompt")
            );
            holds.push(
                Finding::error(Code::JudgeFailed, format!("the reviewer {cause}"))
                    .hint(hint)
                    .for_party(Party::Machine),
            );
            return refuse_on_error(holds);
        }
    };

    let (kind, words) = match verdict {
        ReviewVerdict::Approve => (NoteKind::Cleared, "approves"),
        ReviewVerdict::Changes => (NoteKind::Changes, "asks for changes"),
        ReviewVerdict::Ask => (NoteKind::Asked, "asks the owner"),
    };
    let tip = judged.work.tip;
    let note = Note::new(Author::Reviewer, kind, tip, Some(text.clone()));
    let mut effects = Effects::default();
    effects.note(worktree, note.clone());
    effects.log(
        worktree,
        [Event::new(
            EventKind::Reviewed,
            &worktree.name,
            Some(tip),
            &format!("the reviewer {words}: {text}"),
        )],
    );
    transaction.store(&worktree.name, effects)?;

    match verdict {
        ReviewVerdict::Approve => refuse_on_error(
            holds.into_iter().map(|hold| Override::apply(&Override::FOR_A_REVIEWER, hold)),
        ),
        ReviewVerdict::Changes => {
            let cause = Return::of(&note).context("a review sends work back")?.finding();
            Err(cause
                .with_severity(Severity::Error)
                .hint("its worker is told, and mends it")
                .for_party(Party::Worker)
                .into())
        }
        ReviewVerdict::Ask => {
            holds.retain(|hold| hold.code != Code::Unreviewed);
            holds.push(Objection::Asked(text).against(worktree, judged));
            refuse_on_error(holds)
        }
    }
}
