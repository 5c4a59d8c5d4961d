//! What to do next about one task: a pure function of what has been observed.

use std::time::Duration;

use jiff::Timestamp;

use crate::task::store::Attempts;

/// The pause after an agent's first failure at once. Each further one in a row makes it four times as long.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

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
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub has_agent: bool,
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
    Start,
    GiveUp,
    Pause(Duration),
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
    NoTask,
    Below,
}

pub fn next(facts: &Facts, limits: Limits, now: Timestamp) -> Step {
    if facts.attempts.open.is_some() {
        return Step::Recover;
    }
    let may_sync = !facts.is_occupied
        && facts.below != Below::Unfinished
        && facts.refusal != Some(Refusal::SyncFailed);

    match (facts.stage, facts.refusal) {
        (Stage::Unfit, _) => Step::Stay(Why::Unfit),
        (Stage::Stuck, _) => Step::Stay(Why::Stuck),
        (Stage::Landed, None) => Step::Reap,
        (Stage::Landed | Stage::Published, _) => Step::Stay(Why::Finished),

        (_, Some(Refusal::SyncRefused)) => Step::Stay(Why::Refused),

        (Stage::Done, None) => Step::Deliver,
        (Stage::Done, Some(Refusal::Mendable)) => Step::SendBack,
        (Stage::Done, Some(Refusal::Conflict)) if may_sync => Step::Sync,
        (Stage::Done, Some(_)) if may_sync && facts.below == Below::Lacking => Step::Sync,
        (Stage::Done, Some(_)) => Step::Stay(Why::Refused),

        (Stage::Failed { is_old: true, .. }, None) if !limits.has_agent => Step::Deliver,
        (Stage::Failed { is_behind: true, .. }, _) if may_sync && !facts.attempts.is_synced => {
            Step::Sync
        }
        (Stage::GivenUp, _) if !limits.has_agent || facts.attempts.spent >= limits.attempts => {
            Step::Stay(Why::Stuck)
        }
        (Stage::Open | Stage::Failed { .. } | Stage::GivenUp, _) => {
            for_a_worker(facts, limits, now)
        }
    }
}

fn for_a_worker(facts: &Facts, limits: Limits, now: Timestamp) -> Step {
    let Attempts { started, spent, at_once, ended, .. } = facts.attempts;
    let has_tried_to_sync = facts.refusal == Some(Refusal::SyncFailed);

    if facts.is_occupied {
        return Step::Stay(Why::Occupied);
    }
    if !limits.has_agent {
        return Step::Stay(Why::NoAgent);
    }
    if !facts.has_task {
        return Step::Stay(Why::NoTask);
    }
    if spent >= limits.attempts {
        return Step::GiveUp;
    }
    match facts.below {
        Below::Unfinished => return Step::Stay(Why::Below),
        Below::Lacking if !has_tried_to_sync => return Step::Sync,
        // Once it has begun, it may be its own edits that are in the way.
        Below::Lacking if started == 0 => return Step::Stay(Why::Refused),
        Below::Lacking | Below::Nothing => {}
    }

    let pause = at_once
        .checked_sub(1)
        .map(|earlier| FIRST_PAUSE.saturating_mul(4u32.saturating_pow(earlier)).min(LONGEST_PAUSE));
    let waited = now.duration_since(ended).unsigned_abs();
    match pause.and_then(|pause| pause.checked_sub(waited)) {
        Some(left) => Step::Pause(left),
        None => Step::Start,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAILED: Stage = Stage::Failed { is_behind: true, is_old: false };

    fn step(has_agent: bool, change: impl FnOnce(&mut Facts)) -> Step {
        let mut facts = Facts { has_task: true, ..Facts::default() };
        change(&mut facts);
        next(&facts, Limits { has_agent, attempts: 3 }, Timestamp::from_second(100).unwrap())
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
    fn attempts_run_out_and_failures_at_once_wait_ever_longer() {
        assert_eq!(step(true, |facts| facts.attempts.spent = 3), Step::GiveUp);
        assert_eq!(
            step(true, |facts| (facts.stage, facts.attempts.spent) = (Stage::GivenUp, 3)),
            Step::Stay(Why::Stuck)
        );
        assert_eq!(
            step(true, |facts| (facts.stage, facts.attempts.spent) = (Stage::GivenUp, 2)),
            Step::Start
        );

        let after = |at_once, ended| {
            let ended = Timestamp::from_microsecond(ended).unwrap();
            step(true, |facts| facts.attempts = Attempts { at_once, ended, ..Attempts::default() })
        };
        assert_eq!(after(1, 99_000_000), Step::Pause(Duration::from_secs(1)));
        assert_eq!(after(2, 99_000_000), Step::Pause(Duration::from_secs(7)));
        assert_eq!(after(2, 90_000_000), Step::Start);
        assert_eq!(after(500, 100_000_000), Step::Pause(LONGEST_PAUSE));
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
