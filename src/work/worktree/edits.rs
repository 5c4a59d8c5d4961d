//! A checkout's uncommitted files.

use std::fs;

use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Checkout, Oid, Repo, Scope};
use crate::task::store::gate;

/// A checkout's uncommitted files, without the worktrees that lie inside it.
pub fn list(repo: &Repo, checkout: &Checkout) -> Result<Vec<RepoPath>> {
    let others =
        repo.linked()?.into_iter().chain(gate::checkout(repo)).filter(|other| other != checkout);
    let nested: Vec<_> =
        others.filter_map(|other| RepoPath::inside(&checkout.root, &other.root)).collect();

    let dirt = repo.dirt(checkout, Scope::EachFile)?;
    let own =
        dirt.paths().into_iter().filter(|path| !nested.iter().any(|folder| path.is_within(folder)));
    Ok(own.cloned().collect())
}

/// A short text that changes when the file is edited again.
pub fn digest(checkout: &Checkout, path: &RepoPath) -> Result<String> {
    let meta = fs::symlink_metadata(path.on_disk(&checkout.root)).ok();
    let size = meta.as_ref().map_or(0, fs::Metadata::len);
    let modified =
        meta.and_then(|meta| meta.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok());
    let time = modified.unwrap_or_default().as_nanos();

    Ok(Oid::digest(format!("{path} {size} {time}").as_bytes())?.short())
}
