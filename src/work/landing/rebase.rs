//! Replaying a worktree's own work on another commit, away from the worktree.

use std::collections::HashSet;

use crate::base::wording;
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Checkout, Merged, Oid, Replayed, Repo, Scratch};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Work, Worktree};

pub struct Rebased {
    pub tip: Oid,
    /// How many commits were replayed.
    pub commits: usize,
    /// For the commits that were left out, since the base has their change.
    pub dropped: Option<Finding>,
}

/// `work` is the worktree's own commits. A conflict is a refusal with no hint.
pub fn rebase(repo: &Repo, worktree: &Worktree, work: &[Oid], base: Oid) -> Result<Rebased> {
    let mut picks = Vec::new();
    for commit in parents_first(repo, work)? {
        match repo.commit(commit)?.parents[..] {
            [one, other, ..] => require_plain_merge(repo, worktree, commit, [one, other])?,
            _ => picks.push(commit),
        }
    }

    match Scratch::with_attributes(repo, base)?.replay(&picks)? {
        Replayed::Commit(tip) => Rebased::of(repo, tip, base, picks.len()),
        Replayed::Conflicts(paths) => {
            let message = format!("its commits conflict with the base in {}", wording::list(paths));
            Err(Finding::error(Code::Conflict, message).into())
        }
    }
}

/// The work's commits, made again on what it was held against, if that gives exactly `tree`.
pub fn copy(repo: &Repo, work: &Work, tree: Oid) -> Result<Option<Rebased>> {
    copy_onto(repo, &work.commits, work.onto, tree)
}

/// As [`copy`], for any commits.
pub fn copy_onto(repo: &Repo, commits: &[Oid], onto: Oid, tree: Oid) -> Result<Option<Rebased>> {
    let mut picks = parents_first(repo, commits)?;
    picks.retain(|&commit| repo.commit(commit).is_ok_and(|commit| commit.parents.len() < 2));

    let mut tip = onto;
    if !picks.is_empty() {
        match Scratch::with_attributes(repo, onto)?.replay(&picks)? {
            Replayed::Commit(replayed) => tip = replayed,
            Replayed::Conflicts(_) => return Ok(None),
        }
    }
    if repo.commit(tip)?.tree != tree {
        return Ok(None);
    }
    Rebased::of(repo, tip, onto, picks.len()).map(Some)
}

impl Rebased {
    fn of(repo: &Repo, tip: Oid, base: Oid, picked: usize) -> Result<Self> {
        let commits = repo.drift(tip, base)?.ahead.len();
        let mut dropped = None;
        if commits < picked {
            let count = wording::count(picked - commits, "commit");
            let message =
                format!("the rebase leaves out {count} whose change the base already has");
            dropped = Some(Finding::note(Code::Empty, message));
        }
        Ok(Self { tip, commits, dropped })
    }
}

/// Asks the user's `pre-rebase` hook, as `git rebase` would.
pub fn ask_hook(transaction: &Transaction<'_>, checkout: &Checkout, base: Oid) -> Result<()> {
    let repo = transaction.repo;
    if !repo.has_hook(&checkout.root, "pre-rebase") {
        return Ok(());
    }

    let answer =
        transaction.run_hooks(|| repo.run_hook(checkout, "pre-rebase", &[base.to_string()]));
    answer.map_err(|error| {
        error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint("nothing was changed"))
    })
}

/// A rebase drops merges, so one must hold nothing that git would not have merged by itself.
fn require_plain_merge(
    repo: &Repo,
    worktree: &Worktree,
    merge: Oid,
    [one, other]: [Oid; 2],
) -> Result<()> {
    let tree = repo.commit(merge)?.tree;
    if matches!(repo.merge_trees(worktree.sound(), one, other)?, Merged::Tree(plain) if plain == tree)
    {
        return Ok(());
    }

    let message =
        format!("the merge {} has changes of its own, which a rebase would drop", merge.short());
    Err(Finding::error(Code::HasWork, message)
        .hint(hint!("`{}` lands it as it is", worktree.command("land")))
        .into())
}

/// The commits in an order in which each comes after its parents, whatever their clocks say.
pub fn parents_first(repo: &Repo, commits: &[Oid]) -> Result<Vec<Oid>> {
    let mut waiting: HashSet<_> = commits.iter().copied().collect();
    let mut ordered = Vec::new();
    let mut stack = commits.to_vec();

    while let Some(&commit) = stack.last() {
        match repo.commit(commit)?.parents.iter().find(|parent| waiting.contains(parent)) {
            Some(&parent) => stack.push(parent),
            None => {
                stack.pop();
                if waiting.remove(&commit) {
                    ordered.push(commit);
                }
            }
        }
    }
    Ok(ordered)
}
