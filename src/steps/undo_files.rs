//! Putting back the files of a move that stopped before HEAD moved.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::keep_files;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::{Change, Checkout, EntryKind, Oid, Repo};
use crate::session::Session;

/// Undoes those of `changes` that are provably git's doing. A file that holds anything but the
/// new content is someone's edit, and stays. No link is followed.
pub fn put_back(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    head: Option<Oid>,
    changes: &[Change],
) -> Result<()> {
    let repo = &session.repo;
    let root = &checkout.root;
    let reachable =
        || changes.iter().filter(|change| !disk::is_behind_link(&change.path.on_disk(root), root));

    let new_files = reachable().filter_map(|change| {
        let new = change.new.filter(|new| new.kind != EntryKind::Submodule)?;
        Some((change.path.clone(), new.id))
    });
    let new_files: Vec<_> = new_files.collect();
    let written = repo.files_that_are(checkout, &new_files)?;

    // A kill can leave the start of the new content. So can a person, so it is kept.
    let torn = new_files.iter().filter(|(path, blob)| {
        !written.contains(path) && is_start_of(repo, &path.on_disk(root), *blob)
    });
    let old_files: Vec<_> =
        reachable().filter_map(|change| Some((change.path.clone(), change.old?.id))).collect();
    let untouched = repo.files_that_are(checkout, &old_files)?;
    let torn: Vec<_> =
        torn.map(|(path, _)| path.clone()).filter(|path| !untouched.contains(path)).collect();
    keep_files::rescue(session, name, checkout, &torn)?;

    for path in written.iter().chain(&torn) {
        relocate::remove(&path.on_disk(root))?;
        disk::remove_empty_parents(&path.on_disk(root), root);
    }

    let staged = repo.staged(checkout, head, None)?;
    let staged: HashMap<_, _> = staged.iter().map(|change| (&change.path, change.new)).collect();
    let unstage = changes.iter().filter(|change| staged.get(&change.path) == Some(&change.new));
    let unstage: Vec<_> = unstage.map(|change| change.path.clone()).collect();

    let absent = reachable()
        .filter(|change| change.old.is_some() && !disk::exists(&change.path.on_disk(root)));
    let absent: Vec<_> = absent.map(|change| change.path.clone()).collect();
    repo.put_back(checkout, &unstage, &absent)
}

fn is_start_of(repo: &Repo, file: &Path, blob: Oid) -> bool {
    let Some(meta) = fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file) else {
        return false;
    };
    let whole = repo.blob(blob, CHANGED_FILE_BYTES).unwrap_or_default();
    meta.len() < whole.len() as u64 && fs::read(file).is_ok_and(|start| whole.starts_with(&start))
}
