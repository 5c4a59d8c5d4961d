//! Conflicts that need no author: those in the paths of `keep_both` and of `[regenerate]`.

mod additions;
mod regenerate;

use std::collections::BTreeSet;

use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::pattern::GlobList;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Conflicts, EntryKind, IndexStage, Merged, Oid, Repo, TreeEntry};
use crate::policy::{Phase, Policy};
use crate::project_commands;
use crate::task::session::Session;
use crate::task::store::{Event, EventKind, Landing};
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// What a target's policy lets git msd settle.
pub struct Settler<'p> {
    policy: &'p Policy,
    /// Nothing is settled unless `verify` will see the result.
    is_verified: bool,
    /// Whether the merge takes a landing out, and so deletes the lines that it had added.
    is_undoing: bool,
}

/// Which side of a merge is the target's.
#[derive(Clone, Copy, PartialEq)]
pub enum TargetSide {
    Ours,
    Theirs,
}

/// What has been settled in one merge.
#[derive(Clone, Default)]
pub struct Settled {
    kept_both: Vec<RepoPath>,
    /// They are the target's files until [`Self::regenerate`] has run.
    generated: Vec<RepoPath>,
}

/// A conflicted file as the base, the target and the work have it.
pub struct Versions(pub [Option<TreeEntry>; 3]);

impl Versions {
    fn of(conflicts: &Conflicts, path: &RepoPath, side: TargetSide) -> Self {
        let numbers = if side == TargetSide::Ours { [1, 2, 3] } else { [1, 3, 2] };
        Self(numbers.map(|number| {
            conflicts
                .stages
                .iter()
                .find(|stage| stage.path == *path && stage.number == number)
                .map(IndexStage::entry)
        }))
    }

    /// From the commits of the base, the target and the work.
    pub fn in_commits(repo: &Repo, commits: [Oid; 3], path: &RepoPath) -> Self {
        Self(commits.map(|commit| repo.entry_at(commit, path).ok().flatten()))
    }

    /// The target's file, if both sides have a plain file of one kind.
    fn targets(&self) -> Option<TreeEntry> {
        let [_, Some(target), Some(work)] = self.0 else { return None };
        Some(target).filter(|_| {
            target.kind == work.kind && matches!(work.kind, EntryKind::File | EntryKind::Executable)
        })
    }

    fn with_both(&self, repo: &Repo) -> Option<Vec<u8>> {
        self.merged_by(repo, additions::keep_both)
    }

    fn merged_by(&self, repo: &Repo, merge: additions::Merger) -> Option<Vec<u8>> {
        self.targets()?;
        let [base, target, work] =
            self.0.map(|entry| repo.blob(entry?.id, CHANGED_FILE_BYTES).ok());
        merge(&base?, &target?, &work?)
    }
}

impl<'p> Settler<'p> {
    pub fn new(policy: &'p Policy, is_verified: bool) -> Self {
        Self { policy, is_verified, is_undoing: false }
    }

    pub fn undoing(self) -> Self {
        Self { is_undoing: true, ..self }
    }

    /// For work that will pass the project's own gate on its way to `target`.
    pub fn towards(session: &Session, policy: &'p Policy, target: &Branch) -> Result<Self> {
        Ok(Self::new(
            policy,
            project_commands::find(session, target, Phase::Verify, None)?.is_some(),
        ))
    }

    fn is_generated(&self, path: &RepoPath) -> bool {
        self.policy.commands.regenerator_of(path).is_some()
    }

    fn keeps_both(&self, path: &RepoPath) -> bool {
        self.policy.worktrees.keep_both.covers(path)
    }

    /// Whether a conflict between these versions would be settled. It writes nothing.
    pub fn would_settle(
        &self,
        repo: &Repo,
        path: &RepoPath,
        versions: impl FnOnce() -> Versions,
    ) -> bool {
        match (self.is_verified, self.is_generated(path)) {
            (false, _) => false,
            (true, true) => versions().targets().is_some(),
            (true, false) => self.keeps_both(path) && versions().with_both(repo).is_some(),
        }
    }

    /// The merge, without the conflicts that can be settled. Files are generated only if no other
    /// conflict is left, since their sources may be among those; and not for work that changes nothing
    /// else, such as a new pin in a lock file, since that would be lost.
    pub fn settle(
        &self,
        repo: &Repo,
        merged: Merged,
        side: TargetSide,
        target: Oid,
    ) -> Result<(Merged, Settled)> {
        let mut settled = Settled::default();
        let mut conflicts = match merged {
            Merged::Conflicts(conflicts) if self.is_verified && !conflicts.paths.is_empty() => {
                conflicts
            }
            other => return Ok((other, settled)),
        };

        let merge = if self.is_undoing { additions::take_back } else { additions::keep_both };
        let mut files = Vec::new();
        let mut generated = Vec::new();
        for path in &conflicts.paths {
            let versions = Versions::of(&conflicts, path, side);
            let Some(entry) = versions.targets() else { continue };
            if self.is_generated(path) {
                generated.push((path.clone(), Some(entry)));
            } else if self.keeps_both(path)
                && let Some(text) = versions.merged_by(repo, merge)
            {
                files.push((path.clone(), Some(TreeEntry { id: repo.write_blob(text)?, ..entry })));
                settled.kept_both.push(path.clone());
            }
        }

        if files.len() + generated.len() == conflicts.paths.len() {
            let tree = repo.tree_with(conflicts.marked, &[&files[..], &generated].concat())?;
            if generated.is_empty() || self.is_undoing || tree != repo.commit(target)?.tree {
                settled.generated = generated.into_iter().map(|(path, _)| path).collect();
                return Ok((Merged::Tree(tree), settled));
            }
        }
        conflicts.marked = repo.tree_with(conflicts.marked, &files)?;
        conflicts.paths.retain(|path| !settled.kept_both.contains(path));
        conflicts.stages.retain(|stage| !settled.kept_both.contains(&stage.path));
        Ok((Merged::Conflicts(conflicts), settled))
    }

    /// `tree` is `now` with a landing undone. Where git saw no conflict in a file of `keep_both`, it
    /// may still have left in a line of that landing's which has moved since.
    pub fn without_moved_lines(
        &self,
        repo: &Repo,
        tree: Oid,
        landing: &Landing,
        now: Oid,
    ) -> Result<Oid> {
        let mut files = Vec::new();
        for change in repo.changes(Some(landing.from), landing.to)?.iter() {
            let path = &change.path;
            if !self.keeps_both(path) || self.is_generated(path) {
                continue;
            }
            let versions = Versions::in_commits(repo, [landing.to, now, landing.from], path);
            if let Some(entry) = versions.targets()
                && let Some(text) = versions.merged_by(repo, additions::take_back)
            {
                files.push((path.clone(), Some(TreeEntry { id: repo.write_blob(text)?, ..entry })));
            }
        }
        repo.tree_with(tree, &files)
    }

    /// What would settle the next such conflict, as the end of a hint.
    pub fn suggestion(&self, repo: &Repo, conflicts: &Conflicts) -> String {
        let mut ways = BTreeSet::new();
        for path in &conflicts.paths {
            let versions = Versions::of(conflicts, path, TargetSide::Ours);
            if self.would_settle(repo, path, || Versions(versions.0))
                || versions.targets().is_none()
            {
                continue;
            }
            if self.is_generated(path) || project_commands::is_lock_file(path) {
                ways.insert("`[regenerate]` in commands.toml settles a generated file");
            } else if versions.with_both(repo).is_some() {
                ways.insert("`keep_both` in worktrees.toml settles a file to which both only add");
            }
        }

        let condition = if self.is_verified { "" } else { ", in work that `verify` will see" };
        ways.iter().map(|way| format!("; {way}{condition}")).collect()
    }

    /// For a worker who is left with a conflict in generated files, how to make them again.
    pub fn advice_for_worker(&self, paths: &[RepoPath]) -> String {
        let commands = paths
            .iter()
            .filter_map(|path| Some((path, self.policy.commands.regenerator_of(path)?)));
        commands
            .map(|(path, line)| {
                format!("; once all else is resolved, make {path} again with `{line}`, and keep this work's change to it")
            })
            .collect()
    }
}

impl Settled {
    pub fn paths(&self) -> Vec<&RepoPath> {
        self.kept_both.iter().chain(&self.generated).collect()
    }

    pub fn awaits_generation(&self) -> bool {
        !self.generated.is_empty()
    }

    /// A note for each use of a setting.
    pub fn notes(&self) -> Vec<Finding> {
        let kept = self.kept_both.iter().map(|path| (path, "both sides' lines are kept"));
        let generated = self.generated.iter().map(|path| (path, "it is generated again"));
        kept.chain(generated)
            .map(|(path, how)| {
                Finding::note(Code::Resolved, format!("{path} conflicted, and {how}")).in_file(path)
            })
            .collect()
    }

    pub fn events(&self, worktree: &Worktree) -> Vec<Event> {
        self.notes()
            .iter()
            .map(|note| {
                Event::new(EventKind::Resolved, &worktree.name, worktree.head.commit, &note.message)
            })
            .collect()
    }

    /// The tree with its generated files made again, in a throwaway clone that has the worktree's
    /// ignored files. A dry run leaves them as the target has them.
    pub fn regenerate(
        &self,
        transaction: &Transaction<'_>,
        worktree: &Worktree,
        target: &Branch,
        tree: Oid,
    ) -> Result<Oid> {
        if self.generated.is_empty() {
            return Ok(tree);
        }
        regenerate::run(transaction, worktree, target, tree, &self.generated)
    }
}
