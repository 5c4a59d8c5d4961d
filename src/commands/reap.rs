//! `reap`: removing the worktrees that may go, and saying why each other one stays.

use std::path::PathBuf;

use super::shared::removable::Asked;
use super::shared::{teardown, upstream};
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{Branch, Checkout, Dirt, Link, Scope};
use crate::policy::Phase;
use crate::project_commands::{self, Variables};
use crate::session::Session;
use crate::steps::{Action, Done, DoneKind, Kept, Removal, gate_checkout, receipt};
use crate::store::{Cause, GateMark, Shelf, gate};
use crate::transaction::{Plan, Transaction};
use crate::worktree::{State, Worktree, state};

pub struct Request {
    /// With [`Asked::Sweep`] there are none, and every worktree is considered.
    pub names: Vec<PathBuf>,
    pub asked: Asked,
    pub tears_down: bool,
    pub fetch: bool,
}

struct Reaping {
    worktree: Worktree,
    removal: Removal,
    has_shelved_edits: bool,
}

struct GateRemoval(Checkout);

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let Request { ref names, asked, tears_down, fetch } = *request;
    upstream::attend_for(transaction, names, None, fetch)?;
    let clear =
        |worktree: &Worktree| teardown::clear(transaction, worktree, asked, None, tears_down);

    if asked == Asked::Sweep {
        transaction.each(
            &Worktree::all(session)?,
            |worktree| worktree.name.clone(),
            |worktree| remove_or_keep(transaction, clear(&worktree.refreshed(repo))),
        );
    }

    transaction.each(
        names,
        |name| name.display().to_string(),
        |name| {
            if transaction.was_recovered(name, &[Action::Reaped, Action::Abandoned]) {
                return Ok(());
            }

            let (worktree, dirt) = clear(&Worktree::find(session, name)?)?;
            let cause = if asked == Asked::Abandon { Cause::Abandoned } else { Cause::Reaped };
            transaction.carry_out(&plan(session, worktree, dirt, cause)?)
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
    let worktree = worktree.refreshed(transaction.repo);
    remove_or_keep(
        transaction,
        teardown::clear(transaction, &worktree, Asked::Named, Some(target), true),
    )
}

/// Whether a linked worktree has neither a commit nor an edit of its own.
pub fn is_idle(session: &Session, checkout: &Checkout) -> Result<bool> {
    let repo = &session.repo;
    let worktree = Worktree::of_checkout(repo, checkout.clone());
    Ok(state::judge(session, &worktree, None)?.state() == State::Empty
        && repo.dirt(checkout, Scope::Quick)?.paths().is_empty())
}

/// `reap --gate`.
pub fn run_on_gate(transaction: &Transaction<'_>, tears_down: bool) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    transaction.take_gate()?;
    let Some(checkout) = gate_checkout::find(repo)? else { return Ok(()) };

    if tears_down
        && checkout.link() == Link::Sound
        && GateMark::read(repo, &checkout)?.set_up.is_some()
    {
        let target = project_commands::usual_branch(session)?;
        if let Some(configured) = project_commands::find(session, &target, Phase::Teardown, None)? {
            let command = configured.trusted()?;
            let variables = Variables::new(repo, gate::NAME, &target)?;
            let hint = "`git msd reap --gate --no-teardown` removes it as it is";
            transaction
                .unlocked(|| command.run(session, &checkout.root, &variables))
                .map_err(|error| error.with_hint_for(Code::TeardownFailed, hint.into()))?;
        }
    }
    transaction.carry_out(&GateRemoval(checkout))
}

fn remove_or_keep(
    transaction: &Transaction<'_>,
    cleared: Result<(Worktree, Option<Dirt>)>,
) -> Result<()> {
    match cleared {
        Ok((worktree, dirt)) => {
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
        Code::UntrustedCommands | Code::TeardownFailed => Severity::Error,
        _ => Severity::Warning,
    };
    finding.prefixed("kept: ").with_severity(severity)
}

fn plan(
    session: &Session,
    worktree: Worktree,
    dirt: Option<Dirt>,
    cause: Cause,
) -> Result<Reaping> {
    let removal = Removal::new(session, &worktree, dirt.as_ref(), cause)?;
    let shelf = worktree.checkout.as_ref().and_then(|own| Shelf::read(&session.repo, own).ok());
    let has_shelved_edits = shelf.is_some_and(|shelf| !shelf.commits.is_empty());
    Ok(Reaping { worktree, removal, has_shelved_edits })
}

impl Reaping {
    fn done(&self, kept: Kept) -> Done {
        Done::to(&self.worktree, DoneKind::Removed { cause: self.removal.entry.cause, kept })
    }
}

impl Plan for Reaping {
    fn warnings(&self) -> Vec<Finding> {
        if !self.has_shelved_edits {
            return Vec::new();
        }

        let hint =
            format!("`{}`, and there `git msd shelve --back`", self.worktree.command("restore"));
        vec![
            Finding::warning(Code::Dirty, "it has shelved edits, which go to the trash").hint(hint),
        ]
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        Ok(self.done(self.removal.preview(&session.repo)))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        // Work may have landed by a pull request, and once it is gone nothing shows that.
        let has_landed = || {
            let judged = state::judge(transaction.session, &self.worktree, None);
            judged.is_ok_and(|judged| judged.work == State::Landed)
        };
        receipt::tell_children(transaction.repo, &self.worktree, has_landed)?;
        Ok(self.done(transaction.remove(&self.removal)?))
    }
}

impl Plan for GateRemoval {
    fn preview(&self, _: &Session) -> Result<Done> {
        Ok(Done {
            path: Some(self.0.root.clone()),
            ..Done::named(gate::NAME, DoneKind::GateRemoved)
        })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        gate_checkout::remove(&self.0)?;
        self.preview(transaction.session)
    }
}
