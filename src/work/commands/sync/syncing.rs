//! The plan for one worktree: move its HEAD, and record its new base.

use std::sync::Arc;

use super::route::{Receiver, Route};
use super::source::{Incoming, IncomingKind};
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Change, Oid, Repo, Scope};
use crate::policy::Deliver;
use crate::task::store::{Assignment, Author, Basis, Note, NoteKind, PendingMerge};
use crate::work::landing::settle::Settled;
use crate::work::landing::{rebase, remember};
use crate::work::steps::{Done, DoneKind, Effects, HandOver, HeadMove, NewCommit, Synced, detail};
use crate::work::transaction::{Plan, Transaction};
use crate::work::worktree::{obstacles, problems, reflog, rivals, scope};

pub struct Syncing<'w> {
    pub receiver: Receiver<'w>,
    pub source: Incoming,
    pub route: Route,
    pub settled: Settled,
    pub message: Option<String>,
    pub deliver: Deliver,
    /// Whether the owner has named the worktree, and so answers a `stuck` report.
    pub is_answer: bool,
}

impl Syncing<'_> {
    /// The worktree's files, once the source has come in.
    fn tree(&self, repo: &Repo) -> Result<Oid> {
        Ok(match &self.route {
            Route::Nothing => repo.commit(self.receiver.tip)?.tree,
            Route::FastForward => repo.commit(self.source.commit)?.tree,
            Route::Rebase(rebased) => repo.commit(rebased.tip)?.tree,
            Route::Merge { tree } | Route::Squash { tree, .. } => *tree,
            Route::HandOver(conflicts) => conflicts.marked,
        })
    }

    /// What will change in the worktree's files.
    fn changes(&self, repo: &Repo) -> Result<Arc<[Change]>> {
        repo.tree_changes(Some(repo.commit(self.receiver.tip)?.tree), self.tree(repo)?)
    }

    /// Work that has kept to its scope is still within it afterwards.
    fn scope(&self, transaction: &Transaction<'_>) -> Result<Vec<PathGlob>> {
        let repo = transaction.repo;
        let mut only = self.receiver.assignment.only.clone();
        if let Some(base) = self.source.base().filter(|_| !only.is_empty()) {
            let source = repo.commit(self.source.commit)?.tree;
            let after = repo.tree_changes(Some(source), self.tree(repo)?)?;
            transaction.remark(scope::follow(&mut only, &base.work.changes(repo)?, &after));
        }
        Ok(only)
    }

    /// Refuses if an uncommitted edit, or an untracked or ignored file, is in the way.
    pub fn require_room(&self, repo: &Repo) -> Result<()> {
        if let Route::Nothing = self.route {
            return Ok(());
        }
        let checkout = self.receiver.checkout;
        let mut changes = self.changes(repo)?.to_vec();
        let dirt = repo.dirt(checkout, Scope::Quick)?;

        if let Route::HandOver(conflicts) = &self.route {
            refuse_on_error(problems::staged(checkout, &dirt))?;
            // A conflict may leave the file as it is, and an edit there would pass for its resolution.
            changes.extend(conflicts.paths.iter().map(|path| Change {
                path: path.clone(),
                old: None,
                new: None,
            }));
        }
        let branch = Some(self.receiver.branch()?);
        refuse_on_error(obstacles::to_move(repo, checkout, branch, &changes, &dirt)?).map(drop)
    }

    fn message(&self) -> Result<String> {
        if let Some(given) = &self.message {
            return Ok(given.clone());
        }
        Ok(format!("Merge branch '{}' into {}", self.source.name, self.receiver.branch()?))
    }

    /// A commit with the files that the worktree has once the source has come in.
    pub fn files_afterwards(&self, repo: &Repo) -> Result<Option<Oid>> {
        let tree = match &self.route {
            Route::Nothing => return Ok(None),
            Route::HandOver(conflicts) => conflicts.marked,
            _ => return Ok(repo.head(&self.receiver.checkout.git_dir)?.commit),
        };
        repo.write_private_commit(tree, &[], "Merging").map(Some)
    }

    /// Whether the branch's old commits give way to new ones.
    fn rewrites(&self) -> bool {
        matches!(self.route, Route::Rebase(_) | Route::Squash { .. })
    }

    /// Where the worktree's HEAD will be.
    fn destination(&self, transaction: &Transaction<'_>) -> Result<Oid> {
        let Receiver { checkout, tip, .. } = self.receiver;
        let source = self.source.commit;
        match &self.route {
            Route::Nothing | Route::HandOver(_) => Ok(tip),
            Route::FastForward => Ok(source),
            Route::Rebase(rebased) => Ok(rebased.tip),
            // As in a rebase, no hook has a say in a copy.
            Route::Squash { tree, message, base } => transaction.repo.write_commit(
                *tree,
                &[&[source], base.as_slice()].concat(),
                message,
            ),
            Route::Merge { tree } => {
                let branch = self.receiver.branch()?.clone();
                let commit = NewCommit {
                    branch,
                    tree: *tree,
                    parents: vec![tip, source],
                    installed_in: None,
                    message: self.message()?.into(),
                };
                transaction.make_commit(&commit, Some(checkout))
            }
        }
    }

    /// What the work rests on once the source has come in.
    fn basis(&self) -> Basis {
        let mut basis = self.receiver.assignment.basis.clone();
        match &self.source.kind {
            IncomingKind::Base(new) => {
                // A base that the owner chose stays for as long as its commits are on their way to the target.
                if new.work.carried_base.is_none() || self.rewrites() {
                    basis.base = self.source.commit;
                }
                basis.start = new.start;
                if new.parent.is_some() || new.lost_parent.is_some() {
                    basis.parent = new.parent.as_ref().map(Assignment::as_parent);
                }
                // They stay on record after a rebase too, since a pull can bring the old history back.
                basis.supersede(&new.work.foreign);
            }
            IncomingKind::Published { start, replaced } => {
                // A merge leaves it in the history, which then cannot be published as it is.
                if matches!(self.route, Route::HandOver(_)) {
                    basis.supersede(replaced.as_slice());
                }
                if let Some(start) = *start {
                    basis.start = start;
                    if basis.parent.is_some() {
                        basis.base = start;
                    }
                }
            }
        }
        basis
    }

    fn is_pull(&self) -> bool {
        self.source.base().is_none()
    }

    /// The assignment as it will be once the source has come in.
    fn assignment(&self) -> Assignment {
        let mut assignment =
            Assignment { basis: self.basis(), merge: None, ..self.receiver.assignment.clone() };
        // The commits of a pull are its own work now, which a rebase replays.
        if let (true, Some(published)) = (self.is_pull(), &mut assignment.published) {
            published.take_in(self.source.commit);
        }
        assignment
    }

    /// The assignment during a merge that is handed over. Its basis changes once that is finished.
    fn assignment_while_merging(&self) -> Assignment {
        let merged = self.source.commit;
        let mut assignment = self.receiver.assignment.clone();
        assignment.handed_over.push(merged);
        assignment.merge =
            Some(PendingMerge { merged, basis: self.basis(), is_pull: self.is_pull() });
        assignment
    }

    fn move_to(&self, transaction: &Transaction<'_>, to: Oid, mut effects: Effects) -> Result<()> {
        let Receiver { worktree, checkout, tip, .. } = self.receiver;
        let mut head_move = if self.rewrites() {
            HeadMove::reset(checkout, worktree.head.clone(), self.receiver.branch()?, Some(tip), to)
        } else {
            HeadMove::fast_forward(checkout, worktree.head.clone(), to)
        };
        let only = self.scope(transaction)?;
        head_move.assignment = Some(Assignment { only, ..self.assignment() });
        head_move.keeps_mark = true;

        // Others' commits must not land on the strength of a report, but they are on the remote already.
        let kind = match (self.is_pull(), self.deliver) {
            (false, _) => Some(NoteKind::Synced { from: tip }),
            (true, Deliver::Publish) => Some(NoteKind::Pulled { from: tip }),
            (true, Deliver::Land) => None,
        };
        if let Some(kind) = kind {
            effects.note(worktree, Note::new(Author::Owner, kind, to, None));
        }
        let left = Vec::from_iter(self.rewrites().then_some(tip));
        transaction.move_head_keeping(worktree, head_move, &left, reflog::SYNC_ACTION, effects)
    }

    /// What a worker needs to know of a conflict: where it is, and whose work is on the other side.
    fn collision(&self, repo: &Repo, paths: &[RepoPath]) -> Result<String> {
        let incoming = repo.drift(self.receiver.tip, self.source.commit)?.behind;
        let rivals = rivals::behind_conflict(repo, &incoming, paths, &self.receiver.worktree.name)?;

        let mut text =
            format!("it conflicts with {} in {}", self.source.name, wording::few(paths, 40));
        if !rivals.is_empty() {
            text += &format!("; the other side is from {}", wording::list(rivals));
        }
        Ok(text + &self.receiver.settler.advice_for_worker(paths))
    }

    fn done(&self, commit: Oid) -> Done {
        let how = match &self.route {
            Route::Nothing => Synced::Already,
            Route::FastForward => Synced::FastForward,
            Route::Rebase(rebased) => Synced::Rebase(rebased.commits),
            Route::Squash { .. } => Synced::Squash,
            Route::Merge { .. } => Synced::Merge,
            Route::HandOver(conflicts) => Synced::HandOver(conflicts.paths.clone()),
        };
        let kind = DoneKind::Synced { source: self.source.name.clone(), how };
        Done { commit: Some(commit), ..Done::to(self.receiver.worktree, kind) }
    }
}

impl Plan for Syncing<'_> {
    fn warnings(&self) -> Vec<Finding> {
        let mut warnings = self.settled.notes();
        if let Some(parent) = self.source.base().and_then(|base| base.lost_parent.as_ref()) {
            let message = format!("{parent} has gone without landing, so its work is taken out");
            warnings.push(Finding::warning(Code::Missing, message));
        }
        match &self.route {
            Route::Rebase(rebased) => warnings.extend(rebased.dropped.clone()),
            Route::Nothing => {
                warnings.extend(self.source.base().and_then(|base| base.stale_parent.clone()))
            }
            _ => {}
        }
        warnings
    }

    fn preview(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let to = self.destination(transaction)?;
        if let Some(branch) = &self.receiver.assignment.branch {
            transaction.assume(|planned| planned.move_branch(branch, to));
        }
        Ok(self.done(to))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let Receiver { worktree, checkout, tip, .. } = self.receiver;
        if self.rewrites() {
            rebase::ask_hook(transaction, checkout, self.source.commit)?;
        }
        let to = self.destination(transaction)?;
        worktree.require_unchanged(repo)?;

        let done = self.done(to);
        let mut effects = Effects::default();
        if let Some(base) = self.source.base().filter(|base| base.parent.is_none()) {
            remember::add_effects(worktree, &base.work.landings, &mut effects);
        }
        effects.log(worktree, self.settled.events(worktree));
        effects.log(worktree, detail::event(&done));
        if self.is_answer {
            effects.note_answer(repo, worktree)?;
        }

        match &self.route {
            Route::Nothing => {
                effects.save(self.assignment());
                transaction.store(&worktree.name, effects)?;
            }
            Route::HandOver(conflicts) => {
                let hand_over = HandOver {
                    checkout: checkout.clone(),
                    branch: self.receiver.branch()?.clone(),
                    tip,
                    merged: self.source.commit,
                    conflicts: conflicts.clone(),
                    message: self.message()?,
                };
                let mut merging = self.assignment_while_merging();
                merging.only = self.scope(transaction)?;
                merging.conflicted.retain(|path| !conflicts.paths.contains(path));
                merging.conflicted.extend(conflicts.paths.iter().cloned());
                effects.save(merging);
                effects.note(
                    worktree,
                    Note::new(
                        Author::Owner,
                        NoteKind::HandedOver,
                        tip,
                        Some(self.collision(repo, &conflicts.paths)?),
                    ),
                );
                transaction.hand_over(&worktree.name, &hand_over, effects)?;
                transaction.move_submodules_later(checkout, &self.changes(repo)?);
            }
            _ => self.move_to(transaction, to, effects)?,
        }

        Ok(done)
    }
}
