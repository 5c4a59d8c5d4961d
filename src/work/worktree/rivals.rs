//! The other tasks that have landed, and that a piece of work fails or conflicts with.

use std::collections::HashSet;

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::task::store::TaskRecord;

/// Each task that landed in one of `commits`, as its name and its first words. With `paths`, only
/// those that changed one of them. The task called `except` is left out.
pub fn landed_in(
    repo: &Repo,
    commits: &[Oid],
    paths: Option<&[RepoPath]>,
    except: &str,
) -> Result<Vec<String>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let commits: HashSet<_> = commits.iter().collect();
    let mut tasks = Vec::new();
    for TaskRecord { assignment, history, .. } in TaskRecord::all(repo)? {
        if assignment.name.as_str() == except {
            continue;
        }
        for landing in history.landings.iter().filter(|landing| commits.contains(&landing.result)) {
            let changes = repo.changes(Some(landing.from), landing.to).unwrap_or_default();
            if paths.is_none_or(|paths| changes.iter().any(|change| paths.contains(&change.path))) {
                tasks.push(match assignment.title() {
                    Some(task) => format!("{} ({})", assignment.name, wording::shorten(task, 80)),
                    None => assignment.name.to_string(),
                });
            }
        }
    }
    tasks.sort();
    tasks.dedup();
    Ok(tasks)
}

/// Who has changed one of `paths` in `commits`: the tasks, or for want of any, the commits' subjects.
pub fn behind_conflict(
    repo: &Repo,
    commits: &[Oid],
    paths: &[RepoPath],
    except: &str,
) -> Result<Vec<String>> {
    const MOST_LOOKED_AT: usize = 500;

    let mut rivals = landed_in(repo, commits, Some(paths), except)?;
    if rivals.is_empty() {
        for &commit in commits.iter().take(MOST_LOOKED_AT) {
            if let [parent] = repo.commit(commit)?.parents[..]
                && repo
                    .changes(Some(parent), commit)?
                    .iter()
                    .any(|change| paths.contains(&change.path))
            {
                rivals.push(format!(
                    "{} ({})",
                    commit.short(),
                    wording::shorten(&repo.subject(commit)?, 80)
                ));
            }
        }
    }
    Ok(rivals)
}
