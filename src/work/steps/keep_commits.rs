//! The trash entries that keep a worktree's commits, and what its reflog says of them.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::finding::Result;
use crate::git::{Checkout, Head, Oid, Repo};
use crate::task::session::Session;
use crate::task::store::{Cause, History, Shelf, TrashEntry};
use crate::work::worktree::{Judgement, State, Worktree, state};

/// An entry for a worktree. Its history has what the reflog will no longer show.
pub fn entry_for(session: &Session, worktree: &Worktree, head: Head, cause: Cause) -> TrashEntry {
    let repo = &session.repo;
    let mut entry = TrashEntry {
        path: worktree.path().map(Path::to_owned).unwrap_or_default(),
        head,
        assignment: worktree.assignment.clone(),
        history: worktree.history.clone(),
        notes: worktree.record.notes(repo).unwrap_or_default(),
        ..TrashEntry::new(repo, session.environment.now, &worktree.name, cause)
    };
    let Ok(Judgement { work, excesses, .. }) = state::judge(session, worktree, None) else {
        return entry;
    };

    let unlanded = if work.state == State::Unlanded { work.commits.first().copied() } else { None };
    let known_work = unlanded.or(work.landings.last().map(|last| last.tip));
    entry.history = History { known_work, excesses, ..entry.history.with_landings(&work.landings) };
    entry
}

/// An entry for a commit that a repair moves the branch away from.
pub fn entry_for_commit(session: &Session, worktree: &Worktree, commit: Oid) -> TrashEntry {
    let branch = worktree.own_branch().cloned();
    let head = Head { branch: branch.clone(), commit: Some(commit) };
    TrashEntry {
        branch: branch.map(|branch| (branch, commit)),
        objects: vec![commit],
        ..entry_for(session, worktree, head, Cause::Repaired)
    }
}

/// The commits that only the worktree, its branch or their reflogs may hold.
pub fn endangered(session: &Session, worktree: &Worktree, entry: &TrashEntry) -> Result<Vec<Oid>> {
    let repo = &session.repo;
    let mut holders = Vec::new();
    for branch in worktree.assigned_target().into_iter().chain(session.default_branch()?) {
        holders.extend(repo.tip(branch)?);
    }

    let mut seen = HashSet::new();
    let mut endangered = Vec::new();
    for commit in mentioned(repo, worktree, entry)? {
        if !seen.insert(commit) || !repo.has_object(commit) {
            continue;
        }
        if !holders.iter().any(|&holder| repo.contains(holder, commit).unwrap_or(false)) {
            // Its ref in the trash holds its ancestors too.
            holders.push(commit);
            endangered.push(commit);
        }
    }
    Ok(endangered)
}

/// Every commit that something about to be removed names, the newest first.
fn mentioned(repo: &Repo, worktree: &Worktree, entry: &TrashEntry) -> Result<Vec<Oid>> {
    let mut commits = entry.tips();
    let mut log = entry.branch_name().map_or(Ok(Vec::new()), |branch| repo.branch_log(branch))?;

    if let Some(checkout) = &worktree.checkout {
        log.extend(repo.head_log(checkout)?);
        commits.extend(checkout.noted_commits());
        // A list that cannot be read goes to the trash as it is, and its refs stay.
        let shelf = Shelf::read(repo, &checkout.git_dir).unwrap_or_default();
        commits.extend(shelf.commits.iter().chain(&shelf.kept));
        // git cannot list the refs of a worktree whose HEAD is damaged.
        if entry.head.commit.is_some() {
            commits.extend(repo.private_refs(checkout)?);
        }
    }

    commits.extend(log.iter().rev().flat_map(|entry| entry.old.into_iter().chain([entry.new])));
    Ok(commits)
}

/// An entry for what was found in a checkout unexpectedly. It is restored as a detached worktree.
pub fn rescue_entry(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    commit: Option<Oid>,
) -> TrashEntry {
    let name = format!("{name}-rescued");
    TrashEntry {
        path: checkout.root.clone(),
        head: Head { branch: None, commit },
        ..TrashEntry::new(&session.repo, session.environment.now, &name, Cause::Interrupted)
    }
}

/// Keeps those of `commits` that no branch holds: someone made them as their checkout was moved.
pub fn rescue(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    commits: BTreeSet<Oid>,
) -> Result<()> {
    let repo = &session.repo;
    for commit in commits {
        if !repo.held_elsewhere(commit, None)? {
            TrashEntry {
                objects: vec![commit],
                ..rescue_entry(session, name, checkout, Some(commit))
            }
            .write(repo)?;
        }
    }
    Ok(())
}
