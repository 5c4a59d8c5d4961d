//! `shelve`: a worker puts its uncommitted edits aside, and brings them back.
//!
//! The edits are in a commit before any file changes, and stay there until all are back. So a kill
//! leaves them in one place or in both, and needs no journal.

use std::collections::HashSet;
use std::ffi::OsString;

use serde::Serialize;

use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result, bail, refuse_on_error};
use crate::git::{Change, Checkout, EntryKind, Merged, Oid, Repo, Scope, SpareIndex};
use crate::session::Session;
use crate::store::{Assignment, Shelf};
use crate::worktree::{obstacles, problems};

#[derive(Serialize)]
pub struct Report {
    pub paths: Vec<String>,
    /// How many sets of edits are on the shelf now.
    pub shelved: usize,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

struct Shelving<'s> {
    repo: &'s Repo,
    checkout: Checkout,
    head: Oid,
    head_tree: Oid,
    shelf: Shelf,
}

pub fn put_aside(session: &Session, pathspecs: &[OsString]) -> Result<Report> {
    let mut shelving = Shelving::open(session)?;
    let repo = shelving.repo;
    let checkout = shelving.checkout.clone();

    let files = SpareIndex::new(repo, &checkout, shelving.head)?;
    files.add(&session.environment.folder, pathspecs).map_err(|error| {
        error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint("nothing was changed"))
    })?;
    // The files of another repository are not in the commit, so they stay where they are.
    let found = repo.tree_changes(Some(shelving.head_tree), files.tree()?)?;
    let (nested, changes): (Vec<_>, Vec<_>) =
        found.iter().partition(|change| is_repository(change));
    files.stage(&Vec::from_iter(&nested.into_iter().map(reversed).collect::<Vec<_>>()))?;
    if changes.is_empty() {
        return Ok(shelving.report(&[], Vec::new()));
    }

    let paths: HashSet<_> = changes.iter().map(|change| &change.path).collect();
    let staged = repo.staged(&checkout, Some(shelving.head), None)?;
    let staged: Vec<_> = staged.iter().filter(|change| paths.contains(&change.path)).collect();
    let tree = files.tree()?;
    shelving.store(tree, &staged)?;

    files
        .move_files(tree, shelving.head_tree)
        .context("the edits are on the shelf, and also still in place")?;
    repo.put_back(&checkout, &paths.into_iter().cloned().collect::<Vec<_>>(), &[])?;
    Ok(shelving.report(&changes, Vec::new()))
}

/// Brings back the edits that were shelved last, onto whatever HEAD is now.
pub fn bring_back(session: &Session) -> Result<Report> {
    let mut shelving = Shelving::open(session)?;
    let repo = shelving.repo;
    let checkout = shelving.checkout.clone();
    let Some(shelved) = shelving.shelf.commits.pop() else {
        return Err(Finding::error(Code::NotFound, "nothing is shelved in this worktree").into());
    };
    let [then, index] = repo.commit(shelved)?.parents[..] else { bail!("{shelved} is no shelf") };

    // HEAD may have been rebased since. Its files on top of the old HEAD give the right merge-base.
    let now = repo.write_private_commit(shelving.head_tree, &[then], "HEAD")?;
    let (tree, conflicts) = match repo.merge_trees(Some(&checkout), now, shelved)? {
        Merged::Tree(tree) => (tree, Vec::new()),
        Merged::Conflicts { paths, marked } => (marked, paths),
    };

    let changes = repo.tree_changes(Some(shelving.head_tree), tree)?;
    let dirt = repo.dirt(&checkout, Scope::Quick)?;
    refuse_on_error(obstacles::to_move(repo, &checkout, None, &changes, &dirt)?)?;
    SpareIndex::new(repo, &checkout, shelving.head)?.move_files(shelving.head_tree, tree)?;

    let since = repo.changes(Some(then), shelving.head)?;
    let staged = repo.changes(Some(then), index)?;
    let (clashing, still_fit): (Vec<_>, Vec<_>) =
        staged.iter().partition(|own| since.iter().any(|other| other.path == own.path));
    repo.stage(&checkout, &still_fit)?;

    shelving.shelf.save(repo, &checkout)?;
    if conflicts.is_empty() && clashing.is_empty() {
        repo.set_refs(&[(Shelf::ref_of(shelved), None)])?;
    }
    Ok(shelving
        .report(&Vec::from_iter(changes.iter()), Vec::from_iter(conflict(&conflicts, shelved))))
}

fn conflict(paths: &[RepoPath], shelved: Oid) -> Option<Finding> {
    paths.first()?;
    let message = format!("the edits conflict with later commits in {}", wording::list(paths));
    let hint = format!(
        "resolve the markers; `git show {}:PATH` prints a file as it was shelved",
        shelved.short()
    );
    Some(Finding::error(Code::Conflict, message).hint(hint))
}

fn is_repository(change: &Change) -> bool {
    change.new.iter().chain(&change.old).any(|entry| entry.kind == EntryKind::Submodule)
}

fn reversed(change: &Change) -> Change {
    Change { path: change.path.clone(), old: change.new, new: change.old }
}

impl<'s> Shelving<'s> {
    fn open(session: &'s Session) -> Result<Self> {
        let repo = &session.repo;
        refuse_on_error(repo.here.mismatch(&session.environment.git))?;
        let caller = session.caller()?;
        caller.require(Capability::Commit)?;

        let checkout = repo
            .here
            .checkout()
            .ok_or_else(|| Finding::error(Code::NotAWorktree, "there are no files here"))?;
        refuse_on_error(problems::misdirection(repo, &checkout, &caller.policy))?;
        refuse_on_error(
            repo.operation(&checkout)?.map(|own| problems::in_progress(&checkout, &own)),
        )?;
        refuse_on_error(
            repo.wait_for_locks(Some(&checkout), None).iter().map(|lock| problems::lock_file(lock)),
        )?;

        let head = caller.head.commit.context("HEAD names no commit")?;
        Ok(Self {
            repo,
            head,
            head_tree: repo.commit(head)?.tree,
            shelf: Shelf::read(repo, &checkout)?,
            checkout,
        })
    }

    fn store(&mut self, files: Oid, staged: &[&Change]) -> Result<()> {
        let repo = self.repo;
        let index = SpareIndex::new(repo, &self.checkout, self.head)?;
        index.stage(staged)?;
        let index = repo.write_private_commit(index.tree()?, &[self.head], "Staged")?;

        // The token keeps the same edits of two worktrees apart.
        let message =
            format!("Shelved in {}\n\n{}", self.checkout.root.display(), Assignment::new_token());
        let commit = repo.write_private_commit(files, &[self.head, index], &message)?;
        repo.set_refs(&[(Shelf::ref_of(commit), Some(commit))])?;
        self.shelf.commits.push(commit);
        self.shelf.save(repo, &self.checkout)
    }

    fn report(&self, changes: &[&Change], findings: Vec<Finding>) -> Report {
        let paths = changes.iter().map(|change| change.path.to_string()).collect();
        Report { paths, shelved: self.shelf.commits.len(), findings }
    }
}
