//! Changes that would put one of the owner's private files into a commit.

use std::path::Path;

use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Change, Checkout, Oid, Repo};
use crate::task::store::PrivateFiles;

/// One refusal for each, as far as a reader will want them. `start` is where the work began.
pub fn refusals(
    repo: &Repo,
    changes: &[Change],
    start: Oid,
    checkout: Option<&Checkout>,
) -> Result<Vec<Finding>> {
    const MOST: usize = 10;

    let private = PrivateFiles::all(repo)?;
    let mut refusals = Vec::new();
    for change in changes {
        let Some(original) = private.exposed_by(repo, change, start, checkout)? else { continue };
        let path = &change.path;
        let file = shell(format!(":/{path}"));

        let (what, way_out) = if original == *path {
            (
                format!("it commits {path}"),
                format!(
                    "take it out with `git rm --cached {file}`, have .gitignore name it, and commit"
                ),
            )
        } else {
            (
                format!("it commits {path} with the content of {original}"),
                "take that content out, and commit".into(),
            )
        };
        let message = format!("{what}, which .worktreeinclude copies from the owner's checkout");
        refusals.push(Finding::error(Code::PrivateFile, message).in_file(path).hint(way_out));
        if refusals.len() == MOST {
            break;
        }
    }
    Ok(refusals)
}

/// The refusal for a submodule at `path` whose unpushed commits, up to `commit`, hold a private file.
pub fn refusal_in_submodule(
    repo: &Repo,
    path: &RepoPath,
    folder: &Path,
    commit: Oid,
) -> Result<Option<Finding>> {
    let private = PrivateFiles::all(repo)?;
    let objects = Repo::unpushed_objects_in(folder, commit)?;
    Ok(objects.into_iter().find_map(|id| private.with_blob(id)).map(|original| {
        let message = format!(
            "a commit in the submodule {path} has the content of {original}, which .worktreeinclude copies from the owner's checkout"
        );
        Finding::error(Code::PrivateFile, message).in_file(path).hint("make the submodule's commits again without that file")
    }))
}

/// The refusal for a command that would stage these untracked files, if one of them is private.
pub fn refusal_to_stage(repo: &Repo, mut paths: Vec<RepoPath>) -> Result<Option<Finding>> {
    let private = PrivateFiles::all(repo)?;
    paths.retain(|path| private.has_path(path));
    if paths.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "it would stage {}, which .worktreeinclude copies from the owner's checkout",
        wording::list(paths)
    );
    let hint = "leave that out of your commits; if the task needs it, `git msd report stuck WHY`";
    Ok(Some(Finding::error(Code::PrivateFile, message).hint(hint)))
}
