//! Changes line by line: counted for `status`, and shown by git itself.

use std::ffi::OsString;
use std::process::ExitStatus;

use super::run::lines;
use super::{Checkout, Oid, Repo};
use crate::base::relocate;
use crate::finding::{Context, Result, ensure};

#[derive(Clone, Copy, Default)]
pub struct LineCount {
    pub added: usize,
    pub removed: usize,
}

impl Repo {
    /// For each pair of commits, the lines that lead from the first to the second.
    pub fn line_counts(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<LineCount>> {
        let mut counts: Vec<LineCount> = Vec::new();
        if pairs.is_empty() {
            return Ok(counts);
        }

        let mut input = String::new();
        for &(from, to) in pairs {
            input += &format!("{} {}\n", self.commit(from)?.tree, self.commit(to)?.tree);
        }
        let git = self.git().run("diff-tree --stdin -r -M --numstat");

        // Each answer is its pair, and then a line for each file, with `-` for a binary one.
        for line in lines(&git.input(input.into()).stdout()?).map(String::from_utf8_lossy) {
            let [added, removed, _] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                counts.push(LineCount::default());
                continue;
            };
            let count = counts.last_mut().context("cannot read `git diff-tree`")?;
            count.added += added.parse().unwrap_or(0);
            count.removed += removed.parse().unwrap_or(0);
        }
        ensure!(counts.len() == pairs.len(), "cannot read `git diff-tree`");
        Ok(counts)
    }

    /// Has git show how the files of a checkout, untracked ones too, differ from `start`.
    pub fn show_diff(
        &self,
        checkout: &Checkout,
        start: Oid,
        options: &[OsString],
    ) -> Result<ExitStatus> {
        // git shows only what an index names, so a copy of the index gets the untracked files.
        let objects = self.temporary_objects()?;
        let index = objects.path().join("index");
        if checkout.index_file().exists() {
            relocate::copy_file(&checkout.index_file(), &index)?;
        }
        let git = || {
            self.git_in(checkout)
                .env("GIT_OBJECT_DIRECTORY", objects.path())
                .env("GIT_INDEX_FILE", &index)
                .config(&["core.splitIndex=false", "core.hooksPath=/dev/null"])
        };

        // It exits 1 for what it cannot add, such as a repository with no commit.
        git().run("add --all --intent-to-add --ignore-errors").exits(&[0, 1])?;
        git().run("diff").arg(start.to_string()).args(options).attended()
    }

    pub fn show_committed_diff(
        &self,
        start: Oid,
        tip: Oid,
        options: &[OsString],
    ) -> Result<ExitStatus> {
        self.git().run("diff").args([start.to_string(), tip.to_string()]).args(options).attended()
    }
}
