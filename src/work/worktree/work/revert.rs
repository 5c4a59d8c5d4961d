//! Whether a target has undone a landing. Only undoing all of it counts: later work may well edit,
//! move or delete a part.

use super::patch;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Files, Oid, Repo};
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
            file if patch::is_in(repo, change, file) => {}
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
