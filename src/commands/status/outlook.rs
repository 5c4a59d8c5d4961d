//! How each worktree's commits stand to its target: their size, their conflicts, and what the owner
//! does next. One git serves all the rows.

use std::collections::HashSet;

use super::row::{PublishedState, Row};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Oid, Repo};
use crate::store::ReportKind;
use crate::worktree::{Judgement, State, Worktree, problems, squashed};

/// A row, with what it was made from.
pub struct Observed<'w> {
    pub worktree: &'w Worktree,
    pub row: Row,
    pub judged: Option<Judgement>,
}

/// Unlanded commits, by the index of their row.
struct UnlandedWork<'o> {
    index: usize,
    tip: Oid,
    start: Oid,
    judged: &'o Judgement,
    /// Whether `land` would replay them, so that a plain merge tells nothing.
    is_replayed: bool,
}

pub fn fill_in(repo: &Repo, observed: &mut [Observed<'_>]) -> Result<()> {
    let mut works = Vec::new();
    for (index, Observed { worktree, row, judged }) in observed.iter().enumerate() {
        if let (Some(judged), Some(tip)) =
            (judged.as_ref().filter(|own| own.work == State::Unlanded), row.head)
            && let Some(start) = judged.start(repo, tip)?
        {
            let was_stacked = worktree.assignment.as_ref().is_some_and(|own| own.on.is_some());
            let is_replayed = was_stacked && row.on.is_none() && Some(start) != judged.fork;
            works.push(UnlandedWork { index, tip, start, judged, is_replayed });
        }
    }

    let spans: Vec<_> = works.iter().map(|work| (work.start, work.tip)).collect();
    let counts = repo.line_counts(&spans)?;
    let conflicts = conflicts(repo, &works)?;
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
    for (at, work) in works.iter().enumerate() {
        if work.is_replayed {
            let changes = repo.changes(Some(work.start), work.tip)?;
            conflicts[at] = squashed::clashing(repo, &changes, work.judged.target_tip)?;
        } else if may_conflict(repo, work)? {
            to_merge.push((at, (work.judged.target_tip, work.tip)));
        }
    }

    let pairs: Vec<_> = to_merge.iter().map(|(_, pair)| *pair).collect();
    for ((at, _), paths) in to_merge.into_iter().zip(repo.conflicts_between(&pairs)?) {
        conflicts[at] = paths;
    }
    Ok(conflicts)
}

/// Only if both sides have changed one path, or one has taken away or replaced a folder's files.
fn may_conflict(repo: &Repo, work: &UnlandedWork<'_>) -> Result<bool> {
    let Judgement { fork, target_tip, drift, .. } = work.judged;
    if drift.behind.is_empty() {
        return Ok(false);
    }

    let sides = [repo.changes(*fork, work.tip)?, repo.changes(*fork, *target_tip)?];
    Ok([(0, 1), (1, 0)].into_iter().any(|(one, other)| {
        let mut marked: HashSet<_> = sides[one].iter().map(|change| change.path.clone()).collect();
        let deleted = sides[one].iter().filter(|change| change.new.is_none());
        marked.extend(
            deleted.map(|change| change.path.parent()).filter(|folder| !folder.bytes().is_empty()),
        );
        sides[other].iter().any(|change| change.path.ancestors().any(|path| marked.contains(&path)))
    }))
}

/// What needs the owner, each with the command to run.
pub fn advice(Observed { worktree, row, judged }: &Observed<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(judged) = judged.as_ref().filter(|_| !row.is_merging) else { return findings };
    let target = &judged.target;
    let hand_over =
        || format!("{} leaves that to its worker", worktree.sync_hint(target, "--hand-over"));

    if let Some(said) = row.report.as_ref().filter(|said| said.kind == ReportKind::Stuck) {
        let hint = match judged.blocks.first().and_then(|block| block.hint.clone()) {
            Some(mend) => mend,
            None if !row.conflicts.is_empty() => {
                format!("it conflicts with {target}: {}", hand_over())
            }
            None if row.on.is_some() || !judged.drift.behind.is_empty() => {
                format!("if it needs newer commits, {}", worktree.sync_hint(target, ""))
            }
            None => format!("`{}` shows how far it has come", worktree.command("diff")),
        };
        findings.push(problems::stuck(said.note.as_deref()).hint(hint));
    }
    if !row.conflicts.is_empty() {
        let message = format!("it conflicts with {target} in {}", wording::list(&row.conflicts));
        findings.push(Finding::warning(Code::Conflict, message).hint(hand_over()));
    }

    if row.published == Some(PublishedState::Gone) && judged.work == State::Unlanded {
        let message =
            format!("its remote branch is gone, and {target} is not seen to have its work");
        let [reap, abandon, publish] =
            ["reap --fetch", "reap --abandon", "publish"].map(|command| worktree.command(command));
        let hint = format!(
            "if it was merged, `{reap}`, or with changes, `{abandon}`, which keeps it in the trash; if not, `{publish}`"
        );
        findings.push(Finding::warning(Code::RemoteGone, message).hint(hint));
    }
    findings
}
