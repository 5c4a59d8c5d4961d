//! Putting submodules at the commits that their gitlinks name.

use std::path::Path;

use super::checkout::read_pointer;
use super::run::{Git, fields};
use super::{Change, Checkout, EntryKind, Oid, Repo};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::Result;

/// The commit that a tree names for a submodule.
pub struct Gitlink {
    pub path: RepoPath,
    pub commit: Oid,
}

impl Gitlink {
    /// The one that the change leaves, if any.
    pub fn after(change: &Change) -> Option<Self> {
        let entry = change.new.filter(|entry| entry.kind == EntryKind::Submodule)?;
        Some(Self { path: change.path.clone(), commit: entry.id })
    }

    /// Those in HEAD of the repository that `git` runs in.
    pub(super) fn all_in(git: Git) -> Result<Vec<Self>> {
        let listing = git.run("ls-tree -r -d -z HEAD").stdout()?;
        let entries = fields(&listing).filter_map(|field| {
            bstr::ByteSlice::split_once_str(field.strip_prefix(b"160000 commit ")?, "\t")
        });
        entries
            .map(|(id, path)| Ok(Self { path: RepoPath::new(path), commit: Oid::parse(id)? }))
            .collect()
    }
}

impl Checkout {
    /// The commit that the submodule at `path` has checked out, if it is checked out.
    pub fn submodule_commit(&self, path: &RepoPath) -> Option<Oid> {
        commit_of(&path.on_disk(&self.root))
    }
}

impl Repo {
    /// Puts those of these submodules that the user has initialised at their commits, with the
    /// submodules inside them. git may fetch for that, and overwrites no edit and no ignored file.
    pub fn place_submodules(&self, checkout: &Checkout, links: &[Gitlink]) -> Result<()> {
        let primary = self.primary();
        place(&checkout.root, &primary.as_ref().unwrap_or(checkout).root, links)
    }

    /// Whether `commit`, or one before it, has had this very gitlink.
    pub fn has_had(&self, commit: Oid, link: &Gitlink) -> Result<bool> {
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1");
        let found = git
            .run("log -1 --format=%H --first-parent --ignore-submodules=none --no-patch")
            .args([format!("--find-object={}", link.commit), commit.to_string(), "--".into()])
            .arg(link.path.on_disk(Path::new(".")));
        Ok(!found.stdout()?.is_empty())
    }
}

fn git_in(folder: &Path) -> Git {
    Git::new(folder).env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "1")
}

fn is_checked_out(folder: &Path) -> bool {
    disk::exists(&folder.join(".git"))
}

fn commit_of(folder: &Path) -> Option<Oid> {
    let git = is_checked_out(folder).then(|| git_in(folder))?;
    Oid::parse(&git.run("rev-parse --verify HEAD").stdout().ok()?).ok()
}

/// `original` is the same folder as `root`, in the user's own checkout.
fn place(root: &Path, original: &Path, links: &[Gitlink]) -> Result<()> {
    let paths = links.iter().map(|link| &link.path);
    let empty: Vec<_> = paths.filter(|path| !is_checked_out(&path.on_disk(root))).collect();
    let cloned = run_on(root, "submodule update --quiet --checkout --jobs 4 --", &empty);

    for Gitlink { path, commit } in links {
        let (folder, original) = (path.on_disk(root), path.on_disk(original));
        if !is_checked_out(&folder) {
            continue;
        }
        let is_new = empty.contains(&path);
        // A clone that has failed may have stopped before it wrote any file.
        if is_new && cloned.is_err() || commit_of(&folder) != Some(*commit) {
            let moved = move_to(&folder, &original, *commit);
            if moved.is_err() && is_new {
                remove_clone(&folder)?;
            }
            moved?;
        }
        place_nested(&folder, &original)?;
    }

    let are_all_there = empty.iter().all(|path| is_checked_out(&path.on_disk(root)));
    if are_all_there { Ok(()) } else { cloned }
}

/// A new clone does not know which of its own submodules the user has initialised.
fn place_nested(folder: &Path, original: &Path) -> Result<()> {
    if !disk::exists(&folder.join(".gitmodules")) {
        return Ok(());
    }
    let links = Gitlink::all_in(git_in(folder))?;
    let paths = links.iter().map(|link| &link.path);
    let wanted: Vec<_> = paths.filter(|path| is_checked_out(&path.on_disk(original))).collect();
    run_on(folder, "submodule init --quiet --", &wanted)?;
    place(folder, original, &links)
}

/// With no path, git would take every submodule.
fn run_on(root: &Path, command: &'static str, paths: &[&RepoPath]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let paths = paths.iter().map(|path| path.on_disk(Path::new(".")));
    git_in(root).run(command).args(paths).stdout().map(drop)
}

fn move_to(folder: &Path, original: &Path, commit: Oid) -> Result<()> {
    let commit = commit.to_string();
    let has_commit = || git_in(folder).run("cat-file -e").arg(&commit).stdout().is_ok();
    let fetch = || git_in(folder).run("fetch --quiet --no-recurse-submodules");

    // The remote comes first, so that the clone knows which commits are published.
    if !has_commit() && !(fetch().stdout().is_ok() && has_commit()) {
        let from_user = fetch().arg(original).arg(&commit).stdout();
        from_user.or_else(|_| fetch().args(["origin", &commit]).stdout())?;
    }
    let checkout = "checkout --quiet --detach --no-overwrite-ignore --no-recurse-submodules";
    git_in(folder).run(checkout).arg(&commit).stdout().map(drop)
}

/// A repository with an index is an earlier one, which git has only tied to the folder again.
fn remove_clone(folder: &Path) -> Result<()> {
    let git_dir = read_pointer(&folder.join(".git"), "gitdir: ");
    if let Some(git_dir) = git_dir.filter(|git_dir| !disk::exists(&git_dir.join("index"))) {
        relocate::remove(&git_dir)?;
    }
    Ok(relocate::remove(&folder.join(".git"))?)
}
