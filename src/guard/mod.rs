//! A host's payload in, allow or deny out.

mod assess;
mod effects;
mod explain;
pub mod git_hooks;
pub mod install;
mod reach;

use std::path::{Path, PathBuf};

use crate::base::capability::Capability;
use crate::finding::{Result, refuse_on_error};
use crate::git::{Files, Location};
use crate::hosts::{Agent, Dialect, Payload, Tool};
use crate::policy::{Policy, Started};
use crate::shell::Effects;
use crate::task::session::{Caller, Environment, Session};
use crate::task::store::running;
use reach::Reach;

pub use explain::{Explanation, explain};

/// One tool call.
struct ToolCall<'a> {
    agent: &'a Agent,
    tool: &'a Tool,
    /// Where it runs.
    folder: PathBuf,
}

/// Refuses a call that the caller's roles forbid, or that cannot be judged. Those are the role of
/// the place where its host was started, of its agent type, and of the worktree that it acts in.
pub fn guard(payload: &Payload, environment: &Environment) -> Result<()> {
    let Payload { agent, call_folder, tool } = payload;
    if matches!(tool, Tool::Other) {
        return Ok(());
    }

    let mut here = environment.clone();
    here.narrowing.agent_type = agent.kind.clone();
    let stands_in = environment.real_path(agent.folder.as_deref().unwrap_or(".".as_ref()));
    here.folder = call_folder
        .as_ref()
        .map_or(stands_in.clone(), |folder| environment.real_path(&stands_in.join(folder)));
    let call = ToolCall { agent, tool, folder: here.folder.clone() };

    let started_in = match agent.dialect {
        Dialect::Claude => (environment.folder_variable)("CLAUDE_PROJECT_DIR"),
        Dialect::Codex => Some(environment.folder.clone()),
        Dialect::Cursor => agent.workspace.clone(),
        Dialect::Copilot | Dialect::Gemini => None,
    };
    let start = Environment {
        folder: started_in.map_or(stands_in, |folder| environment.real_path(&folder)),
        ..here.clone()
    };
    if start.folder != here.folder {
        here.narrowing.started = call.judge_at_start(&start)?;
    }
    call.judge_at(&here)
}

/// The repository around a folder; from a worktree's submodule, the worktree.
fn locate(folder: &Path) -> Result<Option<Location>> {
    let found = Location::find(folder, &[])?;
    let module = found.as_ref().filter(|found| found.git_dir.iter().any(|part| part == "modules"));
    let above = module.and_then(|module| locate(module.root.as_ref()?.parent()?).ok()?);
    Ok(above
        .filter(|above| module.is_some_and(|module| module.git_dir.starts_with(&above.git_dir)))
        .or(found))
}

impl ToolCall<'_> {
    /// A worker does not become the owner by going to another folder, so the call is judged from
    /// where it was started too. Only for one that was sent to a worktree is that just a further role.
    fn judge_at_start(&self, start: &Environment) -> Result<Option<Started>> {
        if let (Ok(Some(home)), Ok(Some(here))) = (locate(&start.folder), locate(&self.folder))
            && home.common_dir == here.common_dir
        {
            if home.git_dir == here.git_dir {
                return Ok(None);
            }
            if !home.is_linked() {
                return Ok(Some(Started::InPrimary));
            }
            if here.root.is_some_and(|root| self.agent.is_isolated_in(&root)) {
                let authority = Session::at(home, start)?.unverified_caller()?.authority;
                return Ok(Some(Started::As(authority.role)));
            }
        }
        self.judge_at(start).map(|()| None)
    }

    /// By the role of the checkout that `environment` stands in.
    fn judge_at(&self, environment: &Environment) -> Result<()> {
        let Some(location) = locate(&environment.folder).transpose() else { return Ok(()) };
        if let Ok(location) = &location {
            running::end_wait_for_guard(&location.git_dir);
        }
        let session = location
            .and_then(|location| Session::at(location, environment))
            .map(Session::for_worker);

        let effects = effects::of(session.as_deref().ok(), environment, &self.folder, self.tool);
        if effects.as_ref().is_ok_and(|effects| {
            effects.steps.is_empty() && (effects.writes.is_empty() || session.is_err())
        }) {
            return Ok(());
        }

        let session = session?;
        let caller = session.unverified_caller();
        let effects = match (effects, &caller) {
            (Ok(effects), Ok(caller)) if self.agent.is_subagent() => {
                self.judge_visits(&session, caller, effects)?
            }
            (Err(_), Ok(caller)) if caller.policy.is_unrestricted(&caller.authority) => {
                return Ok(());
            }
            (effects, _) => effects?,
        };
        judge(&session, caller, &effects)
    }

    /// Judges what a subagent does in other worktrees by their rules. Returns what is left for its
    /// own place to judge: from the primary checkout, not the work in one that is assigned to its role.
    fn judge_visits(
        &self,
        session: &Session,
        caller: &Caller,
        mut effects: Effects,
    ) -> Result<Effects> {
        for visited in effects::other_worktrees(&session.repo, &effects) {
            let folder = visited.root.clone().unwrap_or(visited.git_dir.clone());
            let (there, elsewhere) = effects::split(&session.repo, &effects, &visited);
            let away =
                Session::at(visited, &Environment { folder, ..session.environment.clone() })?
                    .for_worker();

            let guest = away.unverified_caller();
            let role = guest.as_ref().ok().and_then(|guest| Some(&guest.assignment.as_ref()?.role));
            let is_sent = caller.authority.roles.iter().any(|(held, _)| Some(held) == role);
            judge(&away, guest, &there)?;
            if is_sent && !session.repo.here.is_linked() {
                effects = elsewhere;
            }
        }
        Ok(effects)
    }
}

fn judge(session: &Session, caller: Result<Caller>, effects: &Effects) -> Result<()> {
    if caller.as_ref().is_ok_and(|caller| caller.policy.is_unrestricted(&caller.authority)) {
        return Ok(());
    }

    match caller.and_then(|caller| session.verify(&caller.policy).map(|()| caller)) {
        Ok(caller) => {
            refuse_on_error(assess::effects(session, &caller, effects)?.refusals).map(drop)
        }
        Err(_) if is_harmless_anyway(session, effects)? => Ok(()),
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
            .try_fold(needs, |all, reach| reach.needs(&policy).map(|more| all | more))?;
    }
    Ok(if here.is_linked() { needs } else { needs.without(Capability::Policy) }.is_empty())
}
