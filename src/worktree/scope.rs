//! A task's `--only` follows its work to the paths where git msd's own merges put it, such as a file
//! that the target has renamed, or one that was regenerated.

use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::git::Change;

fn has(only: &[PathGlob], path: &RepoPath) -> bool {
    only.is_empty() || only.deciding(|glob| glob.covers(path)).is_some()
}

pub fn holds_all(only: &[PathGlob], changes: &[Change]) -> bool {
    changes.iter().all(|change| has(only, &change.path))
}

/// A path that is too long for a glob stays outside.
pub fn widen(only: &mut Vec<PathGlob>, changes: &[Change]) {
    let outside = changes.iter().filter(|change| !has(only, &change.path));
    let globs: Vec<_> = outside.flat_map(|change| PathGlob::exactly(&change.path)).collect();
    only.extend(globs);
}
