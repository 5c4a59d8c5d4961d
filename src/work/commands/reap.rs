//! `reap`: removing the worktrees that may go, and saying why each other one stays.

use std::path::PathBuf;

use crate::base::processes;
use crate::finding::{Code, Finding, Next, Result, Severity, hint};
use crate::git::{Branch, Checkout, Dirt, Link, Scope};
use crate::policy::Phase;
use crate::project_commands::{self, Variables};
use crate::task::session::Session;
use crate::task::store::{Cause, GateMark, Shelf, gate, running};
use crate::work::landing::{Selection, remember, upstream};
use crate::work::lifecycle::removable::{self, Asked};
use crate::work::lifecycle::teardown;
use crate::work::steps::{Action, Done, DoneKind, Effects, Kept, Removal, detail, gate_checkout};
use crate::work::transaction::{Plan, Transaction};
use crate::work::worktree::{State, Worktree, state};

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
    let selection =
        if asked == Asked::Sweep { Selection::All } else { Selection::Named(names.clone()) };
    upstream::attend_for(transaction, &selection, None, fetch)?;
    let clear =
        |worktree: &Worktree| teardown::clear(transaction, worktree, asked, None, tears_down);

    if asked == Asked::Sweep {
        transaction.each(
            &Worktree::all(session)?,
            |worktree| worktree.name.clone(),
            |listed| match listed.found_again(repo) {
                Ok(worktree) => remove_or_keep(transaction, clear(&worktree)),
                // Another owner has removed it while a `teardown` ran.
                Err(_) => Ok(()),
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
    // Another owner may have removed it while a hook ran.
    let Ok(worktree) = worktree.found_again(transaction.repo) else { return Ok(()) };
    if transaction.is_dry_run()
        && state::judge(transaction.session, &worktree, Some(target))?.work.state != State::Landed
    {
        let dirt = removable::check(transaction.session, &worktree, Asked::Abandon, Some(target));
        return remove_or_keep(transaction, dirt.map(|dirt| (worktree, dirt)));
    }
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
        && GateMark::read(repo, &checkout)?.needs_teardown
    {
        let target = project_commands::usual_branch(session)?;
        if let Some(configured) = project_commands::find(session, &target, Phase::Teardown, None)? {
            let command = configured.trusted()?;
            let variables = Variables::new(repo, gate::NAME, &target)?;
            let hint = hint!("`{}` removes it as it is", Next::owner("reap --gate --no-teardown"));
            if !transaction.is_dry_run() {
                transaction
                    .unlocked(|| command.run_in_gate(session, &checkout, &variables))
                    .map_err(|error| error.with_hint_for(Code::TeardownFailed, hint))?;
            }
        }
    }
    if !transaction.is_dry_run() {
        running::stop_unfinished_command(repo, &checkout.git_dir)?;
        processes::stop(|| running::servers(repo, &checkout.git_dir));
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
        Code::Unlanded | Code::Empty | Code::Personal | Code::Returned | Code::ProtectedBranch => {
            Severity::Note
        }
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
    let shelf = worktree
        .checkout
        .as_ref()
        .and_then(|checkout| Shelf::read(&session.repo, &checkout.git_dir).ok());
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

        let hint = hint!(
            "`{}`, and there `{}`",
            self.worktree.command("restore"),
            Next::worker("shelve --back")
        );
        vec![
            Finding::warning(Code::Dirty, "it has shelved edits, which go to the trash").hint(hint),
        ]
    }

    fn preview(&self, transaction: &Transaction<'_>) -> Result<Done> {
        Ok(self.done(self.removal.preview(transaction.repo)))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        remember::landings(transaction, &self.worktree, &self.removal.entry.history.landings)?;
        Ok(self.done(transaction.remove(&self.removal)?))
    }
}

impl Plan for GateRemoval {
    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        Ok(Done {
            path: Some(self.0.root.clone()),
            ..Done::named(gate::NAME, DoneKind::GateRemoved)
        })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        gate_checkout::remove(&self.0)?;
        let done = self.preview(transaction)?;
        transaction.store(gate::NAME, Effects::of_event(detail::event(&done)))?;
        Ok(done)
    }
}
