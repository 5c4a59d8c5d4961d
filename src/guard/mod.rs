//! A host's payload in, allow or deny out.

mod explain;
pub mod git_hooks;
mod reach;

use std::path::Path;

use crate::base::capability::{Capabilities, Capability};
use crate::base::disk;
use crate::finding::{Finding, Result, refuse_on_error};
use crate::git::{Files, Location};
use crate::hosts::{Payload, Tool};
use crate::policy::Policy;
use crate::session::{Caller, Environment, Session};
use crate::shell::{self, Effects, ShellContext};
use crate::store::Assignment;
use reach::Reach;

pub use explain::{Explanation, explain};

/// What a tool call needs, and why the caller may not make it.
pub struct Assessment {
    /// With `outside`, if it is aimed at another checkout.
    pub needs: Capabilities,
    pub refusals: Vec<Finding>,
}

/// Refuses a call that the role forbids, or that cannot be judged.
pub fn guard(payload: &Payload, environment: &Environment) -> Result<()> {
    if matches!(payload.tool, Tool::Other) {
        return Ok(());
    }

    let mut environment = environment.clone();
    environment.narrowing.agent_type = payload.agent_type.clone();
    environment.folder = environment.real_path(payload.folder.as_deref().unwrap_or(".".as_ref()));
    let Some(start) = payload.call_folder.as_ref().map(|folder| environment.real_path(folder))
    else {
        return guard_at(&environment, &environment.folder, &payload.tool);
    };

    // A worker does not become the owner by naming another folder for one call.
    if !matches!(locate(&environment.folder), Ok(Some(location)) if !location.is_linked()) {
        guard_at(&environment, &start, &payload.tool)?;
    }
    guard_at(&Environment { folder: start.clone(), ..environment }, &start, &payload.tool)
}

/// The repository environment a folder; from a worktree's submodule, the worktree.
fn locate(folder: &Path) -> Result<Option<Location>> {
    let found = Location::find(folder, &[])?;
    let module = found.as_ref().filter(|found| found.git_dir.iter().any(|part| part == "modules"));
    let above = module.and_then(|module| locate(module.root.as_ref()?.parent()?).ok()?);
    Ok(above
        .filter(|above| module.is_some_and(|module| module.git_dir.starts_with(&above.git_dir)))
        .or(found))
}

fn guard_at(environment: &Environment, start: &Path, tool: &Tool) -> Result<()> {
    let session = match locate(&environment.folder).transpose() {
        Some(location) => location
            .and_then(|location| Session::at(location, environment))
            .map(Session::for_worker),
        None => return Ok(()),
    };

    let effects = effects(session.as_ref().ok(), environment, start, tool);
    if effects.as_ref().is_ok_and(|effects| {
        effects.steps.is_empty() && (effects.writes.is_empty() || session.is_err())
    }) {
        return Ok(());
    }

    let session = session?;
    let caller = session.unverified_caller();
    if caller.as_ref().is_ok_and(|caller| caller.policy.is_unrestricted(&caller.authority)) {
        return Ok(());
    }

    let effects = effects?;
    match caller.and_then(|caller| session.verify(&caller.policy).map(|()| caller)) {
        Ok(caller) => {
            refuse_on_error(assess_effects(&session, &caller, &effects)?.refusals).map(drop)
        }
        Err(_) if is_harmless_anyway(&session, &effects)? => Ok(()),
        Err(broken) => Err(broken),
    }
}

/// Under a broken policy no role is known. Plain edits still pass, and so does mending the policy
/// in the primary checkout.
fn is_harmless_anyway(session: &Session, effects: &Effects) -> Result<bool> {
    let here = &session.repo.here;
    let policy = Policy::defaults(Files::on_disk(here.root.as_ref().unwrap_or(&here.git_dir)));
    let mut needs = effects.needs();
    for write in &effects.writes {
        needs = Reach::of(&session.repo, write)?
            .iter()
            .try_fold(needs, |all, reach| reach.needs(&policy).map(|own| all | own))?;
    }
    Ok(if here.is_linked() { needs } else { needs.without(Capability::Policy) }.is_empty())
}

fn effects(
    session: Option<&Session>,
    environment: &Environment,
    start: &Path,
    tool: &Tool,
) -> Result<Effects> {
    match tool {
        Tool::Shell(line) => {
            let context = ShellContext {
                repo: session.map(|session| session.repo.clone()),
                folder: Some(start.to_owned()),
                home: environment.home.clone(),
                finishes_merge: session.is_some_and(finishes_merge),
            };
            shell::analyse(line, &context)
        }
        Tool::Edit(paths) => {
            let writes = paths.iter().map(|path| start.join(path));
            Ok(Effects { writes: writes.collect(), ..Effects::default() })
        }
        Tool::Other => Ok(Effects::default()),
    }
}

fn finishes_merge(session: &Session) -> bool {
    let repo = &session.repo;
    repo.here.checkout().filter(|checkout| checkout.merging().is_some()).is_some_and(|checkout| {
        let assignment = Assignment::of_worktree(repo, &checkout.git_dir).ok().flatten();
        assignment.is_some_and(|own| own.is_finishing_merge(&checkout))
    })
}

/// What `guard` would answer for a shell line, whatever the caller's role.
pub fn assess(session: &Session, caller: &Caller, line: &str) -> Result<Assessment> {
    assess_effects(
        session,
        caller,
        &effects(
            Some(session),
            &session.environment,
            &session.environment.folder,
            &Tool::Shell(line.to_owned()),
        )?,
    )
}

fn assess_effects(session: &Session, caller: &Caller, effects: &Effects) -> Result<Assessment> {
    let mut assessment = Assessment { needs: Capabilities::NONE, refusals: Vec::new() };
    for step in &effects.steps {
        assessment.need(caller, step.needs, || format!("`{}`", step.command));
        match &step.folder {
            Some(folder)
                if *folder == session.environment.folder
                    || !reach::is_other_checkout(&session.repo, folder) => {}
            Some(folder) => assessment.need(caller, Capability::Outside.into(), || {
                format!(
                    "`{}` would run in {}, and",
                    step.command,
                    disk::real_path(folder).display()
                )
            }),
            None => assessment.need(caller, Capability::Outside.into(), || {
                format!("`{}` would run in a folder that is not known yet, and so", step.command)
            }),
        }
    }

    for branch in &effects.pushes {
        assessment.refusals.extend(session.push_refusal(caller, branch)?);
    }

    for write in &effects.writes {
        for reach in Reach::of(&session.repo, write)? {
            assessment.need(caller, reach.needs(&caller.policy)?, || {
                format!("changing {}", reach.path.display())
            });
            let denied = reach
                .inside
                .as_ref()
                .map(|path| caller.policy.deny_paths_refusal(&caller.authority, path));
            assessment.refusals.extend(
                denied.flatten().map(|finding| {
                    finding.hint("leave the file as it is, and report what it needs")
                }),
            );
        }
    }

    Ok(assessment)
}

impl Assessment {
    /// Each capability is refused once, for the first thing that needs it.
    fn need(&mut self, caller: &Caller, needs: Capabilities, subject: impl Fn() -> String) {
        for capability in needs.without(self.needs).iter() {
            let explain = |refusal: Finding| Finding {
                message: format!("{}: {} needs `{capability}`", refusal.message, subject()),
                ..refusal
            };
            self.refusals.extend(caller.refusal(capability).map(explain));
        }
        self.needs = self.needs | needs;
    }
}
