//! `land --batch`: each landing is built on the one before, and the gate sees only the last. If
//! that fails, a bisection finds the first that does; those before it land, and the rest start again.

use super::landing::{self, Built, Landing};
use super::{Lander, Prepared, Queued};
use crate::commands::shared::gate::{GateState, Trial};
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Oid};
use crate::transaction::MOST_PLANS;

/// Landings that are each planned on the one before, with their commits.
type Chain = Vec<(Landing, Oid)>;

pub fn run(lander: &Lander<'_>, mut waiting: Vec<Queued>) {
    let mut lost_races = 0;
    while let Some(first) = waiting.first().cloned() {
        let before = waiting.len();
        let result = round(lander, &mut waiting);
        lander.transaction.repo.forget_planned_tips();

        lost_races = if waiting.len() < before { 0 } else { lost_races + 1 };
        match result {
            Err(error) if !error.has(Code::Moved) || lost_races >= MOST_PLANS => {
                lander.remark_on(&first.worktree.name, error.findings());
                waiting.retain(|own| own.worktree.name != first.worktree.name);
            }
            _ => {}
        }
    }
}

/// Settles at least the first of those that are waiting, unless it loses a race.
fn round(lander: &Lander<'_>, waiting: &mut Vec<Queued>) -> Result<()> {
    let repo = lander.transaction.repo;
    let Prepared::Landing(first) = lander.prepare(&waiting[0])? else {
        return lander.land_alone(&waiting[0]).map(|()| drop(waiting.remove(0)));
    };
    let target = first.merge.judged.target.clone();
    let GateState::Gated(trial) = lander.gate.before(&target)? else {
        return lander.land_alone(&waiting[0]).map(|()| drop(waiting.remove(0)));
    };

    // On a target that fails by itself, a bisection tells nothing.
    let others =
        if trial.is_known_to_fail(first.merge.judged.target_tip) { &[] } else { &waiting[1..] };
    let commit = first.make(repo)?;
    let mut chain = vec![(*first, commit)];
    extend(lander, &mut chain, others, &target);
    repo.forget_planned_tips();

    let (passing, failure) = bisect(&trial, &chain)?;
    let built: Vec<_> = chain[..passing]
        .iter()
        .map(|(landing, commit)| Built { landing, commit: *commit })
        .collect();
    for Built { landing, .. } in &built {
        landing.require_still_wanted(repo)?;
    }
    let done = landing::move_target(lander.transaction, &built)?;

    for (Built { landing, .. }, done) in built.iter().zip(done) {
        waiting.retain(|own| own.worktree.name != landing.name());
        lander.remark_on(landing.name(), landing.warnings.clone());
        lander.transaction.record(done);
    }
    if let (Some(failure), Some((landing, _))) = (failure, chain.get(passing)) {
        lander.remark_on(landing.name(), vec![landing.blame(&trial, failure)?]);
        waiting.retain(|own| own.worktree.name != landing.name());
    }

    let landed: Vec<_> = built.iter().map(|built| &built.landing.merge.worktree).collect();
    lander.transaction.each(&landed, |own| own.name.clone(), |own| lander.reap(own, &target));
    Ok(())
}

/// Adds each of `others` that can go on top. One that cannot may only clash with work that will
/// fail, so its refusal counts only once it is the first of a round.
fn extend(lander: &Lander<'_>, chain: &mut Chain, others: &[Queued], target: &Branch) {
    let repo = lander.transaction.repo;
    for queued in others {
        let Some((last, tip)) = chain.last() else { return };
        repo.plan_tip(target, *tip);
        // What comes after a change to the commands is for the new ones to verify.
        let policy = lander.transaction.session.policy_on(Some(target));
        if !policy.is_ok_and(|policy| policy.commands == last.merge.judged.policy.commands) {
            return;
        }

        if let Ok(Prepared::Landing(landing)) = lander.prepare(queued)
            && landing.merge.judged.target == *target
            && let Ok(commit) = landing.make(repo)
        {
            chain.push((*landing, commit));
        }
    }
}

/// How many of the first landings pass together, and why the next does not.
fn bisect(trial: &Trial<'_>, chain: &Chain) -> Result<(usize, Option<Finding>)> {
    let failure_of = |count: usize| {
        let (landing, commit) = &chain[count - 1];
        trial.failure(landing.name(), *commit)
    };
    let Some(mut failure) = failure_of(chain.len())? else { return Ok((chain.len(), None)) };

    let (mut passing, mut failing) = (0, chain.len());
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        match failure_of(middle)? {
            Some(earlier) => (failing, failure) = (middle, earlier),
            None => passing = middle,
        }
    }
    Ok((passing, Some(failure)))
}
