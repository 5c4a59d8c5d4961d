//! Merges that touch no checkout. `merge_trees` writes its result's objects; the others write nothing.

use super::run::fields;
use super::{Checkout, Oid, Repo, Scratch};
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result, bail, ensure};

pub enum Merged {
    Tree(Oid),
    /// `marked` is the tree with the conflicts' markers.
    Conflicts {
        paths: Vec<RepoPath>,
        marked: Oid,
    },
}

impl Repo {
    /// Merges two commits as `git merge` would in `checkout`, whose attributes and merge drivers
    /// apply. With no checkout, those of `ours` do.
    pub fn merge_trees(
        &self,
        checkout: Option<&Checkout>,
        ours: Oid,
        theirs: Oid,
    ) -> Result<Merged> {
        let scratch =
            checkout.is_none().then(|| Scratch::with_attributes(self, ours)).transpose()?;
        let checkout = checkout.or(scratch.as_ref().map(|scratch| &scratch.checkout));
        let git = self.git_in(checkout.context("there is nowhere to merge")?);

        let git = git.run("merge-tree --write-tree -z --name-only --no-messages");
        let output = git.args([ours.to_string(), theirs.to_string()]).exits(&[0, 1])?;
        let mut found = fields(&output.stdout);
        let Some(tree) = found.next() else {
            bail!("`git merge-tree` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        };

        if output.status.success() {
            return Ok(Merged::Tree(Oid::parse(tree)?));
        }
        Ok(Merged::Conflicts {
            paths: found.map(RepoPath::new).collect(),
            marked: Oid::parse(tree)?,
        })
    }

    /// For each pair of commits, the paths in which a merge of the two would conflict.
    pub fn conflicts_between(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<RepoPath>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }

        let objects = self.temporary_objects()?;
        let input: String = pairs.iter().map(|(one, other)| format!("{one} {other}\n")).collect();
        let output = self
            .primary()
            .map_or_else(|| self.git(), |primary| self.git_in(&primary))
            .env("GIT_OBJECT_DIRECTORY", objects.path())
            .run("merge-tree --stdin -z --name-only --no-messages --allow-unrelated-histories")
            .input(input.into())
            .stdout()?;

        // Each answer is a status, a tree and the paths, and ends with an empty field.
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let answers = fields.split(|field| field.is_empty()).filter(|answer| !answer.is_empty());
        let paths: Vec<_> =
            answers.map(|answer| answer.iter().skip(2).map(RepoPath::new).collect()).collect();
        ensure!(paths.len() == pairs.len(), "cannot read `git merge-tree`");
        Ok(paths)
    }
}

/// Two edits of one text, merged; `None` if they conflict, as any two edits of a binary file do.
pub fn merge_texts(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    if [base, one, other].iter().any(|text| text.contains(&0)) {
        return None;
    }
    diffy::merge_bytes(base, one, other).ok()
}
