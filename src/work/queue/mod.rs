//! `queue`: taking the assignments to their end, as a loop over the owner's other commands.
//!
//! Each pass observes the tasks afresh, and `decide` gives each its next step. Agents run in threads
//! of their own. So do the syncs before their starts, and the one job that is next in line, such as a
//! landing. A task is claimed for as long as any of those lasts. All that must outlive the process is in the tasks' records.

mod agent;
mod below;
mod crew;
mod decide;
mod guard;
mod health;
mod job;
mod left;
mod prerequisites;
mod pulse;
mod refusals;
mod request;
mod room;
mod roster;
mod runner;
mod task;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::finding::{Code, Finding, Next, Result, refuse_on_error};
use crate::git::Repo;
use crate::policy::Phase;
use crate::project_commands;
use crate::task::session::{Environment, Session};
use crate::task::store::{Author, Name, Note, NoteKind, TaskRecord};
use crate::work::commands::summary;
use crate::work::landing::Selection;
use crate::work::landing::selection::Ready;
use crate::work::steps::Effects;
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
    if request.retries {
        retry(session, &selection)?;
    }

    let environment =
        Environment { folder: lasting_folder(session), ..session.environment.clone() };
    let mut report =
        Runner::new(&Session::open(&environment)?, request, selection.clone(), audience)?.run()?;

    let scope = summary::Scope {
        since: Some(environment.now),
        has_name: &|name| selection.considers(name),
    };
    report.tasks = summary::of(&Session::open(&environment)?, &scope, &report.findings)?;
    Ok(report)
}

/// The top of the owner's checkout. A landing may take away the folder that the owner stands in.
pub fn lasting_folder(session: &Session) -> PathBuf {
    session.repo.here.root.as_ref().unwrap_or(&session.environment.folder).clone()
}

/// Gives new attempts to the tasks that a queue has given up on.
fn retry(session: &Session, selection: &Selection) -> Result<()> {
    let mut effects = Effects::default();
    for worktree in selection.found(session)? {
        if let (Ok(true), Some(tip)) = (
            worktree.standing(&session.repo).map(|standing| standing.is_given_up()),
            worktree.head.commit,
        ) {
            effects.note(&worktree, Note::new(Author::Owner, NoteKind::Answered, tip, None));
        }
    }
    effects.apply(&session.repo)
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
