//! Looking for a worktree whose folder is gone, since it may only have moved with the project.

use std::path::{Path, PathBuf};

use crate::git::Checkout;
use crate::policy::Policy;
use crate::task::session::Session;

/// The checkout at its new place, if a folder there still names its git directory.
///
/// The places tried are the policy's path for `name`, and each end of the old path below the
/// project's folder and beside it.
pub fn look_for(session: &Session, lost: &Checkout, name: &str) -> Option<Checkout> {
    let project = session.repo.project_folder();
    let governing = session.policy_on(None).ok();
    let policy = governing.as_deref().map_or(Policy::built_in(), |governing| governing);

    let mut places = vec![session.usual_path(policy, name), session.usual_path(policy, &lost.id())];
    let parts: Vec<_> = lost.root.iter().collect();
    for start in 1..parts.len() {
        let end: PathBuf = parts[start..].iter().collect();
        places.push(project.join(&end));
        places.extend(project.parent().map(|above| above.join(&end)));
    }

    let candidates =
        places.into_iter().map(|root| Checkout { root, git_dir: lost.git_dir.clone() });
    candidates.into_iter().find(|candidate| {
        // The link names the git directory's old place, unless that has not moved.
        candidate.pointed_at().is_some_and(|old| {
            old == lost.git_dir
                || !old.exists() && old.ends_with(Path::new("worktrees").join(lost.id()))
        })
    })
}
