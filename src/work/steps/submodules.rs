//! Keeping a checkout's submodules at their gitlinks. git itself leaves them empty in a new worktree,
//! and behind after a merge, where the next `git add -A` would take the old commit back in.

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Change, Checkout, Gitlink, Repo};
use crate::work::worktree::problems;

/// Moves the submodules along with `changes`, which the checkout has just been through, and returns
/// the warnings. One that someone has put on another commit stays there. git may fetch.
pub fn follow(repo: &Repo, checkout: &Checkout, changes: &[Change]) -> Result<Vec<Finding>> {
    let mut warnings = Vec::new();
    for change in changes.iter().filter(|change| change.touches_submodule() && change.new.is_none())
    {
        warnings.extend(clear(repo, checkout, &change.path)?);
    }

    let before: Vec<_> = changes.iter().filter_map(Gitlink::before).collect();
    let links: Vec<_> = changes.iter().filter_map(Gitlink::after).collect();
    let nested_before = checkout.submodules_inside(&links);
    if let Err(error) = repo.place_submodules(checkout, &links, &before) {
        // An empty submodule is the safer one, since no commit can take its old commit back in.
        for link in &links {
            if checkout.submodule_commit(&link.path) != Some(link.commit) {
                repo.drop_untouched_submodule(checkout, &link.path)?;
            }
        }
        let message = format!(
            "in {}, the submodules {} are not at their commits: {error}",
            checkout.root.display(),
            wording::list(links.iter().map(|link| &link.path))
        );
        let update = problems::git_in(checkout).with("submodule update --recursive");
        let hint = hint!("once the cause is mended, `{}`", update);
        warnings.push(Finding::warning(Code::SetupFailed, message).hint(hint));
    } else if !nested_before.is_empty() {
        let nested = checkout.submodules_inside(&links);
        for path in nested_before.iter().filter(|path| !nested.contains(path)) {
            warnings.extend(clear(repo, checkout, path)?);
        }
    }
    Ok(warnings)
}

/// Takes away what was a submodule, or else says that it is still there.
fn clear(repo: &Repo, checkout: &Checkout, path: &RepoPath) -> Result<Option<Finding>> {
    repo.drop_untouched_submodule(checkout, path)?;
    let folder = path.on_disk(&checkout.root);
    if std::fs::remove_dir(&folder).is_ok() || checkout.submodule_commit(path).is_none() {
        return Ok(None);
    }
    let message = format!("{} is no longer a submodule", folder.display());
    let hint =
        "take the files that you need from it and delete it, so that no commit adds it again";
    Ok(Some(Finding::warning(Code::Dirty, message).hint(hint)))
}
