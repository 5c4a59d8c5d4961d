//! The ignored files that `.worktreeinclude` names, which every new worktree gets a copy of.

use std::fs;
use std::path::PathBuf;

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, parallel, relocate};
use crate::finding::{Context, Result};
use crate::git::{Checkout, Repo};

pub fn named(repo: &Repo, source: &Checkout) -> Result<Vec<RepoPath>> {
    let list = source.root.join(".worktreeinclude");
    if !disk::exists(&list) {
        return Ok(Vec::new());
    }

    let patterns = decode::read_file(&list, SETTINGS_BYTES)
        .with_context(|| format!("cannot read {}", list.display()))?;
    repo.untracked_matching(source, &patterns)
}

/// Copies those that `new` lacks and ignores, and counts them.
pub fn copy(repo: &Repo, source: &Checkout, new: &Checkout) -> Result<usize> {
    let mut named = named(repo, source)?;
    // A link on the way could lead out of the worktree.
    named.retain(|path| !disk::is_behind_link(&path.on_disk(&new.root), &new.root));
    if named.is_empty() {
        return Ok(0);
    }

    let mut wanted = repo.ignored_among(new, &named)?;
    wanted.retain(|path| !disk::exists(&path.on_disk(&new.root)));

    let copies = parallel::map(&wanted, |path| {
        relocate::duplicate(&original(source, path), &path.on_disk(&new.root))
            .with_context(|| format!("cannot copy {path}"))
    });
    copies.into_iter().collect::<Result<Vec<()>>>().map(|copies| copies.len())
}

/// The file to copy. The copy of a link that names a file of `source` by its full path would still
/// lead to that file, so the file itself is copied.
pub fn original(source: &Checkout, path: &RepoPath) -> PathBuf {
    let file = path.on_disk(&source.root);
    if fs::read_link(&file).is_ok_and(|target| target.is_absolute()) {
        let real = disk::real_path(&file);
        if real.starts_with(&source.root) && real.is_file() {
            return real;
        }
    }
    file
}
