//! `repair`: the owner puts a worktree on its branch and its base.

mod in_place;
mod recreate;

use std::path::Path;

use crate::finding::{Code, Finding, Next, Result, refuse_on_error};
use crate::git::Branch;
use crate::task::store::{Assignment, Name};
use crate::work::lifecycle::Setup;
use crate::work::steps::Action;
use crate::work::transaction::{Owner, Transaction};
use crate::work::worktree::Worktree;

pub use in_place::RepairMethod;

/// `base` is a new one.
pub fn run(
    transaction: &Transaction<'_>,
    name: &Path,
    base: Option<&str>,
    method: RepairMethod,
) -> Result<()> {
    // A killed `--recreate` is finished by finishing the new worktree.
    if transaction.was_recovered(name, &[Action::Dispatched]) {
        return Ok(());
    }

    let worktree = Worktree::find(transaction.session, name)?;
    transaction.each(
        &[worktree],
        |worktree| worktree.name.clone(),
        |worktree| run_on(transaction, &worktree.refreshed(transaction.repo), base, method),
    );
    Ok(())
}

/// `repair --setup`, which runs the project's `setup` there again and changes nothing else.
pub fn set_up(transaction: &Transaction<'_>, name: &Path) -> Result<()> {
    let worktree = Worktree::find(transaction.session, name)?;
    let assignment = repaired_assignment(&transaction.owner, &worktree, None)?;
    let Some(checkout) = worktree.sound() else {
        let missing = Finding::error(Code::Missing, "its folder is gone");
        return Err(worktree.unfit().unwrap_or(missing).into());
    };
    let assignment = Assignment { path: checkout.root.clone(), ..assignment };
    Setup::find(transaction.session, &assignment.target, true)?.run(transaction, &assignment)
}

pub fn run_on(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    base: Option<&str>,
    method: RepairMethod,
) -> Result<()> {
    let owner = &transaction.owner;
    let assignment = repaired_assignment(owner, worktree, base)?;
    match method {
        RepairMethod::Recreate { runs_commands } => {
            recreate::run(transaction, worktree, assignment, runs_commands)
        }
        method => transaction.carry_out(&in_place::plan(owner, worktree, assignment, method)?),
    }
}

/// The assignment as it will be afterwards, always with a branch.
fn repaired_assignment(
    owner: &Owner<'_>,
    worktree: &Worktree,
    base: Option<&str>,
) -> Result<Assignment> {
    let repo = owner.repo;
    refuse_on_error(worktree.problems.clone())?;
    let Some(old) = &worktree.assignment else {
        let path = worktree.path().unwrap_or("PATH".as_ref()).display();
        let finding =
            Finding::error(Code::Unassigned, "it has no assignment, so its base is not known");
        return Err(finding.hint(Next::owner("adopt").arg(path).with("--repair")).into());
    };

    let mut assignment = Assignment { merge: None, ..old.clone() };
    if assignment.branch.is_none() {
        assignment.branch = Some(new_branch(owner, worktree, &old.name)?);
    }
    if let Some(base) = base {
        assignment.rest_on(repo, repo.resolve(base)?)?;
    }
    Ok(assignment)
}

/// A branch for a worktree that was handed over detached: the one that it has moved to, or a new one.
fn new_branch(owner: &Owner<'_>, worktree: &Worktree, name: &Name) -> Result<Branch> {
    let repo = owner.repo;
    let branch = owner.branch_for(name)?;
    if repo.tip(&branch)?.is_some() && worktree.head.branch.as_ref() != Some(&branch) {
        let message = format!("it needs a branch, and {branch} already exists");
        return Err(Finding::error(Code::Exists, message).into());
    }
    Ok(branch)
}
