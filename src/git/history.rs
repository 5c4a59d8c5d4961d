//! Questions about a long run of commits, which git answers sooner than a walk of our own.

use std::collections::HashSet;

use super::run::{fields, lines};
use super::{Oid, Repo};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;

impl Repo {
    /// The commits that `tip` has and `other` lacks, and that change one of the paths. No merges.
    pub fn commits_touching(
        &self,
        tip: Oid,
        other: Oid,
        paths: &HashSet<RepoPath>,
    ) -> Result<Option<Vec<Oid>>> {
        let mut input = format!("{tip}\n^{other}\n--\n").into_bytes();
        for path in paths {
            // git reads these a line at a time, with no quoting.
            if path.bytes().contains(&b'\n') {
                return Ok(None);
            }
            input.extend(path.bytes().iter().chain(b"\n"));
        }

        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1");
        let output =
            git.run("rev-list --no-merges --full-history --stdin").input(input).stdout()?;
        lines(&output).map(Oid::parse).collect::<Result<_>>().map(Some)
    }

    /// Each file that a commit after `from` and up to `to` has moved, and where to. Oldest first.
    pub fn renames(&self, from: Oid, to: Oid) -> Result<Vec<(RepoPath, RepoPath)>> {
        let output = self
            .git()
            .run("log -z --reverse --topo-order --format= --no-show-signature --name-status -M --diff-filter=R")
            .args([to.to_string(), format!("^{from}"), "--".into()])
            .stdout()?;

        // Each is a status, the old path and the new one.
        let fields: Vec<_> = fields(&output).collect();
        Ok(fields
            .chunks_exact(3)
            .map(|moved| (RepoPath::new(moved[1]), RepoPath::new(moved[2])))
            .collect())
    }
}
