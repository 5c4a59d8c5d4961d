//! `reap`: removing the worktrees that may go, and saying why each other one stays.

use std::path::PathBuf;

use super::shared::removable::{self, Asked};
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{Branch, Dirt};
use crate::session::Session;
use crate::steps::{Action, Deed, Done, Kept, Removal};
use crate::store::Cause;
use crate::transaction::{Plan, Transaction};
use crate::worktree::Worktree;

struct Reaping<'w> {
    worktree: &'w Worktree,
    removal: Removal,
}

/// With [`Asked::Sweep`] there are no names, and every worktree is considered.
pub fn run(transaction: &Transaction<'_>, names: &[PathBuf], asked: Asked) -> Result<()> {
    let session = transaction.session;
    if asked == Asked::Sweep {
        transaction.each(
            &Worktree::all(session)?,
            |worktree| worktree.name.clone(),
            |worktree| {
                let worktree = worktree.refreshed(transaction.repo);
                remove_or_keep(
                    transaction,
                    &worktree,
                    removable::check(session, &worktree, asked, None),
                )
            },
        );
    }

    transaction.each(
        names,
        |name| name.display().to_string(),
        |name| {
            if transaction.was_recovered(name, &[Action::Reaped, Action::Abandoned]) {
                return Ok(());
            }

            let worktree = Worktree::find(session, name)?;
            let dirt = removable::check(session, &worktree, asked, None)?;
            let cause = if asked == Asked::Abandon { Cause::Abandoned } else { Cause::Reaped };
            transaction.carry_out(&plan(session, &worktree, dirt, cause)?)
        },
    );
    Ok(())
}

/// After `land --reap`. The work has landed whether or not the worktree can go.
pub fn run_after_landing(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    target: &Branch,
) -> Result<()> {
    let session = transaction.session;
    remove_or_keep(
        transaction,
        worktree,
        removable::check(session, worktree, Asked::Named, Some(target)),
    )
}

fn remove_or_keep(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    checked: Result<Option<Dirt>>,
) -> Result<()> {
    match checked {
        Ok(dirt) => {
            transaction.carry_out(&plan(transaction.session, worktree, dirt, Cause::Reaped)?)
        }
        Err(error) => {
            transaction.remark(error.findings().into_iter().map(kept));
            Ok(())
        }
    }
}

/// That work in flight stays is the normal course of things, and no error.
fn kept(finding: Finding) -> Finding {
    let severity = match finding.code {
        Code::Unlanded | Code::Empty | Code::Personal | Code::ProtectedBranch => Severity::Note,
        _ => Severity::Warning,
    };
    finding.prefixed("kept: ").with_severity(severity)
}

fn plan<'w>(
    session: &Session,
    worktree: &'w Worktree,
    dirt: Option<Dirt>,
    cause: Cause,
) -> Result<Reaping<'w>> {
    Ok(Reaping { worktree, removal: Removal::new(session, worktree, dirt.as_ref(), cause)? })
}

impl Reaping<'_> {
    fn done(&self, kept: Kept) -> Done {
        Done::to(self.worktree, Deed::Removed { cause: self.removal.entry.cause, kept })
    }
}

impl Plan for Reaping<'_> {
    fn preview(&self, session: &Session) -> Result<Done> {
        Ok(self.done(self.removal.preview(&session.repo)))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        Ok(self.done(transaction.remove(&self.removal)?))
    }
}
