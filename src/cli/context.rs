//! What a command takes from its process, and the usual ways to open what it works on.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{Format, Global};
use crate::capability::Capability;
use crate::git::{Environment, Files, Location, OWNER_MARK};
use crate::policy::{Narrowing, Policy, RoleName};
use crate::records::{Folder, Kind};
use crate::repo_path::RepoPath;
use crate::report::{Code, Finding};
use crate::worktree::{Session, Surroundings};

pub struct Context {
    pub around: Surroundings,
    pub format: Format,
    /// Set when a hook of an owner's command is the caller.
    pub owner_mark: Option<String>,
}

/// The files that `lint`, `records` and `triage` read: a checkout's, or a plain folder's.
pub struct AtHand {
    pub root: PathBuf,
    pub files: Files,
    pub session: Option<Session>,
}

pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The width of the terminal that results go to; `COLUMNS` overrides it.
pub fn width() -> Option<usize> {
    let stated = variable("COLUMNS")
        .and_then(|columns| columns.to_str()?.parse().ok())
        .filter(|&columns| columns > 0);
    stated.or_else(|| {
        terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into())
    })
}

/// Standard input, unless it is a terminal that nobody has been asked to type into.
pub fn piped_input(what: &str) -> Result<std::io::Stdin> {
    if std::io::stdin().is_terminal() {
        return Err(
            Finding::error(Code::Usage, format!("expected {what} on standard input")).into()
        );
    }
    Ok(std::io::stdin())
}

impl Context {
    pub fn new(global: &Global) -> Result<Self> {
        let folder =
            std::env::current_dir().context("the current folder is gone or cannot be read")?;
        let folder = dunce::simplified(&folder).to_owned();
        let path = |name| variable(name).map(|value| folder.join(value));
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let git = Environment {
            git_dir: path("GIT_DIR"),
            work_tree: path("GIT_WORK_TREE"),
            common_dir: path("GIT_COMMON_DIR"),
            index_file: path("GIT_INDEX_FILE"),
            ceilings: variable("GIT_CEILING_DIRECTORIES")
                .iter()
                .flat_map(std::env::split_paths)
                .collect(),
            config_parameters: text("GIT_CONFIG_PARAMETERS"),
        };
        let (flag, variable) =
            (global.role.as_deref().map(RoleName::new), text("MSD_ROLE").map(RoleName::from));
        let narrowing = Narrowing { flag, variable, agent_type: None };
        let around = Surroundings {
            home: std::env::home_dir(),
            git,
            narrowing,
            now: jiff::Timestamp::now(),
            folder,
        };
        Ok(Self { around, format: global.format, owner_mark: text(OWNER_MARK) })
    }

    pub fn session(&self) -> Result<Session> {
        Session::open(&self.around)
    }

    pub fn at_hand(&self) -> Result<AtHand> {
        let location = Location::find(&self.around.folder, &self.around.git.ceilings)?;
        let session = location.map(|location| Session::at(location, &self.around)).transpose()?;
        let (root, files) =
            match session.as_ref().map(|session| (&session.repo, &session.repo.here.root)) {
                Some((_, Some(root))) => (root.clone(), Files::on_disk(root)),
                Some((repo, None)) => (
                    self.around.folder.clone(),
                    Files::staged(repo, repo.head(&repo.here.git_dir)?.commit, Vec::new())?,
                ),
                None => (self.around.folder.clone(), Files::on_disk(&self.around.folder)),
            };
        Ok(AtHand { root, files, session })
    }

    /// The checkout at hand, for a command that writes files there and needs `capability` for it.
    pub fn for_writing(&self, capability: Capability, dry_run: bool) -> Result<AtHand> {
        let session = self.session()?;
        let root = session.repo.here.root.clone().ok_or_else(|| {
            Finding::error(Code::Usage, "this command needs a checkout to write to")
        })?;
        if !dry_run {
            session.caller()?.require(capability)?;
        }
        Ok(AtHand { files: Files::on_disk(&root), root, session: Some(session) })
    }

    /// Any folder of records, in or out of a repository. Its paths are shown as they were given, where they can be.
    pub fn folder_policy(&self, folder: &Path, kind: Kind) -> Result<Policy> {
        let real = self.around.real_path(folder);
        if !real.is_dir() {
            return Err(Finding::error(
                Code::NoRecords,
                format!("{} is no folder", folder.display()),
            )
            .into());
        }
        let root = Some(&*self.around.folder)
            .filter(|here| real.starts_with(here))
            .or(real.parent())
            .unwrap_or(&real);
        let path = RepoPath::inside(root, &real).unwrap_or_default();
        Ok(Policy::of_folders(Files::on_disk(root), vec![Folder { path, kind }]))
    }
}
