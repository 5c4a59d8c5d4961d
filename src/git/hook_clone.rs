//! A throwaway clone in which the user's hooks see a commit that is about to be made.
//!
//! It borrows the repository's objects, settings and hooks, and has copies of its refs and of the
//! ignored files. So a hook finds HEAD on the real branch and its tools installed, and whatever it
//! commits, moves or overwrites goes when the clone goes.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::{self, Git, fields};
use super::scratch::QUIET;
use super::{Branch, Checkout, Oid, Repo, is_repository};
use crate::base::limits::HOOK_COPY_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{parallel, transplant};
use crate::finding::{Context, Result};

pub struct HookClone<'r> {
    repo: &'r Repo,
    checkout: Checkout,
    /// The ignored paths that were too large to copy.
    pub left_out: Vec<RepoPath>,
    copied: HashSet<RepoPath>,
    _folders: [TempDir; 2],
}

impl<'r> HookClone<'r> {
    /// With HEAD on `branch` at `tip`, and `tree` staged and on disk.
    pub fn new(
        repo: &'r Repo,
        branch: &Branch,
        tip: Oid,
        tree: Oid,
        model: Option<&Checkout>,
    ) -> Result<Self> {
        // Beside the model, a hook's `../` leads where it always has.
        let (checkout, folders) =
            repo.private_checkout(model.and_then(|model| model.root.parent()))?;
        let clone = Self {
            repo,
            checkout,
            left_out: Vec::new(),
            copied: HashSet::new(),
            _folders: folders,
        };

        let git_dir = &clone.checkout.git_dir;
        repo.lend_to(git_dir)?;
        repo.link_into(git_dir, "hooks")?;
        repo.copy_refs_to(git_dir, Some((branch, tip)))?;
        fs::write(clone.checkout.head_file(), [b"ref: ", &branch.full()[..], b"\n"].concat())?;
        clone
            .git()
            .config(&["core.sparseCheckout=false"])
            .run("read-tree --reset -u")
            .arg(tree.to_string())
            .change()?;

        Ok(clone)
    }

    /// Copies those of `model`'s ignored files and folders that it has none of yet.
    pub fn copy_ignored(&mut self, model: &Checkout) -> Result<()> {
        let git = self
            .repo
            .git_in(model)
            .run("ls-files -z --others --ignored --exclude-standard --directory");
        let mut paths: Vec<_> = fields(&git.stdout()?).map(RepoPath::new).collect();
        paths.sort_by(|one, other| one.parts().cmp(other.parts()));
        paths.dedup_by(|inner, outer| inner.is_within(outer));
        paths.retain(|path| !self.copied.contains(path));
        self.copied.extend(paths.iter().cloned());

        let mut measured: Vec<_> = paths
            .into_iter()
            .map(|path| (files_to_copy(&path.on_disk(&model.root)), path))
            .collect();
        measured.sort_by_key(|((bytes, _), _)| *bytes);

        let mut total = 0;
        let mut wanted = Vec::new();
        for ((bytes, files), path) in measured {
            total += bytes;
            if total > HOOK_COPY_BYTES {
                self.left_out.push(path);
            } else {
                wanted.extend(files);
            }
        }

        // Where the new tree has a file of its own, or one cannot be read, the hook does without.
        parallel::map_in_batches(&wanted, |file| {
            let path = RepoPath::inside(&model.root, file)?;
            transplant::copy(&path, &model.root, &self.checkout.root).ok()
        });
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// The staged tree, with the files that `is_wanted` picks as they are now. Only those enter the
    /// real repository, since a copied secret may no longer be ignored here.
    pub fn tree_with_files(&self, is_wanted: impl Fn(&RepoPath) -> bool) -> Result<Oid> {
        let git = || self.git().env("GIT_OBJECT_DIRECTORY", self.repo.common_dir().join("objects"));
        let changed = git().run("ls-files -z --modified --others --exclude-standard").stdout()?;
        let wanted: Vec<_> = fields(&changed).map(RepoPath::new).filter(is_wanted).collect();
        git().run("update-index --add --remove -z --stdin").input(run::joined(&wanted)).stdout()?;
        Oid::parse(git().run("write-tree").stdout()?)
    }

    fn git(&self) -> Git {
        Git::new(&self.checkout.root).config(QUIET)
    }

    pub fn run_hook(&self, name: &str, args: &[&OsStr]) -> Result<()> {
        Git::new(&self.checkout.root).env("GIT_EDITOR", ":").hook(name).args(args).change()
    }

    /// Has hooks see a merge of `commit` as under way.
    pub fn note_merging(&self, commit: Oid) -> Result<()> {
        Ok(fs::write(self.checkout.git_dir.join("MERGE_HEAD"), format!("{commit}\n"))?)
    }

    pub fn message_file(&self) -> PathBuf {
        self.checkout.git_dir.join("MERGE_MSG")
    }

    /// The paths in which what is staged differs from `tree`.
    pub fn staged_besides(&self, tree: Oid) -> Result<Vec<RepoPath>> {
        let git =
            self.git().run("diff-index --cached --name-only -z").args([&tree.to_string(), "--"]);
        Ok(fields(&git.stdout().context("cannot tell what the hook has staged")?)
            .map(RepoPath::new)
            .collect())
    }
}

/// The files at or below `path`, with their size. The count stops once it is past the limit.
fn files_to_copy(path: &Path) -> (u64, Vec<PathBuf>) {
    // cargo builds afresh in another folder, so a copy of its output would only cost time.
    let is_needless =
        |folder: &Path| is_repository(folder) || folder.join(".rustc_info.json").exists();
    let walk = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    let entries =
        walk.filter_entry(|entry| !entry.file_type().is_dir() || !is_needless(entry.path()));

    let mut bytes = 0;
    let mut files = Vec::new();
    for entry in entries.flatten().filter(|entry| !entry.file_type().is_dir()) {
        bytes += entry.metadata().map_or(0, |meta| meta.len());
        if bytes > HOOK_COPY_BYTES {
            break;
        }
        files.push(entry.into_path());
    }
    (bytes, files)
}
