//! `shelve`: a worker puts its uncommitted edits aside, and brings them back.
//!
//! The edits are on the shelf before any file changes, and stay there until all are back. A worker may
//! not write to the owner's journal, so the shelf itself notes that files are on their way. After a
//! kill or a failure, the next `shelve` puts those files back to HEAD's, which loses nothing.

mod copies;
mod secrets;
mod shelving;

use std::ffi::OsString;

use serde::Serialize;

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result, bail, refuse_on_error};
use crate::git::{Change, Merged, Oid, Scope, SpareIndex};
use crate::task::session::Session;
use crate::work::worktree::obstacles;
use shelving::Shelving;

#[derive(Serialize)]
pub struct Report {
    pub paths: Vec<String>,
    /// How many sets of edits are on the shelf now.
    pub shelved: usize,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Report {
    fn new(shelving: &Shelving<'_>, changes: &[Change], findings: Vec<Finding>) -> Self {
        let paths = changes.iter().map(|change| change.path.to_string()).collect();
        Self { paths, shelved: shelving.shelf.commits.len(), findings }
    }
}

pub fn put_aside(session: &Session, pathspecs: &[OsString]) -> Result<Report> {
    let mut shelving = Shelving::open(session)?;
    let repo = &session.repo;
    let checkout = shelving.checkout.clone();
    let finished = shelving.settle()?;

    // A shelf is a commit, which all who can read the repository can read.
    let secrets = secrets::among_untracked(repo, &checkout)?;
    let mut pathspecs = if pathspecs.is_empty() { vec![":/".into()] } else { pathspecs.to_vec() };
    pathspecs.extend(secrets.iter().map(|path| format!(":(top,exclude,literal){path}").into()));
    let findings = Vec::from_iter(secrets::note(&secrets));

    let files = SpareIndex::new(repo, &checkout, shelving.head)?;
    if let Err(error) = files.add(&session.environment.folder, &pathspecs) {
        // The paths name nothing any more, since the command that was stopped has taken them.
        if !finished.is_empty() {
            return Ok(Report::new(&shelving, &finished, Vec::new()));
        }
        return Err(error.or_refusal(|cause| {
            Finding::error(Code::Rejected, cause).hint("nothing was changed")
        }));
    }

    // The files of another repository are not in the commit, so they stay where they are.
    let found = repo.tree_changes(Some(shelving.head_tree), files.tree()?)?;
    let (nested, changes): (Vec<_>, Vec<_>) =
        found.iter().cloned().partition(Change::touches_submodule);
    files.stage(&Vec::from_iter(&nested.iter().map(reversed).collect::<Vec<_>>()))?;
    if changes.is_empty() {
        if finished.is_empty() {
            shelving.note_blank()?;
        }
        return Ok(Report::new(&shelving, &finished, findings));
    }

    let undoing: Vec<_> = changes.iter().map(reversed).collect();
    refuse_on_error(obstacles::in_the_way(repo, &checkout.root, &undoing)?)?;

    let tree = files.tree()?;
    shelving.store(tree, &changes)?;
    files.move_files(tree, shelving.head_tree).context(
        "the edits are on the shelf, and `git msd shelve` again takes them out of the files",
    )?;
    let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
    repo.put_back(&checkout, &paths, &[])?;

    shelving.finish(&format!("put aside {}", wording::list(paths)))?;
    Ok(Report::new(&shelving, &changes, findings))
}

/// Brings back the edits that were shelved last, onto whatever HEAD is now.
pub fn bring_back(session: &Session) -> Result<Report> {
    let mut shelving = Shelving::open(session)?;
    let repo = &session.repo;
    let checkout = shelving.checkout.clone();
    shelving.settle()?;
    if shelving.take_blank()? {
        return Ok(Report::new(&shelving, &[], Vec::new()));
    }

    let Some(&shelved) = shelving.shelf.commits.last() else {
        return Err(Finding::error(Code::NotFound, "nothing is shelved in this worktree").into());
    };
    let [then, index] = repo.commit(shelved)?.parents[..] else { bail!("{shelved} is no shelf") };
    let merged = repo.merge_from(Some(&checkout), then, shelving.head, shelved)?;
    let changes = repo.tree_changes(Some(shelving.head_tree), merged.tree())?;
    let dirt = repo.dirt(&checkout, Scope::Quick)?;
    refuse_on_error(obstacles::to_move(repo, &checkout, None, &changes, &dirt)?)?;

    shelving.write_files(merged.tree())?;
    let unused_copies = copies::put_back(repo, &checkout, shelved, &changes)?;

    let since = repo.changes(Some(then), shelving.head)?;
    let staged = repo.changes(Some(then), index)?;
    let (clashing, still_fit): (Vec<_>, Vec<_>) =
        staged.iter().partition(|change| since.iter().any(|other| other.path == change.path));
    repo.stage(&checkout, &still_fit)?;

    let mut findings = Vec::from_iter(unused_copies);
    if let Merged::Conflicts(conflicts) = &merged {
        findings.push(conflict(&conflicts.paths, shelved));
        shelving.shelf.conflicted.extend(conflicts.paths.iter().cloned());
    }
    let is_whole = findings.is_empty() && clashing.is_empty();
    shelving.take_last(
        is_whole,
        &format!("brought back {}", wording::list(changes.iter().map(|change| &change.path))),
    )?;
    Ok(Report::new(&shelving, &changes, findings))
}

fn conflict(paths: &[RepoPath], shelved: Oid) -> Finding {
    let message = format!("the edits conflict with later commits in {}", wording::list(paths));
    let hint = format!(
        "resolve the markers; `git show {}:PATH` prints a file as it was shelved",
        shelved.short()
    );
    Finding::error(Code::Conflict, message).hint(hint)
}

fn reversed(change: &Change) -> Change {
    Change { path: change.path.clone(), old: change.new, new: change.old }
}
