//! How each worktree's commits stand to its target: their size and their conflicts.
//! One git serves all the rows.

use std::collections::HashSet;

use super::row::Row;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Change, Oid, Repo};
use crate::task::session::Session;
use crate::work::landing::settle::{Settler, Versions};
use crate::work::worktree::{Judgement, State, Work, Worktree};

/// A row, with what it was made from.
pub struct Observed<'w> {
    pub worktree: &'w Worktree,
    pub row: Row,
    pub judged: Option<Judgement>,
}

/// Unlanded commits, by the index of their row.
struct UnlandedWork<'o> {
    index: usize,
    work: &'o Work,
    start: Oid,
    /// The base of its merge with the target. A stack that has not landed is merged as a whole.
    merge_base: Option<Oid>,
}

pub fn fill_in(session: &Session, observed: &mut [Observed<'_>]) -> Result<()> {
    let repo = &session.repo;
    let mut works = Vec::new();
    for (index, Observed { row, judged, .. }) in observed.iter().enumerate() {
        if let Some(Judgement { work, .. }) = judged
            && let (State::Unlanded, Some(start)) = (work.state, work.start)
        {
            let merge_base = if row.on.is_some() { work.fork } else { Some(start) };
            works.push(UnlandedWork { index, work, start, merge_base });
        }
    }

    let spans: Vec<_> = works.iter().map(|unlanded| (unlanded.start, unlanded.work.tip)).collect();
    let counts = repo.line_counts(&spans)?;
    let mut conflicts = conflicts(repo, &works)?;
    for (UnlandedWork { index, work, merge_base, .. }, paths) in works.iter().zip(&mut conflicts) {
        if let (Some(judged), Some(base), false) =
            (&observed[*index].judged, merge_base, paths.is_empty())
        {
            let settler = Settler::towards(session, &judged.policy, &judged.target)?;
            let is_generated =
                |change: &Change| judged.policy.commands.regenerator_of(&change.path).is_some();
            if work.changes(repo)?.iter().all(is_generated) {
                continue;
            }
            paths.retain(|path| {
                !settler.would_settle(repo, path, || {
                    Versions::in_commits(repo, [*base, work.onto, work.tip], path)
                })
            });
        }
    }
    let indices: Vec<_> = works.iter().map(|work| work.index).collect();

    for ((index, count), paths) in indices.into_iter().zip(counts).zip(conflicts) {
        let row = &mut observed[index].row;
        (row.added, row.removed) = (Some(count.added), Some(count.removed));

        // A conflict in the work that it is stacked on shows on that one's row.
        let is_own = |path: &&RepoPath| {
            row.on.is_none() || row.changes.iter().any(|change| change.path == **path)
        };
        row.conflicts = paths.iter().filter(is_own).map(RepoPath::to_string).collect();
    }
    Ok(())
}

fn conflicts(repo: &Repo, works: &[UnlandedWork<'_>]) -> Result<Vec<Vec<RepoPath>>> {
    let mut conflicts = vec![Vec::new(); works.len()];
    let mut to_merge = Vec::new();
    for (at, UnlandedWork { work, merge_base, .. }) in works.iter().enumerate() {
        if let Some(base) = *merge_base
            && may_conflict(repo, base, work)?
        {
            to_merge.push((at, repo.forked_at(base, work.onto, work.tip)?));
        }
    }

    let pairs: Vec<_> = to_merge.iter().map(|(_, pair)| *pair).collect();
    for ((at, _), paths) in to_merge.into_iter().zip(repo.conflicts_between(&pairs)?) {
        conflicts[at] = paths;
    }
    Ok(conflicts)
}

/// Only if both sides have changed one path, or one has taken away or replaced a folder's files.
fn may_conflict(repo: &Repo, base: Oid, work: &Work) -> Result<bool> {
    let sides = [repo.changes(Some(base), work.tip)?, repo.changes(Some(base), work.onto)?];
    Ok([(0, 1), (1, 0)].into_iter().any(|(one, other)| {
        let mut marked: HashSet<_> = sides[one].iter().map(|change| change.path.clone()).collect();
        let deleted = sides[one].iter().filter(|change| change.new.is_none());
        marked.extend(
            deleted.map(|change| change.path.parent()).filter(|folder| !folder.bytes().is_empty()),
        );
        sides[other].iter().any(|change| change.path.ancestors().any(|path| marked.contains(&path)))
    }))
}
