//! Throwaway repositories, in which a worker may do as it likes.

use std::path::{Path, PathBuf};

use super::options::Options;
use super::walk::Walker;
use super::word::Word;
use crate::base::disk;
use crate::git::Location;

impl Walker<'_> {
    /// Notes the repository that `git init` or `git clone` would make.
    pub fn note_new_repository(&mut self, subcommand: &str, args: &[Word]) {
        let spec = "b|initial-branch|branch= template= object-format= ref-format= separate-git-dir= o|origin= depth= c|config= reference=";
        let folder = match (subcommand, &Options::anywhere(spec, args).operands[..]) {
            ("init", []) => self.scope.folder.clone(),
            ("init", [folder]) | ("clone", [_, folder]) => self.path(folder),
            _ => None,
        };

        // Where there is a repository already, `git init` makes none.
        let is_new = |folder: &PathBuf| {
            !disk::exists(&folder.join(".git")) && !disk::exists(&folder.join("HEAD"))
        };
        self.new_repositories.extend(folder.map(|path| disk::real_path(&path)).filter(is_new));
    }

    /// Whether git there acts on one that the line has made, or on one in the system's temporary
    /// folder that is not this repository and has no remote.
    pub fn is_scratch(&self, folder: &Path) -> bool {
        let Some(repo) = &self.context.repo else { return false };
        let is_home = Some(folder) == self.context.folder.as_deref()
            && repo.here.root.as_ref().is_some_and(|root| folder.starts_with(root));
        if is_home && self.new_repositories.is_empty() {
            return false;
        }

        let folder = disk::real_path(folder);
        let Ok(found) = Location::find(&folder, &[]) else { return false };
        let root =
            found.as_ref().map(|location| location.root.as_ref().unwrap_or(&location.git_dir));
        let is_made = |made: &PathBuf| {
            folder.starts_with(made) && root.is_none_or(|root| made.starts_with(root))
        };
        if self.new_repositories.iter().any(is_made) {
            return true;
        }

        let is_throwaway = |location: &Location| {
            let config =
                std::fs::read_to_string(location.common_dir.join("config")).unwrap_or_default();
            !location.common_dir.starts_with(repo.common_dir()) && !config.contains("[remote ")
        };
        folder.starts_with(disk::real_path(&std::env::temp_dir()))
            && found.as_ref().is_some_and(is_throwaway)
    }
}
