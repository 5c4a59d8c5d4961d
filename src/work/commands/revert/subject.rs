//! The landing that `revert` is about, and whose it is.

use std::path::Path;

use crate::finding::{Code, Finding, Result, hint, refuse_on_error};
use crate::git::Repo;
use crate::task::session::Session;
use crate::task::store::{Assignment, Former, Landing, Name};
use crate::work::worktree::{Worktree, landing_in_force, state};

pub struct Subject {
    /// For one that was reaped, what is known of it.
    pub worktree: Worktree,
    pub assignment: Assignment,
    pub is_reaped: bool,
    /// The newest that its target contains.
    pub landing: Landing,
}

impl Subject {
    pub fn find(session: &Session, name: &Path) -> Result<Self> {
        let repo = &session.repo;
        let (worktree, is_reaped) = match Worktree::find(session, name) {
            Ok(worktree) => (worktree, false),
            Err(error) => {
                let former = reaped(repo, name)?.ok_or(error)?;
                (Worktree::of_assignment(repo, former)?, true)
            }
        };

        refuse_on_error(worktree.problems.clone())?;
        let Some(mut assignment) = worktree.assignment.clone() else {
            let hint = hint!("`{}` first", worktree.command("adopt"));
            return Err(Finding::error(
                Code::Unassigned,
                "it has no assignment, so it cannot be given its work back",
            )
            .hint(hint)
            .into());
        };
        if !is_reaped {
            assignment.landings = state::judge(session, &worktree, None)?.work.landings;
        }

        if let Some(landing) = last_landing(repo, &assignment)?.cloned() {
            return Ok(Self { landing, worktree, assignment, is_reaped });
        }
        if let Some(earlier) = reaped(repo, Path::new(assignment.name.as_str()))?
            && let Some(landing) = last_landing(repo, &earlier)?
        {
            let message = format!(
                "it has not landed; {} is the landing of an earlier worktree of that name",
                landing.result.short()
            );
            let hint = hint!(
                "to back that out, free the name with `{}`, then `{}`",
                worktree.command("reap"),
                worktree.command("revert")
            );
            return Err(Finding::error(Code::NotFound, message).hint(hint).into());
        }
        let message =
            format!("{} has no landing of {} to back out", assignment.target, worktree.name);
        Err(Finding::error(Code::NotFound, message)
            .hint(hint!("`{}` shows what has happened to it", worktree.command("log")))
            .into())
    }

    pub fn is_given_back(&self) -> bool {
        self.assignment.backed_out.contains(&self.landing.result)
    }

    /// Whether the target still has the landing's change.
    pub fn is_in_force(&self, repo: &Repo) -> Result<bool> {
        let tip = repo.require_tip(&self.landing.target)?;
        Ok(landing_in_force(repo, std::slice::from_ref(&self.landing), tip)?.is_some())
    }
}

fn last_landing<'a>(repo: &Repo, assignment: &'a Assignment) -> Result<Option<&'a Landing>> {
    for landing in assignment.landings.iter().rev() {
        if let Some(tip) = repo.tip(&landing.target)?
            && landing.counts_in(repo, tip)?
            && landing.has_change(repo)
        {
            return Ok(Some(landing));
        }
    }
    Ok(None)
}

/// The newest removed assignment of this name that has landed, or else the newest.
fn reaped(repo: &Repo, name: &Path) -> Result<Option<Assignment>> {
    let Ok(name) = Name::new(&name.to_string_lossy().replace('/', "-")) else { return Ok(None) };
    let all = Former::named(repo, &name)?;
    for former in &all {
        if last_landing(repo, &former.assignment)?.is_some() {
            return Ok(Some(former.assignment.clone()));
        }
    }
    Ok(all.into_iter().next().map(|former| former.assignment))
}
