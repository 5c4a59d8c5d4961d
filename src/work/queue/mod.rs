//! `queue`: taking the assignments to their end, as a loop over the owner's other commands.
//!
//! Each pass observes the tasks afresh, and `decide` gives each its next step. Agents run in threads
//! of their own, and so does the one job of the moment: a sync, a reap or a landing. A task is claimed
//! for as long as either lasts. All that must outlive the process is in the tasks' records.

mod agent;
mod below;
mod decide;
mod job;
mod left;
mod pulse;
mod refusals;
mod request;
mod runner;
mod task;

use std::collections::HashSet;
use std::path::Path;

use crate::finding::{Code, Finding, Next, Result, refuse_on_error};
use crate::git::Repo;
use crate::policy::Phase;
use crate::project_commands;
use crate::task::session::Session;
use crate::task::store::{Name, TaskRecord};
use crate::work::landing::Selection;
use crate::work::landing::selection::Ready;
use crate::work::worktree::Worktree;
use runner::Runner;

pub use agent::AgentCommand;
pub use request::{Audience, Report, Request, Scene};

pub fn run(session: &Session, request: &Request, audience: &dyn Audience) -> Result<Report> {
    session.caller()?.require_owner(&Next::owner("queue"), &session.repo.project_folder())?;
    refuse_on_error(session.repo.here.mismatch(&session.environment.git))?;

    let mut names = Vec::new();
    for typed in &request.names {
        let worktree = match Worktree::find(session, typed) {
            Err(_) if has_been_reaped(&session.repo, typed) => continue,
            found => found?,
        };
        let unassigned = || {
            Finding::error(Code::Unassigned, "it has no assignment")
                .about(&worktree.name)
                .hint(worktree.command("adopt"))
        };
        names.push(worktree.assignment.as_ref().ok_or_else(unassigned)?.name.clone());
    }
    names.sort();
    names.dedup();
    let selection = Selection::Ready(Ready {
        among: (!request.names.is_empty()).then_some(names),
        again: Vec::new(),
    });
    check_gates(session, &selection)?;
    Runner::new(session, request, selection, audience)?.run()
}

/// Such a name is from an earlier run of the same command line.
fn has_been_reaped(repo: &Repo, typed: &Path) -> bool {
    Name::new(&typed.to_string_lossy()).is_ok_and(|name| {
        TaskRecord::named(repo, &name).is_ok_and(|mut records| records.next().is_some())
    })
}

/// The owner should hear now, and not in the morning, that nothing can land or that anything will.
fn check_gates(session: &Session, selection: &Selection) -> Result<()> {
    let worktrees = selection.found(session)?;
    for target in worktrees.iter().filter_map(Worktree::assigned_target).collect::<HashSet<_>>() {
        match project_commands::find(session, target, Phase::Verify, None) {
            Ok(Some(verify)) => drop(verify.trusted()?),
            Ok(None) => drop(refuse_on_error(project_commands::unverified(session, target)?)?),
            // That holds up only this target's tasks.
            Err(_) => {}
        }
    }
    Ok(())
}
