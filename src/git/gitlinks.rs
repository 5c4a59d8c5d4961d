//! Putting submodules at the commits that their gitlinks name.

use std::cmp::Ordering;
use std::path::Path;

use super::checkout::read_pointer;
use super::run::{Git, fields};
use super::{Change, Checkout, EntryKind, Oid, Repo, TreeEntry};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::Result;

/// The commit that a tree names for a submodule.
pub struct Gitlink {
    pub path: RepoPath,
    pub commit: Oid,
}

impl Gitlink {
    /// The one that the change has found, if any.
    pub fn before(change: &Change) -> Option<Self> {
        Self::of(&change.path, change.old?)
    }

    /// The one that the change leaves, if any.
    pub fn after(change: &Change) -> Option<Self> {
        Self::of(&change.path, change.new?)
    }

    fn of(path: &RepoPath, entry: TreeEntry) -> Option<Self> {
        (entry.kind == EntryKind::Submodule).then(|| Self { path: path.clone(), commit: entry.id })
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
    /// Whether a submodule is checked out at `path`.
    pub fn has_submodule_at(&self, path: &RepoPath) -> bool {
        is_checked_out(&path.on_disk(&self.root))
    }

    /// The commit that the submodule at `path` has checked out, if it is checked out.
    pub fn submodule_commit(&self, path: &RepoPath) -> Option<Oid> {
        commit_of(&path.on_disk(&self.root))
    }

    /// The paths of the submodules, at any depth, that these have as they are checked out.
    pub fn submodules_inside(&self, links: &[Gitlink]) -> Vec<RepoPath> {
        let mut paths = Vec::new();
        let mut pending: Vec<_> = links.iter().map(|link| link.path.clone()).collect();
        while let Some(outer) = pending.pop() {
            for inner in links_inside(&outer.on_disk(&self.root)).unwrap_or_default() {
                paths.push(outer.join(inner.path.bytes()));
                pending.extend(paths.last().cloned());
            }
        }
        paths
    }

    /// How the commit of `link` stands to `other` in that submodule's history. `None` if neither
    /// contains the other, or if this clone cannot tell.
    pub fn submodule_order(&self, link: &Gitlink, other: Oid) -> Option<Ordering> {
        let folder = Some(link.path.on_disk(&self.root)).filter(|folder| is_checked_out(folder))?;
        let leads = |from: Oid, to: Oid| {
            let git = git_in(&folder).run("merge-base --is-ancestor");
            git.args([from.to_string(), to.to_string()]).stdout().is_ok()
        };
        if leads(other, link.commit) {
            return Some(Ordering::Greater);
        }
        leads(link.commit, other).then_some(Ordering::Less)
    }
}

impl Repo {
    /// Puts those of these submodules that the user has initialised at their commits, with the
    /// submodules inside them. git may fetch for that, and overwrites no edit and no ignored file.
    /// One that is checked out moves only from the commit that `before` has for it.
    pub fn place_submodules(
        &self,
        checkout: &Checkout,
        links: &[Gitlink],
        before: &[Gitlink],
    ) -> Result<()> {
        let primary = self.primary();
        place(&checkout.root, &primary.as_ref().unwrap_or(checkout).root, links, before)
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
fn place(root: &Path, original: &Path, links: &[Gitlink], before: &[Gitlink]) -> Result<()> {
    let paths = links.iter().map(|link| &link.path);
    let empty: Vec<_> = paths.filter(|path| !is_checked_out(&path.on_disk(root))).collect();
    let cloned = run_on(root, "submodule update --quiet --checkout --jobs 4 --", &empty);

    for Gitlink { path, commit } in links {
        let (folder, original) = (path.on_disk(root), path.on_disk(original));
        if !is_checked_out(&folder) {
            continue;
        }
        let is_new = empty.contains(&path);
        let now = commit_of(&folder);
        let is_behind = before.iter().any(|link| link.path == *path && now == Some(link.commit));
        if !is_new && !is_behind && now != Some(*commit) {
            continue;
        }

        let nested_before = links_inside(&folder)?;
        // A clone that has failed may have stopped before it wrote any file.
        if is_new && cloned.is_err() || now != Some(*commit) {
            let moved = move_to(&folder, &original, *commit);
            if moved.is_err() && is_new {
                remove_clone(&folder)?;
            }
            moved?;
        }
        place_nested(&folder, &original, &nested_before)?;
    }

    let are_all_there = empty.iter().all(|path| is_checked_out(&path.on_disk(root)));
    if are_all_there { Ok(()) } else { cloned }
}

fn links_inside(folder: &Path) -> Result<Vec<Gitlink>> {
    let has_any = is_checked_out(folder) && disk::exists(&folder.join(".gitmodules"));
    if has_any { Gitlink::all_in(git_in(folder)) } else { Ok(Vec::new()) }
}

/// A new clone does not know which of its own submodules the user has initialised.
fn place_nested(folder: &Path, original: &Path, before: &[Gitlink]) -> Result<()> {
    let links = links_inside(folder)?;
    let paths = links.iter().map(|link| &link.path);
    let wanted: Vec<_> = paths.filter(|path| is_checked_out(&path.on_disk(original))).collect();
    run_on(folder, "submodule init --quiet --", &wanted)?;
    place(folder, original, &links, before)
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
    let is_there = has_commit() || fetch().stdout().is_ok() && has_commit();
    if !is_there {
        let from_user = fetch().arg(original).arg(&commit).stdout();
        from_user.or_else(|_| fetch().args(["origin", &commit]).stdout())?;
    }
    // A commit that only HEAD holds would be lost to the next `git gc`.
    if let Some(left) = commit_of(folder)
        && git_in(folder).run("for-each-ref --count=1 --contains=HEAD").stdout()?.is_empty()
    {
        git_in(folder)
            .run("update-ref")
            .args([&format!("refs/msd/kept/{left}"), "HEAD"])
            .stdout()?;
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
