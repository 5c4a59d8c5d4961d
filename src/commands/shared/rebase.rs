//! Replaying a worktree's own work on another commit, away from the worktree.

use std::collections::HashSet;

use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Checkout, Merged, Oid, Replayed, Repo, Scratch};
use crate::store::Receipt;
use crate::worktree::{Worktree, own_work};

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

    let tip = match Scratch::with_attributes(repo, base)?.replay(&picks)? {
        Replayed::Commit(tip) => tip,
        Replayed::Conflicts(paths) => {
            let message = format!("its commits conflict with the base in {}", wording::list(paths));
            return Err(Finding::error(Code::Conflict, message).into());
        }
    };

    let commits = repo.drift(tip, base)?.ahead.len();
    let dropped = (commits < picks.len()).then(|| {
        let count = wording::count(picks.len() - commits, "commit");
        Finding::note(
            Code::Empty,
            format!("the rebase leaves out {count} whose change the base already has"),
        )
    });
    Ok(Rebased { tip, commits, dropped })
}

/// Asks the user's `pre-rebase` hook, as `git rebase` would.
pub fn ask_hook(repo: &Repo, checkout: &Checkout, base: Oid) -> Result<()> {
    let answer = repo.run_hook(checkout, "pre-rebase", &[base.to_string()]);
    answer.map_err(|error| {
        error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint("nothing was changed"))
    })
}

/// The worktree's own commits that `base` lacks. What `land` has squashed into it is no longer work,
/// unless it was reverted, and nor are the `superseded` commits.
pub fn work_to_replay(
    repo: &Repo,
    worktree: &Worktree,
    base: Oid,
    superseded: &[Oid],
) -> Result<Vec<Oid>> {
    let mut others = [&[base], superseded].concat();
    if let Some(Receipt { tip, result: Some(result), .. }) = worktree.receipt(repo)?
        && repo.has_object(result)
        && repo.contains(base, result)?
        && !worktree.is_undone_in(repo, base)?
    {
        others.push(tip);
    }
    own_work::commits(repo, worktree, &others)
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
        .hint(format!("`{}` lands it as it is", worktree.command("land")))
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
