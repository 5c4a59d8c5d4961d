//! Reading trees, and the paths in which two differ.

use std::cmp::Ordering;
use std::sync::Arc;

use gix::objs::tree::EntryRef;

use super::Rename;
use super::entry::EntryKind;
use super::repo::locked;
use super::run::joined;
use super::scratch::QUIET;
use super::{Change, Oid, Repo, TreeEntry};
use crate::base::limits::TREE_DEPTH;
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result, ensure};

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
    pub fn tree_entries(&self, tree: Oid) -> Result<Vec<(Vec<u8>, TreeEntry)>> {
        let bytes = self.tree_bytes(Some(tree))?;
        let entries = self.parse_tree(&bytes)?;
        Ok(entries.iter().map(|entry| (entry.filename.to_vec(), TreeEntry::of(entry))).collect())
    }

    /// What a commit has at a path.
    pub fn entry_at(&self, commit: Oid, path: &RepoPath) -> Result<Option<TreeEntry>> {
        let mut entry = Some(TreeEntry { kind: EntryKind::Folder, id: self.commit(commit)?.tree });
        for part in path.parts() {
            let Some(folder) = entry.filter(|entry| entry.kind == EntryKind::Folder) else {
                return Ok(None);
            };
            entry = self
                .tree_entries(folder.id)?
                .into_iter()
                .find(|(name, _)| name == part)
                .map(|(_, entry)| entry);
        }
        Ok(entry)
    }

    /// The first bytes of a blob of any size.
    pub fn blob_head(&self, id: Oid, count: usize) -> Result<Vec<u8>> {
        ensure!(self.has_object(id), "the blob {} is not in this clone", id.short());
        self.git().run("cat-file blob").arg(id.to_string()).first_bytes(count)
    }

    /// The deleted files that git takes for added files under another name.
    pub fn renames_among(&self, changes: &[Change]) -> Result<Vec<Rename>> {
        let deleted: Vec<_> = changes
            .iter()
            .filter(|change| change.new.is_none())
            .map(|change| (change.path.clone(), change.old))
            .collect();
        let added: Vec<_> = changes
            .iter()
            .filter(|change| change.old.is_none())
            .map(|change| (change.path.clone(), change.new))
            .collect();
        if deleted.is_empty() || added.is_empty() {
            return Ok(Vec::new());
        }

        let empty = Oid(gix::ObjectId::empty_tree(self.gix().object_hash()));
        let trees = [self.tree_with(empty, &deleted)?, self.tree_with(empty, &added)?];
        let output = self
            .git()
            .run("diff-tree -r -z -M -l0 --name-status --diff-filter=R")
            .args(trees.map(|tree| tree.to_string()))
            .stdout()?;
        let fields: Vec<_> = super::run::fields(&output).collect();
        Ok(fields
            .chunks_exact(3)
            .map(|moved| Rename { from: RepoPath::new(moved[1]), to: RepoPath::new(moved[2]) })
            .collect())
    }

    pub fn write_blob(&self, content: Vec<u8>) -> Result<Oid> {
        self.prepare_to_write()?;
        Oid::parse(self.git().run("hash-object -w --no-filters --stdin").input(content).stdout()?)
    }

    /// The tree with these files put in, or for `None` taken out.
    pub fn tree_with(&self, tree: Oid, files: &[(RepoPath, Option<TreeEntry>)]) -> Result<Oid> {
        if files.is_empty() {
            return Ok(tree);
        }
        let mut input = Vec::new();
        for (path, entry) in files {
            let (mode, id) = entry.map_or((0, tree), |entry| (entry.kind.mode(), entry.id));
            input.extend(format!("{mode:o} {id}\t").bytes());
            input.extend(joined([path]));
        }

        self.prepare_to_write()?;
        let folder = self.private_folder()?;
        let git = || self.git().config(QUIET).env("GIT_INDEX_FILE", folder.path().join("index"));
        git().run("read-tree").arg(tree.to_string()).stdout()?;
        git().run("update-index -z --index-info").input(input).stdout()?;
        Oid::parse(git().run("write-tree").stdout()?)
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

        ensure!(folder.parts().count() <= TREE_DEPTH, "folders nest more than {TREE_DEPTH} deep");
        let bytes = (self.tree_bytes(old)?, self.tree_bytes(new)?);
        let mut olds = self.parse_tree(&bytes.0)?.into_iter().peekable();
        let mut news = self.parse_tree(&bytes.1)?.into_iter().peekable();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                _ => Ordering::Greater,
            };
            let old = olds.next_if(|_| order.is_le());
            let new = news.next_if(|_| order.is_ge());
            let Some(either) = old.as_ref().or(new.as_ref()) else { return Ok(()) };
            let old = old.as_ref().map(TreeEntry::of);
            let new = new.as_ref().map(TreeEntry::of);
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
