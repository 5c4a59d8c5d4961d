//! The import rule: a folder uses only the floors below its own, and its files form no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use regex::Regex;

/// From the ground up. Folders that share a floor may not use each other.
const FLOORS: &[&str] = &[
    "base",
    "finding",
    "git",
    "shell",
    "policy",
    "task",
    "hosts project_commands",
    "decisions",
    "guard work",
    "cli",
];

fn floor(folder: &str) -> usize {
    let found = FLOORS.iter().position(|floor| floor.split(' ').any(|name| name == folder));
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
    static COMPILED: Mutex<BTreeMap<String, Regex>> = Mutex::new(BTreeMap::new());
    let found = COMPILED
        .lock()
        .unwrap()
        .entry(pattern.into())
        .or_insert_with(|| Regex::new(pattern).unwrap())
        .clone();
    let groups: Vec<_> = found.captures_iter(code).map(|found| found[1].to_owned()).collect();
    let words =
        groups.iter().flat_map(|group| group.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

#[test]
fn a_folder_imports_only_from_the_floors_below() {
    for (path, code) in sources() {
        let own = path.iter().next().unwrap().to_str().unwrap();
        let listed = words(r"\bcrate::\{([^;]*)\}", &code);
        for used in words(r"\bcrate::(\w+)", &code).into_iter().chain(listed) {
            assert!(used == own || floor(&used) < floor(own), "{} uses {used}", path.display());
        }
    }
}

/// The files of its own folder that a file uses. A subfolder counts as one file, and `mod.rs` as
/// another: what it only declares or exports is no use of it, or by it.
fn used_by(path: &Path, code: &str, sources: &BTreeMap<PathBuf, String>) -> BTreeSet<PathBuf> {
    let index_file = path.with_file_name("mod.rs");
    let index = &sources[&index_file];
    let folder = path.parent().unwrap().to_str().unwrap().replace('/', "::");
    let declarations =
        Regex::new(r#"(?m)^(pub(\(\w+\))? use |(pub(\(\w+\))? )?mod )[^;]*;|//.*|"(\\.|[^"\\])*""#)
            .unwrap();

    let names = if path == index_file {
        let code = declarations.replace_all(code, "");
        [words(r"(?:^|[^:\w])(\w+)::", &code), words(r"(?:^|[^:.\w])([A-Z]\w+|\w+\()", &code)]
            .concat()
    } else {
        words(&format!(r"\b(?:super|crate::{folder})::(\w+|\{{[^;]*\}})"), code)
    };

    let children = words(r"\bmod (\w+);", index);
    let defined =
        words(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type|const|static|fn) (\w+)", index);
    let exports: Vec<_> = index
        .split(';')
        .map(|statement| words(r"pub(?:\(\w+\))? use (\w+::[^;]*)", statement))
        .collect();

    let mut used = BTreeSet::new();
    for name in BTreeSet::from_iter(names) {
        let exporter = exports
            .iter()
            .filter_map(|export| export.split_first())
            .find(|(_, exported)| exported.contains(&name));
        match exporter.map(|(stem, _)| stem).or(children.iter().find(|child| **child == name)) {
            Some(stem) => used.insert(path.with_file_name(format!("{stem}.rs"))),
            None => {
                defined.contains(&name) && path != index_file && used.insert(index_file.clone())
            }
        };
    }
    // A macro names its own file by the full path.
    used.remove(path);
    used
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let sources = sources();
    let mut uses: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for (path, code) in sources.iter().filter(|(path, _)| path.extension().unwrap() == "rs") {
        uses.entry(path.clone()).or_default().extend(used_by(path, code, &sources));

        // To the folder above, it is a part of one file.
        let folder = path.parent().unwrap();
        if folder.iter().count() > 1 {
            let code = if path.ends_with("mod.rs") {
                code.clone()
            } else {
                code.replace("super::super::", "\0").replace("super::", "").replace('\0', "super::")
            };
            let as_one = folder.with_extension("rs");
            let mut used = used_by(&as_one, &code, &sources);
            used.remove(&as_one);
            uses.entry(as_one).or_default().extend(used);
        }
    }
    assert!(uses[Path::new("work/worktree/find.rs")].contains(Path::new("work/worktree/mod.rs")));
    assert!(
        uses[Path::new("work/worktree/mod.rs")].contains(Path::new("work/worktree/problems.rs"))
    );

    // Files that use nothing that is left, or that nothing uses, are taken away, until only circles remain.
    while let Some(leaf) = uses.keys().find(|file| {
        uses[*file].iter().all(|used| !uses.contains_key(used))
            || uses.values().all(|used| !used.contains(*file))
    }) {
        uses.remove(&leaf.clone());
    }
    assert!(uses.is_empty(), "{uses:?}");
}
