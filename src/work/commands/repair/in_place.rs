//! `repair` and `repair --rebase`: the worktree keeps its folder, and its HEAD moves.

use std::collections::BTreeSet;

use crate::finding::{Code, Context, Finding, Result, Severity, hint, refuse_on_error};
use crate::git::{Branch, Checkout, Dirt, Head, Oid, Repo, Scope};
use crate::task::store::{Assignment, Mark};
use crate::work::landing::rebase::{self, Rebased};
use crate::work::steps::{Done, DoneKind, Effects, HeadMove};
use crate::work::transaction::{Owner, Plan, Transaction};
use crate::work::worktree::{Worktree, problems, reflog, state, to_replay};

#[derive(Clone, Copy, PartialEq)]
pub enum RepairMethod {
    Plain,
    Rebase,
    Recreate,
}

pub struct Repair<'w> {
    worktree: &'w Worktree,
    assignment: Assignment,
    branch: Branch,
    /// `None` if it is where it should be.
    head_move: Option<HeadMove>,
    /// The commits that the move leaves, and that no other ref holds.
    left: Vec<Oid>,
    kind: DoneKind,
    warnings: Vec<Finding>,
}

pub fn plan<'w>(
    owner: &Owner<'_>,
    worktree: &'w Worktree,
    mut assignment: Assignment,
    method: RepairMethod,
) -> Result<Repair<'w>> {
    let repo = owner.repo;
    let base = assignment.base;
    let branch = assignment.branch.clone().context("a repaired worktree needs a branch")?;
    let checkout = workable(owner, worktree)?;

    let on_branch = on_own_branch(repo, worktree, &assignment, &branch)?;
    let tip = on_branch.head.commit.context("its HEAD names no commit")?;
    let work = to_replay::commits(repo, &on_branch, &assignment.target, base)?;
    let has_work = !work.is_empty();
    let is_off_branch = worktree.head.branch.as_ref() != Some(&branch);
    let is_on_base = repo.contains(tip, base)? && !rests_on_more(repo, worktree, tip, base)?;
    if has_work && method == RepairMethod::Plain && !(is_off_branch && is_on_base) {
        return Err(work_refusal(worktree, base).into());
    }

    // Commits that came from a forbidden move, such as an amend, stay suspect after the repair.
    // The exception is a move that only lost the base, since a repair is there to undo that.
    let judged = state::judge(owner.session, worktree, None)?;
    let mut warnings = Vec::new();
    if has_work && judged.blocks.iter().all(|block| block.code != Code::BaseMismatch) {
        let exceeded = judged.exceeded(&judged.land_command(worktree));
        warnings.extend(exceeded.map(|finding| finding.with_severity(Severity::Note)));
        assignment.excesses = judged.excesses;
    }

    let mut rebased = None;
    if has_work && !is_on_base {
        rebased = Some(replay(repo, &on_branch, &work, base)?);
    }
    let first_stop = if has_work { tip } else { base };
    let to = rebased.as_ref().map_or(first_stop, |rebased| rebased.tip);
    let kind = DoneKind::Repaired {
        base,
        moved_to: (is_off_branch || first_stop != tip).then_some(first_stop),
        replayed: rebased.as_ref().map(|rebased| rebased.commits),
    };
    warnings.extend(rebased.and_then(|rebased| rebased.dropped));
    let mut repair =
        Repair { worktree, assignment, branch, head_move: None, left: Vec::new(), kind, warnings };
    if !is_off_branch && to == tip {
        return Ok(repair);
    }

    refuse_on_error(problems::dirty(checkout, &repo.dirt(checkout, Scope::Quick)?))?;
    let branch_tip = repo.tip(&repair.branch)?.map(|_| tip);
    let mut head_move = if !is_off_branch && repo.contains(to, tip)? {
        HeadMove::fast_forward(checkout, worktree.head.clone(), to)
    } else {
        HeadMove::reset(checkout, worktree.head.clone(), &repair.branch, branch_tip, to)
    };
    refuse_on_error(head_move.obstacles(repo, &Dirt::default())?)?;
    head_move.assignment = Some(repair.assignment.clone());
    repair.head_move = Some(head_move);

    for commit in BTreeSet::from_iter(worktree.head.commit.into_iter().chain([tip])) {
        // After a rebase, `restore` brings the old commits back whoever else holds them.
        let is_replaced = has_work && commit == tip;
        if !repo.contains(to, commit)?
            && (is_replaced || !repo.held_elsewhere(commit, worktree.own_branch())?)
        {
            repair.left.push(commit);
        }
    }
    Ok(repair)
}

/// Whether the worktree stands on an old base that goes beyond the new one.
fn rests_on_more(repo: &Repo, worktree: &Worktree, tip: Oid, base: Oid) -> Result<bool> {
    let Some(old) = &worktree.assignment else { return Ok(false) };
    Ok(repo.holds(tip, old.base)? && !repo.contains(base, old.base)?)
}

fn replay(repo: &Repo, worktree: &Worktree, work: &[Oid], base: Oid) -> Result<Rebased> {
    rebase::rebase(repo, worktree, work, base).map_err(|error| {
        let recreate = worktree.repair_command(base).with("--recreate");
        let hint = hint!(
            "nothing was changed; `{}` leaves a conflict with its target to its worker; `{recreate}` starts afresh and keeps the commits in the trash",
            worktree.command("sync").with("--hand-over")
        );
        error.with_hint_for(Code::Conflict, hint)
    })
}

impl Plan for Repair<'_> {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.clone()
    }

    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        let done = Done::to(self.worktree, self.kind.clone());
        let commit = self.head_move.as_ref().map(|head_move| head_move.to).or(done.commit);
        Ok(Done { branch: Some(self.branch.clone()), commit, ..done })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let done = self.preview(transaction)?;
        let mut effects = Effects::of(self.worktree, &done);
        effects.note_answer(repo, self.worktree)?;

        match &self.head_move {
            Some(head_move) => {
                if matches!(self.kind, DoneKind::Repaired { replayed: Some(_), .. }) {
                    rebase::ask_hook(transaction, &head_move.checkout, self.assignment.base)?;
                    self.worktree.require_unchanged(repo)?;
                }
                transaction.move_head_keeping(
                    self.worktree,
                    head_move.clone(),
                    &self.left,
                    reflog::REPAIR_ACTION,
                    effects,
                )?;
            }
            None => {
                let mark = Mark::end_of(&repo.branch_log(&self.branch)?);
                self.worktree.require_unmoved(repo)?;
                effects.save(Assignment { mark, ..self.assignment.clone() });
                transaction.store(&self.worktree.name, effects)?;
            }
        }

        let tip = repo.require_tip(&self.branch)?;
        refuse_on_error(problems::off_base(
            repo,
            &transaction.owner.caller.policy,
            &self.assignment,
            tip,
        )?)?;
        Ok(done)
    }
}

fn workable<'w>(owner: &Owner<'_>, worktree: &'w Worktree) -> Result<&'w Checkout> {
    refuse_on_error(worktree.unfit())?;
    let Some(checkout) = worktree.sound() else {
        let land = worktree.command("land");
        let repair = worktree.command("repair");
        let hint = hint!("`{}` lands its branch; `{repair} --recreate` starts afresh", land);
        return Err(Finding::error(Code::Missing, "its folder is gone").hint(hint).into());
    };

    refuse_on_error(problems::misdirection(owner.repo, checkout, &owner.caller.policy))?;
    Ok(checkout)
}

/// The worktree as it would be on `branch`, if going there leaves no work behind.
fn on_own_branch(
    repo: &Repo,
    worktree: &Worktree,
    assignment: &Assignment,
    branch: &Branch,
) -> Result<Worktree> {
    let is_elsewhere = worktree.head.branch.as_ref() != Some(branch);
    let Some(tip) = repo.tip(branch)?.filter(|_| is_elsewhere) else { return Ok(worktree.clone()) };

    let work = to_replay::commits(repo, worktree, &assignment.target, assignment.base)?;
    if work.iter().any(|&commit| !repo.contains(tip, commit).unwrap_or(false)) {
        let message = format!("it has left {branch}, and has made commits since");
        let hint = hint!(
            "`{}` starts afresh, and loses none of them",
            worktree.command("repair").with("--recreate")
        );
        return Err(Finding::error(Code::HasWork, message).hint(hint).into());
    }
    if let Some(holder) = repo.holder(branch)? {
        let message = format!("{branch} is checked out in {}", holder.root.display());
        return Err(Finding::error(Code::InUse, message).into());
    }
    Ok(Worktree { head: Head::on(branch, tip), ..worktree.clone() })
}

fn work_refusal(worktree: &Worktree, base: Oid) -> Finding {
    let repair = worktree.repair_command(base);
    Finding::error(Code::HasWork, "it has commits of its own").hint(hint!("`{}` replays them on the base; `{repair} --recreate` starts afresh and keeps them in the trash", repair.with("--rebase")))
}
