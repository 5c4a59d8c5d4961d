//! A second check of a landing, which does not rely on where the work is thought to start.

use std::collections::HashSet;

use super::merge::Merge;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Oid, Repo};

/// The paths that the merge would change on the target, though no commit of the work has changed them,
/// no conflict was settled in them, and the target has not moved such a file there.
pub fn paths(repo: &Repo, merge: &Merge) -> Result<Vec<RepoPath>> {
    let work = &merge.judged.work;
    let mut explained: HashSet<_> = merge.settled.paths().into_iter().cloned().collect();
    let handed_over =
        merge.worktree.assignment.as_ref().map_or(&[][..], |assignment| &assignment.handed_over);
    for &commit in &work.commits {
        explained.extend(changed_by(repo, commit, handed_over)?);
    }

    // A reset of the target makes a landing's change work again.
    for landing in work.landings.iter().filter(|landing| landing.has_change(repo)) {
        if !landing.counts_in(repo, work.onto)? {
            explained.extend(
                repo.changes(Some(landing.from), landing.to)?
                    .iter()
                    .map(|change| change.path.clone()),
            );
        }
    }

    let changes = repo.tree_changes(Some(repo.commit(work.onto)?.tree), merge.tree)?;
    let mut stray: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    stray.retain(|path| !explained.contains(path));

    if let (false, Some(&oldest)) = (stray.is_empty(), work.commits.last()) {
        for (from, to) in repo.renames(oldest, work.onto)? {
            if explained.contains(&from) {
                explained.insert(to);
            }
        }
        stray.retain(|path| !explained.contains(path));
    }
    Ok(stray)
}

/// For a merge, the paths in which it differs from every parent. One that was handed over is its
/// worker's answer to the target, so there all that differs from the target's side counts.
fn changed_by(repo: &Repo, commit: Oid, handed_over: &[Oid]) -> Result<HashSet<RepoPath>> {
    let since = |parent: Option<Oid>| -> Result<HashSet<_>> {
        Ok(repo.changes(parent, commit)?.iter().map(|change| change.path.clone()).collect())
    };
    let parents = repo.commit(commit)?.parents.clone();
    if let [_, merged] = parents[..]
        && handed_over.contains(&merged)
    {
        return since(Some(merged));
    }
    let mut paths = since(parents.first().copied())?;
    for &other in parents.iter().skip(1) {
        paths = &paths & &since(Some(other))?;
    }
    Ok(paths)
}
