//! Notes that a committed policy has been verified in full. `align` and the owner's commands write
//! them, and they spare `check` and `guard` the reading of every sidecar. They are safe to delete.

use std::path::PathBuf;

use crate::base::relocate;
use crate::finding::Result;
use crate::git::{EntryKind, Oid, Repo};
use crate::policy::Policy;
use crate::task::store::{json, layout};

const FOLDER: &str = "verified";
const MOST_NOTES: usize = 64;

/// Named for this release, and for the trees of the policy and its records.
fn file(repo: &Repo, policy: &Policy) -> Result<Option<PathBuf>> {
    let Some(home) = &policy.home else { return Ok(None) };
    let mut trees = String::from(env!("CARGO_PKG_VERSION"));
    for path in [&home.path].into_iter().chain(policy.folders()?.iter().map(|folder| &folder.path))
    {
        match policy.files.find(path)?.map(|item| (item.kind, item.id)) {
            Some((EntryKind::Folder, Some(id))) => trees += &format!(" {path} {id}"),
            Some(_) => return Ok(None),
            None => {}
        }
    }
    Ok(Some(layout::path(repo, FOLDER).join(format!("{}.json", Oid::digest(trees.as_bytes())?))))
}

/// Whether there is a note for the policy. If so, the policy takes its citations from it.
pub fn recall(repo: &Repo, policy: &Policy) -> Result<bool> {
    let noted = file(repo, policy)?.and_then(|file| json::read(repo, &file).ok()?);
    Ok(noted.map(|citations| policy.recall(citations)).is_some())
}

pub fn note(repo: &Repo, policy: &Policy) -> Result<()> {
    let Some(file) = file(repo, policy)?.filter(|file| !file.exists()) else { return Ok(()) };
    // A policy that a waiver holds together is sound only until the waiver ends.
    if !policy.contradictions(policy.rulebook()?).is_empty() {
        return Ok(());
    }
    if json::files_in(repo, FOLDER)?.len() >= MOST_NOTES {
        relocate::remove(&layout::path(repo, FOLDER))?;
    }
    json::write(repo, &file, policy.citations())
}
