//! Merges that touch no checkout.

use serde::{Deserialize, Serialize};

use super::entry::{EntryKind, TreeEntry};
use super::run::fields;
use super::{Checkout, Oid, Repo, Scratch};
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result, bail, ensure};

#[derive(Clone)]
pub enum Merged {
    Tree(Oid),
    Conflicts(Conflicts),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Conflicts {
    pub paths: Vec<RepoPath>,
    /// The merged tree, with the conflicts' markers.
    pub marked: Oid,
    /// The versions that git would put into the index.
    pub stages: Vec<IndexStage>,
}

/// One version of a conflicted file: 1 is the base's, 2 ours and 3 theirs.
#[derive(Clone, Serialize, Deserialize)]
pub struct IndexStage {
    pub path: RepoPath,
    pub number: u8,
    pub mode: u32,
    pub id: Oid,
}

impl Merged {
    /// The tree, with markers if there are conflicts.
    pub fn tree(&self) -> Oid {
        match self {
            Self::Tree(tree) => *tree,
            Self::Conflicts(conflicts) => conflicts.marked,
        }
    }
}

impl Repo {
    /// Makes on `ours` the change from `base` to `theirs`, whatever the history of the three.
    pub fn merge_from(
        &self,
        checkout: Option<&Checkout>,
        base: Oid,
        ours: Oid,
        theirs: Oid,
    ) -> Result<Merged> {
        if self.commit(base)?.tree == self.commit(ours)?.tree {
            return Ok(Merged::Tree(self.commit(theirs)?.tree));
        }
        let (ours, theirs) = if !self.is_near(base, ours)? && self.contains(theirs, base)? {
            (self.write_private_commit(self.commit(ours)?.tree, &[base], "Ours")?, theirs)
        } else {
            self.forked_at(base, ours, theirs)?
        };
        self.merge_trees(checkout, ours, theirs)
    }

    /// Commits with the files of `ours` and `theirs`, whose merge-base is `base`. git 2.39 has no
    /// other way to be told a base.
    pub fn forked_at(&self, base: Oid, ours: Oid, theirs: Oid) -> Result<(Oid, Oid)> {
        if self.merge_base(ours, theirs)? == Some(base) {
            return Ok((ours, theirs));
        }
        let ours = self.write_private_commit(self.commit(ours)?.tree, &[base], "Ours")?;
        let theirs = self.write_private_commit(self.commit(theirs)?.tree, &[base], "Theirs")?;
        Ok((ours, theirs))
    }

    /// Whether git would find `base` from `tip` sooner than it would write another commit. In a long
    /// batch, each merge would otherwise read all the merges before it.
    fn is_near(&self, base: Oid, mut tip: Oid) -> Result<bool> {
        const STEPS: usize = 40;
        for _ in 0..STEPS {
            let commit = self.commit(tip)?;
            match commit.parents.first() {
                Some(&first) if tip != base && !commit.parents.contains(&base) => tip = first,
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Merges two commits as `git merge` would in `checkout`, whose attributes and merge drivers
    /// apply. With no checkout, those of `ours` do.
    pub fn merge_trees(
        &self,
        checkout: Option<&Checkout>,
        ours: Oid,
        theirs: Oid,
    ) -> Result<Merged> {
        self.prepare_to_write()?;
        let Some(checkout) = checkout else {
            let scratch = Scratch::with_attributes(self, ours)?;
            return self.merge_trees(Some(&scratch.checkout), ours, theirs);
        };

        self.merge_named(checkout, &ours.to_string(), theirs)
    }

    /// As [`Self::merge_trees`] with the checkout's HEAD, which conflict markers then call by that name.
    pub fn merge_into_head(&self, checkout: &Checkout, theirs: Oid) -> Result<Merged> {
        self.prepare_to_write()?;
        self.merge_named(checkout, "HEAD", theirs)
    }

    fn merge_named(&self, checkout: &Checkout, ours: &str, theirs: Oid) -> Result<Merged> {
        let git = self.git_in(checkout).run("merge-tree --write-tree -z --no-messages");
        let output = git.args([ours, &theirs.to_string()]).exits(&[0, 1])?;
        let mut found = fields(&output.stdout);
        let Some(tree) = found.next() else {
            bail!("`git merge-tree` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        };
        if output.status.success() {
            return Ok(Merged::Tree(Oid::parse(tree)?));
        }

        let stages = found.map(IndexStage::parse).collect::<Option<Vec<_>>>();
        let stages = stages.context("cannot read `git merge-tree`")?;
        let mut paths: Vec<_> = stages.iter().map(|stage| stage.path.clone()).collect();
        paths.dedup();
        Ok(Merged::Conflicts(Conflicts { paths, marked: Oid::parse(tree)?, stages }))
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

impl IndexStage {
    pub fn entry(&self) -> TreeEntry {
        let kinds = [EntryKind::Executable, EntryKind::Link, EntryKind::Submodule];
        TreeEntry {
            kind: kinds
                .into_iter()
                .find(|kind| kind.mode() == self.mode)
                .unwrap_or(EntryKind::File),
            id: self.id,
        }
    }
    /// From `MODE ID NUMBER`, a tab and the path.
    fn parse(field: &[u8]) -> Option<Self> {
        let tab = field.iter().position(|&byte| byte == b'\t')?;
        let mut words = str::from_utf8(&field[..tab]).ok()?.split(' ');
        Some(Self {
            mode: u32::from_str_radix(words.next()?, 8).ok()?,
            id: Oid::parse(words.next()?).ok()?,
            number: words.next()?.parse().ok()?,
            path: RepoPath::new(&field[tab + 1..]),
        })
    }
}

/// Two edits of one text, merged; `None` if they conflict, as any two edits of a binary file do.
pub fn merge_texts(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    if [base, one, other].iter().any(|text| text.contains(&0)) {
        return None;
    }
    diffy::merge_bytes(base, one, other).ok()
}
