//! Edits in two worktrees that will conflict. Only worktrees that touch the same paths are compared.

use std::collections::{BTreeMap, BTreeSet};

use super::Row;
use crate::base::escape::shell;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{self, Files, Oid, Repo};
use crate::task::session::Session;
use crate::work::landing::settle::{Settler, Versions};

/// Where many worktrees touch one path, each is compared with this many others, so that the work
/// grows with their number and not with its square.
const NEIGHBOURS: usize = 8;

/// Two rows, by their indices.
type Pair = (usize, usize);

pub fn find(session: &Session, rows: &[Row]) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let shared = shared_paths(rows);
    let mut in_commits = committed_conflicts(repo, rows, &shared)?;

    let mut rivals: BTreeMap<RepoPath, BTreeSet<usize>> = BTreeMap::new();
    for (pair, paths) in &shared {
        let one = &rows[pair.0];
        let other = &rows[pair.1];

        // Where either has an uncommitted edit, that is what counts.
        let mut conflicts = in_commits.remove(pair).unwrap_or_default();
        conflicts.retain(|path| !one.has_edited(path) && !other.has_edited(path));
        conflicts.retain(|path| !is_settled(session, one, other, path).unwrap_or(false));
        for &path in paths {
            if (one.has_edited(path) || other.has_edited(path))
                && edits_conflict(repo, one, other, path)?
            {
                conflicts.push(path.clone());
            }
        }

        for path in conflicts {
            rivals.entry(path).or_default().extend([pair.0, pair.1]);
        }
    }

    // Paths that the same worktrees clash in are said together.
    let mut groups: BTreeMap<BTreeSet<usize>, Vec<RepoPath>> = BTreeMap::new();
    for (path, indices) in rivals {
        groups.entry(indices).or_default().push(path);
    }
    let named = groups.iter().map(|(indices, paths)| {
        (indices.iter().map(|&index| rows[index].name.as_str()).collect::<Vec<_>>(), paths)
    });
    Ok(named.filter_map(|(names, paths)| finding(&names, paths)).collect())
}

/// Whether the conflict of their commits in `path` will need no author.
fn is_settled(session: &Session, one: &Row, other: &Row, path: &RepoPath) -> Option<bool> {
    let repo = &session.repo;
    let target = one.target.as_ref()?;
    let policy = session.policy_on(Some(target)).ok()?;
    let commits = [repo.merge_base(one.head?, other.head?).ok()??, one.head?, other.head?];
    Some(
        Settler::towards(session, &policy, target)
            .ok()?
            .would_settle(repo, path, || Versions::in_commits(repo, commits, path)),
    )
}

fn finding(names: &[&str], paths: &[RepoPath]) -> Option<Finding> {
    let (last, others) = names.split_last()?;
    let message =
        format!("{} and {last} conflict in {}", wording::list(others), wording::list(paths));
    let hint = format!(
        "once one has landed, `git msd sync {} --hand-over` leaves the conflict to the next one's worker",
        shell(last)
    );
    Some(Finding::warning(Code::Overlap, message).in_file(paths.first()?).hint(hint))
}

/// The pairs to compare, each with the paths that both touch.
fn shared_paths(rows: &[Row]) -> BTreeMap<Pair, Vec<&RepoPath>> {
    let mut touching: BTreeMap<&RepoPath, BTreeSet<usize>> = BTreeMap::new();
    // One that is finishing a merge has its target's changes among its edits.
    for (index, row) in
        rows.iter().enumerate().filter(|(_, row)| row.head.is_some() && !row.is_merging)
    {
        for path in row.touched() {
            touching.entry(path).or_default().insert(index);
        }
    }

    let mut shared: BTreeMap<Pair, Vec<&RepoPath>> = BTreeMap::new();
    for (path, indices) in &touching {
        for &one in indices {
            for &other in indices.range(one + 1..).take(NEIGHBOURS) {
                shared.entry((one, other)).or_default().push(path);
            }
        }
    }
    shared
}

/// The paths in which each pair's commits conflict, from one git for all of them.
fn committed_conflicts(
    repo: &Repo,
    rows: &[Row],
    shared: &BTreeMap<Pair, Vec<&RepoPath>>,
) -> Result<BTreeMap<Pair, Vec<RepoPath>>> {
    let mut pairs = Vec::new();
    let mut heads = Vec::new();
    for (&(one, other), paths) in shared {
        let is_committed =
            paths.iter().any(|path| !rows[one].has_edited(path) && !rows[other].has_edited(path));
        if is_committed && let Some(both) = rows[one].head.zip(rows[other].head) {
            pairs.push((one, other));
            heads.push(both);
        }
    }
    Ok(pairs.into_iter().zip(repo.conflicts_between(&heads)?).collect())
}

/// Compares a path that is uncommitted in at least one of the two.
fn edits_conflict(repo: &Repo, one: &Row, other: &Row, path: &RepoPath) -> Result<bool> {
    let read = |files: Files| {
        files.find(path).ok()?.and_then(|item| files.bytes(&item, CHANGED_FILE_BYTES).ok())
    };
    let in_commit = |commit: Option<Oid>| read(Files::of_commit(repo, commit?).ok()?);
    let current = |row: &Row| match &row.path {
        Some(root) if !row.is_missing => read(Files::on_disk(root)),
        _ => in_commit(row.head),
    };
    let fork = one
        .head
        .zip(other.head)
        .map(|(one, other)| repo.merge_base(one, other))
        .transpose()?
        .flatten();

    Ok(match (in_commit(fork), current(one), current(other)) {
        (base, one, other) if one == other || one == base || other == base => false,
        (base, Some(one), Some(other)) => {
            git::merge_texts(&base.unwrap_or_default(), &one, &other).is_none()
        }
        _ => true,
    })
}
