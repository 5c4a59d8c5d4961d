//! The plan for one worktree: move its HEAD, and record its new base.

use std::sync::Arc;

use super::hand_over;
use super::route::{Route, Subject};
use super::source::Incoming;
use crate::commands::shared::rebase;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Change, Oid, Repo, Scope};
use crate::session::Session;
use crate::steps::{Done, DoneKind, HeadMove, NewCommit, Synced};
use crate::store::{Assignment, FailureMark, Receipt, ReportKind, WorkerReport};
use crate::transaction::{Plan, Transaction};
use crate::worktree::{obstacles, problems, reflog};

pub struct Syncing<'w> {
    pub subject: Subject<'w>,
    pub source: Incoming,
    pub route: Route,
    pub message: Option<String>,
}

impl Syncing<'_> {
    /// What will change in the worktree's files.
    fn changes(&self, repo: &Repo) -> Result<Arc<[Change]>> {
        let tree = match &self.route {
            Route::Nothing => return Ok(Arc::default()),
            Route::FastForward => repo.commit(self.source.commit)?.tree,
            Route::Rebase(rebased) => repo.commit(rebased.tip)?.tree,
            Route::Merge { tree, .. } | Route::HandOver { tree, .. } => *tree,
        };
        repo.tree_changes(Some(repo.commit(self.subject.tip)?.tree), tree)
    }

    /// Refuses if an uncommitted edit, or an untracked or ignored file, is in the way.
    pub fn require_room(&self, repo: &Repo) -> Result<()> {
        if let Route::Nothing = self.route {
            return Ok(());
        }

        let checkout = self.subject.checkout;
        let changes = self.changes(repo)?;
        let dirt = repo.dirt(checkout, Scope::Quick)?;
        if let Route::HandOver { .. } = self.route {
            refuse_on_error(problems::staged(checkout, &dirt))?;
        }
        let branch = Some(self.subject.branch()?);
        refuse_on_error(obstacles::to_move(repo, checkout, branch, &changes, &dirt)?).map(drop)
    }

    fn message(&self) -> Result<String> {
        if let Some(given) = &self.message {
            return Ok(given.clone());
        }
        Ok(format!("Merge branch '{}' into {}", self.source.name, self.subject.branch()?))
    }

    /// Where the worktree's HEAD will be. `write` makes a merge commit.
    fn destination(&self, write: impl FnOnce(NewCommit) -> Result<Oid>) -> Result<Oid> {
        match &self.route {
            Route::Nothing | Route::HandOver { .. } => Ok(self.subject.tip),
            Route::FastForward => Ok(self.source.commit),
            Route::Rebase(rebased) => Ok(rebased.tip),
            Route::Merge { merged, tree } => write(NewCommit {
                branch: self.subject.branch()?.clone(),
                tree: *tree,
                parents: vec![self.subject.tip, *merged],
                message: self.message()?,
            }),
        }
    }

    /// The assignment as it will be once the source has come in.
    fn assignment(&self) -> Assignment {
        let mut assignment = Assignment {
            next_base: None,
            delivery: self.subject.delivery,
            ..self.subject.assignment.clone()
        };
        let is_rebased = matches!(self.route, Route::Rebase(_));
        if self.source.published.is_none() && (is_rebased || !self.source.lacks_base) {
            assignment.base = self.source.commit;
        }
        if self.source.lost_parent.is_some() {
            assignment.on = None;
        }
        if !self.source.superseded.is_empty() {
            assignment.receipt = None;
        }

        let commit = self.source.commit;
        let target = assignment.target.clone();
        if self.subject.has_landed
            && matches!(&self.route, Route::Rebase(rebased) if rebased.tip == commit)
        {
            // Nothing else would show any more that it had work.
            let branch = assignment.branch.clone();
            assignment.receipt = Some(Receipt {
                branch,
                tip: commit,
                target,
                result: Some(commit),
                excesses: Vec::new(),
            });
        }
        if let (Some(published), Some(_)) = (&mut assignment.published, &self.source.published) {
            // Those commits are its own work now, which a rebase replays.
            published.has_pulled |= published.pushed != commit;
            published.pushed = commit;
        }
        assignment
    }

    fn move_to(&self, transaction: &Transaction<'_>, to: Oid) -> Result<()> {
        let repo = transaction.repo;
        let Subject { worktree, checkout, tip, .. } = self.subject;
        let is_rebase = matches!(self.route, Route::Rebase(_));

        let mut head_move = if is_rebase {
            rebase::ask_hook(repo, checkout, self.source.commit)?;
            HeadMove::reset(checkout, worktree.head.clone(), self.subject.branch()?, Some(tip), to)
        } else {
            HeadMove::fast_forward(checkout, worktree.head.clone(), to)
        };
        head_move.assignment = Some(self.assignment());
        head_move.keeps_mark = true;

        let left = Vec::from_iter(is_rebase.then_some(tip));
        transaction.move_head_keeping(worktree, head_move, &left, reflog::SYNC_ACTION)?;

        // Only the worker's own commit withdraws `failed`, and only its commit or edit `done`.
        if FailureMark::is_on(repo, checkout, tip)? {
            FailureMark { tip: to }.leave_in(repo, checkout)?;
        }
        match worktree.report(repo, || false)? {
            Some(report) if report.kind == ReportKind::Done => {
                WorkerReport { tip: to, ..report }.leave_in(repo, checkout)
            }
            _ => Ok(()),
        }
    }

    fn done(&self, commit: Oid) -> Done {
        let how = match &self.route {
            Route::Nothing => Synced::Already,
            Route::FastForward => Synced::FastForward,
            Route::Rebase(rebased) => Synced::Rebase(rebased.commits),
            Route::Merge { .. } => Synced::Merge,
            Route::HandOver { conflicts, .. } => Synced::HandOver(conflicts.clone()),
        };
        let kind = DoneKind::Synced { source: self.source.name.clone(), how };
        Done { commit: Some(commit), ..Done::to(self.subject.worktree, kind) }
    }
}

impl Plan for Syncing<'_> {
    fn warnings(&self) -> Vec<Finding> {
        let lost = self.source.lost_parent.iter().map(|parent| {
            let message = format!("{parent} has gone without landing, so its work is taken out");
            Finding::warning(Code::Missing, message)
        });
        match &self.route {
            Route::Rebase(rebased) => lost.chain(rebased.dropped.clone()).collect(),
            _ => lost.collect(),
        }
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        let to = self.destination(|commit| commit.draft(&session.repo))?;
        if let Some(branch) = &self.subject.assignment.branch {
            session.repo.plan_tip(branch, to);
        }
        Ok(self.done(to))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let to = self.destination(|commit| commit.make(repo, Some(self.subject.checkout)))?;
        match self.route {
            Route::Nothing => {
                self.subject.worktree.require_unmoved(repo)?;
                self.assignment().save(repo)?;
            }
            Route::HandOver { merged, .. } => {
                let worktree = self.subject.worktree;
                let base = self.assignment().base;
                hand_over::begin(transaction, worktree, merged, base, &self.message()?)?;
            }
            _ => self.move_to(transaction, to)?,
        }
        transaction.remark(problems::stale_submodules(self.subject.checkout, &self.changes(repo)?));
        Ok(self.done(to))
    }
}
