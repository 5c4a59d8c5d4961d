//! Putting back the files of a move that stopped before HEAD moved.

use std::collections::{HashMap, HashSet};

use super::keep_files;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::{Change, Checkout, EntryKind, Likeness, Oid, Repo};
use crate::task::session::Session;

/// Undoes a move of the files from the commit `from` to `tree`. A path that has been committed since
/// is no longer the move's.
pub fn undo_move(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    from: Option<Oid>,
    tree: Oid,
) -> Result<()> {
    let repo = &session.repo;
    let head = repo.head(&checkout.git_dir)?.commit;
    let old_tree = from.map(|from| repo.commit(from)).transpose()?.map(|commit| commit.tree);
    let mut changes = repo.tree_changes(old_tree, tree)?.to_vec();

    if head != from {
        let Some(head) = head else { return Ok(()) };
        let committed = repo.changes(from, head)?;
        let committed: HashSet<_> = committed.iter().map(|change| &change.path).collect();
        changes.retain(|change| !committed.contains(&change.path));
    }
    put_back(session, name, checkout, head, tree, &changes)
}

/// Undoes those of `changes`, on the way to `tree`, that are git's doing. A file that holds anything
/// else is someone's edit, and stays. No link is followed.
pub fn put_back(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    head: Option<Oid>,
    tree: Oid,
    changes: &[Change],
) -> Result<()> {
    let repo = &session.repo;
    let root = &checkout.root;
    let reachable: Vec<_> = changes
        .iter()
        .filter(|change| !disk::is_behind_link(&change.path.on_disk(root), root))
        .collect();

    let Written { proven, likely } = written(repo, checkout, tree, &reachable)?;
    keep_files::rescue(session, name, checkout, &likely)?;
    for path in proven.iter().chain(&likely) {
        relocate::remove(&path.on_disk(root))?;
        disk::remove_empty_parents(&path.on_disk(root), root);
    }

    let staged = repo.staged(checkout, head, None)?;
    let staged: HashMap<_, _> = staged.iter().map(|change| (&change.path, change.new)).collect();
    let unstage = changes.iter().filter(|change| staged.get(&change.path) == Some(&change.new));
    let unstage: Vec<_> = unstage.map(|change| change.path.clone()).collect();

    let absent = reachable
        .iter()
        .filter(|change| change.old.is_some() && !disk::exists(&change.path.on_disk(root)));
    let absent: Vec<_> = absent.map(|change| change.path.clone()).collect();
    repo.put_back(checkout, &unstage, &absent)
}

/// The files that git has written.
#[derive(Default)]
struct Written {
    /// They are byte for byte the new content.
    proven: Vec<RepoPath>,
    /// They are the start of it, or the same only to git's filters. A person could have made them
    /// so, and a copy is kept.
    likely: Vec<RepoPath>,
}

fn written(repo: &Repo, checkout: &Checkout, tree: Oid, changes: &[&Change]) -> Result<Written> {
    let old_files: Vec<_> =
        changes.iter().filter_map(|change| Some((change.path.clone(), change.old?.id))).collect();
    let untouched = repo.files_that_are(checkout, &old_files)?;

    let mut written = Written::default();
    let mut unsure = Vec::new();
    for change in changes {
        let Some(new) = change.new.filter(|new| new.kind != EntryKind::Submodule) else { continue };
        match repo.hash_file(&change.path.on_disk(&checkout.root)) {
            Ok(blob) if blob == new.id => written.proven.push(change.path.clone()),
            Ok(_) if !untouched.contains(&change.path) => {
                unsure.push((change.path.clone(), new.id))
            }
            _ => {}
        }
    }

    let paths: Vec<_> = unsure.iter().map(|(path, _)| path.clone()).collect();
    let fresh = repo.check_out_afresh(Some(checkout), tree, &paths)?;
    let same_to_git = repo.files_that_are(checkout, &unsure)?;
    for path in paths {
        match fresh.compare(&path, &path.on_disk(&checkout.root)) {
            Likeness::Same => written.proven.push(path),
            Likeness::Torn => written.likely.push(path),
            Likeness::Different if same_to_git.contains(&path) => written.likely.push(path),
            Likeness::Different => {}
        }
    }
    Ok(written)
}
