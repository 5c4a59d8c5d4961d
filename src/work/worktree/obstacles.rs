//! What stands in the way of changing a checkout's files.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::problems;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Next, Result, Who, ensure, hint, refuse_on_error};
use crate::git::{Branch, Change, Checkout, Dirt, EntryKind, Link, Repo, TreeEntry};
use crate::policy::Policy;

/// Why a move that makes `changes` must not start. `branch` is the one that it would move.
pub fn to_move(
    repo: &Repo,
    checkout: &Checkout,
    branch: Option<&Branch>,
    changes: &[Change],
    dirt: &Dirt,
) -> Result<Vec<Finding>> {
    let root = &checkout.root;
    let mut findings = Vec::new();

    let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
    let hidden = hidden_edits(repo, checkout, changes)?;
    let edited = dirt.staged.iter().chain(&dirt.edited).chain(&hidden);
    let edited: BTreeSet<_> = edited.filter(|path| changed.contains(path)).collect();
    if !edited.is_empty() {
        let message = format!(
            "{} has uncommitted edits in files that would change: {}",
            root.display(),
            wording::list(&edited)
        );
        let commit = format!("{} first", problems::commit_hint(checkout, &hidden)).into();
        let hint = problems::unless_behind(checkout, edited, commit);
        findings.push(Finding::error(Code::Dirty, message).hint(hint));
    }

    findings.extend(in_the_way(repo, root, changes)?);

    let locks = repo.wait_for_locks(Some(checkout), branch);
    findings.extend(locks.iter().map(|lock| problems::lock_file(lock)));
    Ok(findings)
}

/// The refusal for the untracked and ignored files that stand where the changes put something.
pub fn in_the_way(repo: &Repo, root: &Path, changes: &[Change]) -> Result<Option<Finding>> {
    let collisions = collisions(root, changes)?;
    let Some(first) = collisions.first() else { return Ok(None) };
    let message = format!(
        "untracked or ignored files in {} would be overwritten: {}",
        root.display(),
        wording::list(&collisions)
    );

    // The file may be a secret. The git directory is as private as the checkout, and no commit takes it in.
    let away = Next::new(Who::Owner, "mv -i")
        .arg(first.on_disk(root).display())
        .arg(repo.common_dir().join(format!("{}.aside", first.name())).display());
    let hint = hint!("move them out of the checkout first, as with `{}`", away);
    Ok(Some(Finding::error(Code::WouldOverwrite, message).in_file(first).hint(hint)))
}

/// The checkout of a branch, if it has one; a refusal if git cannot work there.
pub fn usable_holder(repo: &Repo, branch: &Branch, policy: &Policy) -> Result<Option<Checkout>> {
    let Some(holder) = repo.holder(branch)? else {
        let is_lost = repo.bare_setting(repo.common_dir()).is_none()
            && repo.head(repo.common_dir())?.branch.as_ref() == Some(branch);
        ensure!(
            !is_lost,
            "{branch} is checked out in the primary checkout, which cannot be found from here: run this there"
        );
        return Ok(None);
    };

    let mut findings = problems::misdirection(repo, &holder, policy);
    match holder.link() {
        _ if holder.git_dir == repo.common_dir() => {}
        Link::Sound => {}
        Link::Broken(cause) => findings.push(problems::broken(&holder, &cause)),
        Link::FolderGone => {
            let message =
                format!("{branch} is checked out in {}, which is gone", holder.root.display());
            findings.push(Finding::error(Code::Missing, message).hint(Next::owner("doctor")));
        }
    }
    if let Some(operation) = repo.operation(&holder)? {
        findings.push(problems::in_progress(&holder, &operation));
    }

    refuse_on_error(findings)?;
    Ok(Some(holder))
}

/// Edits that `assume-unchanged` or `skip-worktree` keep from `git status`. git is asked only if
/// some file is not what HEAD has.
fn hidden_edits(repo: &Repo, checkout: &Checkout, changes: &[Change]) -> Result<Vec<RepoPath>> {
    let differs = changes.iter().any(|change| {
        let file = change.path.on_disk(&checkout.root);
        change.old.is_some_and(|old| repo.hash_file(&file).is_ok_and(|hashed| hashed != old.id))
    });
    if differs { repo.hidden_edits(checkout) } else { Ok(Vec::new()) }
}

/// The files that git does not track, and that stand where the changes put something.
fn collisions(root: &Path, changes: &[Change]) -> Result<BTreeSet<RepoPath>> {
    let tracked = changes.iter().filter(|change| change.old.is_some());
    let tracked: HashSet<_> = tracked.map(|change| &change.path).collect();

    let mut collisions = BTreeSet::new();
    for change in changes.iter().filter(|change| needs_room(change)) {
        let place = change.path.on_disk(root);
        let mut above = change.path.ancestors().skip(1);

        if let Some(file) = above.by_ref().filter(|above| is_no_folder(&above.on_disk(root))).last()
        {
            collisions.insert(file);
        } else if !(is_submodule(change.new) && disk::is_folder(&place)) {
            collisions.extend(
                disk::files_below(&place)?.iter().filter_map(|file| RepoPath::inside(root, file)),
            );
        }
    }

    let any_case: HashSet<_> =
        tracked.iter().map(|path| path.bytes().to_ascii_lowercase()).collect();
    collisions.retain(|path| !tracked.contains(path) && !is_other_case_of(root, path, &any_case));
    Ok(collisions)
}

fn needs_room(change: &Change) -> bool {
    let replaces_submodule = is_submodule(change.old) && !is_submodule(change.new);
    change.new.is_some() && (change.old.is_none() || replaces_submodule)
}

fn is_submodule(entry: Option<TreeEntry>) -> bool {
    entry.is_some_and(|entry| entry.kind == EntryKind::Submodule)
}

fn is_no_folder(path: &Path) -> bool {
    disk::exists(path) && !disk::is_folder(path)
}

/// Whether `path` is on disk only as another spelling of a tracked file.
fn is_other_case_of(root: &Path, path: &RepoPath, tracked: &HashSet<Vec<u8>>) -> bool {
    if !tracked.contains(&path.bytes().to_ascii_lowercase()) {
        return false;
    }
    let names = disk::children(&path.parent().on_disk(root)).unwrap_or_default();
    !names.contains(&path.on_disk(root))
}
