//! Files as git writes them into a checkout: after smudge filters, and with its line endings.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::joined;
use super::{Checkout, Oid, Repo};
use crate::base::privacy;
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result};

/// Fresh copies of some files of a tree, in a temporary folder.
pub struct CheckedOut(TempDir);

/// How a file stands to its fresh copy.
#[derive(PartialEq)]
pub enum Likeness {
    Same,
    /// It is the start of the copy, as after a kill or a full disk.
    Torn,
    Different,
}

impl Repo {
    /// Filters run as they would in `checkout`. A file that git cannot write is like no other.
    pub fn check_out_afresh(
        &self,
        checkout: Option<&Checkout>,
        tree: Oid,
        paths: &[RepoPath],
    ) -> Result<CheckedOut> {
        let folder = privacy::temporary_folder().context("cannot create a temporary folder")?;
        if paths.is_empty() {
            return Ok(CheckedOut(folder));
        }

        let git = || {
            let git = checkout.map_or_else(|| self.git(), |checkout| self.git_in(checkout));
            let git = git.env("GIT_INDEX_FILE", folder.path().join("index"));
            git.config(super::scratch::QUIET).config(&["core.sparseCheckout=false"])
        };
        git().run("read-tree").arg(tree.to_string()).stdout()?;

        let mut prefix = OsString::from("--prefix=");
        prefix.push(folder.path().join("files/"));
        git()
            .run("checkout-index -z --stdin")
            .arg(prefix)
            .input(joined(paths))
            .exits(&[0, 1, 128])?;
        Ok(CheckedOut(folder))
    }
}

impl CheckedOut {
    /// Where the fresh copy is, if git could write it.
    pub fn file(&self, path: &RepoPath) -> PathBuf {
        path.on_disk(&self.0.path().join("files"))
    }

    pub fn compare(&self, path: &RepoPath, file: &Path) -> Likeness {
        let copy = self.file(path);
        let is_plain = |file: &Path| file.symlink_metadata().is_ok_and(|meta| meta.is_file());
        if !is_plain(file) || !is_plain(&copy) {
            return Likeness::Different;
        }
        compare(file, &copy).unwrap_or(Likeness::Different)
    }
}

fn compare(file: &Path, copy: &Path) -> io::Result<Likeness> {
    let mut file = BufReader::new(File::open(file)?);
    let mut copy = BufReader::new(File::open(copy)?);
    loop {
        let own = file.fill_buf()?;
        let fresh = copy.fill_buf()?;
        if own.is_empty() {
            return Ok(if fresh.is_empty() { Likeness::Same } else { Likeness::Torn });
        }

        let length = own.len().min(fresh.len());
        if length == 0 || own[..length] != fresh[..length] {
            return Ok(Likeness::Different);
        }
        file.consume(length);
        copy.consume(length);
    }
}
