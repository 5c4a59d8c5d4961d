//! The files of a project, as the guess looks at them.

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::git::Files;

/// A manifest in one of these folders is of a sample or of someone else's code, and no part of the project.
const SAMPLES: &str = "__fixtures__ __tests__ bench benches benchmark benchmarks demo demos doc docs example examples \
    fixture fixtures fuzz node_modules playground sample samples template templates test testdata tests third_party vendor website";

/// Nor are the tests in these the project's.
const BORROWED: &[&str] =
    &["doc", "docs", "example", "examples", "node_modules", "third_party", "vendor"];

pub struct Survey<'f> {
    files: &'f Files,
    /// In order.
    paths: Vec<RepoPath>,
}

fn has_folder(path: &RepoPath, fits: impl Fn(&str) -> bool) -> bool {
    path.parent().ancestors().any(|folder| fits(&folder.name().to_lowercase()))
}

impl<'f> Survey<'f> {
    pub fn new(files: &'f Files, mut paths: Vec<RepoPath>) -> Self {
        paths.retain(|path| {
            !has_folder(path, |name| name.starts_with('.') || BORROWED.contains(&name))
        });
        paths.sort();
        Self { files, paths }
    }

    pub fn has(&self, folder: &RepoPath, name: &str) -> bool {
        self.paths.binary_search(&folder.join(name)).is_ok()
    }

    pub fn within(&self, folder: &RepoPath) -> impl Iterator<Item = &RepoPath> {
        self.paths.iter().filter(move |path| path.is_within(folder))
    }

    /// The folders that have a manifest with one of these names, each before those inside it.
    pub fn folders_with(&self, names: &[&str]) -> Vec<RepoPath> {
        let is_sample = |name: &str| SAMPLES.split_whitespace().any(|sample| sample == name);
        let manifests = self
            .paths
            .iter()
            .filter(|path| names.contains(&&*path.name()) && !has_folder(path, is_sample));
        let mut folders: Vec<_> = manifests.map(RepoPath::parent).collect();
        folders.sort();
        folders.dedup();
        folders
    }

    /// A file that is missing or unreadable is empty.
    pub fn text(&self, folder: &RepoPath, name: &str) -> String {
        self.files.read_path(&folder.join(name), SETTINGS_BYTES).ok().flatten().unwrap_or_default()
    }

    pub fn toml(&self, folder: &RepoPath, name: &str) -> serde_json::Value {
        toml::from_str(&self.text(folder, name)).unwrap_or_default()
    }

    pub fn json(&self, folder: &RepoPath, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(folder, name)).unwrap_or_default()
    }
}
