//! `repair` and `repair --rebase`: the worktree keeps its folder, and its HEAD moves.

use std::collections::BTreeSet;

use super::Way;
use super::rebase::Rebase;
use crate::finding::{Code, Context, Finding, Result, refuse_on_error};
use crate::git::{Branch, Checkout, Dirt, Head, Move, Oid, Repo, Scope};
use crate::session::Session;
use crate::steps::{Deed, Done, HeadMove, keep_commits};
use crate::store::{Assignment, Mark};
use crate::transaction::{Owner, Plan, Transaction};
use crate::worktree::{Worktree, own_work, problems, reflog, state};

pub struct Repair<'w> {
    worktree: &'w Worktree,
    checkout: &'w Checkout,
    assignment: Assignment,
    branch: Branch,
    /// Where the branch is now.
    tip: Oid,
    /// Where the worktree is first put on its branch, unless it is there.
    move_to: Option<Oid>,
    rebase: Option<Rebase>,
}

pub fn plan<'w>(
    owner: &Owner<'_>,
    worktree: &'w Worktree,
    mut assignment: Assignment,
    way: Way,
) -> Result<Repair<'w>> {
    let repo = owner.repo;
    let base = assignment.base;
    let branch = assignment.branch.clone().context("a repaired worktree needs a branch")?;
    let checkout = workable(owner, worktree)?;

    let on_branch = on_own_branch(repo, worktree, &branch, base)?;
    let tip = on_branch.head.commit.context("its HEAD names no commit")?;
    let work = own_work::commits(repo, &on_branch, &[base])?;
    let has_work = !work.is_empty();
    let is_off_branch = worktree.head.branch.as_ref() != Some(&branch);
    let is_on_base = repo.contains(tip, base)?;
    if has_work && way == Way::Plain && !(is_off_branch && is_on_base) {
        return Err(work_refusal(worktree, base).into());
    }

    // Forbidden moves stay on record with the commits that they made, unless all that they did was
    // lose the base, which is what a repair mends.
    let judged = state::judge(owner.session, worktree, None)?;
    if has_work && judged.blocks.iter().all(|block| block.code != Code::BaseMismatch) {
        assignment.excesses = judged.excesses;
    }

    let first_stop = if has_work { tip } else { base };
    let move_to = (is_off_branch || first_stop != tip).then_some(first_stop);
    if let Some(to) = move_to {
        refuse_on_error(problems::dirty(checkout, &repo.dirt(checkout, Scope::Quick)?))?;
        let changes = repo.changes(worktree.head.commit, to)?;
        let head_move = HeadMove { repo, checkout, from: &worktree.head, changes: &changes };
        refuse_on_error(head_move.obstacles(&Dirt::default())?)?;
    }

    let needs_rebase = has_work && !is_on_base;
    let rebase = needs_rebase
        .then(|| Rebase::plan(owner.session, &on_branch, checkout, &work, base))
        .transpose()?;
    Ok(Repair { worktree, checkout, assignment, branch, tip, move_to, rebase })
}

impl Plan for Repair<'_> {
    fn preview(&self, _: &Session) -> Result<Done> {
        let replayed = self.rebase.as_ref().map(|rebase| rebase.commits);
        let deed = Deed::Repaired { base: self.assignment.base, moved_to: self.move_to, replayed };
        Ok(Done { branch: Some(self.branch.clone()), ..Done::to(self.worktree, deed) })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        if let Some(to) = self.move_to {
            self.put_on_branch(transaction, to)?;
        }
        if let Some(rebase) = &self.rebase {
            rebase.apply(transaction, self.worktree)?;
        }

        let mark = Mark::end_of(&repo.branch_log(&self.branch)?);
        Assignment { mark, ..self.assignment.clone() }.save(repo)?;

        let tip = repo.require_tip(&self.branch)?;
        refuse_on_error(problems::off_base(
            repo,
            &transaction.owner.caller.policy,
            &self.assignment,
            tip,
        )?)?;
        self.preview(transaction.session)
    }
}

impl Repair<'_> {
    fn put_on_branch(&self, transaction: &Transaction<'_>, to: Oid) -> Result<()> {
        let repo = transaction.repo;
        let worktree = self.worktree;
        for commit in BTreeSet::from_iter(worktree.head.commit.into_iter().chain([self.tip])) {
            if !repo.contains(to, commit)? && !repo.held_elsewhere(commit, worktree.own_branch())? {
                keep_commits::entry_for_commit(transaction.session, worktree, commit)
                    .write(repo)?;
            }
        }

        let is_on_branch = worktree.head.branch.as_ref() == Some(&self.branch);
        let how = if is_on_branch { Move::Reset } else { Move::Switch(&self.branch) };
        let changes = repo.changes(worktree.head.commit, to)?;
        let head_move =
            HeadMove { repo, checkout: self.checkout, from: &worktree.head, changes: &changes };
        transaction.move_head(&worktree.name, &head_move, &how, to, reflog::REPAIR_ACTION).map(drop)
    }
}

fn workable<'w>(owner: &Owner<'_>, worktree: &'w Worktree) -> Result<&'w Checkout> {
    refuse_on_error(worktree.unfit())?;
    let Some(checkout) = worktree.sound() else {
        let land = worktree.command("land");
        let repair = worktree.command("repair");
        let hint = format!("`{land}` lands its branch; `{repair} --recreate` starts afresh");
        return Err(Finding::error(Code::Missing, "its folder is gone").hint(hint).into());
    };

    refuse_on_error(problems::misdirection(owner.repo, checkout, &owner.caller.policy))?;
    Ok(checkout)
}

/// The worktree as it would be on `branch`, if going there leaves no work behind.
fn on_own_branch(repo: &Repo, worktree: &Worktree, branch: &Branch, base: Oid) -> Result<Worktree> {
    let is_elsewhere = worktree.head.branch.as_ref() != Some(branch);
    let Some(tip) = repo.tip(branch)?.filter(|_| is_elsewhere) else { return Ok(worktree.clone()) };

    if !own_work::commits(repo, worktree, &[base, tip])?.is_empty() {
        let message = format!("it has left {branch}, and has made commits since");
        let hint = format!(
            "`{} --recreate` starts afresh, and loses none of them",
            worktree.command("repair")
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
    Finding::error(Code::HasWork, "it has commits of its own").hint(format!(
        "`{repair} --rebase` replays them on the base; `{repair} --recreate` starts afresh and keeps them in the trash"
    ))
}
