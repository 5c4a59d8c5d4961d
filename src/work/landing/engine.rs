//! The one way by which work reaches a target.
//!
//! It goes in rounds. A round builds a batch: each landing is made on the one before, and the gate
//! sees the last. If that fails, a bisection finds the first that does, and those before it land.
//! The target then moves once. A single landing is a batch of one.
//!
//! Nobody is refused on a run that others shared: the suspect gets a round of its own.

use std::collections::HashSet;

use super::candidate::{Admission, Admitter, Candidate};
use super::gate::TrialResult;
use super::gate::checks;
use super::gate::{Access, Gate, Trial};
use super::merge::Merge;
use super::objection::Objection;
use super::{Request, remember};
use crate::finding::{Code, Context, Finding, Result, Severity, ensure};
use crate::git::{Branch, Checkout, Oid};
use crate::work::steps::{BranchMove, Done, DoneKind, Effects, Method};
use crate::work::transaction::{Transaction, Turn};
use crate::work::worktree::{Judgement, Worktree, problems, reflog};

use super::request::Caller;
use super::{refusal, reviewer, unseen};

pub struct Engine<'e> {
    pub transaction: &'e Transaction<'e>,
    pub request: &'e Request,
    pub into: Option<&'e Branch>,
    pub gate: &'e Gate<'e>,
    /// Called for each worktree whose work is then in its target.
    pub after_landing: &'e dyn Fn(&Worktree, &Branch) -> Result<()>,
}

/// A candidate whose commit has been made. No ref holds that yet.
struct Built {
    /// Its place among the worktrees that are waiting.
    place: usize,
    candidate: Candidate,
    commit: Oid,
}

/// Whether a target takes only commits that have passed, and so none from a hook.
#[derive(Clone, Copy, PartialEq)]
enum Gating {
    Open,
    Verified,
}

/// What a round has dealt with.
#[derive(Default)]
struct Round {
    /// Their places among the worktrees that were waiting.
    places: Vec<usize>,
    /// Those whose work is in its target now.
    landed: Vec<(Worktree, Branch)>,
    /// The one at which a shared run began to fail. It is still waiting.
    suspect: Option<String>,
}

impl Round {
    fn first() -> Self {
        Self { places: vec![0], ..Self::default() }
    }
}

impl Engine<'_> {
    pub fn run(&self, mut waiting: Vec<Worktree>) {
        let transaction = self.transaction;
        let total = waiting.len();
        let mut suspects = HashSet::new();

        while let Some(first) = waiting.first() {
            // What a bisection has found out would be lost.
            let has_suspect = waiting.iter().any(|worktree| suspects.contains(&worktree.name));
            if waiting.len() < total && !has_suspect && transaction.wants_pause() {
                return;
            }

            transaction.step(total - waiting.len(), total, &first.name);
            let mut round = transaction.about(&first.name, || {
                transaction.replanning(|| self.round(&waiting, &suspects)).unwrap_or_else(|error| {
                    refusal::report(transaction, &first.refreshed(transaction.repo), &error);
                    Round::first()
                })
            });
            suspects.extend(round.suspect.take());
            if round.places.is_empty() {
                continue;
            }

            transaction.leave_gate();
            round.places.sort();
            for &place in round.places.iter().rev() {
                waiting.remove(place);
            }
            transaction.each(
                &round.landed,
                |(worktree, _)| worktree.name.clone(),
                |(worktree, target)| (self.after_landing)(worktree, target),
            );
        }
    }

    /// A refusal is about the first of those that are waiting. The round settles nothing if it has
    /// had to queue for the gate, since those ahead have moved the target.
    fn round(&self, waiting: &[Worktree], suspects: &HashSet<String>) -> Result<Round> {
        let transaction = self.transaction;
        let mut admitter = Admitter::new(transaction, self.request, self.into, self.gate);
        let mut first = match admitter.admit(&waiting[0])? {
            Admission::Candidate(candidate) => *candidate,
            Admission::Landed(landed, warnings) => return self.already_landed(*landed, warnings),
            Admission::PassedOver(why) => {
                transaction.remark(why.map(|why| why.with_severity(Severity::Note)));
                return Ok(Round::first());
            }
        };

        let access = self.gate.access(&first.merge.judged.target)?;
        first.warnings.extend(access.warning());
        if let Access::Gated(trial) = &access
            && !self.request.selection.tries_again(first.worktree())
            && let Some(note) = trial
                .earlier_failure(&first.merge, &first.merge.judged.land_command(first.worktree()))?
        {
            transaction.remark([note]);
            return Ok(Round::first());
        }

        let trial = match access {
            Access::Gated(trial) if !transaction.is_dry_run() => Some(trial),
            _ => None,
        };
        if trial.is_some() && transaction.take_gate()? == Turn::AfterOthers {
            return Ok(Round::default());
        }

        let commit = first.make(transaction, self.request)?;
        let mut batch = vec![Built { place: 0, candidate: first, commit }];
        let Some(trial) = trial else {
            return self.land_unless_held(&admitter, batch, Gating::Open);
        };

        // On a target that fails by itself, a bisection tells nothing.
        let first = &batch[0].candidate;
        if self.request.batch
            && first.holds.is_empty()
            && !self.is_suspect(first.worktree(), suspects)
            && trial.known_failure(first.merge.judged.target_tip)?.is_none()
        {
            self.extend(&trial, &mut batch, &mut admitter, waiting, suspects)?;
        }
        self.land_what_passes(&trial, &admitter, batch)
    }

    /// Work that is likely to fail would only spoil a batch.
    fn is_suspect(&self, worktree: &Worktree, suspects: &HashSet<String>) -> bool {
        suspects.contains(&worktree.name)
            || worktree
                .standing(self.transaction.repo)
                .is_ok_and(|standing| standing.failure.is_some())
    }

    fn land_what_passes(
        &self,
        trial: &Trial<'_>,
        admitter: &Admitter<'_>,
        mut batch: Vec<Built>,
    ) -> Result<Round> {
        let Bisection { mut passing, warnings, failure } = bisect(trial, &batch)?;
        if passing == 0 {
            let failure = failure.context("a run has neither passed nor failed")?;
            let candidate = &mut batch[0].candidate;
            if failure.code != Code::ChangesTests {
                return Err(trial.blame(failure, &candidate.merge)?.into());
            }
            let Merge { worktree, judged, .. } = &candidate.merge;
            candidate
                .holds
                .insert(0, Objection::ChangesTests(failure.message).against(worktree, judged));
            passing = 1;
        }

        let suspect = batch.get(passing).map(|built| built.candidate.worktree().name.clone());
        batch.truncate(passing);
        batch[passing - 1].candidate.warnings.extend(warnings);
        Ok(Round { suspect, ..self.land_unless_held(admitter, batch, Gating::Verified)? })
    }

    /// Has the reviewer read each. If any has to wait, none lands in this round, since the gate has seen
    /// them only together. What the reviewer has said of the others holds in the next.
    fn land_unless_held(
        &self,
        admitter: &Admitter<'_>,
        mut batch: Vec<Built>,
        gating: Gating,
    ) -> Result<Round> {
        let transaction = self.transaction;
        let mut round = Round::default();
        for Built { place, candidate, .. } in &mut batch {
            let Merge { worktree, judged, .. } = &candidate.merge;
            let holds = std::mem::take(&mut candidate.holds);
            match reviewer::weigh(
                transaction,
                self.request.reviewer.as_ref(),
                worktree,
                judged,
                holds,
            ) {
                Ok(released) => candidate.warnings.extend(released),
                Err(error) => {
                    transaction
                        .about(&worktree.name, || refusal::report(transaction, worktree, &error));
                    round.places.push(*place);
                }
            }
        }
        if !round.places.is_empty() {
            return Ok(round);
        }
        if self.request.caller != Caller::Review {
            return self.land(admitter, &batch, gating);
        }

        for Built { place, candidate, .. } in &batch {
            transaction.report(Done::to(candidate.worktree(), DoneKind::Approved));
            round.places.push(*place);
        }
        Ok(round)
    }

    /// Adds each of the others that can go on top. One that cannot may only clash with work that will
    /// fail, so its refusal counts only once it is the first of a round.
    fn extend(
        &self,
        trial: &Trial<'_>,
        batch: &mut Vec<Built>,
        admitter: &mut Admitter<'_>,
        waiting: &[Worktree],
        suspects: &HashSet<String>,
    ) -> Result<()> {
        let session = self.transaction.session;
        let target = batch[0].candidate.merge.judged.target.clone();
        let target_tip = batch[0].candidate.merge.judged.target_tip;
        let policy = batch[0].candidate.merge.judged.policy.clone();
        let mut others = waiting
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, worktree)| !self.is_suspect(worktree, suspects));

        while let Some(last) = batch.last() {
            admitter.planned.move_branch(&target, last.commit);
            admitter
                .planned
                .land(&last.candidate.worktree().name, last.candidate.landings(last.commit));

            // What comes after a change to the commands or checks is for the new ones to verify.
            let next_policy = session.policy_at(&target, last.commit);
            if !next_policy.is_ok_and(|next| {
                next.commands == policy.commands && checks::are_alike(&policy, &next)
            }) {
                break;
            }

            let next = others.find_map(|(place, worktree)| {
                let Ok(Admission::Candidate(candidate)) = admitter.admit(worktree) else {
                    return None;
                };
                let mut candidate = Some(*candidate)
                    .filter(|it| it.merge.judged.target == target && it.holds.is_empty())?;
                let commit = candidate.make(self.transaction, self.request).ok()?;
                // A test that the batch itself has brought is not among the target's yet.
                let tests = trial.test_changes(candidate.merge.judged.target_tip, commit).ok()?;
                let is_as_on_target = |path, entry| {
                    self.transaction.repo.entry_at(target_tip, path).ok() == Some(entry)
                };
                let is_fit =
                    tests.iter().all(|test| is_as_on_target(&test.change.path, test.change.old));
                (is_fit && trial.can_run(commit)).then_some(Built { place, commit, candidate })
            });
            let Some(next) = next else { break };
            batch.push(next);
        }
        Ok(())
    }

    /// Moves the target in one step, from the tip that the first was judged against to the commit of
    /// the last.
    fn land(&self, admitter: &Admitter<'_>, batch: &[Built], gating: Gating) -> Result<Round> {
        let transaction = self.transaction;
        let Some(last) = batch.last() else { return Ok(Round::default()) };
        let target = &last.candidate.merge.judged.target;

        if transaction.is_dry_run() {
            let landings = last.candidate.landings(last.commit);
            transaction.assume(|planned| {
                planned.move_branch(target, last.commit);
                planned.land(&last.candidate.worktree().name, landings);
            });
        } else {
            for built in batch {
                admitter.require_still_wanted(&built.candidate)?;
            }
            self.move_target(batch, last)?;
        }

        let mut round = Round::default();
        for Built { place, candidate, commit } in batch {
            let worktree = candidate.worktree();
            transaction.about(&worktree.name, || transaction.remark(candidate.warnings.clone()));
            transaction.report(candidate.done(Some(*commit).filter(|_| !transaction.is_dry_run())));
            round.places.push(*place);
            round.landed.push((worktree.clone(), target.clone()));
        }

        // The work has landed, whatever becomes of the hooks.
        transaction.until_unraced(|| self.run_later_hooks(&last.candidate, gating));
        Ok(round)
    }

    fn move_target(&self, batch: &[Built], last: &Built) -> Result<()> {
        let Transaction { repo, .. } = self.transaction;
        let first = &batch[0].candidate;
        let Judgement { target, target_tip, .. } = &first.merge.judged;
        let name = &last.candidate.worktree().name;

        let mut effects = Effects::default();
        for Built { candidate, commit, .. } in batch {
            candidate.add_effects(repo, *commit, &mut effects)?;
        }

        if last.commit == *target_tip {
            if repo.tip(target)? != Some(*target_tip) {
                return Err(problems::moved(target).into());
            }
            return self.transaction.store(name, effects);
        }

        let branch_move = BranchMove { branch: target.clone(), from: *target_tip, to: last.commit };
        self.transaction.advance(
            name,
            first.holder.as_ref(),
            branch_move,
            reflog::LAND_ACTION,
            effects,
        )?;
        ensure!(
            repo.contains(repo.require_tip(target)?, last.commit)?,
            "{target} was moved to {}, and has been moved off it since",
            last.commit.short()
        );
        Ok(())
    }

    fn run_later_hooks(&self, last: &Candidate, gating: Gating) -> Result<()> {
        let transaction = self.transaction;
        let repo = transaction.repo;
        if transaction.is_dry_run() {
            return Ok(());
        }

        let kept = Some(&last.merge.judged.target).filter(|_| gating == Gating::Verified);
        transaction.run_later_hooks_keeping(kept)?;

        let post_commit = |holder: &Checkout| match kept {
            Some(kept) => repo.run_hook_keeping(&holder.root, "post-commit", &[], kept),
            None => repo.run_hook(holder, "post-commit", &[]),
        };
        if let (Method::Squash, Some(holder)) = (last.method, &last.holder)
            && repo.has_hook(&holder.root, "post-commit")
            && let Err(error) = transaction.run_hooks(|| Ok(post_commit(holder)))?
        {
            transaction.remark([Finding::warning(Code::Failure, error.to_string())]);
        }

        // A hook may have flipped it just now.
        transaction.remark(problems::flipped_primary(repo, &last.merge.judged.policy));
        Ok(())
    }

    /// A landing that was made elsewhere is stored, so that it is known whatever the target does next.
    fn already_landed(
        &self,
        (worktree, judged): (Worktree, Judgement),
        warnings: Vec<Finding>,
    ) -> Result<Round> {
        let transaction = self.transaction;
        if self.request.caller == Caller::Queue {
            unseen::require_sound(
                transaction,
                self.gate,
                &worktree,
                &judged,
                self.request.reviewer.is_some(),
            )?;
        }
        remember::landings(transaction, &worktree, &judged.work.landings)?;

        let is_ancestor = judged.work.drift.ahead.is_empty();
        let done = Done::to(
            &worktree,
            DoneKind::AlreadyLanded { target: judged.target.clone(), is_ancestor },
        );
        transaction.remark(warnings);
        transaction.report(Done { commit: Some(judged.target_tip), ..done });
        Ok(Round { landed: vec![(worktree, judged.target)], ..Round::first() })
    }
}

#[derive(Default)]
struct Bisection {
    /// How many of the first landings pass together.
    passing: usize,
    /// About the run in which they did.
    warnings: Vec<Finding>,
    /// Why they fail with the next one.
    failure: Option<Finding>,
}

/// Runs the gate on `commit`, which is the last of `batch`, and once more if the work has changed the tests.
fn run_both_ways(
    trial: &Trial<'_>,
    batch: &[Built],
    worktrees: &[&Worktree],
    commit: Oid,
) -> Result<TrialResult> {
    let result = trial.run(worktrees, commit)?;
    let (TrialResult::Passed(_), Some(last)) = (&result, worktrees.last()) else {
        return Ok(result);
    };

    let mut changes = Vec::new();
    for built in batch.iter().filter(|built| !built.candidate.may_change_tests()) {
        changes.extend(trial.test_changes(built.candidate.merge.judged.target_tip, built.commit)?);
    }
    Ok(trial
        .failure_with_old_tests(&last.name, commit, &changes)?
        .map_or(result, TrialResult::Failed))
}

fn bisect(trial: &Trial<'_>, batch: &[Built]) -> Result<Bisection> {
    let mut found = Bisection::default();
    let mut failing = batch.len() + 1;
    let mut count = batch.len();

    while found.passing + 1 < failing {
        let worktrees: Vec<_> =
            batch[..count].iter().map(|built| built.candidate.worktree()).collect();
        let commit = batch[count - 1].commit;
        match run_both_ways(trial, &batch[..count], &worktrees, commit)? {
            TrialResult::Passed(warnings) => {
                found.passing = count;
                found.warnings.retain(|earlier| earlier.code == Code::Flaky);
                found.warnings.extend(warnings);
            }
            TrialResult::Failed(failure) => {
                if count > 1 {
                    trial.log_shared_failure(&worktrees, commit, &failure)?;
                }
                failing = count;
                found.failure = Some(failure);
            }
        }
        count = found.passing.midpoint(failing);
    }
    Ok(found)
}
