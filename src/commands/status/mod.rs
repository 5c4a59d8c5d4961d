//! `status`: every worktree at once. One that is broken spoils only its own row.

mod overlap;
mod row;
mod task_files;

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::capability::Capability;
use crate::base::parallel;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Files, Scope};
use crate::policy::Policy;
use crate::session::Session;
use crate::transaction;
use crate::worktree::{State, Worktree, problems, state};

pub use row::Row;

#[derive(Serialize)]
pub struct Report {
    pub worktrees: Vec<Row>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(session: &Session) -> Result<Report> {
    let repo = &session.repo;
    repo.cache_objects();
    let mut rows = parallel::map(&Worktree::all(session)?, |worktree| observe(session, worktree));

    let mut findings = transaction::interrupted(repo);
    findings.extend(problems::flipped_primary(repo, Policy::built_in()));

    // A broken policy spoils every row, and is said once.
    let policy = session.policy_on(None);
    let shared = policy.as_ref().err().map(Error::findings).unwrap_or_default();
    for row in &mut rows {
        let own = std::mem::take(&mut row.findings).into_iter().filter(|own| !shared.contains(own));
        findings.extend(own.map(|finding| finding.about(&row.name)));
    }
    findings.extend(shared);

    findings.extend(task_files::double_claims(&rows));
    findings.extend(overlap::find(repo, &rows).unwrap_or_else(|error| error.findings()));
    if let Ok(policy) = policy {
        findings.extend(
            task_files::flips(session, &policy, &rows).unwrap_or_else(|error| error.findings()),
        );
    }
    Ok(Report { worktrees: rows, findings })
}

fn observe(session: &Session, worktree: &Worktree) -> Row {
    let mut row = Row::of(worktree);
    match worktree.sound().map(|checkout| session.repo.dirt(checkout, Scope::Quick)) {
        Some(Ok(dirt)) => row.set_edits(dirt.paths().into_iter().cloned().collect()),
        Some(Err(error)) => {
            let finding = Finding::error(Code::BrokenWorktree, error.to_string());
            row.findings.push(finding.hint("`git msd doctor`"));
        }
        None if row.is_missing => row.set_edits(BTreeSet::new()),
        None => {}
    }

    if let Err(error) = judge(session, worktree, &mut row) {
        row.findings.extend(error.findings());
    }
    row
}

/// Fills in what follows from the worktree's state.
fn judge(session: &Session, worktree: &Worktree, row: &mut Row) -> Result<()> {
    let repo = &session.repo;
    let judged = state::judge(session, worktree, None)?;
    row.set_judgement(&judged);
    row.findings.extend(judged.revert(worktree).map(Finding::into_warning));
    if let Some(lost) = worktree.lost_target(repo).filter(|_| judged.work != State::Landed) {
        row.findings.push(
            lost.suffixed(format!(", so it is compared with {}", judged.target)).into_warning(),
        );
    }
    let Some(tip) = row.head else { return Ok(()) };

    row.time = match (judged.work, &worktree.assignment) {
        (State::Empty, Some(assignment)) => Some(assignment.time),
        (State::Empty, None) => worktree.log(repo)?.first().map(|made| made.time),
        _ => Some(repo.commit(tip)?.time),
    };
    if judged.work == State::Unlanded {
        row.changes = judged.own_changes(repo, tip)?;
    }
    if judged.work == State::Unlanded && row.is_missing {
        let message =
            format!("its worktree is gone, and its work has not landed on {}", judged.target);
        let hint = format!("`{}`", judged.land_command(worktree));
        row.findings.push(Finding::warning(Code::Missing, message).hint(hint));
    }

    let files = match worktree.sound() {
        Some(checkout) => Files::on_disk(&checkout.root),
        None => Files::of_commit(repo, tip)?,
    };
    task_files::read(row, &files, &judged.policy)?;
    if !judged.authority.capabilities.has(Capability::Worktree) {
        row.findings.extend(task_files::trapped(repo, &files, worktree, &judged)?);
    }
    Ok(())
}
