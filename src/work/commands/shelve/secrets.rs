//! The untracked files that `shelve` leaves where they are.

use std::path::Path;

use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Result};
use crate::git::{Checkout, Repo, Scope};
use crate::task::store::PrivateFiles;

/// The owner's private files, and those that fewer people can read than the repository's own files.
pub fn among_untracked(repo: &Repo, checkout: &Checkout) -> Result<Vec<RepoPath>> {
    let readers =
        |path: &Path| path.symlink_metadata().map_or(0o044, |meta| disk::mode(&meta) & 0o044);
    let usual = readers(&checkout.head_file()) & readers(&checkout.root);
    let is_closed = |path: &RepoPath| {
        path.ancestors().any(|above| usual & !readers(&above.on_disk(&checkout.root)) != 0)
    };

    let private = PrivateFiles::all(repo)?;
    let mut untracked = repo.dirt(checkout, Scope::EachFile)?.untracked;
    untracked.retain(|path| private.has_path(path) || is_closed(path));
    Ok(untracked)
}

pub fn note(secrets: &[RepoPath]) -> Option<Finding> {
    let message = format!("these are private, and are not shelved: {}", wording::list(secrets));
    secrets.first().map(|_| Finding::note(Code::PrivateFile, message))
}
