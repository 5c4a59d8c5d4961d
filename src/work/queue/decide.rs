//! What to do next about one task: a pure function of what has been observed.

use crate::base::repo_path::RepoPath;
use crate::task::store::Attempts;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    /// Its worker has yet to finish, or to answer a review or a conflict.
    #[default]
    Open,
    /// The gate has refused it, and its worker has not answered.
    Failed {
        is_behind: bool,
        /// Whether that was before this queue began, since when its cause may have gone.
        is_old: bool,
    },
    Done,
    Stuck,
    /// A queue has called it stuck.
    GivenUp,
    Published,
    /// It is published, and has come to conflict with its target.
    Outdated,
    Landed,
    /// Its folder or its assignment is damaged.
    Unfit,
}

/// How it stands to the work that it is stacked on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Below {
    #[default]
    Nothing,
    Unfinished,
    /// It is finished, and this worktree lacks some of it.
    Lacking,
}

/// Why the last command has left the task as it is now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// It does not fit on its target.
    Conflict,
    /// Its worker can mend it.
    Mendable,
    /// A sync had nothing to bring, or its worker's own files were in the way.
    SyncFailed,
    /// Without the target's commits, a worker would be asked to mend what it cannot see.
    SyncRefused,
    /// It waits for a person, or for other work.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub stage: Stage,
    pub below: Below,
    pub has_task: bool,
    /// Whether a process stands in it.
    pub is_occupied: bool,
    pub attempts: Attempts,
    pub refusal: Option<Refusal>,
    /// Whether a task has yet to land that it is to start after.
    pub has_prerequisite: bool,
    /// Whether it should get its target's newest commits, or its `setup`, before an agent starts.
    pub wants_preparing: bool,
    /// The paths that its work changes, once that is done.
    pub changed: Vec<RepoPath>,
    /// The paths of the conflicts that it has been handed.
    pub contested: Vec<RepoPath>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Agents {
    None,
    Ready,
    /// There is a command, but the queue starts it no more.
    Halted,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub agents: Agents,
    pub attempts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Close the record of an agent whose queue has died.
    Recover,
    Deliver,
    Reap,
    Sync,
    SendBack,
    Prepare,
    Start,
    GiveUp,
    Stay(Why),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    Finished,
    Unfit,
    Stuck,
    Refused,
    Occupied,
    NoAgent,
    Halted,
    NoTask,
    Below,
    Prerequisite,
    Outdated,
}

pub fn next(facts: &Facts, limits: Limits) -> Step {
    if facts.attempts.open.is_some() {
        return Step::Recover;
    }
    let has_agent = limits.agents != Agents::None;
    let may_sync = !facts.is_occupied
        && limits.agents != Agents::Halted
        && facts.below != Below::Unfinished
        && facts.refusal != Some(Refusal::SyncFailed);

    match (facts.stage, facts.refusal) {
        (Stage::Unfit, _) => Step::Stay(Why::Unfit),
        (Stage::Stuck, _) => Step::Stay(Why::Stuck),
        (Stage::Landed, None) => Step::Reap,
        (Stage::Landed | Stage::Published, _) => Step::Stay(Why::Finished),

        (_, Some(Refusal::SyncRefused)) => Step::Stay(Why::Refused),

        (Stage::Outdated, _) if may_sync && has_agent => Step::Sync,
        (Stage::Outdated, _) => Step::Stay(Why::Outdated),

        (Stage::Done, None) => Step::Deliver,
        (Stage::Done, Some(Refusal::Mendable)) => Step::SendBack,
        (Stage::Done, Some(Refusal::Conflict)) if may_sync => Step::Sync,
        (Stage::Done, Some(Refusal::Conflict)) if facts.is_occupied => Step::Stay(Why::Occupied),
        (Stage::Done, Some(_)) if may_sync && facts.below == Below::Lacking => Step::Sync,
        (Stage::Done, Some(_)) => Step::Stay(Why::Refused),

        (Stage::Failed { is_old: true, .. }, None) if !has_agent => Step::Deliver,
        (Stage::Failed { is_behind: true, .. }, _) if may_sync && !facts.attempts.is_synced => {
            Step::Sync
        }
        (Stage::GivenUp, _) if !has_agent || facts.attempts.spent >= limits.attempts => {
            Step::Stay(Why::Stuck)
        }
        (Stage::Open | Stage::Failed { .. } | Stage::GivenUp, _) => for_a_worker(facts, limits),
    }
}

fn for_a_worker(facts: &Facts, limits: Limits) -> Step {
    let Attempts { started, spent, .. } = facts.attempts;
    let has_tried_to_sync = facts.refusal == Some(Refusal::SyncFailed);

    if facts.is_occupied {
        return Step::Stay(Why::Occupied);
    }
    if limits.agents == Agents::None {
        return Step::Stay(Why::NoAgent);
    }
    if !facts.has_task {
        return Step::Stay(Why::NoTask);
    }
    if spent >= limits.attempts {
        return Step::GiveUp;
    }
    if facts.has_prerequisite {
        return Step::Stay(Why::Prerequisite);
    }
    if limits.agents == Agents::Halted {
        return Step::Stay(Why::Halted);
    }
    match facts.below {
        Below::Unfinished => return Step::Stay(Why::Below),
        Below::Lacking if !has_tried_to_sync => return Step::Sync,
        // Once it has begun, it may be its own edits that are in the way.
        Below::Lacking if started == 0 => return Step::Stay(Why::Refused),
        Below::Lacking | Below::Nothing => {}
    }

    if facts.wants_preparing { Step::Prepare } else { Step::Start }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAILED: Stage = Stage::Failed { is_behind: true, is_old: false };

    fn step(has_agent: bool, change: impl FnOnce(&mut Facts)) -> Step {
        let mut facts = Facts { has_task: true, ..Facts::default() };
        change(&mut facts);
        next(
            &facts,
            Limits { agents: if has_agent { Agents::Ready } else { Agents::None }, attempts: 3 },
        )
    }

    #[test]
    fn finished_work_is_delivered_or_goes_back_by_its_refusal() {
        for (refusal, expected) in [
            (None, Step::Deliver),
            (Some(Refusal::Conflict), Step::Sync),
            (Some(Refusal::Mendable), Step::SendBack),
            (Some(Refusal::Other), Step::Stay(Why::Refused)),
            (Some(Refusal::SyncFailed), Step::Stay(Why::Refused)),
            (Some(Refusal::SyncRefused), Step::Stay(Why::Refused)),
        ] {
            assert_eq!(
                step(true, |facts| (facts.stage, facts.refusal) = (Stage::Done, refusal)),
                expected
            );
        }
    }

    #[test]
    fn a_conflict_waits_for_whoever_is_in_the_worktree() {
        let occupied = |facts: &mut Facts| {
            (facts.stage, facts.refusal) = (Stage::Done, Some(Refusal::Conflict));
            facts.is_occupied = true;
        };
        assert_eq!(step(true, occupied), Step::Stay(Why::Occupied));
    }

    #[test]
    fn failed_work_is_synced_once_and_then_started() {
        assert_eq!(step(true, |facts| facts.stage = FAILED), Step::Sync);
        assert_eq!(
            step(true, |facts| (facts.stage, facts.attempts.is_synced) = (FAILED, true)),
            Step::Start
        );
        assert_eq!(
            step(true, |facts| (facts.stage, facts.refusal) = (FAILED, Some(Refusal::SyncFailed))),
            Step::Start
        );
        assert_eq!(
            step(false, |facts| facts.stage = Stage::Failed { is_behind: true, is_old: true }),
            Step::Deliver
        );
    }

    #[test]
    fn nothing_changes_or_starts_where_a_process_stands() {
        for stage in [Stage::Open, FAILED, Stage::Done, Stage::GivenUp] {
            let facts = Facts {
                stage,
                below: Below::Lacking,
                has_task: true,
                is_occupied: true,
                refusal: Some(Refusal::Conflict),
                ..Facts::default()
            };
            assert!(matches!(step(true, |it| *it = facts), Step::Stay(_)), "{stage:?}");
        }
    }

    #[test]
    fn attempts_run_out() {
        assert_eq!(step(true, |facts| facts.attempts.spent = 3), Step::GiveUp);
        assert_eq!(
            step(true, |facts| (facts.stage, facts.attempts.spent) = (Stage::GivenUp, 3)),
            Step::Stay(Why::Stuck)
        );
        assert_eq!(
            step(true, |facts| (facts.stage, facts.attempts.spent) = (Stage::GivenUp, 2)),
            Step::Start
        );
    }

    #[test]
    fn a_task_waits_for_its_prerequisites_and_is_prepared_before_it_starts() {
        assert_eq!(step(true, |facts| facts.wants_preparing = true), Step::Prepare);
        assert_eq!(
            step(true, |facts| (facts.wants_preparing, facts.has_prerequisite) = (true, true)),
            Step::Stay(Why::Prerequisite)
        );
    }

    #[test]
    fn a_halted_queue_still_lands_but_hands_nothing_over() {
        let step = |stage, refusal| {
            next(
                &Facts { stage, refusal, has_task: true, ..Facts::default() },
                Limits { agents: Agents::Halted, attempts: 3 },
            )
        };
        assert_eq!(step(Stage::Open, None), Step::Stay(Why::Halted));
        assert_eq!(step(Stage::Done, None), Step::Deliver);
        assert_eq!(step(Stage::Done, Some(Refusal::Conflict)), Step::Stay(Why::Refused));
    }

    #[test]
    fn a_stacked_task_waits_for_its_parent_and_is_synced_first() {
        assert_eq!(step(true, |facts| facts.below = Below::Unfinished), Step::Stay(Why::Below));
        assert_eq!(step(true, |facts| facts.below = Below::Lacking), Step::Sync);
        assert_eq!(
            step(true, |facts| (facts.below, facts.refusal) =
                (Below::Lacking, Some(Refusal::SyncFailed))),
            Step::Stay(Why::Refused)
        );
    }
}
