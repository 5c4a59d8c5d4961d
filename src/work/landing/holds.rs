//! Work that waits for the owner's word, since passing the gate is not enough for it.

use super::inspection::Inspection;
use super::objection::Objection;
use super::overrides::Override;
use crate::finding::{Code, Finding, Result};
use crate::git::Repo;
use crate::task::session::Session;
use crate::task::store::{NoteKind, Standing};
use crate::work::worktree::{Judgement, Worktree};

/// The refusals that are overruled for this work: the `given` ones, those that its terms accept in
/// advance, and the holds that an approval has released.
pub fn accepted(repo: &Repo, worktree: &Worktree, given: &[Override]) -> Result<Vec<Override>> {
    let standing = worktree.standing(repo)?;
    let in_advance = worktree.assignment.iter().flat_map(|assignment| &assignment.accept);
    let is_released = |hold: &Override| {
        standing.approval.is_some()
            || standing.clearance.is_some() && Override::FOR_A_REVIEWER.contains(hold)
            || in_advance.clone().any(|code| code == hold.code().name())
    };
    Ok(given.iter().copied().chain(Override::HOLDS.into_iter().filter(is_released)).collect())
}

/// What the gate has found of the work's tests, if that still holds.
pub fn changed_tests(standing: &Standing) -> Option<Objection> {
    let note = standing.refusal.as_ref()?;
    let is_about_tests =
        matches!(&note.kind, NoteKind::Refused { code, .. } if code == Code::ChangesTests.name());
    let first_cause =
        note.text.as_deref()?.lines().find(|line| line.contains("passes only with"))?;
    is_about_tests.then(|| Objection::ChangesTests(first_cause.to_owned()))
}

/// Each hold that stands, as far as that is known without a run of the gate.
pub fn standing(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let mut holds = Inspection { session, worktree, judged }.holds()?;
    holds.extend(changed_tests(&worktree.standing(repo)?));

    let accepted = accepted(repo, worktree, &[])?;
    let findings =
        holds.into_iter().map(|hold| Override::apply(&accepted, hold.against(worktree, judged)));
    Ok(findings.filter(Finding::is_error).collect())
}
