//! The entries of a tree, and the changes between two.

use gix::objs::tree::{EntryKind as Mode, EntryRef};

use super::Oid;
use super::run::fields;
use crate::base::repo_path::RepoPath;
use crate::finding::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Link,
    Folder,
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub kind: EntryKind,
    pub id: Oid,
}

impl TreeEntry {
    pub(super) fn of(entry: &EntryRef<'_>) -> Self {
        let kind = match entry.mode.kind() {
            Mode::Tree => EntryKind::Folder,
            Mode::Blob => EntryKind::File,
            Mode::BlobExecutable => EntryKind::Executable,
            Mode::Link => EntryKind::Link,
            Mode::Commit => EntryKind::Submodule,
        };
        Self { kind, id: Oid(entry.oid.to_owned()) }
    }

    /// From a mode and an id as git prints them; `None` for an absent entry.
    pub(super) fn parse(mode: &str, id: &str) -> Result<Option<Self>> {
        let kind = match mode {
            "000000" => return Ok(None),
            "100755" => EntryKind::Executable,
            "120000" => EntryKind::Link,
            "160000" => EntryKind::Submodule,
            "040000" => EntryKind::Folder,
            _ => EntryKind::File,
        };
        Ok(Some(Self { kind, id: Oid::parse(id)? }))
    }
}

/// A file, link or submodule that was added, changed or deleted. A rename is two changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl Change {
    pub fn touches_submodule(&self) -> bool {
        self.old.iter().chain(&self.new).any(|entry| entry.kind == EntryKind::Submodule)
    }
}

#[derive(Clone, Debug)]
pub struct Rename {
    pub from: RepoPath,
    pub to: RepoPath,
}

/// The output of `--raw -z --no-renames --no-abbrev`.
pub(super) fn parse_raw_diff(output: &[u8]) -> Result<Vec<Change>> {
    let mut fields = fields(output);
    let mut changes = Vec::new();
    while let (Some(meta), Some(path)) = (fields.next(), fields.next()) {
        let meta = String::from_utf8_lossy(meta);
        let parts: Vec<_> = meta.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old, new, _] = parts[..] else { bail!("cannot read git's diff") };
        let old = TreeEntry::parse(old_mode, old)?;
        let new = TreeEntry::parse(new_mode, new)?;
        changes.push(Change { path: RepoPath::new(path), old, new });
    }
    Ok(changes)
}

impl EntryKind {
    pub(super) fn mode(self) -> u32 {
        match self {
            Self::File => 0o100_644,
            Self::Executable => 0o100_755,
            Self::Link => 0o120_000,
            Self::Submodule => 0o160_000,
            Self::Folder => 0o040_000,
        }
    }
}
