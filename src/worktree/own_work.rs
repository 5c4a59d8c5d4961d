//! The one derivation of a worktree's own work.

use super::{Worktree, reflog};
use crate::finding::Result;
use crate::git::{Oid, Repo};

/// The commits that HEAD has, and that are not someone else's. Newest first.
///
/// Someone else's are those of `others`, of the assigned base and of the target. A worktree that
/// does not stand on an assigned base may also have inherited commits from where it was forked.
pub fn commits(repo: &Repo, worktree: &Worktree, others: &[Oid]) -> Result<Vec<Oid>> {
    let Some(tip) = worktree.head.commit else { return Ok(Vec::new()) };
    let base = worktree.assignment.as_ref().map(|own| own.base);
    let target = worktree.assigned_target().map(|target| repo.tip(target)).transpose()?.flatten();

    let mut foreign: Vec<_> = others.iter().copied().chain(base).chain(target).collect();
    let own = repo.commits_without(tip, &foreign)?;
    let is_on_base = base.map_or(Ok(false), |base| repo.contains(tip, base))?;
    if own.is_empty() || is_on_base {
        return Ok(own);
    }

    foreign.extend(inherited(repo, worktree, tip, &own)?);
    repo.commits_without(tip, &foreign)
}

/// The commit that the worktree's work starts after, where that is surely someone else's.
/// `candidates` are the commits that nothing else accounts for.
fn inherited(
    repo: &Repo,
    worktree: &Worktree,
    tip: Oid,
    candidates: &[Oid],
) -> Result<Option<Oid>> {
    let branch = worktree.head.branch.as_ref();
    let log = worktree.log(repo)?;
    if worktree.receipt(repo)?.is_some() && reflog::own_commits(repo, &log).is_empty() {
        return Ok(None);
    }
    if !reflog::is_complete(&log, branch) {
        // With no history to go by, only what the default branch holds is surely not its own.
        return repo.default_branch()?.map(|default| repo.require_tip(&default)).transpose();
    }

    // Commits made here before the branch existed show only in the log of HEAD.
    let head_log = worktree.checkout.as_ref().map_or(Ok(Vec::new()), |own| repo.head_log(own))?;
    let mut start = tip;
    for log in [&log, &head_log] {
        let before = reflog::own_commits(repo, log).first().and_then(|first| first.old);
        if let Some(before) = before.filter(|&before| repo.has_object(before)) {
            let Some(common) = repo.merge_base(start, before)? else { return Ok(None) };
            start = common;
        }
    }

    let is_foreign = candidates.contains(&start) && repo.held_elsewhere(start, branch)?;
    Ok(is_foreign.then_some(start))
}
