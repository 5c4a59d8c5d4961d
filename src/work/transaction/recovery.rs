//! Settling the steps that an earlier command left in the journal.

use std::fs;

use super::journal::{self, Pending, Step};
use crate::base::processes::{self, Process};
use crate::base::{disk, relocate};
use crate::finding::{Code, Finding, Result};
use crate::git::{OWNER_MARK, Repo, Scratch};
use crate::task::session::Session;
use crate::task::store::lock;
use crate::work::steps::{Done, Restoration};
use crate::work::worktree::{other_gits, problems, reflog};

#[derive(Default)]
pub struct Recovery {
    pub findings: Vec<Finding>,
    /// What an earlier command began, and this one has finished.
    pub finished: Vec<Done>,
}

impl Recovery {
    /// Only warns of what a real run would settle first.
    pub fn preview(repo: &Repo) -> Self {
        let findings = journal::interrupted(repo).into_iter();
        Self { findings: findings.map(Finding::into_warning).collect(), ..Self::default() }
    }

    pub fn run(session: &Session) -> Result<Self> {
        let repo = &session.repo;
        let mut recovery = Self::default();
        for (file, entry) in Pending::all(repo)? {
            match entry {
                Ok(pending) if pending.is_under_way(repo) => {}
                Ok(pending) => recovery.take_up(session, pending)?,
                Err(error) if error.has(Code::NewerFormat) => return Err(error),
                Err(error) => {
                    recovery.findings.push(journal::set_aside(repo, &file, &error.to_string())?)
                }
            }
        }

        Scratch::clear_leftovers(repo, |maker| lock::is_present(repo, maker));
        Ok(recovery)
    }

    /// A step gets two tries, since the first may fail for a passing cause.
    fn take_up(&mut self, session: &Session, mut pending: Pending) -> Result<()> {
        let repo = &session.repo;
        let command = pending.command.clone();

        let finding = match settle(session, &mut pending) {
            Ok(settled) => {
                let how = match settled {
                    Recovered::Undone => "cleared up after",
                    Recovered::Finished(done) => {
                        self.finished.extend(done.map(|done| *done));
                        "finished"
                    }
                };
                Finding::note(
                    Code::Interrupted,
                    format!("{how} `{command}`, which was stopped half way"),
                )
            }
            Err(error) if pending.failure.is_some() && !error.has(Code::LockedIndex) => {
                journal::set_aside(
                    repo,
                    &pending.file,
                    &format!("`{command}` cannot be finished: {error}"),
                )?
            }
            Err(error) => {
                // A lock is waited out. Rewriting the entry would hide how old it is.
                if !error.has(Code::LockedIndex) {
                    pending.failure = Some(error.to_string());
                    pending.save(repo)?;
                }
                pending
                    .finding()
                    .suffixed(format!(", but it cannot be finished: {error}"))
                    .into_warning()
            }
        };
        self.findings.push(finding.about(&pending.name));
        Ok(())
    }
}

enum Recovered {
    Undone,
    /// With the result of a step that makes or removes a worktree.
    Finished(Option<Box<Done>>),
}

impl Recovered {
    fn of_move(stands: bool) -> Self {
        if stands { Self::Finished(None) } else { Self::Undone }
    }

    fn of_result(done: Option<Done>) -> Self {
        done.map_or(Self::Undone, |done| Self::Finished(Some(Box::new(done))))
    }
}

/// Finishes the step or undoes it, and strikes it out.
fn settle(session: &Session, pending: &mut Pending) -> Result<Recovered> {
    let repo = &session.repo;
    stop_gits_of(pending.process);
    clear_locks(repo, pending)?;

    let settled = match pending.step.clone() {
        Step::Create(creation) => Recovered::of_result(creation.recover(session)?),
        Step::MoveHead(head_move) => Recovered::of_move(head_move.recover(session, &pending.name)?),
        Step::MoveBranch(branch_move) => {
            Recovered::of_move(branch_move.recover(repo, reflog::LAND_ACTION)?)
        }
        Step::HandOver(hand_over) => Recovered::of_move(hand_over.recover(session, &pending.name)?),
        Step::Push(push) => Recovered::of_move(push.has_arrived(repo)?),
        Step::InPlace(step) => {
            let name = pending.name.clone();
            let checkpoint = &mut |now: &Restoration| {
                pending.advance(repo, Step::Restore(Box::new(now.clone())))
            };
            Recovered::of_result(step.recover(session, &name, checkpoint)?)
        }
        Step::Remove(removal) => Recovered::of_result(removal.recover(repo)?),
        Step::Restore(restoration) => {
            let checkpoint = &mut |now: &Restoration| {
                pending.advance(repo, Step::Restore(Box::new(now.clone())))
            };
            Recovered::of_result(restoration.recover(session, checkpoint)?)
        }
        Step::Expire(entry) => entry.delete(repo).map(|()| Recovered::Finished(None))?,
        Step::Store => Recovered::Finished(None),
    };

    match &settled {
        Recovered::Undone => pending.end()?,
        Recovered::Finished(done) => pending.complete(repo, done.as_deref())?,
    }
    Ok(settled)
}

/// Waits for the gits that a killed command left running, and asks any that lingers to stop.
fn stop_gits_of(owner: u32) {
    let gits = || {
        let mut marked = processes::marked(&[(OWNER_MARK, &owner.to_string())]);
        marked.retain(Process::is_git);
        marked
    };
    // When it is asked to stop, git removes its own lock files.
    if !processes::wait_for_none(processes::GRACE, gits) {
        processes::stop(gits);
    }
}

/// Removes the lock files of a git that died with the command, unless another git may own them.
fn clear_locks(repo: &Repo, pending: &Pending) -> Result<()> {
    let (checkout, branch) = match &pending.step {
        Step::Create(creation) => (None, creation.assignment.branch.as_ref()),
        Step::MoveHead(head_move) => (Some(&head_move.checkout), head_move.branch()),
        Step::MoveBranch(branch_move) => (None, Some(&branch_move.branch)),
        Step::HandOver(hand_over) => (Some(&hand_over.checkout), None),
        Step::Push(_) | Step::Expire(_) | Step::Store => (None, None),
        Step::InPlace(step) => step.place(),
        Step::Remove(removal) => (None, removal.entry.branch_name()),
        Step::Restore(restoration) => (restoration.checkout.as_ref(), restoration.branch.as_ref()),
    };

    // A lock from before the step began is someone else's.
    let began = fs::metadata(&pending.file)?.modified()?;
    let mut locks = repo.blocking_locks(checkout, branch);
    locks.retain(|lock| disk::modified(lock).is_some_and(|made| made >= began));
    let Some(first) = locks.first() else { return Ok(()) };

    let places =
        checkout.map_or_else(|| repo.checkouts(), |checkout| Ok(vec![checkout.clone()]))?;
    if other_gits::any_runs_in(&places) {
        return Err(problems::lock_file(first).into());
    }
    for lock in &locks {
        relocate::remove(lock)?;
    }
    Ok(())
}
