//! Where a repository keeps its records.

use super::RecordKind;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{EntryKind, Files, Item};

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
const OUT_OF_SCOPE: &[&str] = &["out-of-scope", ".out-of-scope"];
/// The files in which adr-tools and log4brains name their folder.
pub const FOLDER_HINTS: [&str; 2] = [".adr-dir", ".log4brains.yml"];

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: RepoPath,
    pub kind: RecordKind,
}

/// The places that are looked in, whether or not they exist.
pub fn usual_paths(kind: RecordKind) -> impl Iterator<Item = RepoPath> {
    if kind == RecordKind::Decision { DECISIONS } else { OUT_OF_SCOPE }.iter().map(RepoPath::new)
}

/// Those of the usual folders that exist.
pub fn usual_folders(files: &Files, kind: RecordKind) -> Result<Vec<Folder>> {
    let hinted = if kind == RecordKind::Decision { hinted_paths(files)? } else { Vec::new() };
    let mut folders: Vec<Folder> = Vec::new();
    for path in hinted.into_iter().chain(usual_paths(kind)) {
        let found = files
            .find(&path)?
            .filter(|item| matches!(item.kind, EntryKind::Folder | EntryKind::Link));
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

/// Every file in the folders, once, with the kind of the innermost folder that holds it.
pub fn files_in(files: &Files, folders: &[Folder]) -> Result<Vec<(Item, RecordKind)>> {
    let mut folders: Vec<_> = folders.iter().collect();
    folders.sort_by_key(|folder| std::cmp::Reverse(folder.path.bytes().len()));
    let mut found = Vec::new();
    for folder in folders {
        found.extend(files.walk(&folder.path)?.into_iter().map(|item| (item, folder.kind)));
    }
    found.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    found.dedup_by(|a, b| a.0.path == b.0.path);
    Ok(found)
}

/// README, index and template files are not records; `0004-template-engine.md` is one.
pub fn is_record_file(path: &RepoPath) -> bool {
    if !path.has_extension(&["md", "markdown", "mdx", "txt"]) {
        return false;
    }

    let stem = path.stem().to_lowercase();
    let filler = ["adr", "madr", "decision", "record", "xxx", "xxxx", "nnn", "nnnn"];
    let words = stem
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty() && !filler.contains(word));
    let in_templates = path.parent().name().eq_ignore_ascii_case("templates");
    !in_templates
        && !stem.starts_with("readme.")
        && !stem.starts_with("adr-template")
        && !matches!(words.collect::<Vec<_>>()[..], ["readme" | "index" | "template" | "toc"])
}

/// A record in another markup, or one that is the index of a numbered folder.
pub fn is_unsupported_record(path: &RepoPath) -> bool {
    let is_named = is_record_file(&path.parent().join(format!("{}.md", path.stem())));
    let is_numbered_index = !is_named
        && path.has_extension(&["md"])
        && super::number_of(&path.parent().name()).is_some_and(|number| number < 1900);
    is_named && path.has_extension(&["rst", "adoc", "asciidoc", "org"]) || is_numbered_index
}
