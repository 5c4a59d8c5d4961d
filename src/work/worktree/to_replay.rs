//! The commits that go along when a worktree is put on another base.

use super::work::Provenance;
use super::{Planned, Work, Worktree, reflog};
use crate::finding::Result;
use crate::git::{Branch, LogEntry, Oid, Repo};

/// The worktree's unlanded commits that neither `base`, its old base nor its target has. Newest first.
pub fn commits(repo: &Repo, worktree: &Worktree, target: &Branch, base: Oid) -> Result<Vec<Oid>> {
    let Some(tip) = worktree.head.commit else { return Ok(Vec::new()) };
    let log = worktree.log(repo)?;
    let mut provenance = Provenance::read(repo, worktree, tip, &log, target, &Planned::default())?;

    // A new base takes the place of the old one, also of commits that came only with that.
    provenance.superseded.extend(provenance.base);
    provenance
        .superseded
        .extend(worktree.assigned_target().map_or(Ok(None), |target| repo.tip(target))?);
    let commits = Work::derive(repo, &provenance, base)?.commits;

    let is_on_old_base = match provenance.base {
        Some(old) => repo.holds(tip, old)?,
        None => false,
    };
    if commits.is_empty() || is_on_old_base {
        return Ok(commits);
    }
    provenance.superseded.extend(inherited(repo, worktree, &log, tip, &commits)?);
    Ok(Work::derive(repo, &provenance, base)?.commits)
}

/// For a worktree that stands on no assigned base: the commit that its work starts after, where that
/// is surely someone else's. `candidates` are the commits that nothing else accounts for.
fn inherited(
    repo: &Repo,
    worktree: &Worktree,
    log: &[LogEntry],
    tip: Oid,
    candidates: &[Oid],
) -> Result<Option<Oid>> {
    let branch = worktree.head.branch.as_ref();
    if worktree.receipt(repo)?.is_some() && reflog::own_commits(repo, log).is_empty() {
        return Ok(None);
    }
    if !reflog::is_complete(log, branch) {
        // With no history to go by, only what the default branch holds is surely not its own.
        let Some(default) = repo.default_branch()? else { return Ok(None) };
        return repo.tip(&default);
    }

    // Commits made here before the branch existed show only in the log of HEAD.
    let head_log = match &worktree.checkout {
        Some(checkout) => repo.head_log(checkout)?,
        None => Vec::new(),
    };
    let mut start = tip;
    for log in [log, &head_log] {
        let before = reflog::own_commits(repo, log).first().and_then(|first| first.old);
        if let Some(before) = before.filter(|&before| repo.has_object(before)) {
            let Some(common) = repo.merge_base(start, before)? else { return Ok(None) };
            start = common;
        }
    }

    let is_foreign = candidates.contains(&start) && repo.held_elsewhere(start, branch)?;
    Ok(is_foreign.then_some(start))
}
