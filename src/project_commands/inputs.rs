//! The files of a commit that decide what `setup` makes.

use std::collections::BTreeMap;

use super::mentions::Mentions;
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

/// Each of the files, with its content's id and whether it can be run.
#[derive(PartialEq)]
pub struct SetupInputs(BTreeMap<RepoPath, (Oid, bool)>);

impl SetupInputs {
    /// `further` are the project's `setup_inputs`.
    pub fn of(repo: &Repo, commit: Oid, setup: &str, further: &[PathGlob]) -> Result<Self> {
        let mentions = Mentions::in_script(setup);
        let mut inputs = BTreeMap::new();
        for Change { path, new, .. } in repo.changes(None, commit)?.iter() {
            let Some(entry) = new else { continue };
            // A file that git has come to ignore is often one that `setup` now has to make.
            let is_usual = entry.kind == EntryKind::Submodule
                || path.name() == ".gitignore"
                || is_manifest(path);
            if is_usual || further.covers(path) || mentions.covers(path) {
                inputs.insert(path.clone(), (entry.id, entry.kind == EntryKind::Executable));
            }
        }
        Ok(Self(inputs))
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
