//! The import rule: a folder uses only the floors below its own, and its files form no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the ground up. Folders that share a floor may not use each other.
const FLOORS: &[&str] = &[
    "base",
    "finding",
    "git",
    "records shell",
    "policy",
    "store tasks",
    "session hosts",
    "worktree triage",
    "steps project_commands",
    "transaction",
    "commands guard lint setup",
    "render",
    "cli",
];

fn floor(folder: &str) -> usize {
    let found = FLOORS.iter().position(|floor| floor.split(' ').any(|own| own == folder));
    found.unwrap_or_else(|| panic!("{folder} is on no floor"))
}

/// Each source file's path below `src`, with its code up to its unit tests.
fn sources() -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).min_depth(2).into_iter().map(Result::unwrap);
    files
        .filter(|file| file.file_type().is_file())
        .map(|file| {
            let code = std::fs::read_to_string(file.path()).unwrap();
            let code = code.split("#[cfg(test)]").next().unwrap().to_owned();
            (file.path().strip_prefix(&root).unwrap().to_owned(), code)
        })
        .collect()
}

/// The words in the first group of each match.
fn words(pattern: &str, code: &str) -> Vec<String> {
    let found = Regex::new(pattern).unwrap();
    let groups: Vec<_> = found.captures_iter(code).map(|found| found[1].to_owned()).collect();
    let words =
        groups.iter().flat_map(|group| group.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

#[test]
fn a_folder_imports_only_from_the_floors_below() {
    for (path, code) in sources() {
        let own = path.iter().next().unwrap().to_str().unwrap();
        for used in words(r"\bcrate::(\w+)", &code) {
            assert!(used == own || floor(&used) < floor(own), "{} uses {used}", path.display());
        }
    }
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let sources = sources();
    let mut uses: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for (path, code) in sources.iter().filter(|(path, _)| !path.ends_with("mod.rs")) {
        let index = &sources[&path.with_file_name("mod.rs")];
        for name in words(r"\bsuper::(\w+|\{[^;]*\})", code) {
            // A name is a sibling itself, or something that the folder exports from one.
            let exporters = words(&format!(r"pub use (\w+)::[^;]*\b{name}\b"), index);
            let siblings = exporters
                .iter()
                .chain([&name])
                .map(|stem| path.with_file_name(format!("{stem}.rs")));
            uses.entry(path.clone()).or_default().extend(siblings);
        }
    }
    assert!(!uses.is_empty());

    // Files that use nothing that is left are taken away, until only circles remain.
    while let Some(leaf) =
        uses.keys().find(|file| uses[*file].iter().all(|used| !uses.contains_key(used)))
    {
        uses.remove(&leaf.clone());
    }
    assert!(uses.is_empty(), "{uses:#?}");
}
