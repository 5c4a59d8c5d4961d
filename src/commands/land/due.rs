//! Which worktrees `land --all` and `land --ready` take.

use super::{Selection, no_target, verify};
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Files, Scope};
use crate::session::Session;
use crate::store::ReportKind;
use crate::tasks::{self, StateFile, TaskProgress};
use crate::worktree::stack::{self, StackedOn};
use crate::worktree::{Judgement, State, Worktree, problems, state};

pub enum Due {
    Now,
    /// With what to say of it, unless it is plainly not meant.
    Not(Option<Finding>),
}

pub fn judge(
    session: &Session,
    worktree: &Worktree,
    into: Option<&Branch>,
    selection: &Selection,
) -> Result<Due> {
    let repo = &session.repo;
    let is_dirty = || {
        let dirt = worktree.sound().map(|checkout| repo.dirt(checkout, Scope::Quick));
        dirt.is_some_and(|dirt| !dirt.is_ok_and(|dirt| dirt.paths().is_empty()))
    };
    let report = worktree.report(repo, is_dirty)?;
    let is_done = report.as_ref().is_some_and(|report| report.kind == ReportKind::Done);
    if *selection == Selection::Ready && !is_done {
        return Ok(Due::Not(None));
    }

    let lacks_target = worktree.assignment.is_none() && into.is_none();
    let judged = state::judge(session, worktree, into)?;
    let remark = match (judged.state(), report) {
        _ if worktree.is_personal(&judged.policy) => None,
        (_, Some(report)) if !is_done => Some(problems::stuck(report.note.as_deref())),
        _ if worktree.is_finishing_merge() => worktree.unfit(),
        (State::Empty, _) => Some(verify::empty(worktree, &judged)),
        (State::Landed, _) if lacks_target => None,
        _ if lacks_target => Some(no_target(worktree, &judged)),
        (State::Unlanded, None) if let Some(task) = unfinished(session, worktree, &judged)? => {
            Some(task)
        }
        _ if let Some(waiting) = waits_for_parent(session, worktree, selection)? => Some(waiting),
        _ => return Ok(Due::Now),
    };
    Ok(Due::Not(remark))
}

fn waits_for_parent(
    session: &Session,
    worktree: &Worktree,
    selection: &Selection,
) -> Result<Option<Finding>> {
    let StackedOn::Parent(parent) = stack::stacked_on(session, worktree)? else { return Ok(None) };
    let is_passed_over = matches!(judge(session, &parent, None, selection)?, Due::Not(_));
    let message = format!("it is stacked on {}, which is not ready", parent.name);
    Ok(is_passed_over.then(|| Finding::error(Code::Unlanded, message)))
}

/// A worker that commits task by task is clean between two of them.
fn unfinished(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Option<Finding>> {
    let Some(tip) = worktree.head.commit else { return Ok(None) };
    let files = Files::of_commit(&session.repo, tip)?;
    let changes = judged.own_changes(&session.repo, tip)?;

    let layout = &judged.policy.state;
    for item in tasks::among(&files, layout, changes.iter().map(|change| &change.path))? {
        let task = TaskProgress::of(StateFile::read(&files, &item)?, layout);
        if task.is_in_progress() {
            let message = format!("{} is in progress ({}/{})", task.path, task.done, task.total);
            let hint = format!("`{}` lands it as it is", judged.land_command(worktree));
            return Ok(Some(Finding::error(Code::Unfinished, message).hint(hint)));
        }
    }
    Ok(None)
}
