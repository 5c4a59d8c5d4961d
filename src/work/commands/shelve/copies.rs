//! The very bytes of shelved files. git stores a file as its filters leave it, which may be without a
//! notebook's output or with other line endings. Those copies stay out of the object store, since a
//! filter may also be what encrypts them.

use crate::base::{disk, relocate, wording};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Change, Checkout, Oid, Repo};
use crate::task::store::Shelf;

/// Copies each of the changed files that is not its blob.
pub fn make(repo: &Repo, checkout: &Checkout, shelved: Oid, changes: &[Change]) -> Result<()> {
    let folder = Shelf::copies(&checkout.git_dir, shelved);
    for Change { path, new, .. } in changes {
        let file = path.on_disk(&checkout.root);
        if let Some(new) = new
            && repo.hash_file(&file).is_ok_and(|bytes| bytes != new.id)
        {
            relocate::copy_file(&file, &path.on_disk(&folder))
                .with_context(|| format!("cannot copy {path}"))?;
        }
    }
    Ok(())
}

/// Writes each copy over the file that git has brought back. Where later commits have changed that
/// file too, the copy is not what is wanted, and the warning says where it is.
pub fn put_back(
    repo: &Repo,
    checkout: &Checkout,
    shelved: Oid,
    changes: &[Change],
) -> Result<Option<Finding>> {
    let folder = Shelf::copies(&checkout.git_dir, shelved);
    let as_shelved = repo.changes(repo.commit(shelved)?.parents.first().copied(), shelved)?;

    let mut unused = Vec::new();
    for Change { path, new, .. } in as_shelved.iter() {
        let copy = path.on_disk(&folder);
        if new.is_none() || !copy.is_file() {
            continue;
        }
        if changes.iter().any(|change| change.path == *path && change.new == *new) {
            relocate::copy_file(&copy, &path.on_disk(&checkout.root))
                .with_context(|| format!("cannot write {path}"))?;
        } else {
            unused.push(path);
        }
    }

    if unused.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "later commits have changed {}, so only what git stores of the edits is back",
        wording::list(unused)
    );
    let hint = format!("the files as they were shelved are in {}", folder.display());
    Ok(Some(Finding::warning(Code::Conflict, message).hint(hint)))
}

/// Deletes the changed files that are byte for byte their copies.
pub fn remove_originals(
    repo: &Repo,
    checkout: &Checkout,
    shelved: Oid,
    changes: &[Change],
) -> Result<()> {
    let folder = Shelf::copies(&checkout.git_dir, shelved);
    for Change { path, .. } in changes {
        let file = path.on_disk(&checkout.root);
        let Ok(copy) = repo.hash_file(&path.on_disk(&folder)) else { continue };
        if !disk::is_behind_link(&file, &checkout.root)
            && repo.hash_file(&file).is_ok_and(|bytes| bytes == copy)
        {
            relocate::remove(&file)?;
        }
    }
    Ok(())
}
