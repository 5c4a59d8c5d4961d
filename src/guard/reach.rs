//! Whose a path is: the caller's checkout, another checkout, or git's own files.

use std::path::{Path, PathBuf};

use crate::base::capability::{Capabilities, Capability};
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::finding::{Error, Result};
use crate::git::git_dir::Area;
use crate::git::{Location, Repo};
use crate::policy::Policy;
use crate::shell;
use crate::task::store::gate;

/// One path that would be changed.
pub struct Reach {
    pub path: PathBuf,
    /// The path within the caller's checkout, if it lies there.
    pub inside: Option<RepoPath>,
    /// What changing it needs, whatever the policy.
    fixed: Capabilities,
}

/// The checkout or git directory of this repository that holds a real path, past any other
/// repository that is nested in it.
pub fn holder(repo: &Repo, path: &Path) -> Option<Location> {
    // The `.git` file of a broken worktree stops the search, so it goes on from above.
    let nearest = |path: &Path| {
        path.ancestors().find_map(|folder| Location::find(folder, &[]).ok()).flatten()
    };
    let above = |found: &Location| nearest(found.root.as_ref().unwrap_or(&found.git_dir).parent()?);
    std::iter::successors(nearest(path), above)
        .find(|found| found.common_dir == repo.common_dir() || found.git_dir == gate::git_dir(repo))
}

impl Reach {
    /// One for each file that the path, which may end in a glob, stands for.
    pub fn of(repo: &Repo, path: &Path) -> Result<Vec<Self>> {
        let mut paths = shell::glob_matches(path).unwrap_or_default();
        paths.insert(0, path.to_owned());
        paths.iter().map(|path| Self::of_one(repo, disk::real_path(path))).collect()
    }

    fn of_one(repo: &Repo, path: PathBuf) -> Result<Self> {
        let here = &repo.here;
        let mut inside = None;
        let mut fixed = Capabilities::NONE;
        match holder(repo, &path) {
            _ if path.starts_with(&here.common_dir) => fixed = in_git_dir(here, &path),
            Some(holder) if holder.git_dir != here.git_dir => fixed = Capability::Outside.into(),
            Some(holder) => inside = holder.root.and_then(|root| RepoPath::inside(&root, &path)),
            None => {}
        }

        if inside.as_ref().is_some_and(|path| path.bytes() == b".git") {
            fixed = Capability::Worktree.into();
        }

        let holds_another = || {
            Ok::<_, Error>(
                repo.checkouts()?
                    .iter()
                    .any(|other| other.git_dir != here.git_dir && other.root.starts_with(&path)),
            )
        };

        if path.is_dir() && holds_another()? {
            fixed = fixed | Capability::Outside;
        }
        Ok(Self { path, inside, fixed })
    }

    pub fn needs(&self, policy: &Policy) -> Result<Capabilities> {
        let is_policy = match &self.inside {
            Some(path) => {
                policy.governs(path)? || self.path.is_dir() && policy.governs_below(path)?
            }
            None => false,
        };
        Ok(if is_policy { self.fixed | Capability::Policy } else { self.fixed })
    }
}

/// Writing git's files by hand needs what the git command for it would.
fn in_git_dir(here: &Location, path: &Path) -> Capabilities {
    let own = RepoPath::inside(&here.git_dir, path);
    let relative =
        own.clone().or_else(|| RepoPath::inside(&here.common_dir, path)).unwrap_or_default();
    let first = String::from_utf8_lossy(relative.parts().next().unwrap_or_default()).into_owned();
    match Area::of(&first) {
        Area::Config => Capability::Config.into(),
        Area::Hooks => Capability::SkipHooks.into(),
        Area::Refs => Capability::ForceMove.into(),
        Area::Head if own.is_some() => Capability::Switch.into(),
        Area::Worktrees => Capability::Outside.into(),
        _ if first.is_empty() || first.starts_with("msd") => Capability::Worktree.into(),
        _ if own.is_some() => Capabilities::NONE,
        _ => Capability::Outside.into(),
    }
}
