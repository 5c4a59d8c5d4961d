//! For all that is not moving: why, and the command that moves it.

use std::collections::BTreeMap;

use super::outlook::Observed;
use super::row::{PublishedState, Row};
use crate::base::wording;
use crate::finding::{Code, Finding, Hint, Next, Party, Result, Severity, hint};
use crate::git::{Repo, Scope};
use crate::policy::Deliver;
use crate::policy::record_numbers;
use crate::task::session::Session;
use crate::task::store::{Note, NoteKind, ReportKind};
use crate::work::landing::inspection::Inspection;
use crate::work::landing::{objection, turn};
use crate::work::worktree::returns::{Return, ReturnKind};
use crate::work::worktree::{Judgement, Planned, State, Worktree, obstacles, problems, returns};

/// What there is to say of one worktree.
pub fn on(
    session: &Session,
    Observed { worktree, row, judged }: &Observed<'_>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let Some(judged) = judged else { return Ok(findings) };

    if row.has_reported(ReportKind::Stuck) {
        let why = row.report.as_ref().and_then(|report| report.note.as_deref());
        let is_given_up = worktree.standing(&session.repo)?.is_given_up();
        let hint = if is_given_up || why.is_some_and(|why| why.contains('?')) {
            returns::answer_to_stuck(worktree, is_given_up)
        } else {
            way_past_obstacle(worktree, row, judged)
        };
        findings.push(problems::stuck(why).hint(hint));
    } else {
        findings
            .extend(row.returned.iter().filter_map(|cause| returned(worktree, row, judged, cause)));
    }
    if row.is_merging {
        return Ok(findings);
    }

    // A pull request that was merged with changes conflicts with its own squash.
    if !row.conflicts.is_empty() && row.published != Some(PublishedState::Gone) {
        let message =
            format!("it conflicts with {} in {}", judged.target, wording::list(&row.conflicts));
        findings.push(Finding::warning(Code::Conflict, message).hint(hand_over(worktree, judged)));
    }
    if row.published == Some(PublishedState::Gone) && judged.work.state == State::Unlanded {
        findings.push(remote_gone(worktree, judged));
    }
    findings.extend(row.refusal.clone());
    if row.has_reported(ReportKind::Done) {
        findings.extend(row.holds.iter().cloned().map(Finding::into_warning));
    }
    if is_finished(row) {
        let turn = turn::out_of_turn(session, worktree, &judged.target, &Planned::default())?;
        let unreviewed = Inspection { session, worktree, judged }.unreviewed()?;
        let waits_for = unreviewed.map(|objection| objection.against(worktree, judged)).or(turn);
        findings.extend(waits_for.map(|finding| finding.with_severity(Severity::Note)));
    }
    Ok(findings)
}

/// Whether its worker is done, and nothing is known against the work.
fn is_finished(row: &Row) -> bool {
    row.has_reported(ReportKind::Done)
        && row.state == Some(State::Unlanded)
        && !row.has_failed
        && row.refusal.is_none()
        && row.held.is_empty()
        && row.conflicts.is_empty()
        && row.published != Some(PublishedState::Current)
}

/// What there is to say of several at once: the work that is ready, and new records that share a number.
pub fn among(session: &Session, observed: &[Observed<'_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut ready: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut numbers = BTreeMap::new();

    for Observed { worktree, row, judged } in observed {
        let Some(judged) = judged else { continue };
        let is_free = row.is_assigned
            && row.on.is_none()
            && matches!(Inspection { session, worktree, judged }.unreviewed(), Ok(None));
        if is_finished(row) && is_free {
            let command = if judged.policy.worktrees.deliver == Deliver::Publish {
                "publish"
            } else {
                "land"
            };
            ready.entry(command).or_default().push(&row.name);
        }

        // A policy whose records cannot be listed is reported as that.
        let added = record_numbers::added(&judged.policy, &row.changes).unwrap_or_default();
        let mut clashes =
            record_numbers::taken_on_target(&judged.policy, &added).unwrap_or_default();
        for (slot, path) in added {
            match numbers.insert((&judged.target, slot), (path.clone(), &row.name)) {
                Some((other, name)) if other != path => {
                    clashes.push(record_numbers::clash(&path, format!("{other} of {name}")))
                }
                _ => {}
            }
        }
        findings.extend(clashes.into_iter().map(|clash| clash.about(&row.name)));
    }

    for (command, names) in ready {
        let message = format!("ready to {command}: {}", wording::list(names));
        findings
            .push(Finding::note(Code::Ready, message).hint(Next::owner(command).with("--ready")));
    }
    findings
}

/// The last refusal of the work, unless its cause is gone, or is one that `status` finds by itself.
pub fn standing_refusal(
    repo: &Repo,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Option<Finding>> {
    let Some(Note { kind: NoteKind::Refused { code, party, target_tip }, text, .. }) =
        worktree.standing(repo)?.refusal
    else {
        return Ok(None);
    };
    let code =
        Code::ALL.iter().copied().find(|known| known.name() == code).unwrap_or(Code::Failure);

    let stands = match (code, party) {
        (Code::Dirty | Code::WouldOverwrite, Party::Owner) => is_target_in_the_way(repo, judged)?,
        (_, Party::Machine) => target_tip.is_none_or(|tip| tip == judged.target_tip),
        (
            Code::DeniedPath
            | Code::BreaksRule
            | Code::PrivateFile
            | Code::ConflictMarkers
            | Code::MassDeletion
            | Code::UnpushedSubmodule
            | Code::StrayChange
            | Code::ForeignPath
            | Code::Rejected,
            _,
        ) => true,
        _ => false,
    };
    let deliver = match judged.policy.worktrees.deliver {
        // `land` asks no reviewer.
        _ if code == Code::JudgeFailed => worktree.command("queue"),
        Deliver::Publish => worktree.command("publish"),
        Deliver::Land => judged.land_command(worktree),
    };
    let message = format!("it was refused: {}", wording::shorten(&text.unwrap_or_default(), 1600));
    let hint = hint!("`{}` tries again, and says what would mend it", deliver);
    Ok(stands.then(|| Finding::warning(code, message).hint(hint)))
}

/// Whether the target's checkout has something of its own where the work would change it.
fn is_target_in_the_way(repo: &Repo, judged: &Judgement) -> Result<bool> {
    let Some(holder) = repo.holder(&judged.target)? else { return Ok(false) };
    let dirt = repo.dirt(&holder, Scope::Tracked)?;
    let obstacles = obstacles::to_move(repo, &holder, None, &judged.work.changes(repo)?, &dirt)?;
    Ok(!obstacles.is_empty() || !dirt.staged.is_empty())
}

fn hand_over(worktree: &Worktree, judged: &Judgement) -> Hint {
    hint!("{} leaves that to its worker", worktree.sync_hint(&judged.target, "--hand-over"))
}

fn way_past_obstacle(worktree: &Worktree, row: &Row, judged: &Judgement) -> Hint {
    let target = &judged.target;
    let review = worktree.command("review").with("--changes TEXT");
    if let Some(mend) = judged.blocks.first().and_then(|block| block.hint.clone()) {
        return mend;
    }
    if !row.is_merging && !row.conflicts.is_empty() {
        return hint!("it conflicts with {target}: {}", hand_over(worktree, judged));
    }
    if !row.is_merging && (row.on.is_some() || !judged.work.drift.behind.is_empty()) {
        return hint!(
            "if it needs newer commits, {}; `{review}` answers it",
            worktree.sync_hint(target, "")
        );
    }
    hint!("`{}` shows how far it has come; `{review}` answers it", worktree.command("diff"))
}

fn returned(worktree: &Worktree, row: &Row, judged: &Judgement, cause: &Return) -> Option<Finding> {
    let start = worktree.command("run").with("-- AGENT");
    let to_worker = if row.is_running {
        "its worker is running".to_owned()
    } else {
        format!("start its worker with `{start}`, and have that read `git msd brief`")
    };

    match cause.kind {
        ReturnKind::Failure if !row.has_failed => None,
        ReturnKind::Failure => {
            let again = judged.land_command(worktree);
            let hint = hint!(
                "{}; {to_worker}; `{again}` tries it again",
                objection::way_to_mend(worktree, judged)
            );
            Some(cause.finding().into_warning().hint(hint))
        }
        _ => Some(cause.finding().hint(to_worker)),
    }
}

fn remote_gone(worktree: &Worktree, judged: &Judgement) -> Finding {
    let message =
        format!("its remote branch is gone, and {} is not seen to have its work", judged.target);
    let [reap, abandon, publish] =
        ["reap --fetch", "reap --abandon", "publish"].map(|command| worktree.command(command));
    let hint = hint!(
        "if it was merged, `{}`, or with changes, `{abandon}`, which keeps it in the trash; if not, `{publish}`",
        reap
    );
    Finding::warning(Code::RemoteGone, message).hint(hint)
}
