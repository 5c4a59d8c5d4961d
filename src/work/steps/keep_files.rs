//! Which files of a removed worktree go to the trash. A file is deleted only with one of these proofs:
//!
//! - It is byte for byte what git would write for HEAD.
//! - It is ignored, and lies in a folder that only a tool writes in.
//! - It is ignored, and the project calls it `disposable`.
//! - It is ignored, and is an unchanged copy of a file that the primary checkout still has.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::keep_commits;
use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, parallel, relocate, tool_folders};
use crate::finding::Result;
use crate::git::{self, Change, Checkout, Dirt, EntryKind, Likeness, Oid, Repo};
use crate::policy::Disposable;
use crate::task::session::Session;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileFilter {
    head: Option<Oid>,
    /// What git calls changed, which covers a change of mode.
    edited: Vec<RepoPath>,
    ignored: Vec<RepoPath>,
    disposable: Disposable,
    #[serde(default)]
    originals: Option<Originals>,
}

/// The files of the primary checkout that `.worktreeinclude` names.
#[derive(Clone, Serialize, Deserialize)]
struct Originals {
    checkout: Checkout,
    paths: Vec<RepoPath>,
}

/// The filter, made ready to be asked about many files.
struct Lookup<'r> {
    repo: &'r Repo,
    tracked: HashMap<RepoPath, Oid>,
    /// The folders that hold source files, whatever they are called.
    source_folders: HashSet<RepoPath>,
    ignored: HashSet<RepoPath>,
    disposable: Vec<PathGlob>,
    tool_folders: HashSet<RepoPath>,
    /// For each path that may be a copy, its original.
    originals: HashMap<RepoPath, PathBuf>,
}

impl FileFilter {
    pub fn new(head: Option<Oid>, dirt: Option<&Dirt>, disposable: Disposable) -> Self {
        Self {
            head,
            edited: dirt.iter().flat_map(|dirt| dirt.paths()).cloned().collect(),
            ignored: dirt.map(|dirt| dirt.ignored.clone()).unwrap_or_default(),
            disposable,
            originals: None,
        }
    }

    /// Also lets go of the copies that still equal their originals.
    pub fn sparing_copies(self, repo: &Repo) -> Self {
        let originals = repo.primary().filter(|_| !self.ignored.is_empty()).and_then(|checkout| {
            Some(Originals { paths: repo.included_files(&checkout).ok()?, checkout })
        });
        Self { originals, ..self }
    }

    /// The files under `root` that must be kept.
    pub fn precious(&self, repo: &Repo, root: &Path) -> Vec<RepoPath> {
        self.sort_out(repo, root, |_| true).0
    }

    /// Deletes the files under `root` that need no keeping, and returns the others.
    pub fn delete_the_rest(&self, repo: &Repo, root: &Path) -> Vec<RepoPath> {
        // What cannot be deleted, such as a file in a read-only folder, is simply kept.
        let (kept, folders) = self.sort_out(repo, root, |file| fs::remove_file(file).is_ok());

        // Only those that are empty by now go.
        for folder in folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        kept
    }

    /// The files to keep, and the folders, parents first. `dispose` is given each other file, and
    /// says whether it is rid of it.
    fn sort_out(
        &self,
        repo: &Repo,
        root: &Path,
        dispose: impl Fn(&Path) -> bool + Sync,
    ) -> (Vec<RepoPath>, Vec<PathBuf>) {
        let mut kept = Vec::new();
        let mut folders = Vec::new();
        if !disk::is_folder(root) {
            return (kept, folders);
        }

        let mut files = Vec::new();
        let mut walk = walkdir::WalkDir::new(root).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // A folder that cannot be read is kept whole.
                Err(error) => {
                    kept.extend(RepoPath::inside(root, error.path().unwrap_or(root)));
                    continue;
                }
            };
            let file = entry.path();
            let path = RepoPath::inside(root, file).unwrap_or_default();
            let is_dot_git = path.bytes() == b".git";

            if !entry.file_type().is_dir() {
                let is_link_file = is_dot_git && entry.file_type().is_file();
                files.push((path, entry.into_path(), is_link_file));
            } else if is_dot_git || entry.depth() > 0 && git::is_repository(file) {
                // Another repository is kept whole.
                kept.push(path);
                walk.skip_current_dir();
            } else {
                folders.push(entry.into_path());
            }
        }

        let lookup = self.lookup(repo, root, &folders);
        let is_gone = |(path, file, is_link_file): &(RepoPath, PathBuf, bool)| {
            (*is_link_file || lookup.lets_go(path, file)) && dispose(file)
        };
        let gone = parallel::map_in_batches(&files, is_gone);
        let left = files.into_iter().zip(gone).filter(|(_, is_gone)| !is_gone);
        let (converted, others): (Vec<_>, Vec<_>) =
            left.map(|((path, ..), _)| path).partition(|path| lookup.tracked.contains_key(path));

        kept.extend(others);
        kept.extend(self.unlike_fresh_copies(repo, root, &converted, &dispose));
        kept.sort();
        (kept, folders)
    }

    /// git calls these files unchanged, though they are not their blobs. A filter such as Git LFS
    /// may have written them so, or may hide what someone has added. A fresh checkout tells which.
    fn unlike_fresh_copies(
        &self,
        repo: &Repo,
        root: &Path,
        paths: &[RepoPath],
        dispose: &impl Fn(&Path) -> bool,
    ) -> Vec<RepoPath> {
        /// So many copies take room at one time.
        const AT_ONCE: usize = 500;

        let mut kept = Vec::new();
        for paths in paths.chunks(AT_ONCE) {
            let fresh = self
                .head
                .and_then(|head| repo.check_out_afresh(repo.primary().as_ref(), head, paths).ok());
            for path in paths {
                let file = path.on_disk(root);
                let is_same = fresh
                    .as_ref()
                    .is_some_and(|fresh| fresh.compare(path, &file) == Likeness::Same);
                if !(is_same && dispose(&file)) {
                    kept.push(path.clone());
                }
            }
        }
        kept
    }

    /// `folders` are all those below `root`, parents first.
    fn lookup<'r>(&self, repo: &'r Repo, root: &Path, folders: &[PathBuf]) -> Lookup<'r> {
        // Of a tree that cannot be read, nothing is known to be safe to delete.
        let files = self.head.and_then(|head| repo.changes(None, head).ok()).unwrap_or_default();
        let mut tracked = HashMap::new();
        for file in files.iter() {
            if let Some(entry) = file.new.filter(|entry| entry.kind != EntryKind::Submodule) {
                tracked.insert(file.path.clone(), entry.id);
            }
        }

        // A `.gitkeep` or `.gitignore` does not make a folder of build output a source folder.
        let sources = tracked.keys().filter(|path| !path.name().starts_with(".git"));
        let parents: HashSet<_> =
            sources.filter(|_| !self.ignored.is_empty()).map(RepoPath::parent).collect();
        let source_folders = parents.iter().flat_map(RepoPath::ancestors).collect();
        let tool_folders = self.tool_folders(root, folders, &source_folders);
        for path in &self.edited {
            tracked.remove(path);
        }

        let originals = self.originals.iter().flat_map(|Originals { checkout, paths }| {
            paths.iter().map(|path| (path.clone(), path.on_disk(&checkout.root)))
        });

        Lookup {
            originals: originals.collect(),
            repo,
            tracked,
            source_folders,
            tool_folders,
            ignored: self.ignored.iter().cloned().collect(),
            disposable: self.disposable.globs(),
        }
    }

    /// The outermost ones. A folder that holds source files is none, whatever mark it has.
    fn tool_folders(
        &self,
        root: &Path,
        folders: &[PathBuf],
        source_folders: &HashSet<RepoPath>,
    ) -> HashSet<RepoPath> {
        let mut found = HashSet::new();
        if self.ignored.is_empty() || self.disposable.keeps_everything() {
            return found;
        }

        let mut last: Option<&PathBuf> = None;
        for folder in folders.iter().filter(|folder| *folder != root) {
            if last.is_some_and(|last| folder.starts_with(last)) {
                continue;
            }
            let path = RepoPath::inside(root, folder).unwrap_or_default();
            if !source_folders.contains(&path) && tool_folders::is_tool_folder(folder) {
                found.insert(path);
                last = Some(folder);
            }
        }
        found
    }
}

impl Lookup<'_> {
    fn lets_go(&self, path: &RepoPath, file: &Path) -> bool {
        if let Some(&blob) = self.tracked.get(path) {
            return self.repo.hash_file(file).is_ok_and(|hashed| hashed == blob);
        }

        let is_ignored = path.ancestors().any(|above| self.ignored.contains(&above));
        is_ignored && (self.is_disposable(path) || self.is_unchanged_copy(path, file))
    }

    fn is_disposable(&self, path: &RepoPath) -> bool {
        if self.disposable.deciding(|glob| self.disposes(glob, path)).is_some() {
            return true;
        }
        let is_spared = self.disposable.iter().any(|glob| glob.is_negated() && glob.covers(path));
        !is_spared && path.ancestors().any(|above| self.tool_folders.contains(&above))
    }

    fn is_unchanged_copy(&self, path: &RepoPath, file: &Path) -> bool {
        let original =
            self.originals.get(path).and_then(|original| self.repo.hash_file(original).ok());
        original.is_some() && original == self.repo.hash_file(file).ok()
    }

    /// `**/build/**` means build output: not an ignored `.env` in a `build/` that holds source files.
    fn disposes(&self, glob: &PathGlob, path: &RepoPath) -> bool {
        if glob.is_negated() {
            return glob.covers(path);
        }

        let mut named_folders = path.ancestors().skip(1).filter(|folder| {
            glob.matches(folder)
                || glob.as_str().ends_with("/**") && glob.matches(&folder.join("_"))
        });
        glob.covers(path) && named_folders.all(|folder| !self.source_folders.contains(&folder))
    }
}

/// The files that a move from the commit `from` to `to` overwrites, and in which a clean filter hides
/// something from git, such as a notebook's output.
pub fn hidden_by_filters(
    repo: &Repo,
    checkout: &Checkout,
    from: Oid,
    to: Oid,
) -> Result<Vec<RepoPath>> {
    if repo.values_of("filter", "clean").is_empty()
        && repo.values_of("filter", "process").is_empty()
    {
        return Ok(Vec::new());
    }
    let is_converted = |change: &&Change| {
        let file = change.path.on_disk(&checkout.root);
        change.old.is_some_and(|old| repo.hash_file(&file).is_ok_and(|blob| blob != old.id))
    };
    let mut paths: Vec<_> = repo
        .changes(Some(from), to)?
        .iter()
        .filter(is_converted)
        .map(|change| change.path.clone())
        .collect();

    let fresh = repo.check_out_afresh(Some(checkout), from, &paths)?;
    paths.retain(|path| {
        let file = path.on_disk(&checkout.root);
        let text =
            |file: &Path| fs::read_to_string(file).ok().map(|text| text.replace("\r\n", "\n"));
        fresh.compare(path, &file) != Likeness::Same
            && text(&file).is_none_or(|kept| Some(kept) != text(&fresh.file(path)))
    });
    Ok(paths)
}

/// Copies files that a step is about to overwrite into a trash entry of their own.
pub fn rescue(
    session: &Session,
    name: &str,
    checkout: &Checkout,
    paths: &[RepoPath],
) -> Result<()> {
    let repo = &session.repo;
    let root = &checkout.root;
    let files = paths.iter().filter(|path| {
        let file = path.on_disk(root);
        disk::exists(&file) && !disk::is_folder(&file) && !disk::is_behind_link(&file, root)
    });
    let files: Vec<_> = files.collect();
    if files.is_empty() {
        return Ok(());
    }

    let entry =
        keep_commits::rescue_entry(session, name, checkout, repo.head(&checkout.git_dir)?.commit);
    entry.write(repo)?;
    for path in files {
        relocate::copy_file(&path.on_disk(root), &path.on_disk(&entry.files(repo)))?;
    }
    Ok(())
}
