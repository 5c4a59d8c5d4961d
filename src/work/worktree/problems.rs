//! The findings about a checkout that many commands share.

use std::fmt;
use std::path::Path;

use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Error, Finding, Hint, Next, Result, Who, hint};
use crate::git::{Branch, Checkout, Dirt, Head, Oid, Operation, OperationKind, Repo};
use crate::policy::{Lesson, Policy};
use crate::task::store::Assignment;

/// `git`, as it is typed to act on one checkout.
pub fn git_in(checkout: &Checkout) -> Next {
    Next::new(Who::Owner, "git").in_folder(&checkout.root)
}

pub fn broken(checkout: &Checkout, cause: &str) -> Finding {
    let root = checkout.root.display();
    if checkout.is_foreign() {
        // `git worktree repair` would take the folder away from the repository that it works for.
        let message =
            format!("{root} belongs to another repository, as after a project is copied: {cause}");
        let hint = hint!(
            "the owner runs `{}`, which leaves that folder alone, and `git msd restore` gives the branch a new one",
            Next::owner("reap --abandon").arg(&root)
        );
        return Finding::error(Code::BrokenWorktree, message).hint(hint);
    }

    let repair = Next::new(Who::Owner, "git worktree repair").arg(&root);
    let hint = hint!(
        "the owner runs `{}`, or `{repair}` for one that was moved",
        Next::owner("doctor --fix")
    );
    Finding::error(Code::BrokenWorktree, format!("the worktree at {root} is broken: {cause}"))
        .hint(hint)
}

pub fn damaged_head(checkout: &Checkout, cause: &Error) -> Finding {
    let head = shell(checkout.head_file().display());
    Finding::error(Code::BrokenWorktree, cause.to_string())
        .hint(format!("if it is HEAD that is damaged, `echo 'ref: refs/heads/BRANCH' > {head}`"))
}

pub fn unborn(branch: &Branch) -> Finding {
    let message = format!("HEAD is on {branch}, which has no commit: it is new, or was deleted");
    Finding::error(Code::BrokenWorktree, message)
        .hint("the owner looks for its last commit with `git reflog` in the worktree")
}

pub fn in_progress(checkout: &Checkout, operation: &Operation) -> Finding {
    let name = operation.kind.subcommand();
    let way_out = if operation.kind == OperationKind::Bisect { "reset" } else { "--abort" };
    let message = format!("`git {name}` is in progress in {}", checkout.root.display());

    let end = git_in(checkout).with(name).with(way_out);
    Finding::error(Code::InProgress, message)
        .hint(hint!("whoever started it finishes it, or runs `{}`", end))
}

pub fn handed_over(checkout: &Checkout) -> Finding {
    let git = git_in(checkout);
    let mut commit = git.with("commit --no-edit");
    commit.who = Who::Worker;
    let hint = hint!(
        "its worker resolves the conflicts that `{git} status` shows, stages them, and runs `{}`",
        commit
    );
    Finding::error(Code::InProgress, "a merge that the owner handed over is not finished yet")
        .hint(hint)
}

/// A relative `core.hooksPath` whose folder the primary checkout has, and this one lacks.
pub fn absent_hooks(repo: &Repo, checkout: &Checkout) -> Option<Finding> {
    let path = repo.config_path("core.hooksPath")?;
    let in_primary = repo.primary()?.root.join(&path);
    if checkout.root.join(&path).is_dir() || !in_primary.is_dir() {
        return None;
    }

    let message =
        format!("it lacks {}, which core.hooksPath names, so no hook runs there", path.display());
    let hint = format!(
        "have the project's `setup` make it, name it in .worktreeinclude, or `git config core.hooksPath {}`",
        shell(in_primary.display())
    );
    Some(Finding::warning(Code::HooksPath, message).hint(hint))
}

pub fn stuck(why: Option<&str>) -> Finding {
    let why = wording::shorten(why.unwrap_or_default(), 600);
    Finding::warning(Code::Stuck, format!("it is stuck: {why}"))
}

pub fn dirty(checkout: &Checkout, dirt: &Dirt) -> Option<Finding> {
    let paths = dirt.paths();
    if paths.is_empty() {
        return None;
    }

    let message =
        format!("{} has uncommitted changes: {}", checkout.root.display(), wording::list(paths));
    let git = git_in(checkout);
    let hint = hint!("commit them or move them away; `{git} status --untracked-files` shows them");
    Some(Finding::error(Code::Dirty, message).hint(unless_behind(checkout, &dirt.edited, hint)))
}

/// Puts the cure for a submodule that is behind before `hint`, since a commit would set that back.
pub fn unless_behind<'p>(
    checkout: &Checkout,
    edited: impl IntoIterator<Item = &'p RepoPath>,
    hint: Hint,
) -> Hint {
    if !edited.into_iter().any(|path| checkout.has_submodule_at(path)) {
        return hint;
    }
    let update = git_in(checkout).with("submodule update");
    hint!("for a submodule that is only behind, `{}`; as for the rest, {hint}", update)
}

/// The hint to commit edits. `git commit` would not see those that are `hidden`.
pub fn commit_hint(checkout: &Checkout, hidden: &[RepoPath]) -> String {
    if hidden.is_empty() {
        return "commit them".into();
    }

    // `git update-index` takes one of its flags at a time.
    let git = git_in(checkout);
    let paths = Vec::from_iter(hidden.iter().take(5).map(shell)).join(" ");
    format!(
        "git has been told to overlook edits, which `{git} update-index --no-assume-unchanged -- {paths} && {git} update-index --no-skip-worktree -- {paths}` undoes; then commit them"
    )
}

pub fn staged(checkout: &Checkout, dirt: &Dirt) -> Option<Finding> {
    if dirt.staged.is_empty() {
        return None;
    }

    let message = format!(
        "{} has staged changes, over which git makes no merge: {}",
        checkout.root.display(),
        wording::list(&dirt.staged)
    );
    let hint = hint!("commit them, or `{}`", git_in(checkout).with("restore --staged :/"));
    Some(Finding::error(Code::Dirty, message).hint(hint))
}

/// A note on the commits that come along with a base which `destination`, at `tip`, lacks.
pub fn carried_base(
    repo: &Repo,
    base: Oid,
    tip: Oid,
    destination: impl fmt::Display,
) -> Result<Option<Finding>> {
    if repo.contains(tip, base)? {
        return Ok(None);
    }
    let commits = wording::count(repo.drift(base, tip)?.ahead.len(), "commit");
    let message = format!(
        "its base has {commits} that {destination} lacks, and that will go there with its work"
    );
    Ok(Some(Finding::note(Code::Ahead, message)))
}

/// The refusal for two branches that have no merge-base.
pub fn unrelated(repo: &Repo, other: impl fmt::Display) -> Finding {
    if repo.is_shallow() {
        let message = format!("this shallow clone lacks its merge-base with {other}");
        return Finding::error(Code::Shallow, message)
            .hint(Next::new(Who::Owner, "git fetch --unshallow"));
    }
    Finding::error(Code::Diverged, format!("it has no history in common with {other}"))
}

/// The refusal for a lost race. The transaction answers it by planning again.
pub fn moved(what: impl fmt::Display) -> Finding {
    Finding::error(Code::Moved, format!("{what} changed while this command was running"))
        .hint("nothing was lost; run the command again")
}

pub fn lock_file(lock: &Path) -> Finding {
    let message = format!("{} exists: another git is running, or one has died", lock.display());
    Finding::error(Code::LockedIndex, message).hint(hint!(
        "once no git runs there, `{}`",
        Next::new(Who::Owner, "rm").arg(lock.display())
    ))
}

/// `core.bare` set for a checkout that has files.
pub fn core_bare(repo: &Repo, checkout: &Checkout, policy: &Policy) -> Option<Finding> {
    let file = repo.bare_setting(&checkout.git_dir)?;
    let root = checkout.root.display();
    let message =
        format!("core.bare is true in {}, so git does not work in {root}", file.display());

    let finding =
        Finding::error(Code::CoreBare, message).citing(policy.lesson(Lesson::CheckCoreBare));
    Some(finding.hint(hint!("the owner runs `{}`", Next::owner("doctor --fix"))))
}

/// `core.worktree` that sends git from this checkout to another folder.
pub fn core_worktree(repo: &Repo, checkout: &Checkout) -> Option<Finding> {
    let (value, file) = repo.layout_setting(&checkout.git_dir, "core.worktree")?;
    let folder = disk::real_path(&checkout.git_dir.join(value));
    if folder == checkout.root {
        return None;
    }

    let file = file.display();
    let root = checkout.root.display();
    let message =
        format!("core.worktree in {file} makes git in {root} act on {}", folder.display());
    let unset = format!("git config --file {} --unset core.worktree", shell(file));
    let hint = hint!("the owner runs `{}`, or `{unset}`", Next::owner("doctor --fix"));
    Some(Finding::error(Code::CoreWorktree, message).hint(hint))
}

/// What would make a git command in this checkout act elsewhere, or not at all.
pub fn misdirection(repo: &Repo, checkout: &Checkout, policy: &Policy) -> Vec<Finding> {
    core_worktree(repo, checkout).into_iter().chain(core_bare(repo, checkout, policy)).collect()
}

/// The flipped `core.bare` of the primary checkout, if it is flipped.
pub fn flipped_primary(repo: &Repo, policy: &Policy) -> Option<Finding> {
    core_bare(repo, &repo.primary()?, policy)
}

pub fn off_branch(assignment: &Assignment, head: &Head) -> Option<Finding> {
    if head.branch == assignment.branch {
        return None;
    }

    let then = place(assignment.branch.as_ref());
    let now = place(head.branch.as_ref());
    let message = format!("the worktree was handed over {then}, and is now {now}");
    Some(Finding::error(Code::BranchChanged, message).hint(report_it(assignment)))
}

/// "on main", or "detached".
pub fn place(branch: Option<&Branch>) -> String {
    branch.map_or("detached".into(), |branch| format!("on {branch}"))
}

pub fn off_base(
    repo: &Repo,
    policy: &Policy,
    assignment: &Assignment,
    tip: Oid,
) -> Result<Option<Finding>> {
    let base = assignment.basis.base;
    if repo.contains(tip, base)? {
        return Ok(None);
    }

    let message =
        format!("HEAD lacks its base {}: it {}", base.short(), relation(repo, tip, base)?);
    let finding =
        Finding::error(Code::BaseMismatch, message).citing(policy.lesson(Lesson::NoSelfRepair));
    Ok(Some(finding.hint(report_it(assignment))))
}

fn report_it(assignment: &Assignment) -> Hint {
    hint!(
        "a worker stops and reports it with `git msd report stuck WHY`; the owner runs `{}`",
        assignment.command("repair")
    )
}

/// How `tip` stands to another commit, as the end of a sentence about `tip`.
pub fn relation(repo: &Repo, tip: Oid, other: Oid) -> Result<String> {
    if repo.merge_base(tip, other)?.is_none() {
        let why = if repo.is_shallow() { " that this shallow clone can show" } else { "" };
        return Ok(format!("has no history in common with it{why}"));
    }

    let drift = repo.drift(tip, other)?;
    Ok(match (drift.ahead.len(), drift.behind.len()) {
        (0, behind) => format!("is {} behind", wording::count(behind, "commit")),
        (ahead, 0) => format!("is {} ahead", wording::count(ahead, "commit")),
        (ahead, behind) => {
            format!("has diverged, {} ahead and {behind} behind", wording::count(ahead, "commit"))
        }
    })
}
