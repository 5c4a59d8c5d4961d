//! Settling the steps that an earlier command left in the journal.

use std::fs;
use std::time::{Duration, Instant};

use super::journal::{self, Pending, Step};
use crate::base::{disk, process};
use crate::finding::{Code, Finding, Result};
use crate::git::Repo;
use crate::session::Session;
use crate::steps::{Done, HeadMove};
use crate::worktree::{problems, processes};

/// How long a killed command's gits get to end by themselves, and then after being asked to.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(3)];

#[derive(Default)]
pub struct Recovery {
    pub findings: Vec<Finding>,
    /// What an earlier command began, and this one has finished.
    pub finished: Vec<Done>,
    /// The refusals for the worktrees whose step could not be settled.
    pub stuck: Vec<Finding>,
}

impl Recovery {
    /// Only warns of what a real run would settle first.
    pub fn preview(repo: &Repo) -> Self {
        let findings = journal::interrupted(repo).into_iter();
        Self { findings: findings.map(Finding::into_warning).collect(), ..Self::default() }
    }

    pub fn run(session: &Session) -> Result<Self> {
        let mut recovery = Self::default();
        for pending in Pending::all(&session.repo)? {
            let interrupted = pending.finding();
            let command = pending.command.clone();
            let name = pending.name.clone();

            match settle(session, pending) {
                Ok(done) => {
                    let how = if done.is_some() { "finished" } else { "cleared up after" };
                    let message = format!("{how} `{command}`, which was stopped half way");
                    recovery.findings.push(Finding::note(Code::Interrupted, message).about(name));
                    recovery.finished.extend(done);
                }
                Err(error) => {
                    let stuck =
                        interrupted.suffixed(format!(", but it cannot be finished: {error}"));
                    recovery.findings.push(stuck.clone().into_warning());
                    recovery.stuck.push(stuck);
                }
            }
        }
        Ok(recovery)
    }
}

/// Finishes the step or undoes it. What is returned has been finished.
fn settle(session: &Session, mut pending: Pending) -> Result<Option<Done>> {
    let repo = &session.repo;
    stop_gits_of(pending.process);
    clear_locks(repo, &pending)?;

    let done = match pending.step.clone() {
        Step::Create(creation) => creation.recover(session)?,
        Step::MoveHead { checkout, from, to, is_merge } => {
            HeadMove::recover(repo, &checkout, &from, to, is_merge)?;
            None
        }
        Step::Rebase(replay) => {
            replay.undo(repo)?;
            None
        }
        Step::Remove(removal) => removal.recover(repo)?,
        Step::Restore(restoration) => Some(
            restoration.run(repo, &mut |now| pending.advance(repo, Step::Restore(now.clone())))?,
        ),
    };

    pending.end(repo)?;
    Ok(done)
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
        Step::MoveHead { checkout, from, .. } => (Some(checkout), from.branch.as_ref()),
        Step::Rebase(replay) => (Some(&replay.checkout), replay.from.branch.as_ref()),
        Step::Remove(removal) => (None, removal.entry.branch_name()),
        Step::Restore(restoration) => (restoration.checkout.as_ref(), restoration.branch.as_ref()),
    };

    // A lock from before the step began is someone else's.
    let began = fs::metadata(pending.file(repo)?)?.modified()?;
    let mut locks = repo.blocking_locks(checkout, branch);
    locks.retain(|lock| disk::modified(lock).is_some_and(|made| made >= began));
    let Some(first) = locks.first() else { return Ok(()) };

    let places =
        checkout.map_or_else(|| repo.checkouts(), |checkout| Ok(vec![checkout.clone()]))?;
    if processes::git_runs_in(&places) {
        return Err(problems::lock_file(first).into());
    }
    for lock in &locks {
        disk::remove(lock)?;
    }
    Ok(())
}
