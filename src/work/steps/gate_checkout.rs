//! The gate's own checkout. It is a clone, and no worktree, so that what a test configures, commits or
//! tags there stays there. All in it can be made again, so it needs no journal: each use mends
//! whatever a kill has left. Only the holder of the gate's lock may call these.

use std::path::PathBuf;

use crate::base::{disk, relocate};
use crate::finding::{Context, Result};
use crate::git::{Checkout, Link, Repo};
use crate::policy::Policy;
use crate::task::session::Session;
use crate::task::store::{GateMark, gate};

pub fn find(repo: &Repo) -> Result<Option<Checkout>> {
    if let Some(gate) = gate::checkout(repo) {
        return Ok(Some(gate));
    }
    Ok(repo.linked()?.into_iter().find(GateMark::is_in))
}

/// The gate's checkout, which is made if there is none.
pub fn open(session: &Session, policy: &Policy) -> Result<Checkout> {
    let repo = &session.repo;
    let git_dir = gate::git_dir(repo);
    match find(repo)? {
        Some(mut gate) if gate.link() == Link::Sound => {
            if gate.git_dir != git_dir {
                relocate::move_over(&gate.git_dir, &git_dir)?;
                gate.git_dir = git_dir;
                gate.tie()?;
            }
            repo.make_checkout_folder(&gate.root)?;
            return Ok(gate);
        }
        Some(gate) => remove(&gate)?,
        None => {}
    }

    // Docker Compose and the like name what they make for the folder.
    let usual = format!("{}-{}", gate::NAME, repo.project_id()?.replace('_', "-"));
    let numbered = (2..100).map(|number| format!("{usual}-{number}"));
    for name in std::iter::once(usual.clone()).chain(numbered) {
        let gate = Checkout { root: place(session, policy, &name), git_dir: git_dir.clone() };
        // One that was killed as it was tied has nothing but its link.
        let is_half_made =
            gate.pointed_at().as_ref() == Some(&git_dir) && disk::children(&gate.root)?.len() == 1;
        if is_half_made || repo.is_free(&gate.root)? {
            repo.make_checkout_folder(&gate.root)?;
            gate.tie()?;
            repo.share(&git_dir);
            return Ok(gate);
        }
    }
    None.context("every place for the gate's checkout is taken")
}

/// Never inside the primary checkout, since tools look for packages and settings in the folders above.
fn place(session: &Session, policy: &Policy, name: &str) -> PathBuf {
    let usual = session.usual_path(policy, name);
    if session.repo.primary().is_some_and(|primary| usual.starts_with(primary.root)) {
        return session.usual_path(Policy::built_in(), name);
    }
    usual
}

/// Deletes all its files, caches too.
pub fn empty(repo: &Repo, gate: &Checkout) -> Result<()> {
    repo.forget_files(gate)?;
    let mut items = disk::children(&gate.root)?;
    items.retain(|item| !item.ends_with(".git"));
    Ok(items.iter().try_for_each(|item| relocate::remove(item))?)
}

/// A folder that no longer points at the git directory may be someone else's by now, and stays.
pub fn remove(gate: &Checkout) -> Result<()> {
    if gate.link() == Link::Sound {
        relocate::remove(&gate.root)?;
    }
    Ok(relocate::remove(&gate.git_dir)?)
}
