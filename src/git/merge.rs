//! Merges and patches that are only tried, and leave the repository as it was.

use std::sync::Arc;

use super::entry::parse_raw_diff;
use super::run::{Git, fields};
use super::{Change, Checkout, Oid, Repo};
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result, ensure};

/// What a merge would do.
pub enum Trial {
    /// These changes to the first side.
    Clean(Arc<[Change]>),
    Conflicts(Vec<RepoPath>),
}

impl Repo {
    /// git, with new objects going to `scratch`. Merge attributes come from `checkout`.
    fn in_scratch(&self, checkout: Option<&Checkout>, scratch: &tempfile::TempDir) -> Git {
        let objects = self.common_dir().join("objects");
        let quoted = format!("{:?}", objects.to_string_lossy());
        let needs_quotes =
            objects.to_string_lossy().contains(if cfg!(windows) { ';' } else { ':' });
        let alternate = if needs_quotes { quoted.into() } else { objects.into_os_string() };
        checkout
            .map_or_else(|| self.git(), |checkout| self.git_in(checkout))
            .env("GIT_OBJECT_DIRECTORY", scratch.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternate)
    }

    pub fn try_merge(&self, checkout: Option<&Checkout>, ours: Oid, theirs: Oid) -> Result<Trial> {
        let scratch = tempfile::tempdir()?;
        let git = self
            .in_scratch(checkout, &scratch)
            .run("merge-tree --write-tree -z --name-only --no-messages");
        let output = git.args([ours.to_string(), theirs.to_string()]).exits(&[0, 1])?;
        let mut found = fields(&output.stdout);
        let said = || {
            format!("`git merge-tree` failed: {}", String::from_utf8_lossy(&output.stderr).trim())
        };
        let tree = Oid::parse(found.next().with_context(said)?)?;

        if !output.status.success() {
            return Ok(Trial::Conflicts(found.map(RepoPath::new).collect()));
        }

        let git = self
            .in_scratch(checkout, &scratch)
            .run("diff-tree -r --raw -z --no-renames --no-abbrev");
        let output = git
            .args(["--ignore-submodules=none", &ours.to_string(), &tree.to_string()])
            .stdout()?;
        Ok(Trial::Clean(parse_raw_diff(&output)?.into()))
    }

    /// For each pair of commits, the paths in which a merge of the two would conflict.
    pub fn conflicts_between(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<RepoPath>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }

        let scratch = tempfile::tempdir()?;
        let input: String = pairs.iter().map(|(one, other)| format!("{one} {other}\n")).collect();
        let git = self.in_scratch(self.primary().as_ref(), &scratch);
        let git =
            git.run("merge-tree --stdin -z --name-only --no-messages --allow-unrelated-histories");
        let output = git.input(input.into()).stdout()?;

        // Each answer is a status, a tree and the paths, and ends with an empty field.
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let answers = fields.split(|field| field.is_empty()).filter(|answer| !answer.is_empty());
        let paths: Vec<_> =
            answers.map(|answer| answer.iter().skip(2).map(RepoPath::new).collect()).collect();
        ensure!(paths.len() == pairs.len(), "cannot read `git merge-tree`");
        Ok(paths)
    }

    /// A digest of the patch between two commits that does not depend on line numbers.
    ///
    /// Unlike `git patch-id` it keeps white space, which can be the whole of a change. One line of
    /// context is what a clean merge leaves untouched.
    pub fn patch_id(&self, from: Oid, to: Oid) -> Result<Oid> {
        let git = self
            .git()
            .run("diff-tree -r -p -U1 --no-renames --full-index --no-ext-diff --no-textconv");
        let patch = git.args([from.to_string(), to.to_string()]).stdout()?;
        let mut kept = Vec::new();
        let mut index = &b""[..];
        for line in patch.split_inclusive(|&byte| byte == b'\n') {
            match line {
                _ if line.starts_with(b"index ") => index = line,
                _ if line.starts_with(b"Binary files ") => kept.extend_from_slice(index),
                _ if line.starts_with(b"@@") => {}
                _ => kept.extend_from_slice(line),
            }
        }

        Oid::digest(&kept)
    }
}

/// Whether two edits of one text conflict.
pub fn texts_conflict(base: &[u8], one: &[u8], other: &[u8]) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    for (name, content) in [("one", one), ("base", base), ("other", other)] {
        std::fs::write(scratch.path().join(name), content)?;
    }
    // The exit code counts the conflicts up to 127, and is 255 for binary files.
    let codes: Vec<_> = (0..128).chain([255]).collect();
    let git = Git::new(scratch.path()).run("merge-file --quiet --stdout one base other");
    Ok(!git.exits(&codes)?.status.success())
}
