//! A task's `--only` follows its work to the paths where git msd's own merges put it, such as a file
//! that the target has renamed, or one that was regenerated.

use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding};
use crate::git::Change;

/// `before` and `after` are the work's changes around such a merge. Work that had left its scope gains
/// nothing, and what a `!` excludes stays out. Returns the note about what was added.
pub fn follow(only: &mut Vec<PathGlob>, before: &[Change], after: &[Change]) -> Option<Finding> {
    let has = |path: &RepoPath| only.deciding(|glob| glob.covers(path)).is_some();
    if only.is_empty() || !before.iter().all(|change| has(&change.path)) {
        return None;
    }

    let is_excluded = |path| only.iter().any(|glob| glob.is_negated() && glob.covers(path));
    let paths = after.iter().map(|change| &change.path);
    let new = paths.filter(|path| !has(path) && !is_excluded(path));
    let globs: Vec<_> = new.flat_map(PathGlob::exactly).collect();
    globs.first()?;

    let message =
        format!("a merge has put its work in {}, which it may now change", wording::list(&globs));
    only.extend(globs);
    Some(Finding::note(Code::DeniedPath, message))
}
