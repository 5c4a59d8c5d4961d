//! Finding the repository around a folder.
//!
//! gix walks past a `.git` file that dangles and reports the checkout above it, so the nearest
//! `.git` is found here.

use std::path::{Path, PathBuf};

use super::checkout::read_pointer;
use super::{Checkout, CommitCache};
use crate::base::disk;
use crate::base::escape::shell;
use crate::finding::{Code, Finding, Result};

/// What the process's environment tells git.
#[derive(Clone, Debug, Default)]
pub struct GitEnvironment {
    pub git_dir: Option<PathBuf>,
    pub work_tree: Option<PathBuf>,
    pub common_dir: Option<PathBuf>,
    pub index_file: Option<PathBuf>,
    pub ceilings: Vec<PathBuf>,
    /// `git -c`, as git hands it to an extension.
    pub config_parameters: Option<String>,
    /// For a command that opens the repository again and again, and would read the same commits each time.
    pub shared_commits: Option<CommitCache>,
}

/// Where a folder is, in git's terms. All paths are real.
#[derive(Clone, Debug)]
pub struct Location {
    /// `None` in a bare repository, and inside a git directory.
    pub root: Option<PathBuf>,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Location {
    /// `None` outside any repository; an error where the nearest `.git` leads nowhere.
    pub fn find(start: &Path, ceilings: &[PathBuf]) -> Result<Option<Self>> {
        let start = disk::real_path(start);
        let searched =
            |folder: &&Path| *folder == start || !ceilings.iter().any(|top| top == folder);
        for folder in start.ancestors().take_while(searched) {
            let dot_git = folder.join(".git");
            match std::fs::metadata(&dot_git) {
                Ok(meta) if meta.is_file() => return Self::through_file(folder).map(Some),
                Ok(_) if dot_git.join("objects").exists() || dot_git.join("HEAD").exists() => {
                    return Ok(Some(Self::new(Some(folder), disk::real_path(&dot_git))));
                }
                Err(_) if disk::exists(&dot_git) => return Self::through_file(folder).map(Some),
                _ if is_git_dir(folder) => return Ok(Some(Self::new(None, folder.to_owned()))),
                _ => {}
            }
        }

        Ok(None)
    }

    /// As [`Self::find`], where being in no repository is a refusal.
    pub fn require(start: &Path, ceilings: &[PathBuf]) -> Result<Self> {
        Self::find(start, ceilings)?.ok_or_else(|| {
            Finding::error(Code::NotARepo, format!("{} is in no git repository", start.display()))
                .hint("change into a checkout, or run `git -C PATH msd …`")
                .into()
        })
    }

    fn through_file(root: &Path) -> Result<Self> {
        let cause = match read_pointer(&root.join(".git"), "gitdir: ") {
            Some(git_dir) if is_git_dir(&git_dir) => return Ok(Self::new(Some(root), git_dir)),
            Some(git_dir) => format!("points at {}, which is no git directory", git_dir.display()),
            None => "names no git directory".to_owned(),
        };
        let message = format!("the .git file of {} {cause}", root.display());
        let hint = "stop and report it; the owner runs `git msd doctor` in the primary checkout";
        Err(Finding::error(Code::BrokenWorktree, message).hint(hint).into())
    }

    fn new(root: Option<&Path>, git_dir: PathBuf) -> Self {
        let common_dir = read_pointer(&git_dir.join("commondir"), "").unwrap_or(git_dir.clone());
        Self { root: root.map(Path::to_owned), git_dir, common_dir }
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub fn checkout(&self) -> Option<Checkout> {
        Some(Checkout { root: self.root.clone()?, git_dir: self.git_dir.clone() })
    }

    /// A variable that would make plain git act on something other than this checkout.
    pub fn mismatch(&self, environment: &GitEnvironment) -> Option<Finding> {
        let differs = |value: &Option<PathBuf>, fits: &dyn Fn(&Path) -> bool| {
            value.clone().filter(|value| !fits(&disk::real_path(value)))
        };
        let is_own = |path: &Path| {
            path == self.git_dir || read_pointer(path, "gitdir: ").as_ref() == Some(&self.git_dir)
        };
        let variables = [
            ("GIT_DIR", differs(&environment.git_dir, &is_own)),
            (
                "GIT_WORK_TREE",
                differs(&environment.work_tree, &|path| Some(path) == self.root.as_deref()),
            ),
            ("GIT_COMMON_DIR", differs(&environment.common_dir, &|path| path == self.common_dir)),
            (
                "GIT_INDEX_FILE",
                differs(&environment.index_file, &|path| path.parent() == Some(&self.git_dir)),
            ),
        ];

        let (name, value) = variables.into_iter().find_map(|(name, value)| Some((name, value?)))?;
        let message =
            format!("{name} is {}, so git would act on another checkout", value.display());
        Some(Finding::error(Code::EnvMismatch, message).hint(format!("`unset {}`", shell(name))))
    }
}

/// Whether a folder is a repository's git directory, or a linked worktree's.
fn is_git_dir(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}

/// Whether a folder is a checkout, or a bare repository. Tools leave empty `.git` files in caches.
pub fn is_repository(folder: &Path) -> bool {
    std::fs::symlink_metadata(folder.join(".git")).is_ok_and(|meta| meta.is_dir() || meta.len() > 0)
        || is_git_dir(folder)
}
