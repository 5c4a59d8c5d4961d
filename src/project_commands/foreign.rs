//! Ways by which a command in one checkout would run the code of another, or share its build.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, wording};
use crate::finding::{Code, Finding, Result};
use crate::git::Checkout;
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
    pub fn of(session: &'s Session, checkout: &Checkout) -> Result<Self> {
        let others = session.repo.checkouts()?.into_iter().filter(|other| other != checkout);
        Ok(Self {
            session,
            root: checkout.root.clone(),
            others: others.map(|other| other.root).collect(),
        })
    }

    /// The other checkout that holds a real path. One checkout may lie inside another.
    fn holder_of(&self, path: &Path) -> Option<&PathBuf> {
        if path.starts_with(&self.root) || path.starts_with(self.session.repo.common_dir()) {
            return None;
        }
        self.others.iter().find(|other| path.starts_with(other))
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

    /// For what every command inherits, whichever checkout it runs in.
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
            let folder = disk::real_path(&self.root.join(folder));
            if !folder.starts_with(&self.root) {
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

        let mut above = self.root.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        if let Some(packages) =
            above.find(|packages| packages.is_dir() && self.holder_of(packages).is_some())
        {
            let message =
                format!("Node.js takes whatever package it lacks from {}", packages.display());
            findings.push(warn(
                message,
                "set `path` in worktrees.toml to a place outside that checkout".into(),
            ));
        }
        findings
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
