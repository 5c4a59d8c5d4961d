//! The files of a commit that decide what `setup` makes.

use std::collections::{BTreeMap, HashSet};

use super::mentions::{self, Mentions};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Change, EntryKind, Oid, Repo};

/// The manifests, and the settings of package managers and toolchains, in lower case.
const NAMES: &[&str] = &[
    ".gitmodules",
    ".node-version",
    ".npmrc",
    ".nvmrc",
    ".pnpmfile.cjs",
    ".python-version",
    ".ruby-version",
    ".tool-versions",
    ".yarnrc",
    ".yarnrc.yml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "bunfig.toml",
    "cargo.toml",
    "composer.json",
    "conanfile.py",
    "conanfile.txt",
    "deno.json",
    "deno.jsonc",
    "deps.edn",
    "directory.packages.props",
    "environment.yaml",
    "environment.yml",
    "flake.nix",
    "gemfile",
    "go.mod",
    "go.work",
    "gradle.properties",
    "libs.versions.toml",
    "mise.toml",
    "mix.exs",
    "npm-shrinkwrap.json",
    "package.json",
    "package.resolved",
    "package.swift",
    "pipfile",
    "pixi.toml",
    "pnpm-workspace.yaml",
    "podfile",
    "pom.xml",
    "pubspec.yaml",
    "pyproject.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "settings.gradle",
    "settings.gradle.kts",
    "setup.cfg",
    "setup.py",
    "stack.yaml",
    "uv.toml",
    "vcpkg.json",
];
const EXTENSIONS: &[&str] = &["cabal", "csproj", "fsproj", "gemspec"];

/// The scripts of a package.json that an install runs.
const INSTALL_SCRIPTS: &[&str] = &["preinstall", "install", "postinstall", "prepare"];

/// Each of the files, with its content's id and whether it can be run.
#[derive(PartialEq)]
pub struct SetupInputs(BTreeMap<RepoPath, (Oid, bool)>);

impl SetupInputs {
    /// `further` are the project's `setup_inputs`.
    pub fn of(repo: &Repo, commit: Oid, setup: &str, further: &[PathGlob]) -> Result<Self> {
        let files = repo.changes(None, commit)?;
        let mut inputs = Self(BTreeMap::new());
        let mut scripts = vec![setup.to_owned()];
        let mut package_scripts = Vec::new();

        for file in files.iter() {
            let is_gitlink = file.new.is_some_and(|entry| entry.kind == EntryKind::Submodule);
            // A file that git has come to ignore is often one that `setup` now has to make.
            let ignores = file.path.name() == ".gitignore";
            if is_gitlink || ignores || is_manifest(&file.path) || further.covers(&file.path) {
                inputs.add(file);
            }
            if file.path.name() == "package.json" {
                package_scripts.extend(scripts_of_package(&text_of(repo, file)));
            }
        }

        let installs =
            package_scripts.iter().filter(|(name, _)| INSTALL_SCRIPTS.contains(&name.as_str()));
        scripts.extend(installs.map(|(_, script)| script.clone()));

        let mut read = HashSet::new();
        while let Some(script) = scripts.pop() {
            if !read.insert(script.clone()) {
                continue;
            }
            let mentions = Mentions::in_script(&script);
            let started =
                package_scripts.iter().filter(|(name, _)| mentions.starts_package_script(name));
            scripts.extend(started.map(|(_, script)| script.clone()));

            for file in files.iter().filter(|file| mentions.has(&file.path)) {
                inputs.add(file);
                if mentions::is_runner_file(&file.path) {
                    scripts.push(mentions.recipes_in(&text_of(repo, file)));
                } else if is_shell_script(repo, file) {
                    scripts.push(text_of(repo, file));
                }
            }
        }
        Ok(inputs)
    }

    fn add(&mut self, file: &Change) {
        self.0.extend(
            file.new
                .map(|entry| (file.path.clone(), (entry.id, entry.kind == EntryKind::Executable))),
        );
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        self.0.contains_key(path)
    }

    /// A text that differs whenever they do.
    pub fn listing(&self) -> String {
        self.0
            .iter()
            .map(|(path, (id, is_executable))| format!("{path} {id} {is_executable}\0"))
            .collect()
    }
}

pub fn is_manifest(path: &RepoPath) -> bool {
    let name = path.name().to_lowercase();
    let folder = path.parent();
    let is_requirements = ["requirements", "constraints"]
        .iter()
        .any(|word| name.contains(word) || folder.name() == *word);

    NAMES.contains(&name.as_str())
        || path.has_extension(EXTENSIONS)
        || is_lock_file(path)
        || is_requirements && path.has_extension(&["txt", "in"])
        || folder.name() == "patches" && path.has_extension(&["patch"])
}

pub fn is_lock_file(path: &RepoPath) -> bool {
    let name = path.name().to_lowercase();
    let is_named_so = name.contains("-lock.") || name.contains(".lock.");
    name == "go.sum"
        || path.has_extension(&["lock", "lockb", "lockfile"])
        || is_named_so && path.has_extension(&["json", "yaml", "yml", "toml", "hcl"])
}

/// Empty for a file that cannot be read, which names nothing then.
fn text_of(repo: &Repo, file: &Change) -> String {
    let entry = file.new.filter(|entry| entry.kind != EntryKind::Submodule);
    let bytes =
        entry.and_then(|entry| repo.blob(entry.id, SETTINGS_BYTES).ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_shell_script(repo: &Repo, file: &Change) -> bool {
    file.path.has_extension(&["sh", "bash"])
        || text_of(repo, file)
            .lines()
            .next()
            .is_some_and(|line| line.starts_with("#!") && line.contains("sh"))
}

/// Each with its name.
fn scripts_of_package(package: &str) -> Vec<(String, String)> {
    let package: serde_json::Value = serde_json::from_str(package).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.to_owned()))).collect()
}
