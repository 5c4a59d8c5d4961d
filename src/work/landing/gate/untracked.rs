//! The gate's untracked files: what `setup` made and must stay, caches that may, and the rest.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::{Context, Result};
use crate::git::{Checkout, Repo};
use crate::project_commands::foreign;
use crate::task::store::gate::Provided;

/// Whether a path below `root` may outlive a run: one of the project's `declared` caches, or cargo's
/// `target`. cargo rebuilds whatever depends on a file that has changed, which few other caches do.
pub fn is_cache(root: &Path, path: &RepoPath, declared: &[PathGlob]) -> bool {
    let is_cargos =
        path.name() == "target" && path.parent().join("Cargo.toml").on_disk(root).exists();
    is_cargos || declared.covers(path)
}

/// It changes when the file is written, and is the same for a copy that keeps the file's time.
/// The inode's own time is left out, since package managers link one file into many checkouts.
pub fn fingerprint(path: &RepoPath, file: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    match fs::symlink_metadata(file) {
        Ok(meta) if meta.is_symlink() => fs::read_link(file).ok().hash(&mut hasher),
        Ok(meta) if meta.is_dir() => "folder".hash(&mut hasher),
        Ok(meta) => (meta.len(), meta.modified().ok(), disk::mode(&meta)).hash(&mut hasher),
        Err(_) => {}
    }
    hasher.finish()
}

/// A checkout's untracked files and folders, whether or not they are ignored.
pub struct Untracked<'a> {
    repo: &'a Repo,
    checkout: &'a Checkout,
    caches: &'a [PathGlob],
    /// Whether a server of `setup` is running, whose logs grow without being damaged.
    pub has_server: bool,
    /// Whether the installed packages stay, and so their bytecode may.
    pub keeps_packages: bool,
    tracked_files: HashSet<RepoPath>,
    tracked_folders: HashSet<RepoPath>,
}

/// What a pass over them has left in place.
#[derive(Default)]
pub struct Inventory {
    pub provided: Vec<Provided>,
    /// The links, and the files that may name another checkout.
    pub leads: Vec<RepoPath>,
    pub caches: Vec<RepoPath>,
}

impl Inventory {
    /// The caches, and what lies just below them. Deeper paths come and go with each build.
    pub fn in_caches(&self, root: &Path) -> BTreeSet<RepoPath> {
        const DEPTH: usize = 3;
        let walks = self
            .caches
            .iter()
            .flat_map(|cache| walkdir::WalkDir::new(cache.on_disk(root)).max_depth(DEPTH));
        walks.flatten().filter_map(|entry| RepoPath::inside(root, entry.path())).collect()
    }
    pub fn fingerprints(provided: &[Provided]) -> HashSet<u64> {
        provided.iter().flat_map(|top| top.fingerprints.iter().copied()).collect()
    }
}

impl<'a> Untracked<'a> {
    pub fn of(repo: &'a Repo, checkout: &'a Checkout, caches: &'a [PathGlob]) -> Result<Self> {
        let tracked_files = HashSet::from_iter(repo.tracked_files(checkout)?);
        let parents: HashSet<_> = tracked_files.iter().map(RepoPath::parent).collect();
        let tracked_folders = parents.iter().flat_map(RepoPath::ancestors).collect();
        Ok(Self {
            repo,
            checkout,
            caches,
            has_server: false,
            keeps_packages: false,
            tracked_files,
            tracked_folders,
        })
    }

    pub fn list(&self) -> Result<Inventory> {
        self.keep_only(&|_| true)
    }

    /// Deletes all but the caches, and what has a fingerprint that `keeps` accepts.
    pub fn keep_only(&self, keeps: &dyn Fn(u64) -> bool) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let mut tops = Vec::new();
        self.find_tops(&RepoPath::default(), &mut tops)?;

        for top in tops {
            let mut provided = Provided { top, fingerprints: Vec::new() };
            let top = provided.top.clone();
            let is_left = self.sweep(&top, keeps, &mut provided, &mut inventory)?;

            if !provided.fingerprints.is_empty() {
                inventory.provided.push(provided);
            } else if is_left && !self.is_cache(&top) && !self.is_ignored(&top)? {
                // A cache must not keep the folder of a package that the commit has deleted.
                relocate::remove(&top.on_disk(&self.checkout.root))?;
            }
        }
        Ok(inventory)
    }

    fn is_tracked(&self, path: &RepoPath) -> bool {
        self.tracked_files.contains(path) || self.tracked_folders.contains(path)
    }

    fn is_cache(&self, path: &RepoPath) -> bool {
        // Python judges bytecode by the second, which is too coarse for a project's own files.
        let is_bytecode = path.name() == "__pycache__" && path.text().contains("/site-packages/");
        is_bytecode && self.keeps_packages || is_cache(&self.checkout.root, path, self.caches)
    }

    fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        Ok(!self.repo.ignored_among(self.checkout, std::slice::from_ref(path))?.is_empty())
    }

    /// Each with whether it is a folder.
    fn children(&self, folder: &RepoPath) -> Result<Vec<(RepoPath, bool)>> {
        let place = folder.on_disk(&self.checkout.root);
        let list = || -> std::io::Result<Vec<_>> {
            let mut children = Vec::new();
            for entry in fs::read_dir(&place)? {
                let entry = entry?;
                children.push((
                    folder.join(entry.file_name().as_encoded_bytes()),
                    entry.file_type()?.is_dir(),
                ));
            }
            Ok(children)
        };
        list().with_context(|| format!("cannot list {}", place.display()))
    }

    /// The untracked things that lie directly in a tracked folder.
    fn find_tops(&self, folder: &RepoPath, tops: &mut Vec<RepoPath>) -> Result<()> {
        for (path, is_folder) in self.children(folder)? {
            if is_folder && self.is_tracked(&path) {
                self.find_tops(&path, tops)?;
            } else if !self.is_tracked(&path)
                && !self.is_git_link(&path)
                && !self.is_other_spelling(&path)
            {
                tops.push(path);
            }
        }
        Ok(())
    }

    /// The `.git` of the checkout, or of one of its submodules.
    fn is_git_link(&self, path: &RepoPath) -> bool {
        let holder =
            Checkout { root: path.parent().on_disk(&self.checkout.root), ..self.checkout.clone() };
        path.name() == ".git"
            && holder
                .pointed_at()
                .is_some_and(|git_dir| git_dir.starts_with(&self.checkout.git_dir))
    }

    /// Where the file system ignores case, it may list a tracked path in another spelling.
    fn is_other_spelling(&self, path: &RepoPath) -> bool {
        let mut tracked = self.tracked_files.iter().chain(&self.tracked_folders);
        self.repo.config_flag("core.ignoreCase") == Some(true)
            && tracked.any(|other| other.bytes().eq_ignore_ascii_case(path.bytes()))
    }

    /// Returns whether anything is left at `path`.
    fn sweep(
        &self,
        path: &RepoPath,
        keeps: &dyn Fn(u64) -> bool,
        provided: &mut Provided,
        inventory: &mut Inventory,
    ) -> Result<bool> {
        let file = path.on_disk(&self.checkout.root);
        if self.is_cache(path) {
            inventory.caches.push(path.clone());
            return Ok(true);
        }

        let is_log = self.has_server && path.has_extension(&["log", "out"]);
        let fingerprint = fingerprint(path, if is_log { Path::new("") } else { &file });
        let mut is_left = keeps(fingerprint);
        if is_left {
            provided.fingerprints.push(fingerprint);
        }

        let kind = disk::unless_absent(fs::symlink_metadata(&file))?.map(|meta| meta.file_type());
        if kind.is_some_and(|kind| kind.is_dir()) {
            // What cannot be listed goes whole, unless it is to stay.
            for (child, _) in self.children(path).unwrap_or_default() {
                is_left |= self.sweep(&child, keeps, provided, inventory)?;
            }
        } else if is_left
            && (kind.is_some_and(|kind| kind.is_symlink()) || foreign::holds_paths(path))
        {
            inventory.leads.push(path.clone());
        }

        if !is_left {
            relocate::remove(&file)?;
        }
        Ok(is_left)
    }
}
