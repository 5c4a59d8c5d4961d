//! The files of a commit that decide what `setup` makes.

use std::collections::BTreeMap;

use crate::base::limits::SETTINGS_BYTES;
use crate::base::pattern::GlobList;
use crate::base::pattern::PathGlob;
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
    "go.sum",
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
const EXTENSIONS: &[&str] = &["cabal", "csproj", "fsproj", "gemspec", "lock", "lockb", "lockfile"];

/// Programs that read a script without being told its name.
const RUNNERS: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
];

/// The scripts of a package.json that an install runs.
const INSTALL_SCRIPTS: &[&str] = &["preinstall", "install", "postinstall", "prepare"];

/// Each of the files, with its content's id.
#[derive(PartialEq)]
pub struct SetupInputs(BTreeMap<RepoPath, Oid>);

impl SetupInputs {
    /// `further` are the project's `setup_inputs`.
    pub fn of(repo: &Repo, commit: Oid, setup: &str, further: &[PathGlob]) -> Result<Self> {
        let files = repo.changes(None, commit)?;
        let mut inputs = Self(BTreeMap::new());
        let mut scripts = vec![setup.to_owned()];

        for file in files.iter() {
            let is_gitlink = file.new.is_some_and(|entry| entry.kind == EntryKind::Submodule);
            if is_gitlink || is_manifest(&file.path) || further.covers(&file.path) {
                inputs.add(file);
            }
            if file.path.name() == "package.json" {
                scripts.extend(install_scripts(&text_of(repo, file)));
            }
        }

        let mut read = Vec::new();
        while let Some(script) = scripts.pop() {
            let mentions = Mentions::in_script(&script);
            for file in files.iter().filter(|file| mentions.has(&file.path)) {
                inputs.add(file);
                if is_shell_script(repo, file) && !read.contains(&&file.path) {
                    read.push(&file.path);
                    scripts.push(text_of(repo, file));
                }
            }
        }
        Ok(inputs)
    }

    fn add(&mut self, file: &Change) {
        self.0.extend(file.new.map(|entry| (file.path.clone(), entry.id)));
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        self.0.contains_key(path)
    }

    /// A text that differs whenever they do.
    pub fn listing(&self) -> String {
        self.0.iter().map(|(path, id)| format!("{path} {id}\0")).collect()
    }
}

fn is_manifest(path: &RepoPath) -> bool {
    let name = path.name().to_lowercase();
    let folder = path.parent();
    let is_requirements = ["requirements", "constraints"]
        .iter()
        .any(|word| name.contains(word) || folder.name() == *word);

    NAMES.contains(&name.as_str())
        || path.has_extension(EXTENSIONS)
        || (name.contains("-lock.") || name.contains(".lock."))
            && path.has_extension(&["json", "yaml", "yml", "toml", "hcl"])
        || is_requirements && path.has_extension(&["txt", "in"])
        || folder.name() == "patches" && path.has_extension(&["patch"])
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

fn install_scripts(package: &str) -> Vec<String> {
    let package: serde_json::Value = serde_json::from_str(package).unwrap_or_default();
    INSTALL_SCRIPTS
        .iter()
        .filter_map(|name| Some(package["scripts"][name].as_str()?.to_owned()))
        .collect()
}

/// The paths that a script seems to name.
#[derive(Default)]
struct Mentions {
    /// Each is the end of a path, since the script may have changed its folder.
    files: Vec<String>,
    /// Folders whose code it copies into an environment, as `pip install .` does.
    installed: Vec<RepoPath>,
}

impl Mentions {
    fn in_script(script: &str) -> Self {
        let mut mentions = Self::default();
        let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));

        for command in lines.flat_map(|line| line.split([';', '&', '|'])) {
            let words = command.split(|c: char| c.is_whitespace() || "'\"`()<>=".contains(c));
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            for word in &words {
                mentions.add_file(word);
            }
            if words.contains(&"--no-editable") {
                mentions.installed.push(RepoPath::default());
            }
            if words.contains(&"install")
                && words.iter().any(|word| word.trim_end_matches('3').ends_with("pip"))
            {
                let copied = words.windows(2).filter(|pair| {
                    pair[1].starts_with('.')
                        && !["-e", "--editable", "-p", "--python"].contains(&pair[0])
                });
                mentions
                    .installed
                    .extend(copied.filter_map(|pair| RepoPath::normal(pair[1].split('[').next()?)));
            }
        }
        mentions
    }

    fn add_file(&mut self, word: &str) {
        if let Some((_, scripts)) = RUNNERS.iter().find(|(runner, _)| *runner == word) {
            self.files.extend(scripts.iter().map(|script| script.to_string()));
        }
        let parts = word
            .split('/')
            .filter(|part| !["", ".", ".."].contains(part) && !part.starts_with('$'));
        self.files.push(parts.collect::<Vec<_>>().join("/"));
    }

    fn has(&self, path: &RepoPath) -> bool {
        let text = path.text();
        let ends_in = |end: &String| {
            text.strip_suffix(end.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        self.files.iter().any(ends_in) || self.installed.iter().any(|folder| path.is_within(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_files_however_it_reaches_them() {
        for (script, path, is_named) in [
            ("sh ./tools/deps.sh", "tools/deps.sh", true),
            ("cd web && bash deps.sh", "web/deps.sh", true),
            (". \"$(dirname \"$0\")/lib.sh\"", "tools/lib.sh", true),
            ("\"$ROOT\"/tools/lib.sh", "tools/lib.sh", true),
            ("make deps", "Makefile", true),
            ("pip install '.[dev]'", "src/shop.py", true),
            ("pip install -e .", "src/shop.py", false),
            ("sh deps.sh", "old-deps.sh", false),
            ("# see README.md\nnpm ci", "README.md", false),
        ] {
            assert_eq!(Mentions::in_script(script).has(&RepoPath::new(path)), is_named, "{script}");
        }
    }
}
