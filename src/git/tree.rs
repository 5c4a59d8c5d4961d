//! Reading trees, and the paths in which two differ.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::objs::tree::{EntryKind, EntryRef};

use super::repo::locked;
use super::{Oid, Repo};
use crate::limits::TREE_DEPTH;
use crate::repo_path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Executable,
    Link,
    Folder,
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub id: Oid,
}

impl Entry {
    fn of(entry: &EntryRef<'_>) -> Self {
        let kind = match entry.mode.kind() {
            EntryKind::Tree => Kind::Folder,
            EntryKind::Blob => Kind::File,
            EntryKind::BlobExecutable => Kind::Executable,
            EntryKind::Link => Kind::Link,
            EntryKind::Commit => Kind::Submodule,
        };
        Self { kind, id: Oid(entry.oid.to_owned()) }
    }

    /// From a mode and an id as git prints them; `None` for an absent entry.
    pub(super) fn parse(mode: &str, id: &str) -> Result<Option<Self>> {
        let kind = match mode {
            "000000" => return Ok(None),
            "100755" => Kind::Executable,
            "120000" => Kind::Link,
            "160000" => Kind::Submodule,
            "040000" => Kind::Folder,
            _ => Kind::File,
        };
        Ok(Some(Self { kind, id: Oid::parse(id)? }))
    }
}

/// A file, link or submodule that was added, changed or deleted. A rename is two changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Repo {
    fn tree_bytes(&self, tree: Option<Oid>) -> Result<Vec<u8>> {
        let Some(tree) = tree else { return Ok(Vec::new()) };
        let found = self.gix().find_tree(tree.0).map(|mut found| found.take_data());
        found.or_else(|_| self.read_missing("tree", tree))
    }

    fn parse_tree<'a>(&self, bytes: &'a [u8]) -> Result<Vec<EntryRef<'a>>> {
        let entries = gix::objs::TreeRefIter::from_bytes(bytes, self.gix().object_hash());
        entries.collect::<Result<_, _>>().context("a tree is damaged")
    }

    /// The names and entries of one tree.
    pub fn tree_entries(&self, tree: Oid) -> Result<Vec<(Vec<u8>, Entry)>> {
        let bytes = self.tree_bytes(Some(tree))?;
        let entries = self.parse_tree(&bytes)?;
        Ok(entries.iter().map(|entry| (entry.filename.to_vec(), Entry::of(entry))).collect())
    }

    /// What changes from one commit to another, by path. From `None`, everything is added.
    pub fn changes(&self, from: Option<Oid>, to: Oid) -> Result<Arc<[Change]>> {
        let old = from.map(|from| self.commit(from)).transpose()?.map(|commit| commit.tree);
        self.tree_changes(old, self.commit(to)?.tree)
    }

    pub fn tree_changes(&self, old: Option<Oid>, new: Oid) -> Result<Arc<[Change]>> {
        if let Some(known) = locked(&self.shared.diffs).get(&(old, new)) {
            return Ok(known.clone());
        }
        let mut changes = Vec::new();
        self.compare(&RepoPath::default(), old, Some(new), &mut changes)?;
        let changes: Arc<[Change]> = changes.into();
        // Large ones are seldom asked for twice, and would add up over many worktrees.
        if changes.len() < 1000 {
            locked(&self.shared.diffs).insert((old, new), changes.clone());
        }
        Ok(changes)
    }

    fn compare(
        &self,
        folder: &RepoPath,
        old: Option<Oid>,
        new: Option<Oid>,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if old == new {
            return Ok(());
        }
        anyhow::ensure!(
            folder.parts().count() <= TREE_DEPTH,
            "folders nest more than {TREE_DEPTH} deep"
        );
        let bytes = (self.tree_bytes(old)?, self.tree_bytes(new)?);
        let mut olds = self.parse_tree(&bytes.0)?.into_iter().peekable();
        let mut news = self.parse_tree(&bytes.1)?.into_iter().peekable();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                _ => Ordering::Greater,
            };
            let (old, new) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
            let Some(either) = old.as_ref().or(new.as_ref()) else { return Ok(()) };
            let (old, new) = (old.as_ref().map(Entry::of), new.as_ref().map(Entry::of));
            if old == new {
                continue;
            }
            let path = folder.join(either.filename);
            if either.mode.is_tree() {
                self.compare(&path, old.map(|old| old.id), new.map(|new| new.id), changes)?;
            } else {
                changes.push(Change { path, old, new });
            }
        }
    }
}
