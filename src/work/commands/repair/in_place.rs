//! `repair` and `repair --rebase`: the worktree keeps its folder, and its HEAD moves.

use std::collections::BTreeSet;

use crate::finding::{Code, Context, Finding, Result, Severity, hint, refuse_on_error};
use crate::git::{Branch, Checkout, Dirt, Head, Oid, Repo, Scope};
use crate::task::session::Session;
use crate::task::store::{Assignment, Excess, History, Mark};
use crate::work::landing::rebase::{self, Rebased};
use crate::work::steps::{Done, DoneKind, Effects, HeadMove};
use crate::work::transaction::{Owner, Plan, Transaction};
use crate::work::worktree::{State, Worktree, problems, reflog, state, to_replay};

#[derive(Clone, Copy, PartialEq)]
pub enum RepairMethod {
    Plain,
    Rebase,
    Recreate {
        /// Whether the project's `teardown` and `setup` run around it.
        runs_commands: bool,
    },
}

pub struct Repair<'w> {
    worktree: &'w Worktree,
    assignment: Assignment,
    branch: Branch,
    /// The forbidden moves that still count afterwards.
    excesses: Vec<Excess>,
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
    assignment: Assignment,
    method: RepairMethod,
) -> Result<Repair<'w>> {
    let repo = owner.repo;
    let base = assignment.basis.base;
    let branch = assignment.branch.clone().context("a repaired worktree needs a branch")?;
    let checkout = workable(owner, worktree)?;

    let on_branch = on_own_branch(repo, worktree, &branch)?;
    let strays = commits_off_branch(repo, worktree, &on_branch, &assignment)?;
    if !strays.is_empty() && method == RepairMethod::Plain {
        return Err(strays_refusal(worktree, &branch, base).into());
    }
    let tip = on_branch.head.commit.context("its HEAD names no commit")?;
    let work = to_replay::commits(repo, &on_branch, &assignment.target, base)?;
    let has_work = !work.is_empty() || !strays.is_empty();
    let is_off_branch = worktree.head.branch.as_ref() != Some(&branch);
    let is_on_base = repo.contains(tip, base)?
        && !rests_on_more(repo, worktree, tip, base)?
        && !has_other_branches_commits(owner.session, &on_branch, &assignment)?;
    if has_work && method == RepairMethod::Plain && !(is_off_branch && is_on_base) {
        return Err(work_refusal(worktree, base).into());
    }

    // Commits that came from a forbidden move, such as an amend, stay suspect after the repair.
    // The exception is a move that only lost the base, since a repair is there to undo that.
    let judged = state::judge(owner.session, worktree, None)?;
    let mut warnings = Vec::new();
    let mut excesses = Vec::new();
    if has_work && judged.blocks.iter().all(|block| block.code != Code::BaseMismatch) {
        let exceeded = judged.exceeded(&judged.land_command(worktree));
        warnings.extend(exceeded.map(|finding| finding.with_severity(Severity::Note)));
        excesses.clone_from(&judged.excesses);
    }

    let mut rebased = None;
    let is_landed_in_place = judged.state() == State::Landed && is_on_base && judged.base == base;
    let mut first_stop = if has_work || is_landed_in_place { tip } else { base };
    if has_work && !is_on_base {
        rebased = Some(replay(repo, &on_branch, &[&strays[..], &work].concat(), base)?);
    } else if let Some(&newest) = strays.first() {
        if repo.commits_without(newest, &[tip])? == strays && repo.contains(newest, tip)? {
            first_stop = newest;
        } else {
            rebased = Some(replay(repo, &on_branch, &strays, tip)?);
        }
    }
    let to = rebased.as_ref().map_or(first_stop, |rebased| rebased.tip);
    let kind = DoneKind::Repaired {
        base,
        moved_to: (is_off_branch || first_stop != tip).then_some(first_stop),
        replayed: rebased.as_ref().map(|rebased| rebased.commits),
    };
    warnings.extend(rebased.and_then(|rebased| rebased.dropped));
    let mut repair = Repair {
        worktree,
        assignment,
        branch,
        excesses,
        head_move: None,
        left: Vec::new(),
        kind,
        warnings,
    };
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
    Ok(repo.holds(tip, old.basis.base)? && !repo.contains(base, old.basis.base)?)
}

/// Whether it would still take another branch's commits to its target, on the terms of `assignment`.
fn has_other_branches_commits(
    session: &Session,
    worktree: &Worktree,
    assignment: &Assignment,
) -> Result<bool> {
    let repo = &session.repo;
    let repaired = Worktree { assignment: Some(assignment.clone()), ..worktree.clone() };
    let unlanded = state::judge(session, &repaired, None)?.work.commits;
    let log = repaired.log(repo)?;
    Ok(!to_replay::of_other_branches(repo, &repaired, &log, &assignment.target, &unlanded)?
        .is_empty())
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
        let history = History { excesses: self.excesses.clone(), ..self.worktree.history.clone() };
        effects.save_history(self.worktree, history);

        match &self.head_move {
            Some(head_move) => {
                if matches!(self.kind, DoneKind::Repaired { replayed: Some(_), .. }) {
                    rebase::ask_hook(transaction, &head_move.checkout, self.assignment.basis.base)?;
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

/// The commits that its worker has made on a detached HEAD or on another branch. Newest first.
fn commits_off_branch(
    repo: &Repo,
    worktree: &Worktree,
    on_branch: &Worktree,
    assignment: &Assignment,
) -> Result<Vec<Oid>> {
    let Some(tip) = on_branch.head.commit else { return Ok(Vec::new()) };
    if worktree.head == on_branch.head {
        return Ok(Vec::new());
    }
    let mut commits =
        to_replay::commits(repo, worktree, &assignment.target, assignment.basis.base)?;
    commits.retain(|&commit| !repo.contains(tip, commit).unwrap_or(false));
    Ok(commits)
}

fn strays_refusal(worktree: &Worktree, branch: &Branch, base: Oid) -> Finding {
    let repair = worktree.repair_command(base);
    let hint = hint!(
        "`{}` brings them back to it; `{repair} --recreate` starts afresh, and keeps them in the trash",
        repair.with("--rebase")
    );
    Finding::error(Code::HasWork, format!("it has left {branch}, and has made commits since"))
        .hint(hint)
}

/// The worktree as it would be on `branch`.
fn on_own_branch(repo: &Repo, worktree: &Worktree, branch: &Branch) -> Result<Worktree> {
    let is_elsewhere = worktree.head.branch.as_ref() != Some(branch);
    let Some(tip) = repo.tip(branch)?.filter(|_| is_elsewhere) else { return Ok(worktree.clone()) };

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
