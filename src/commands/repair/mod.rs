//! `repair`: the owner puts a worktree on its branch and its base.

mod in_place;
mod recreate;

use std::path::Path;

use crate::base::escape::shell;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Branch, Repo};
use crate::steps::Action;
use crate::store::{Assignment, Name};
use crate::transaction::Transaction;
use crate::worktree::Worktree;

#[derive(Clone, Copy, PartialEq)]
pub enum RepairMethod {
    Plain,
    Rebase,
    Recreate,
}

pub struct Request {
    /// A new base.
    pub base: Option<String>,
    pub method: RepairMethod,
    /// Whether the project's `teardown` and `setup` run around a recreation.
    pub runs_commands: bool,
}

pub fn run(transaction: &Transaction<'_>, name: &Path, request: &Request) -> Result<()> {
    // A killed `--recreate` is finished by finishing the new worktree.
    if transaction.was_recovered(name, &[Action::Dispatched]) {
        return Ok(());
    }

    let worktree = Worktree::find(transaction.session, name)?;
    transaction.each(
        &[worktree],
        |worktree| worktree.name.clone(),
        |worktree| run_on(transaction, &worktree.refreshed(transaction.repo), request),
    );
    Ok(())
}

pub fn run_on(transaction: &Transaction<'_>, worktree: &Worktree, request: &Request) -> Result<()> {
    let owner = &transaction.owner;
    let assignment = repaired_assignment(owner.repo, worktree, request)?;
    match request.method {
        RepairMethod::Recreate => {
            recreate::run(transaction, worktree, assignment, request.runs_commands)
        }
        method => transaction.carry_out(&in_place::plan(owner, worktree, assignment, method)?),
    }
}

/// The assignment as it will be afterwards, always with a branch.
fn repaired_assignment(repo: &Repo, worktree: &Worktree, request: &Request) -> Result<Assignment> {
    refuse_on_error(worktree.problems.clone())?;
    let Some(old) = &worktree.assignment else {
        let path = shell(worktree.path().unwrap_or("PATH".as_ref()).display());
        let finding =
            Finding::error(Code::Unassigned, "it has no assignment, so its base is not known");
        return Err(finding.hint(format!("`git msd adopt {path} --repair`")).into());
    };

    let base = request.base.as_ref().map_or(Ok(old.base), |base| repo.resolve(base))?;
    let branch = old.branch.clone().map_or_else(|| new_branch(repo, worktree, &old.name), Ok)?;
    Ok(Assignment {
        base,
        branch: Some(branch),
        excesses: Vec::new(),
        receipt: None,
        next_base: None,
        ..old.clone()
    })
}

/// A branch for a worktree that was handed over detached: the one that it has moved to, or a new one.
fn new_branch(repo: &Repo, worktree: &Worktree, name: &Name) -> Result<Branch> {
    let branch = name.branch()?;
    if repo.tip(&branch)?.is_some() && worktree.head.branch.as_ref() != Some(&branch) {
        let message = format!("it needs a branch, and {branch} already exists");
        return Err(Finding::error(Code::Exists, message).into());
    }
    Ok(branch)
}
