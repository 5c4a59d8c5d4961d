//! `land`: bringing verified work to its target.

mod batch;
mod due;
mod landing;
pub(super) mod merge;
mod message;
pub(super) mod verify;

use std::cell::RefCell;
use std::path::PathBuf;

use super::reap;
use super::shared::gate::{Gate, Verification};
use super::shared::upstream;
use crate::finding::{Code, Finding, Result, Severity, refuse_on_error};
use crate::git::{Branch, Strategy};
use crate::steps::{Action, Done, DoneKind};
use crate::transaction::{Owner, Transaction};
use crate::worktree::{Judgement, State, Worktree, problems, stack, state};
use due::Due;
use landing::{Landing, SingleLanding};

pub use verify::Override;

#[derive(PartialEq)]
pub enum Selection {
    Named(Vec<PathBuf>),
    All,
    /// Those whose workers have reported that they are done.
    Ready,
}

pub struct Request {
    pub selection: Selection,
    pub into: Option<String>,
    pub accept: Vec<Override>,
    pub strategy: Option<Strategy>,
    /// For the merge or squash commit.
    pub message: Option<String>,
    pub verification: Verification,
    pub fetch: bool,
    pub batch: bool,
    pub reap: bool,
}

/// One run of `land`.
struct Lander<'t> {
    transaction: &'t Transaction<'t>,
    request: &'t Request,
    gate: &'t Gate<'t>,
}

/// A worktree that is to land.
#[derive(Clone)]
struct Queued {
    worktree: Worktree,
    /// Where, if not on its assigned target.
    into: Option<Branch>,
}

enum Prepared {
    Landing(Box<Landing>),
    /// Its work is in the target already. With the warnings about it.
    Landed(Box<Judgement>, Vec<Finding>),
}

pub fn run<'t>(transaction: &'t Transaction<'t>, request: &Request) -> Result<()> {
    let Owner { repo, ref caller, .. } = transaction.owner;
    refuse_on_error(problems::flipped_primary(repo, &caller.policy))?;

    let gate = Gate::new(transaction, &request.verification);
    let lander = Lander { transaction, request, gate: &gate };
    let batch = RefCell::new(Vec::new());

    // A dry run has no gate to share, and plans each on the one before anyway.
    let is_batch = request.batch && transaction.mode().choose(|| false, || true);
    lander.select(|queued| {
        if !is_batch {
            return lander.land_alone(&queued);
        }
        batch.borrow_mut().push(queued);
        Ok(())
    })?;

    batch::run(&lander, batch.into_inner());
    Ok(())
}

impl Lander<'_> {
    /// Hands each worktree that is meant to `take`, after the one that it is stacked on.
    fn select(&self, take: impl Fn(Queued) -> Result<()>) -> Result<()> {
        let Self { transaction, request, .. } = *self;
        let Transaction { session, repo, .. } = transaction;
        let into = request.into.as_ref().map(|into| repo.named_branch(into)).transpose()?;

        let named = if let Selection::Named(names) = &request.selection { &names[..] } else { &[] };
        upstream::attend_for(transaction, named, into.as_ref(), request.fetch)?;

        if let Selection::Named(names) = &request.selection {
            let mut names = names.clone();
            stack::parents_first(repo, &mut names, |name| name.display().to_string())?;
            transaction.each(
                &names,
                |name| name.display().to_string(),
                |name| {
                    if request.reap && transaction.was_recovered(name, &[Action::Reaped]) {
                        return Ok(());
                    }
                    take(Queued { worktree: Worktree::find(session, name)?, into: into.clone() })
                },
            );
            return Ok(());
        }

        let mut all = Worktree::all(session)?;
        stack::parents_first(repo, &mut all, |worktree| worktree.name.clone())?;
        transaction.each(
            &all,
            |worktree| worktree.name.clone(),
            |listed| {
                // Another owner may have reaped it while the gate ran.
                let Ok(worktree) = listed.found_again(repo) else { return Ok(()) };
                // Here `--into` is only for the unassigned.
                let into = into.clone().filter(|_| worktree.assignment.is_none());
                match due::judge(session, &worktree, into.as_ref(), &request.selection)? {
                    Due::Now => take(Queued { worktree, into })?,
                    Due::Not(why) => {
                        transaction.remark(why.map(|why| why.with_severity(Severity::Note)))
                    }
                }
                Ok(())
            },
        );
        Ok(())
    }

    /// Judges the worktree as it is now, and plans its landing.
    fn prepare(&self, queued: &Queued) -> Result<Prepared> {
        let Transaction { session, repo, .. } = self.transaction;
        let worktree = queued.worktree.refreshed(repo);
        let target = queued.into.as_ref().or(worktree.assigned_target());
        if queued.into.is_none() {
            refuse_on_error(worktree.lost_target(repo))?;
        }

        let judged = state::judge(session, &worktree, target)?;
        if target.is_none() {
            return Err(no_target(&worktree, &judged).into());
        }
        let mut objections = verify::objections(session, &worktree, &judged, &self.request.accept)?;
        objections.extend(verify::out_of_turn(session, &worktree, &judged)?);
        let warnings = refuse_on_error(objections)?;

        if judged.work != State::Unlanded {
            return Ok(Prepared::Landed(Box::new(judged), warnings));
        }
        let landing = Landing::plan(session, worktree, judged, self.request, warnings)?;
        Ok(Prepared::Landing(Box::new(landing)))
    }

    fn land_alone(&self, queued: &Queued) -> Result<()> {
        let target = match self.prepare(queued)? {
            Prepared::Landing(landing) => {
                let target = landing.merge.judged.target.clone();
                let gate_state = self.gate.before(&target)?;
                self.transaction.carry_out(&SingleLanding { landing: *landing, gate_state })?;
                target
            }
            Prepared::Landed(judged, warnings) => {
                let is_ancestor = judged.drift.ahead.is_empty();
                let kind = DoneKind::AlreadyLanded { target: judged.target.clone(), is_ancestor };
                let done = Done::to(&queued.worktree, kind);
                self.transaction.remark(warnings);
                self.transaction.record(Done { commit: Some(judged.target_tip), ..done });
                judged.target
            }
        };
        self.reap(&queued.worktree, &target)
    }

    fn reap(&self, worktree: &Worktree, target: &Branch) -> Result<()> {
        if !self.request.reap {
            return Ok(());
        }
        reap::run_after_landing(self.transaction, worktree, target)
    }

    /// Adds findings about one worktree to the report.
    fn remark_on(&self, name: &str, findings: Vec<Finding>) {
        self.transaction.remark(findings.into_iter().map(|finding| finding.about(name)));
    }
}

fn no_target(worktree: &Worktree, judged: &Judgement) -> Finding {
    Finding::error(Code::Unassigned, "it has no assignment, so its target is not known")
        .hint(format!("`{}`", judged.land_command(worktree)))
}
