//! Moving a checkout to another commit: what is in the way, and how a failed move is undone.

use std::collections::{BTreeSet, HashSet};

use crate::base::escape::shell;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Context, Finding, Result, ensure};
use crate::git::{
    Change, Checkout, Dirt, EntryKind, Head, Move, Oid, Repo, Scope, TreeEntry, Trial,
};
use crate::worktree::problems;

pub struct HeadMove<'a> {
    pub repo: &'a Repo,
    pub checkout: &'a Checkout,
    pub from: &'a Head,
    /// What the move does to the files.
    pub changes: &'a [Change],
}

impl HeadMove<'_> {
    /// Why the move must not start. git itself overwrites ignored files in a true merge.
    pub fn obstacles(&self, dirt: &Dirt) -> Result<Vec<Finding>> {
        let root = &self.checkout.root;
        let mut findings = Vec::new();
        let changed: HashSet<_> = self.changes.iter().map(|change| &change.path).collect();
        let hidden = self.hidden_edits()?;
        let edited: BTreeSet<_> = dirt
            .staged
            .iter()
            .chain(&dirt.edited)
            .chain(&hidden)
            .filter(|path| changed.contains(path))
            .collect();

        if !edited.is_empty() {
            let message = format!(
                "{} has uncommitted edits in files that would change: {}",
                root.display(),
                wording::list(edited)
            );
            findings.push(Finding::error(Code::Dirty, message).hint("commit them first"));
        }

        let collisions = self.collisions()?;
        if let Some(first) = collisions.first() {
            let message = format!(
                "untracked or ignored files in {} would be overwritten: {}",
                root.display(),
                wording::list(&collisions)
            );
            let file = shell(first.on_disk(root).display());
            findings.push(
                Finding::error(Code::WouldOverwrite, message).in_file(first).hint(format!(
                    "move them out of the checkout first, as with `mv -i {file} ~/`"
                )),
            );
        }

        let locks = self.repo.blocking_locks(Some(self.checkout), self.from.branch.as_ref());
        findings.extend(locks.iter().map(|lock| problems::lock_file(lock)));
        Ok(findings)
    }

    /// Edits that `assume-unchanged` or `skip-worktree` keep from `git status`.
    fn hidden_edits(&self) -> Result<Vec<RepoPath>> {
        let differs = |change: &Change| {
            let file = change.path.on_disk(&self.checkout.root);
            change.old.is_some_and(|old| self.repo.hash_file(&file).is_ok_and(|own| own != old.id))
        };
        if self.changes.iter().any(differs) {
            self.repo.hidden_edits(self.checkout)
        } else {
            Ok(Vec::new())
        }
    }

    fn collisions(&self) -> Result<BTreeSet<RepoPath>> {
        let root = &self.checkout.root;
        let leaving = self.changes.iter().filter(|change| change.old.is_some());
        let leaving: HashSet<_> = leaving.map(|change| &change.path).collect();
        let is_ours =
            |path: &RepoPath| leaving.contains(path) || is_other_case_of(root, path, &leaving);
        let mut collisions = BTreeSet::new();
        for change in self.changes {
            let is_submodule = |entry: Option<TreeEntry>| {
                entry.is_some_and(|entry| entry.kind == EntryKind::Submodule)
            };
            let is_new =
                change.old.is_none() || is_submodule(change.old) && !is_submodule(change.new);
            if change.new.is_none() || !is_new {
                continue;
            }
            let is_in_the_way = |above: &RepoPath| {
                disk::exists(&above.on_disk(root)) && !disk::is_folder(&above.on_disk(root))
            };
            match change.path.parent().ancestors().filter(is_in_the_way).last() {
                Some(file) => collisions.extend((!is_ours(&file)).then_some(file)),
                None if is_submodule(change.new) && disk::is_folder(&change.path.on_disk(root)) => {
                }
                None => {
                    let there = disk::files_below(&change.path.on_disk(root))?;
                    collisions.extend(
                        there
                            .iter()
                            .filter_map(|file| RepoPath::inside(root, file))
                            .filter(|file| !is_ours(file)),
                    );
                }
            }
        }

        Ok(collisions)
    }

    /// Makes the move and reads HEAD back. If HEAD has not moved, everything is put back.
    pub fn run(&self, how: &Move<'_>, to: Oid, action: &str) -> Result<Oid> {
        let said = self.repo.move_checkout(self.checkout, how, to, action);
        let head = self.repo.head(&self.checkout.git_dir)?;
        let arrived = match (how, head.commit) {
            (_, None) => false,
            (Move::Merge { .. }, Some(now)) => self.repo.contains(now, to)?,
            (Move::Squash { .. }, Some(now)) => said.is_ok() && Some(now) != self.from.commit,
            (Move::Switch(branch), now) => now == Some(to) && head.branch.as_ref() == Some(branch),
            (_, now) => now == Some(to),
        };

        if let Some(now) = head.commit.filter(|_| arrived) {
            return Ok(now);
        }

        let cause = said
            .err()
            .map_or("git reported success, but HEAD is not where it should be".into(), |error| {
                format!("{error:#}")
            });
        ensure!(head == *self.from, "{cause}; and HEAD has moved meanwhile");
        self.undo(to).with_context(|| format!("{cause}; and undoing it failed"))?;

        let dirt = self.repo.dirt(self.checkout, Scope::EachFile).unwrap_or_default();
        let dirty = dirt.paths();
        let changed = self.changes.iter().map(|change| &change.path);
        let left: Vec<_> = changed.filter(|path| dirty.contains(path)).collect();
        let hint = match left[..] {
            [] => "nothing was changed; mend the cause and run the command again".to_owned(),
            _ => format!(
                "a hook or a person edited these meanwhile, so they were not put back: {}; look at them with `{} status`",
                wording::list(left),
                problems::git_in(self.checkout)
            ),
        };
        Err(Finding::error(Code::Rejected, cause).hint(hint).into())
    }

    /// Puts back a checkout whose move was killed, unless its HEAD has moved.
    pub fn recover(
        repo: &Repo,
        checkout: &Checkout,
        from: &Head,
        to: Oid,
        is_merge: bool,
    ) -> Result<()> {
        let Some(start) = from.commit else { return Ok(()) };
        if !checkout.root.is_dir() || !checkout.git_dir.is_dir() {
            return Ok(());
        }

        let head = repo.head(&checkout.git_dir)?;
        if head != *from {
            let is_committed = checkout.merging() == Some(to)
                && head.commit.map_or(Ok(false), |now| repo.contains(now, to))?;
            return if is_committed { repo.forget_merge(checkout) } else { Ok(()) };
        }

        let changes =
            match is_merge.then(|| repo.try_merge(Some(checkout), start, to)).transpose()? {
                Some(Trial::Clean(changes)) => changes,
                _ => repo.changes(Some(start), to)?,
            };
        HeadMove { repo, checkout, from, changes: &changes }.undo(to)
    }

    /// Undoes a move towards `to` that stopped before HEAD moved. A file that holds anything but
    /// one side of the move is someone's edit, and stays.
    pub fn undo(&self, to: Oid) -> Result<()> {
        let repo = self.repo;
        let checkout = self.checkout;
        if checkout.merging().is_some_and(|other| other != to) {
            return Ok(());
        }

        let staged = repo.staged(checkout, self.from.commit, None)?;
        let staged: std::collections::HashMap<_, _> =
            staged.iter().map(|change| (&change.path, change.new)).collect();
        let mut unstage = Vec::new();
        let mut absent = Vec::new();
        for change in self.changes {
            if staged.get(&change.path) == Some(&change.new) {
                unstage.push(change.path.clone());
            }
            let file = change.path.on_disk(&checkout.root);
            if disk::exists(&file) && !disk::is_folder(&file) && self.was_written_by_git(change)? {
                disk::remove(&file)?;
                disk::remove_empty_parents(&file, &checkout.root);
            }
        }

        for change in self.changes.iter().filter(|change| change.old.is_some()) {
            if !disk::exists(&change.path.on_disk(&checkout.root)) {
                absent.push(change.path.clone());
            }
        }

        repo.put_back(checkout, &unstage, &absent)?;
        repo.forget_merge(checkout)
    }

    fn was_written_by_git(&self, change: &Change) -> Result<bool> {
        let Some(new) = change.new.filter(|new| new.kind != EntryKind::Submodule) else {
            return Ok(false);
        };
        if self.repo.file_is(self.checkout, &change.path, &[new.id])? {
            return Ok(true);
        }

        // A kill can leave the start of the new content.
        let file = change.path.on_disk(&self.checkout.root);
        let whole = self.repo.blob(new.id, CHANGED_FILE_BYTES).unwrap_or_default();
        let is_short = std::fs::symlink_metadata(&file)
            .is_ok_and(|meta| meta.is_file() && meta.len() < whole.len() as u64);
        Ok(is_short && whole.starts_with(&std::fs::read(&file)?))
    }
}

/// Whether `path` is on disk only as another spelling of a tracked file.
fn is_other_case_of(root: &std::path::Path, path: &RepoPath, tracked: &HashSet<&RepoPath>) -> bool {
    let is_spelled_so = || {
        disk::children(&path.parent().on_disk(root))
            .is_ok_and(|names| names.contains(&path.on_disk(root)))
    };
    tracked.iter().any(|other| other.bytes().eq_ignore_ascii_case(path.bytes())) && !is_spelled_so()
}
