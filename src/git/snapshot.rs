//! A checkout's uncommitted state as trees, worked with through a copy of its index.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::Git;
use super::{Change, Checkout, Oid, Repo};
use crate::base::{privacy, relocate};
use crate::finding::Result;

/// It starts as HEAD's tree, with what the real index knows of the files.
pub struct SpareIndex<'r> {
    repo: &'r Repo,
    checkout: &'r Checkout,
    file: PathBuf,
    _folder: TempDir,
}

impl<'r> SpareIndex<'r> {
    pub fn new(repo: &'r Repo, checkout: &'r Checkout, head: Oid) -> Result<Self> {
        let folder = privacy::temporary_folder()?;
        let spare = Self { repo, checkout, file: folder.path().join("index"), _folder: folder };
        if checkout.index_file().exists() {
            relocate::copy_file(&checkout.index_file(), &spare.file)?;
        }
        spare.git().run("read-tree --reset").arg(head.to_string()).stdout()?;
        Ok(spare)
    }

    fn git(&self) -> Git {
        let git = self.repo.git_in(self.checkout).env("GIT_INDEX_FILE", &self.file);
        git.config(&["core.splitIndex=false", "core.hooksPath=/dev/null"])
    }

    /// Takes in the files that `pathspecs` name as seen from `folder`, or with none all of them.
    pub fn add(&self, folder: &Path, pathspecs: &[OsString]) -> Result<()> {
        self.git().arg("-C").arg(folder).run("add --all --").args(pathspecs).stdout().map(drop)
    }

    pub fn stage(&self, changes: &[&Change]) -> Result<()> {
        stage(self.git(), changes)
    }

    pub fn tree(&self) -> Result<Oid> {
        Oid::parse(self.git().run("write-tree").stdout()?)
    }

    /// Changes the files from the tree that it holds to another. git refuses if one of those that
    /// would change has been edited meanwhile.
    pub fn move_files(&self, from: Oid, to: Oid) -> Result<()> {
        move_files(|| self.git(), from, to)
    }
}

fn move_files(git: impl Fn() -> Git, from: Oid, to: Oid) -> Result<()> {
    git().run("update-index -q --refresh").exits(&[0, 1])?;
    let git = git().run("read-tree -m -u --no-recurse-submodules");
    git.args([from.to_string(), to.to_string()]).stdout().map(drop)
}

impl Repo {
    /// As [`SpareIndex::move_files`], with the checkout's own index. HEAD stays.
    pub fn move_files(&self, checkout: &Checkout, from: Oid, to: Oid) -> Result<()> {
        move_files(|| self.git_in(checkout), from, to)
    }

    /// Makes the changes in the checkout's own index.
    pub fn stage(&self, checkout: &Checkout, changes: &[&Change]) -> Result<()> {
        stage(self.git_in(checkout), changes)
    }
}

fn stage(git: Git, changes: &[&Change]) -> Result<()> {
    let mut input = Vec::new();
    for change in changes {
        let Some(entry) = change.new.or(change.old) else { continue };
        let mode = if change.new.is_some() { entry.kind.mode() } else { 0 };
        input.extend(format!("{mode:o} {}\t", entry.id).bytes());
        input.extend(change.path.bytes().iter().chain(&[0]));
    }
    git.run("update-index -z --index-info").input(input).stdout().map(drop)
}
