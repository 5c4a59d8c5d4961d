//! The files that `lint`, `records` and `triage` read: a checkout's, or a plain folder's.

use std::path::{Path, PathBuf};

use super::Environment;
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Files, Location, Repo};
use crate::policy::Policy;
use crate::policy::records::{Folder, RecordKind, is_document};

pub struct AtHand {
    pub files: Files,
    /// `None` outside any repository.
    pub repo: Option<Repo>,
}

impl AtHand {
    /// A path that the user gave, as seen from the root.
    pub fn locate(&self, environment: &Environment, path: &Path) -> Result<RepoPath> {
        let root = self.repo.as_ref().and_then(|repo| repo.here.root.as_ref());
        let root = disk::real_path(root.unwrap_or(&environment.folder));

        RepoPath::inside(&root, &environment.real_path(path)).ok_or_else(|| {
            let message = format!("{} is outside {}", path.display(), root.display());
            Finding::error(Code::Usage, message).into()
        })
    }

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

/// The built-in rules over any folders of records, in or out of a repository.
pub fn folder_policy(
    environment: &Environment,
    folders: &[PathBuf],
    kind_of: impl Fn(&Path) -> RecordKind,
) -> Result<Policy> {
    let mut real = Vec::new();
    for folder in folders {
        let path = environment.real_path(folder);
        if !path.is_dir() && !is_document(&RepoPath::new(path.as_os_str().as_encoded_bytes()))
            || !path.exists()
        {
            return Err(Finding::error(
                Code::NoRecords,
                format!("{} is no folder", folder.display()),
            )
            .into());
        }
        real.push(path);
    }

    // Their paths are shown as they were given, where they can be.
    let holds_all = |root: &&Path| real.iter().all(|path| path.starts_with(root));
    let above = real.first().into_iter().flat_map(|first| first.ancestors().skip(1));
    let root = [&*environment.folder].into_iter().chain(above).find(holds_all);
    let root = root.context("the folders are on different drives")?;

    let folder = |path: &PathBuf| Folder {
        path: RepoPath::inside(root, path).unwrap_or_default(),
        kind: kind_of(path),
    };
    Ok(Policy::of_folders(Files::on_disk(root), real.iter().map(folder).collect()))
}
