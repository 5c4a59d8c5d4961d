//! `repair --recreate`: the worktree goes to the trash, and is made afresh at its base.

use crate::commands::shared::removable::{self, Asked};
use crate::finding::{Code, Finding, Result};
use crate::session::Session;
use crate::steps::{Creation, Deed, Done, Kept, Removal};
use crate::store::{Assignment, Cause};
use crate::transaction::{Owner, Plan, Transaction};
use crate::worktree::Worktree;

pub struct Recreation<'w> {
    worktree: &'w Worktree,
    removal: Removal,
    assignment: Assignment,
}

pub fn plan<'w>(
    owner: &Owner<'_>,
    worktree: &'w Worktree,
    assignment: Assignment,
) -> Result<Recreation<'w>> {
    let Owner { session, repo, .. } = *owner;
    let dirt = removable::check(session, worktree, Asked::Abandon, None)?;
    let removal = Removal::new(session, worktree, dirt.as_ref(), Cause::Repaired)?;

    if let Some(branch) = &assignment.branch
        && removal.entry.branch.is_none()
        && repo.tip(branch)?.is_some()
    {
        let message = format!("{branch} is checked out in another worktree");
        return Err(Finding::error(Code::InUse, message).into());
    }

    let path = worktree.path().unwrap_or(&assignment.path).to_owned();
    if worktree.checkout.is_none() && !repo.is_free(&path)? {
        let message = format!("something else is now at {}", path.display());
        return Err(Finding::error(Code::Exists, message).into());
    }

    let time = session.environment.now.as_second();
    let assignment = Assignment { path, time, mark: None, seen: owner.seen()?, ..assignment };
    Ok(Recreation { worktree, removal, assignment })
}

impl Recreation<'_> {
    fn done(&self, kept: Kept) -> Done {
        let deed = Deed::Recreated { base: self.assignment.base, kept };
        Done { branch: self.assignment.branch.clone(), ..Done::to(self.worktree, deed) }
    }
}

impl Plan for Recreation<'_> {
    fn preview(&self, session: &Session) -> Result<Done> {
        Ok(self.done(self.removal.preview(&session.repo)?))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let kept = transaction.remove(&self.removal)?;
        transaction.create(&Creation::new(transaction.repo, self.assignment.clone(), true))?;
        Ok(self.done(kept))
    }
}
