//! `doctor`: damage that all worktrees share, and where worktrees really fork from.

mod checks;
mod examination;
mod fix;
mod forks;
mod gate;
mod hosts;

pub use gate::try_gate;

use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Location, Repo};
use crate::policy::Policy;
use crate::task::session::{Environment, Session};
use crate::work::transaction::{self, Outcome, RunOptions};
use crate::work::worktree::Worktree;
use examination::Doctor;

/// With `fix`, mends what is certain first. Damage that keeps the repository from opening is an
/// answer too.
pub fn run(environment: &Environment, options: &RunOptions<'_>, fix: bool) -> Result<Outcome> {
    let mut outcome = Outcome { dry_run: options.mode.is_dry_run(), ..Outcome::default() };
    let location = match Location::require(&environment.folder, &environment.git.ceilings) {
        Ok(location) => location,
        Err(error) if error.has(Code::NotARepo) => return Err(error),
        Err(error) => return Ok(Outcome { findings: error.findings(), ..outcome }),
    };
    let mut session = match Session::at(location.clone(), environment) {
        Ok(session) => session,
        Err(error) => {
            return Ok(Outcome { findings: vec![unopenable(&location, &error)], ..outcome });
        }
    };

    if fix {
        session = fix::run(&session, options, &mut outcome)?;
    }
    outcome.findings.extend(examine(&session));
    Ok(outcome)
}

/// Every check runs, whichever others fail.
fn examine(session: &Session) -> Vec<Finding> {
    let repo = &session.repo;
    let mut findings = transaction::interrupted(repo);

    let governing = session.policy_on(None).map_err(|error| findings.extend(error.findings())).ok();
    let policy = governing.as_deref().map_or(Policy::built_in(), |governing| governing);
    let worktrees = Worktree::all(session).map_err(|error| findings.extend(error.findings()));
    let doctor = Doctor { session, repo, policy, worktrees: &worktrees.unwrap_or_default() };

    let checks = [
        checks::layout,
        checks::links,
        checks::hooks,
        checks::locks,
        checks::stashes,
        checks::leaks,
        |doctor: &Doctor<'_>| transaction::set_aside_steps(doctor.repo),
        hosts::unguarded,
        forks::past,
        forks::next,
    ];
    for check in checks {
        for finding in check(&doctor).unwrap_or_else(|error| error.findings()) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    findings
}

fn unopenable(location: &Location, error: &Error) -> Finding {
    let cause = Repo::complaint_about(location).map(|said| format!("; {said}")).unwrap_or_default();
    Finding::error(Code::BrokenRepo, format!("{error}{cause}"))
        .hint(format!("look at HEAD and config in {}", location.common_dir.display()))
}
