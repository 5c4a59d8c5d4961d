//! Folders outside the usual ones that seem to hold records.

use super::{Collection, Number, RecordKind, Status, naming};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{EntryKind, Item};

const DEEPEST: usize = 5;

/// How many documents of a folder are read to see whether they have a status.
const SAMPLE: usize = 4;

const NOT_SEARCHED: &[&str] = &[
    ".git",
    ".venv",
    "build",
    "dist",
    "examples",
    "fixtures",
    "node_modules",
    "target",
    "testdata",
    "third_party",
    "vendor",
    "venv",
];

pub struct Likely {
    pub path: RepoPath,
    /// Whether the folder's name leaves no doubt, as in `packages/core/docs/adr`.
    pub is_certain: bool,
}

impl Likely {
    /// As a person would type it.
    pub fn name(&self) -> String {
        if self.path.bytes().is_empty() { ".".into() } else { self.path.to_string() }
    }
}

/// The folders that `known` does not read.
pub fn likely_folders(known: &Collection) -> Result<Vec<Likely>> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(known.files.find(&RepoPath::default())?);

    while let Some(folder) = pending.pop() {
        let items = searched_items(known, &folder);
        if items.is_empty() {
            continue;
        }

        let documents: Vec<_> =
            items.iter().filter(|item| naming::is_record_file(&item.path)).collect();
        let is_certain = is_named_for_records(&folder.path)
            && known.files.walk(&folder.path)?.iter().any(|item| naming::is_document(&item.path));
        if is_certain || seem_to_be_records(known, &folder.path, &documents) {
            found.push(Likely { path: folder.path, is_certain });
        } else if folder.path.parts().count() < DEEPEST {
            pending.extend(items.iter().filter(|item| is_searched(known, item)).cloned());
        }
    }

    found.retain(|likely| !known.folders.iter().any(|folder| folder.path.is_within(&likely.path)));
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

/// The TOML files, outside the folders that `known` reads, that lie beside a document of their name.
pub fn likely_sidecars(known: &Collection) -> Result<Vec<Item>> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(known.files.find(&RepoPath::default())?);
    while let Some(folder) = pending.pop() {
        let items = searched_items(known, &folder);
        let has_document = |toml: &&Item| {
            let is_its = |item: &Item| item.path.with_extension("toml") == toml.path;
            items.iter().any(|item| naming::is_document(&item.path) && is_its(item))
        };
        let tomls = items.iter().filter(|item| item.path.has_extension(&["toml"]));
        found.extend(tomls.filter(has_document).cloned());
        pending.extend(items.iter().filter(|item| is_searched(known, item)).cloned());
    }
    Ok(found)
}

/// A folder that cannot be listed is no reason to fail a hint, and another repository is not searched.
fn searched_items(known: &Collection, folder: &Item) -> Vec<Item> {
    let items = known.files.list(folder).unwrap_or_default();
    let is_root = folder.path.bytes().is_empty();
    let is_foreign = !is_root && items.iter().any(|item| item.path.name() == ".git");
    if is_foreign { Vec::new() } else { items.to_vec() }
}

fn is_searched(known: &Collection, item: &Item) -> bool {
    let name = item.path.name().to_lowercase();
    let is_for_tests = name.split(['-', '_']).any(|word| word == "test" || word == "tests");

    item.kind == EntryKind::Folder
        && !NOT_SEARCHED.contains(&name.as_str())
        && !is_for_tests
        && known.folders.iter().all(|folder| folder.path != item.path)
}

fn is_named_for_records(folder: &RepoPath) -> bool {
    let name = folder.name().to_lowercase().replace('_', "-");
    ["adr", "adrs", "decisions"].contains(&name.as_str())
        || name.ends_with("decision-records")
        || name.ends_with("-decisions")
}

fn seem_to_be_records(known: &Collection, folder: &RepoPath, documents: &[&Item]) -> bool {
    let name = folder.name().to_lowercase();
    let numbered = documents.iter().filter(|item| Number::in_name(&item.path.stem()).is_some());
    let is_series = numbered.count() * 2 > documents.len();
    let is_for_proposals = ["rfc", "rfcs", "proposals", "text"].contains(&name.as_str());
    if !is_series && !is_for_proposals && !["architecture", "design"].contains(&name.as_str()) {
        return false;
    }

    let has_status = |item: &&&Item| {
        let records = known.read(item, RecordKind::Decision).unwrap_or_default();
        records.iter().any(|record| !matches!(record.status, None | Some(Status::Other(_))))
    };
    is_series && is_for_proposals
        || documents.iter().rev().take(SAMPLE).any(|item| has_status(&item))
}
