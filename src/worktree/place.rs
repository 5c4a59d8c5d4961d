//! Findings about a checkout itself, which many commands share.

use std::path::Path;

use crate::git::{Checkout, Dirt, Operation, Repo};
use crate::policy::Policy;
use crate::report::escape::shell;
use crate::report::{Code, Finding};
use crate::{disk, text};

/// `git`, as it is typed to act on one checkout.
pub fn git_in(checkout: &Checkout) -> String {
    format!("git -C {}", shell(checkout.root.display()))
}

pub fn broken(checkout: &Checkout, cause: &str) -> Finding {
    Finding::error(
        Code::BrokenWorktree,
        format!("the worktree at {} is broken: {cause}", checkout.root.display()),
    )
    .hint(format!(
        "the owner runs `git msd doctor --fix`, or `git worktree repair {}` for one that was moved",
        shell(checkout.root.display())
    ))
}

pub fn in_progress(checkout: &Checkout, operation: &Operation) -> Finding {
    let way_out = if operation.name == "bisect" { "reset" } else { "--abort" };
    Finding::error(
        Code::InProgress,
        format!("`git {}` is in progress in {}", operation.name, checkout.root.display()),
    )
    .hint(format!(
        "whoever started it finishes it, or runs `{} {} {way_out}`",
        git_in(checkout),
        operation.name
    ))
}

pub fn dirty(checkout: &Checkout, dirt: &Dirt) -> Option<Finding> {
    let paths = dirt.paths();
    (!paths.is_empty()).then(|| {
        Finding::error(
            Code::Dirty,
            format!("{} has uncommitted changes: {}", checkout.root.display(), text::list(paths)),
        )
        .hint(format!(
            "commit them or move them away; `{} status --untracked-files` shows them",
            git_in(checkout)
        ))
    })
}

pub fn locked(lock: &Path) -> Finding {
    Finding::error(
        Code::LockedIndex,
        format!("{} exists: another git is running, or one has died", lock.display()),
    )
    .hint(format!("once no git runs there, `rm {}`", shell(lock.display())))
}

/// `core.bare` set for a checkout that has files.
pub fn core_bare(repo: &Repo, checkout: &Checkout, policy: &Policy) -> Option<Finding> {
    let file = repo.bare_setting(&checkout.git_dir)?;
    let message = format!(
        "core.bare is true in {}, so git does not work in {}",
        file.display(),
        checkout.root.display()
    );
    let finding =
        Finding::error(Code::CoreBare, message).hint("the owner runs `git msd doctor --fix`");
    Some(finding.citing(policy.lesson("0005-check-core-bare-after-delegation")))
}

/// `core.worktree` that sends git from this checkout to another folder.
pub fn core_worktree(repo: &Repo, checkout: &Checkout) -> Option<Finding> {
    let (value, file) = repo.layout_setting(&checkout.git_dir, "core.worktree")?;
    let folder = disk::real_path(&checkout.git_dir.join(value));
    (folder != checkout.root).then(|| {
        let message = format!(
            "core.worktree in {} makes git in {} act on {}",
            file.display(),
            checkout.root.display(),
            folder.display()
        );
        let unset = format!("git config --file {} --unset core.worktree", shell(file.display()));
        Finding::error(Code::CoreWorktree, message)
            .hint(format!("the owner runs `git msd doctor --fix`, or `{unset}`"))
    })
}

/// What would make a git command in this checkout act elsewhere, or not at all.
pub fn misdirection(repo: &Repo, checkout: &Checkout, policy: &Policy) -> Vec<Finding> {
    core_worktree(repo, checkout).into_iter().chain(core_bare(repo, checkout, policy)).collect()
}

/// The flipped `core.bare` of the primary checkout, if it is flipped.
pub fn flipped_primary(repo: &Repo, policy: &Policy) -> Option<Finding> {
    core_bare(repo, &repo.primary()?, policy)
}
