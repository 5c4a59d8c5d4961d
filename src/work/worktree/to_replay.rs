//! The commits that go along when a worktree is put on another base.

use std::collections::HashSet;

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
    if commits.is_empty() {
        return Ok(commits);
    }
    if !is_on_old_base {
        provenance.superseded.extend(inherited(repo, worktree, &log, tip, &commits)?);
    }
    provenance.superseded.extend(of_other_branches(repo, worktree, &log, target, &commits)?);
    Ok(Work::derive(repo, &provenance, base)?.commits)
}

/// The newest of the `unlanded` commits that are another branch's: one that the worktree was cut
/// from, or the default branch, which its worker has merged. A base that the owner chose is none of
/// them, and nor is what the target's upstream or the worktree's own remote branch has.
///
/// ```text
/// main      A---M          M is not the worker's, and `release` lacks it.
///            \   \
/// worktree    \   W
/// release      R
/// ```
pub fn of_other_branches(
    repo: &Repo,
    worktree: &Worktree,
    log: &[LogEntry],
    target: &Branch,
    unlanded: &[Oid],
) -> Result<Vec<Oid>> {
    let made_here: HashSet<_> =
        reflog::own_commits(repo, log).iter().map(|entry| entry.new).collect();
    let Some(tip) = worktree.head.commit else { return Ok(Vec::new()) };
    if unlanded.iter().all(|commit| made_here.contains(commit)) {
        return Ok(Vec::new());
    }

    let mut found = Vec::new();
    if let Some(default) = repo.default_branch()?.filter(|default| default != target)
        && let Some(default_tip) = repo.tip(&default)?
    {
        found.extend(repo.merge_base(tip, default_tip)?);
    }
    if reflog::is_complete(log, worktree.head.branch.as_ref()) && !reflog::is_ours(&log[0]) {
        let known_work = worktree.history.known_work;
        let is_known_work =
            |commit| known_work.is_some_and(|work| repo.holds(work, commit).unwrap_or(false));
        found.extend(
            inherited(repo, worktree, log, tip, unlanded)?.filter(|&commit| !is_known_work(commit)),
        );
    }

    let mut meant = Vec::from_iter(repo.upstream_tip(target)?);
    if let Some(assignment) = &worktree.assignment {
        meant.push(assignment.basis.base);
        meant.extend(assignment.published.as_ref().map(|published| published.pushed));
    }
    found.retain(|commit| {
        let is_meant = meant.iter().any(|&holder| repo.holds(holder, *commit).unwrap_or(false));
        let is_work = made_here.iter().any(|&made| repo.holds(*commit, made).unwrap_or(false));
        unlanded.contains(commit) && !is_meant && !is_work
    });
    found.sort_by_key(|commit| unlanded.iter().position(|other| other == commit));
    Ok(found)
}

/// For a worktree that was not dispatched: the commit that its work starts after, where that
/// is surely someone else's. `candidates` are the commits that nothing else accounts for.
fn inherited(
    repo: &Repo,
    worktree: &Worktree,
    log: &[LogEntry],
    tip: Oid,
    candidates: &[Oid],
) -> Result<Option<Oid>> {
    let branch = worktree.head.branch.as_ref();
    if worktree.history.known_work.is_some() && reflog::own_commits(repo, log).is_empty() {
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
