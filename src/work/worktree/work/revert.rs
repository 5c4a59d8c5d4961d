//! Whether a target has undone a landing. Only undoing all of it counts: later work may well edit,
//! move or delete a part.

use super::patch;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Change, Files, Oid, Repo};
use crate::task::store::Landing;

/// The paths that the landing changed, if `target` has the opposite of each change; else none.
pub fn undone_paths(repo: &Repo, landing: &Landing, target: Oid) -> Result<Vec<RepoPath>> {
    if !landing.has_change(repo) {
        return Ok(Vec::new());
    }
    let undoing = repo.changes(Some(landing.to), landing.from)?;
    let files = Files::of_commit(repo, target)?;

    // A file that is gone may only have been moved. git is asked that if nothing else decides.
    let mut gone = Vec::new();
    for change in undoing.iter() {
        match patch::entry_at(&files, &change.path)? {
            None if change.old.is_some() => gone.push(change),
            file if patch::is_in(repo, change, file)
                && !has_only_moved(repo, landing, change, target)? => {}
            _ => return Ok(Vec::new()),
        }
    }

    let paths: Vec<_> = undoing.iter().map(|change| change.path.clone()).collect();
    if !gone.is_empty() {
        let mut renames = repo.renames(landing.result, target)?;
        // Undoing a move of its own moves the file back.
        renames.retain(|(_, to)| !paths.contains(to));

        for change in gone {
            let path = renames
                .iter()
                .fold(&change.path, |path, (from, to)| if from == path { to } else { path });
            if !patch::is_in(repo, change, patch::entry_at(&files, path)?) {
                return Ok(Vec::new());
            }
        }
    }
    Ok(paths)
}

/// To a merge, lines that have moved within their file look as if they had been taken out. They have
/// not if every commit since the landing has them.
fn has_only_moved(repo: &Repo, landing: &Landing, undoing: &Change, target: Oid) -> Result<bool> {
    let has_them = |commit| {
        let file = repo.entry_at(commit, &undoing.path).ok().flatten();
        patch::has_all_deleted_lines(repo, undoing, file)
    };
    Ok(has_them(target) && repo.drift(target, landing.result)?.ahead.into_iter().all(has_them))
}
