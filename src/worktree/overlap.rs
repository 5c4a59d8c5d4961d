//! Edits in two worktrees that will conflict. Only worktrees that touch the same paths are compared.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::survey::Row;
use crate::git::{self, Files, Oid, Repo};
use crate::limits::CHANGED_FILE_BYTES;
use crate::repo_path::RepoPath;
use crate::report::escape::shell;
use crate::report::{Code, Finding};
use crate::text;

/// Where many worktrees touch one path, each is compared with this many others, so that the work
/// grows with their number and not with its square.
const NEIGHBOURS: usize = 8;

pub fn find(repo: &Repo, rows: &[Row]) -> Result<Vec<Finding>> {
    let mut touching: BTreeMap<&RepoPath, BTreeSet<usize>> = BTreeMap::new();
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.head.is_some()) {
        for path in row.changes.iter().map(|change| &change.path).chain(row.edits.iter().flatten())
        {
            touching.entry(path).or_default().insert(index);
        }
    }
    let mut shared: BTreeMap<(usize, usize), Vec<&RepoPath>> = BTreeMap::new();
    for (path, indices) in &touching {
        for &one in indices {
            indices
                .range(one + 1..)
                .take(NEIGHBOURS)
                .for_each(|&other| shared.entry((one, other)).or_default().push(path));
        }
    }
    let is_edited = |index: usize, path: &RepoPath| {
        rows[index].edits.as_ref().is_some_and(|edits| edits.contains(path))
    };
    let heads = |&(one, other): &(usize, usize)| rows[one].head.zip(rows[other].head);
    let is_committed = |(pair, paths): &(&(usize, usize), &Vec<&RepoPath>)| {
        paths.iter().any(|path| !is_edited(pair.0, path) && !is_edited(pair.1, path))
    };
    let committed: Vec<_> = shared
        .iter()
        .filter(is_committed)
        .filter_map(|(pair, _)| Some((*pair, heads(pair)?)))
        .collect();
    let merges =
        repo.conflicts_between(&committed.iter().map(|(_, heads)| *heads).collect::<Vec<_>>())?;
    let mut merged: BTreeMap<_, _> = committed.iter().map(|(pair, _)| *pair).zip(merges).collect();

    let mut findings = Vec::new();
    for (&(one, other), paths) in &shared {
        let mut conflicts = merged.remove(&(one, other)).unwrap_or_default();
        conflicts.retain(|path| !is_edited(one, path) && !is_edited(other, path));
        for &path in paths.iter().filter(|path| is_edited(one, path) || is_edited(other, path)) {
            conflicts.extend(
                edits_conflict(repo, &rows[one], &rows[other], path)?.then(|| path.clone()),
            );
        }
        if let Some(first) = conflicts.first() {
            let (one, other) = (&rows[one].name, &rows[other].name);
            let finding = Finding::warning(
                Code::Overlap,
                format!("{one} and {other} conflict in {}", text::list(&conflicts)),
            );
            findings.push(
                finding.in_file(first).hint(format!(
                    "`git msd land {}`, then resolve the other against it",
                    shell(one)
                )),
            );
        }
    }
    Ok(findings)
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
            git::texts_conflict(&base.unwrap_or_default(), &one, &other)?
        }
        _ => true,
    })
}
