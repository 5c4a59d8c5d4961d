//! Ways by which a command in one checkout would run the code of another, or share its build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, process, wording};
use crate::finding::{Code, Finding, Result};
use crate::task::session::Session;

/// The variables that say where code is loaded from.
const SEARCH_PATHS: &[&str] = &[
    "PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "NODE_PATH",
    "GEM_HOME",
    "GEM_PATH",
    "BUNDLE_GEMFILE",
    "RUBYLIB",
    "PERL5LIB",
    "CLASSPATH",
    "GOWORK",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
];

/// The variables that move a checkout's own build or packages to one place for all.
const BUILD_FOLDERS: &[&str] = &[
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "UV_PROJECT_ENVIRONMENT",
    "MIX_BUILD_ROOT",
    "MIX_BUILD_PATH",
];

/// One checkout, among the others of its repository.
pub struct Surroundings<'s> {
    session: &'s Session,
    root: PathBuf,
    others: Vec<PathBuf>,
}

impl<'s> Surroundings<'s> {
    pub fn of(session: &'s Session, root: &Path) -> Result<Self> {
        let others = session.repo.checkouts()?.into_iter().filter(|other| other.root != root);
        Ok(Self {
            session,
            root: root.to_owned(),
            others: others.map(|other| other.root).collect(),
        })
    }

    /// The other checkout that holds a real path. One checkout may lie inside another.
    fn holder_of(&self, path: &Path) -> Option<&PathBuf> {
        if path.starts_with(&self.root) || path.starts_with(self.session.repo.common_dir()) {
            return None;
        }
        self.others
            .iter()
            .filter(|other| path.starts_with(other))
            .max_by_key(|other| other.as_os_str().len())
    }

    /// The same place in this checkout, for a path that leads into another.
    fn own_counterpart(&self, path: &Path) -> Option<PathBuf> {
        let real = path.is_absolute().then(|| disk::real_path(path))?;
        let rest = real.strip_prefix(self.holder_of(&real)?).ok()?;
        Some(self.root.join(rest).components().collect())
    }

    /// Points each search path that leads into another checkout at this one's own files.
    pub fn redirect_search_paths(&self, command: &mut Command) {
        for name in SEARCH_PATHS {
            let chosen = command
                .get_envs()
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.map(PathBuf::from));
            let value = chosen.unwrap_or_else(|| (self.session.environment.folder_variable)(name));
            let old: Vec<_> = value.iter().flat_map(std::env::split_paths).collect();
            let mut new: Vec<_> = old
                .iter()
                .map(|folder| self.own_counterpart(folder).unwrap_or(folder.clone()))
                .collect();
            if *name == "PYTHONPATH" {
                new.extend(self.editable_installs(command));
            }
            if new != old
                && let Ok(joined) = std::env::join_paths(new)
            {
                command.env(name, joined);
            }
        }
    }

    /// After `pip install -e .` outside a virtualenv, Python finds the project in the checkout where that
    /// was run, whatever the variables say. These are the same folders in this checkout.
    fn editable_installs(&self, command: &Command) -> Vec<PathBuf> {
        const LIST: &str = "import os, sys
finders = [module for name, module in sys.modules.items() if name.startswith('__editable__')]
packages = [os.path.dirname(path) for finder in finders for path in getattr(finder, 'MAPPING', {}).values()]
print('\\n'.join(sys.path + packages))";

        let is_python =
            ["pyproject.toml", "setup.py"].iter().any(|file| self.root.join(file).exists());
        if !is_python || self.root.join(".venv").exists() {
            return Vec::new();
        }
        let mut python = Command::new("python3");
        python.args(["-c", LIST]).current_dir(&self.root).env_remove("PYTHONPATH");
        python.envs(
            command
                .get_envs()
                .filter(|(name, _)| *name == "PATH")
                .filter_map(|(name, value)| Some((name, value?))),
        );
        let listed = process::output(&mut python).map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&listed)
            .lines()
            .filter_map(|line| self.own_counterpart(Path::new(line)))
            .collect()
    }

    /// Has a command build in this checkout, and not in a folder that all checkouts share.
    pub fn leave_out_shared_builds(&self, command: &mut Command) {
        let variable = self.session.environment.folder_variable;
        for name in BUILD_FOLDERS
            .iter()
            .filter(|name| variable(name).is_some_and(|folder| self.is_outside(&folder)))
        {
            command.env_remove(name);
        }
        if self.cargo_target().is_some_and(|(_, folder)| self.is_outside(&folder)) {
            command.env("CARGO_TARGET_DIR", self.root.join("target"));
        }
    }

    fn is_outside(&self, folder: &Path) -> bool {
        !disk::real_path(&self.root.join(folder)).starts_with(&self.root)
    }

    /// For those of the `files` that lead elsewhere: links, and the files by which Python finds code.
    pub fn among_files(&self, files: &[RepoPath]) -> Option<Finding> {
        let leading: Vec<_> =
            files.iter().filter_map(|path| Some((path, self.reached_from(path)?))).collect();
        let (_, other) = leading.first()?;
        let paths = wording::few(leading.iter().map(|(path, _)| path), 3);
        let message = format!(
            "its commands may use the files of {}, and not its own, by way of {paths}",
            other.display()
        );
        Some(
            Finding::warning(Code::ForeignPath, message)
                .hint("have `setup` install these afresh, and neither copy nor link them"),
        )
    }

    fn reached_from(&self, path: &RepoPath) -> Option<&PathBuf> {
        let file = path.on_disk(&self.root);
        if let Ok(target) = fs::read_link(&file) {
            let stays_inside = target.is_relative()
                && RepoPath::normal(&format!("{}/{}", path.parent(), target.display())).is_some();
            return if stays_inside { None } else { self.holder_of(&disk::real_path(&file)) };
        }
        if !holds_paths(path) {
            return None;
        }
        let text = decode::read_file(&file, SETTINGS_BYTES)
            .ok()?
            .replace(&*self.root.to_string_lossy(), "");
        self.others.iter().find(|other| names_folder(&text, other))
    }

    /// For what a worker's own commands inherit, whichever checkout they run in.
    pub fn in_environment(&self) -> Vec<Finding> {
        let variable = self.session.environment.folder_variable;
        let warn =
            |message: String, hint: String| Finding::warning(Code::ForeignPath, message).hint(hint);
        let mut findings = Vec::new();

        for name in SEARCH_PATHS {
            let value = variable(name).unwrap_or_default();
            let mut folders = std::env::split_paths(&value).filter(|folder| folder.is_absolute());
            if let Some(other) =
                folders.find_map(|folder| self.holder_of(&disk::real_path(&folder)))
            {
                let message = format!(
                    "{name} leads into {}, so commands may run that checkout's code",
                    other.display()
                );
                findings.push(warn(
                    message,
                    format!("run git msd with no folder of that checkout in {name}"),
                ));
            }
        }

        let mut shared: Vec<_> = BUILD_FOLDERS
            .iter()
            .filter_map(|name| Some((name.to_string(), variable(name)?)))
            .collect();
        shared.extend(self.cargo_target());
        for (name, folder) in shared {
            if self.is_outside(&folder) {
                let message = format!(
                    "{name} has every checkout build in {}, so one may run what another has built",
                    folder.display()
                );
                findings.push(warn(
                    message,
                    format!("unset {name}, or have the command set it to a folder of its own"),
                ));
            }
        }

        findings.extend(self.above());
        findings
    }

    /// For a checkout that lies inside another, whose packages it would then use.
    pub fn above(&self) -> Option<Finding> {
        let mut above = self.root.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        let packages =
            above.find(|packages| packages.is_dir() && self.holder_of(packages).is_some())?;
        let message =
            format!("Node.js takes whatever package it lacks from {}", packages.display());
        Some(
            Finding::warning(Code::ForeignPath, message)
                .hint("set `path` in worktrees.toml to a place outside that checkout"),
        )
    }

    /// The build folder that the nearest of cargo's settings files names.
    fn cargo_target(&self) -> Option<(String, PathBuf)> {
        let environment = &self.session.environment;
        let users = (environment.folder_variable)("CARGO_HOME")
            .or_else(|| Some(environment.home.as_ref()?.join(".cargo")));
        let folders = self.root.ancestors().map(|folder| folder.join(".cargo")).chain(users);

        let mut files = folders
            .filter(|_| self.root.join("Cargo.toml").exists())
            .map(|folder| folder.join("config.toml"));
        files.find_map(|file| {
            let settings: toml::Table =
                decode::read_file(&file, SETTINGS_BYTES).ok()?.parse().ok()?;
            let folder = settings.get("build")?.get("target-dir")?.as_str()?;
            Some((
                format!("target-dir in {}", file.display()),
                file.parent()?.parent()?.join(folder),
            ))
        })
    }
}

/// Whether a file is of a kind that names the folder in which it was made.
pub fn holds_paths(path: &RepoPath) -> bool {
    let name = path.name();
    path.has_extension(&["pth", "egg-link"])
        || name.starts_with("__editable__")
        || ["activate", "pyvenv.cfg", "CMakeCache.txt"].contains(&&*name)
}

fn names_folder(text: &str, folder: &Path) -> bool {
    let folder = folder.to_string_lossy();
    let goes_on = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    text.match_indices(&*folder).any(|(at, _)| !text[at + folder.len()..].starts_with(goes_on))
}
