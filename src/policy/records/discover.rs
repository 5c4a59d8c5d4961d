//! Where a repository keeps its records.

use super::RecordKind;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{EntryKind, Files};

const DECISIONS: &[&str] = &[
    "decisions",
    "adr",
    "adrs",
    "doc/adr",
    "doc/decisions",
    "doc/architecture/decisions",
    "docs/adr",
    "docs/adrs",
    "docs/decisions",
    "docs/architecture/decisions",
];
/// Places that are less sure to hold records that a team wants checked.
const GUESSED: &[&str] = &[
    "doc/adrs",
    "docs/architecture/adr",
    "docs/architecture/adrs",
    "docs/docs/adr",
    "docs/docs/adrs",
    "docs/decision-records",
    "docs/architecture-decisions",
    "architecture/adr",
    "architecture/decisions",
    "architecture-decision-records",
    ".archgate/adrs",
    "decisions.md",
    "docs/decisions.md",
];
const OUT_OF_SCOPE: &[&str] = &["out-of-scope", ".out-of-scope"];
/// The files in which adr-tools and log4brains name their folder.
pub const FOLDER_HINTS: [&str; 2] = [".adr-dir", ".log4brains.yml"];

/// A folder of records, or one file that holds them all.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: RepoPath,
    pub kind: RecordKind,
}

/// The places that are looked in, whether or not they exist.
pub fn usual_paths(kind: RecordKind) -> impl Iterator<Item = RepoPath> {
    let lists = match kind {
        RecordKind::Decision => [DECISIONS, GUESSED],
        RecordKind::OutOfScope => [OUT_OF_SCOPE, &[]],
    };
    lists.into_iter().flatten().map(RepoPath::new)
}

pub fn is_in_guessed_place(path: &RepoPath) -> bool {
    let path = path.lowercase();
    GUESSED.iter().any(|place| path.is_within(&RepoPath::new(place)))
}

/// The usual folders that exist.
pub fn usual_folders(files: &Files, kind: RecordKind) -> Result<Vec<Folder>> {
    let hinted = if kind == RecordKind::Decision { hinted_paths(files)? } else { Vec::new() };
    let mut folders: Vec<Folder> = Vec::new();
    for path in hinted.into_iter().chain(usual_paths(kind)) {
        let found = files.find(&path)?.filter(|item| {
            matches!(item.kind, EntryKind::Folder | EntryKind::Link) || super::is_document(&path)
        });
        let new = found.filter(|item| folders.iter().all(|known| known.path != item.path));
        folders.extend(new.map(|item| Folder { path: item.path, kind }));
    }
    Ok(folders)
}

fn hinted_paths(files: &Files) -> Result<Vec<RepoPath>> {
    let read =
        |name| files.read_path(&RepoPath::new(name), SETTINGS_BYTES).map(Option::unwrap_or_default);
    let adr_dir = read(FOLDER_HINTS[0])?;
    let log4brains = read(FOLDER_HINTS[1])?;
    let named = log4brains
        .lines()
        .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("adrFolder:"));
    let named = named
        .map(|value| value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']));
    let paths = [adr_dir.trim()].into_iter().chain(named).filter(|path| !path.is_empty());
    Ok(paths.filter_map(RepoPath::normal).collect())
}
