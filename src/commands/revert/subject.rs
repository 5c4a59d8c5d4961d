//! The landing that `revert` is about, and whose it is.

use std::path::Path;

use crate::finding::{Code, Finding, Result, hint, refuse_on_error};
use crate::git::Repo;
use crate::session::Session;
use crate::store::{Assignment, Former, Landing, Name};
use crate::worktree::{Worktree, landing_in_force, state};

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
            Err(error) => (reaped(repo, name)?.ok_or(error)?, true),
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

        for landing in assignment.landings.iter().rev() {
            if let Some(tip) = repo.tip(&landing.target)?
                && landing.counts_in(repo, tip)?
                && landing.has_change(repo)
            {
                return Ok(Self { landing: landing.clone(), worktree, assignment, is_reaped });
            }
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

fn reaped(repo: &Repo, name: &Path) -> Result<Option<Worktree>> {
    let Ok(name) = Name::new(&name.to_string_lossy().replace('/', "-")) else { return Ok(None) };
    let former = Former::named(repo, &name)?;
    former.map(|former| Worktree::of_assignment(repo, former.assignment)).transpose()
}
