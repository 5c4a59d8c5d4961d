//! The files that `lint`, `records` and `triage` read: a checkout's, or a plain folder's.

use std::path::Path;

use super::Environment;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Files, Location, Repo};
use crate::policy::Policy;
use crate::records::{Folder, RecordKind};

pub struct AtHand {
    pub files: Files,
    /// `None` outside any repository.
    pub repo: Option<Repo>,
}

impl AtHand {
    pub fn find(environment: &Environment) -> Result<Self> {
        let Some(location) = Location::find(&environment.folder, &environment.git.ceilings)? else {
            return Ok(Self { files: Files::on_disk(&environment.folder), repo: None });
        };

        let repo = Repo::open(location, &environment.git)?;
        let files = match &repo.here.root {
            Some(root) => Files::on_disk(root),
            None => Files::staged(&repo, repo.head(&repo.here.git_dir)?.commit, Vec::new())?,
        };
        Ok(Self { files, repo: Some(repo) })
    }
}

/// The built-in rules over any folder of records, in or out of a repository.
pub fn folder_policy(environment: &Environment, folder: &Path, kind: RecordKind) -> Result<Policy> {
    let real = environment.real_path(folder);
    if !real.is_dir() {
        let message = format!("{} is no folder", folder.display());
        return Err(Finding::error(Code::NoRecords, message).into());
    }

    // Its paths are shown as they were given, where they can be.
    let here = &*environment.folder;
    let root = if real.starts_with(here) { here } else { real.parent().unwrap_or(&real) };
    let path = RepoPath::inside(root, &real).unwrap_or_default();
    Ok(Policy::of_folders(Files::on_disk(root), vec![Folder { path, kind }]))
}
