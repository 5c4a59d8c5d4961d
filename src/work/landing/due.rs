//! Whether a worktree that was not named is to be landed now.

use super::objection::Objection;
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Files, Repo, Scope};
use crate::policy::task_files::{self, StateFile, TaskProgress};
use crate::task::store::{ReportKind, WorkerReport};
use crate::work::worktree::{Judgement, State, Worktree, problems, returns};

#[expect(clippy::large_enum_variant, reason = "it is only ever returned")]
pub enum Due {
    Now,
    /// With what to say of it, unless it is plainly not meant.
    Not(Option<Finding>),
}

/// Its worker's report, as it stands with the files as they are now.
pub fn report(repo: &Repo, worktree: &Worktree) -> Result<Option<WorkerReport>> {
    worktree.report(repo, || match worktree.sound() {
        Some(checkout) => Ok(!repo.dirt(checkout, Scope::Quick)?.paths().is_empty()),
        None => Ok(false),
    })
}

/// Refuses with `moved` if the work has been sent back since its task had `notes_read` notes.
pub fn require_no_late_review(repo: &Repo, worktree: &Worktree, notes_read: usize) -> Result<()> {
    match worktree.standing(repo)?.sent_back() {
        Some(note) if note.position >= notes_read => Err(problems::moved("its review").into()),
        _ => Ok(()),
    }
}

/// Whether `--ready` has any reason to look at a worktree with this report.
pub fn is_done(report: Option<&WorkerReport>) -> bool {
    report.is_some_and(|report| report.kind == ReportKind::Done)
}

/// `has_target` says whether the worktree was given one, by an assignment or by `--into`.
pub fn judge(
    repo: &Repo,
    worktree: &Worktree,
    judged: &Judgement,
    report: Option<&WorkerReport>,
    has_target: bool,
) -> Result<Due> {
    if worktree.is_personal(&judged.policy) {
        return Ok(Due::Not(None));
    }
    if let Some(stuck) = report.filter(|report| report.kind == ReportKind::Stuck) {
        return Ok(Due::Not(Some(problems::stuck(stuck.note.as_deref()))));
    }
    if let Some(cause) =
        returns::sent_back(repo, worktree)?.filter(|_| judged.work.state == State::Unlanded)
    {
        return Ok(Due::Not(Some(cause)));
    }
    if worktree.is_finishing_merge() {
        return Ok(Due::Not(worktree.unfit()));
    }

    Ok(match judged.state() {
        State::Empty => Due::Not(Some(Objection::Empty.against(worktree, judged))),
        State::Landed if !has_target => Due::Not(None),
        _ if !has_target => Due::Not(Some(Objection::NoTarget.against(worktree, judged))),
        State::Unlanded if report.is_none() => {
            unfinished(repo, worktree, judged)?.map_or(Due::Now, |task| Due::Not(Some(task)))
        }
        _ => Due::Now,
    })
}

/// A worker that commits task by task is clean between two of them.
fn unfinished(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Result<Option<Finding>> {
    let files = Files::of_commit(repo, judged.work.tip)?;
    let changes = judged.work.workers_changes(repo)?;
    let layout = &judged.policy.state;

    for item in task_files::among(&files, layout, changes.iter().map(|change| &change.path))? {
        let task = TaskProgress::of(StateFile::read(&files, &item)?, layout);
        if task.is_in_progress() {
            let message = format!("{} is in progress ({}/{})", task.path, task.done, task.total);
            let hint = hint!("`{}` lands it as it is", judged.land_command(worktree));
            return Ok(Some(Finding::error(Code::Unfinished, message).hint(hint)));
        }
    }
    Ok(None)
}
