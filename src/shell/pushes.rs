//! The remote branches that a `git push` would change.

use super::call::Call;
use crate::git::{Branch, Repo};

/// The branches that a push is known to write before it runs. The `pre-push` hook sees the rest.
pub fn destinations(call: &Call<'_>) -> Vec<Branch> {
    let local = || call.repo.and_then(|repo| repo.branches().ok()).into_iter().flatten();
    let current = || call.repo.and_then(current_branch);
    let refspecs = call.options.operands.get(1..).unwrap_or_default();

    if call.options.has("all mirror") {
        return local().map(|(branch, _)| branch).collect();
    }
    if refspecs.is_empty() && !call.options.has("tags") {
        return match call.config("push.default").as_deref() {
            Some("matching") => local().map(|(branch, _)| branch).collect(),
            Some("upstream" | "tracking") => Vec::from_iter(
                call.repo.zip(current()).map(|(repo, branch)| repo.upstream(&branch).branch),
            ),
            _ => Vec::from_iter(current()),
        };
    }

    let mut branches = Vec::new();
    for refspec in refspecs {
        let name = refspec.text.trim_start_matches('+').rsplit(':').next().unwrap_or_default();
        let name = name.strip_prefix("refs/").unwrap_or(name);
        match name.strip_prefix("heads/").unwrap_or(name) {
            "HEAD" | "@" => branches.extend(current()),
            "" | "*" => branches.extend(local().map(|(branch, _)| branch)),
            name => branches.extend(Branch::new(name)),
        }
    }
    branches
}

fn current_branch(repo: &Repo) -> Option<Branch> {
    repo.head(&repo.here.git_dir).ok()?.branch
}
