//! The gate's own worktree. All in it can be made again, so it needs no journal: each use mends
//! whatever a kill has left. Only the holder of the gate's lock may call these.

use std::path::Path;

use crate::base::{disk, relocate};
use crate::finding::{Context, Result};
use crate::git::{Checkout, Link, Oid, Repo};
use crate::policy::Policy;
use crate::session::Session;
use crate::store::{Assignment, GateMark, gate};

pub fn find(repo: &Repo) -> Result<Option<Checkout>> {
    Ok(repo.linked()?.into_iter().find(GateMark::is_in))
}

/// The gate's worktree, which is made if there is none.
pub fn open(session: &Session, policy: &Policy, commit: Oid) -> Result<Checkout> {
    let repo = &session.repo;
    match find(repo)? {
        Some(gate) if gate.link() == Link::Sound => return Ok(gate),
        Some(gate) => remove(&gate)?,
        None => {}
    }

    // Docker Compose and the like name what they make for the folder.
    let usual = format!("{}-{}", gate::NAME, repo.project_id()?.replace('_', "-"));
    let numbered = (2..100).map(|number| format!("{usual}-{number}"));
    for name in std::iter::once(usual.clone()).chain(numbered) {
        if let Some(gate) = claim(repo, &session.usual_path(policy, &name), commit)? {
            GateMark::default().leave_in(repo, &gate)?;
            return Ok(gate);
        }
    }
    None.context("every place for the gate's worktree is taken")
}

/// A worktree with no files at `path`, unless something else is there.
fn claim(repo: &Repo, path: &Path, commit: Oid) -> Result<Option<Checkout>> {
    if repo.is_free(path)? {
        repo.drop_unregistered(path)?;
        repo.add_bare_worktree(path, commit)?;
    }

    // One that was killed before it got its mark looks the same as a new one.
    let is_untouched = |made: &Checkout| {
        made.link() == Link::Sound
            && !made.index_file().exists()
            && Assignment::name_in(repo, &made.git_dir).is_none()
            && disk::children(path).is_ok_and(|children| children.len() == 1)
    };
    Ok(repo.linked_at(path)?.filter(is_untouched))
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
