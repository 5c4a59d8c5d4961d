//! Settling the steps that an earlier command left in the journal.

use std::fs;
use std::time::{Duration, Instant};

use super::journal::{self, Pending, Step};
use crate::base::{disk, process, relocate};
use crate::finding::{Code, Finding, Result};
use crate::git::{Repo, Scratch};
use crate::session::Session;
use crate::steps::Done;
use crate::worktree::{problems, processes, reflog};

/// How long a killed command's gits get to end by themselves, and then after being asked to.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(3)];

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
                Ok(pending) => recovery.take_up(session, pending)?,
                Err(error) if error.has(Code::NewerFormat) => return Err(error),
                Err(error) => {
                    recovery.findings.push(journal::set_aside(repo, &file, &error.to_string())?)
                }
            }
        }

        Scratch::clear_leftovers(repo);
        Ok(recovery)
    }

    /// A step gets two tries, since the first may fail for a passing cause.
    fn take_up(&mut self, session: &Session, mut pending: Pending) -> Result<()> {
        let repo = &session.repo;
        let command = pending.command.clone();

        let finding = match settle(session, &mut pending) {
            Ok(done) => {
                pending.end()?;
                let how = if done.is_some() { "finished" } else { "cleared up after" };
                self.finished.extend(done);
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

/// Finishes the step or undoes it. What is returned has been finished.
fn settle(session: &Session, pending: &mut Pending) -> Result<Option<Done>> {
    let repo = &session.repo;
    stop_gits_of(pending.process);
    clear_locks(repo, pending)?;

    match pending.step.clone() {
        Step::Create(creation) => creation.recover(session),
        Step::MoveHead(head_move) => head_move.recover(session, &pending.name).map(|()| None),
        Step::MoveBranch(branch_move) => {
            branch_move.take_back_if_checked_out(repo, reflog::LAND_ACTION).map(|_| None)
        }
        Step::Rebase(replay) => replay.recover(session).map(|()| None),
        Step::Remove(removal) => removal.recover(repo),
        Step::Restore(restoration) => restoration
            .recover(session, &mut |now| pending.advance(repo, Step::Restore(now.clone()))),
    }
}

/// Waits for the gits that a killed command left running, and asks any that lingers to stop.
fn stop_gits_of(owner: u32) {
    for patience in PATIENCE {
        let start = Instant::now();
        while !processes::gits_of(owner).is_empty() && start.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(20));
        }

        // On this signal git removes its own lock files.
        for lingering in processes::gits_of(owner) {
            process::terminate(lingering);
        }
    }
}

/// Removes the lock files of a git that died with the command, unless another git may own them.
fn clear_locks(repo: &Repo, pending: &Pending) -> Result<()> {
    let (checkout, branch) = match &pending.step {
        Step::Create(creation) => (None, creation.assignment.branch.as_ref()),
        Step::MoveHead(head_move) => (Some(&head_move.checkout), head_move.branch()),
        Step::MoveBranch(branch_move) => (None, Some(&branch_move.branch)),
        Step::Rebase(replay) => (Some(&replay.checkout), replay.from.branch.as_ref()),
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
    if processes::git_runs_in(&places) {
        return Err(problems::lock_file(first).into());
    }
    for lock in &locks {
        relocate::remove(lock)?;
    }
    Ok(())
}
