//! What a tool call would do, and in which worktrees.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::reach;
use crate::base::capability::Capability;
use crate::base::disk;
use crate::finding::Result;
use crate::git::{Location, Repo};
use crate::hosts::Tool;
use crate::shell::{self, Demand, Effects, ShellContext};
use crate::task::session::{Environment, Session};
use crate::task::store::Assignment;

/// For a call that runs in `folder`.
pub fn of(
    session: Option<&Session>,
    environment: &Environment,
    folder: &Path,
    tool: &Tool,
) -> Result<Effects> {
    let writing = |writes| Ok(Effects { writes, ..Effects::default() });
    let context = || ShellContext {
        repo: session.map(|session| session.repo.clone()),
        folder: Some(folder.to_owned()),
        home: environment.home.clone(),
        finishes_merge: session.is_some_and(finishes_merge),
    };
    match tool {
        Tool::Shell(line) => shell::analyse(line, &context()),
        Tool::PowerShell(line) => shell::analyse_powershell(line, &context()),
        Tool::Edit(paths) => writing(paths.iter().map(|path| folder.join(path)).collect()),
        Tool::EditFound(path) => {
            let mut writes = BTreeSet::from([folder.join(path)]);
            if let Some(session) = session.filter(|_| !disk::exists(&folder.join(path))) {
                writes.extend(tracked_ending_in(&session.repo, path)?);
            }
            writing(writes)
        }
        Tool::Worktree(name) => {
            let needs = Capability::Worktree.into();
            let step = Demand {
                command: name.clone(),
                needs,
                folder: Some(folder.to_owned()),
                commits: false,
            };
            Ok(Effects { steps: vec![step], ..Effects::default() })
        }
        Tool::Other => Ok(Effects::default()),
    }
}

fn finishes_merge(session: &Session) -> bool {
    let repo = &session.repo;
    repo.here.checkout().filter(|checkout| checkout.merging().is_some()).is_some_and(|checkout| {
        let assignment = Assignment::of_worktree(repo, &checkout.git_dir).ok().flatten();
        assignment.is_some_and(|assignment| assignment.is_finishing_merge(&checkout))
    })
}

fn tracked_ending_in(repo: &Repo, end: &Path) -> Result<Vec<PathBuf>> {
    let (Some(root), Some(head)) = (&repo.here.root, repo.head(&repo.here.git_dir)?.commit) else {
        return Ok(Vec::new());
    };
    let files = repo.changes(None, head)?;
    Ok(files
        .iter()
        .map(|file| file.path.on_disk(root))
        .filter(|file| file.ends_with(end))
        .collect())
}

/// The linked worktrees, besides the caller's own, that the call acts in.
pub fn other_worktrees(repo: &Repo, effects: &Effects) -> Vec<Location> {
    let folders = effects.steps.iter().filter_map(|step| step.folder.as_ref());
    let mut found: Vec<Location> = Vec::new();
    for holder in folders
        .chain(&effects.writes)
        .filter_map(|path| reach::holder(repo, &disk::real_path(path)))
    {
        let is_other =
            holder.is_linked() && holder.root.is_some() && holder.git_dir != repo.here.git_dir;
        if is_other && found.iter().all(|known| known.git_dir != holder.git_dir) {
            found.push(holder);
        }
    }
    found
}

/// What happens in one worktree, and all the rest.
pub fn split(repo: &Repo, effects: &Effects, worktree: &Location) -> (Effects, Effects) {
    let is_there = |path: &PathBuf| {
        reach::holder(repo, &disk::real_path(path))
            .is_some_and(|holder| holder.git_dir == worktree.git_dir)
    };
    let (mut there, mut elsewhere) = (Effects::default(), Effects::default());
    (there.writes, elsewhere.writes) = effects.writes.iter().cloned().partition(is_there);
    (there.steps, elsewhere.steps) =
        effects.steps.iter().cloned().partition(|step| step.folder.as_ref().is_some_and(is_there));

    (there.forced_adds, elsewhere.forced_adds) =
        effects.forced_adds.iter().cloned().partition(|add| is_there(&add.folder));

    for part in [&mut there, &mut elsewhere] {
        part.undoings = effects.undoings.clone();
        if part.needs().has(Capability::Push) || part.needs().has(Capability::ForcePush) {
            part.pushes = effects.pushes.clone();
        }
    }
    (there, elsewhere)
}
