//! The ignored files that `.worktreeinclude` names, which every new worktree gets a copy of.

use crate::base::repo_path::RepoPath;
use crate::base::{disk, parallel, transplant};
use crate::finding::{Context, Result};
use crate::git::{Branch, Checkout, Repo};
use crate::task::store::PrivateFiles;

/// Copies those that `target`'s list names, and that `new` lacks and ignores, and counts them.
pub fn copy(
    repo: &Repo,
    source: &Checkout,
    new: &Checkout,
    target: Option<&Branch>,
) -> Result<usize> {
    let wanted = lacking(repo, source, new, target)?;
    copy_each(&wanted, source, new)?;
    Ok(wanted.len())
}

/// As [`copy`], for a checkout in which a worker commits. The caller holds the owner's lock.
pub fn hand_out(
    repo: &Repo,
    source: &Checkout,
    new: &Checkout,
    target: Option<&Branch>,
) -> Result<usize> {
    let wanted = lacking(repo, source, new, target)?;
    PrivateFiles::record(repo, source, &wanted)?;
    copy_each(&wanted, source, new)?;
    Ok(wanted.len())
}

fn lacking(
    repo: &Repo,
    source: &Checkout,
    new: &Checkout,
    target: Option<&Branch>,
) -> Result<Vec<RepoPath>> {
    let mut named = repo.included_for(source, target)?;
    named.retain(|path| {
        let copy = path.on_disk(&new.root);
        // A link on the way could lead out of the worktree.
        !disk::exists(&copy) && !disk::is_behind_link(&copy, &new.root)
    });
    if named.is_empty() {
        return Ok(named);
    }
    repo.ignored_among(new, &named)
}

fn copy_each(paths: &[RepoPath], source: &Checkout, new: &Checkout) -> Result<()> {
    let copies = parallel::map(paths, |path| {
        transplant::copy(path, &source.root, &new.root)
            .with_context(|| format!("cannot copy {path}"))
    });
    copies.into_iter().collect()
}
