//! `align`: a fast-forward of the caller's own worktree, or no change at all.

use serde::Serialize;

use crate::base::capability::Capability;
use crate::finding::{Code, Context, Finding, Next, Result, Who, hint, refuse_on_error};
use crate::git::{Dirt, Oid};
use crate::policy::Lesson;
use crate::task::Mode;
use crate::task::session::Session;
use crate::task::store::EventKind;
use crate::work::steps::{Effects, HeadMove, submodules};
use crate::work::worktree::{Base, WorkerCheck, Worktree, problems, reflog};

#[derive(Serialize)]
pub struct Report {
    /// False only where a dry run would move it: a script must not take that for the move itself.
    pub aligned: bool,
    pub head: Oid,
    pub dry_run: bool,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

struct Alignment {
    /// It may go to where HEAD already is.
    head_move: HeadMove,
    findings: Vec<Finding>,
}

pub fn run(session: &Session, revision: Option<&str>, mode: Mode) -> Result<Report> {
    let Alignment { head_move, mut findings } = plan(session, revision)?;
    let head = head_move.to;
    let is_there = head_move.from.commit == Some(head);
    let aligned = is_there || !mode.is_dry_run();
    if aligned && !is_there {
        findings.extend(apply(session, head_move)?);
    }

    Ok(Report { aligned, head, dry_run: mode.is_dry_run(), findings })
}

fn plan(session: &Session, revision: Option<&str>) -> Result<Alignment> {
    let mut check = WorkerCheck::begin(session, None)?;
    check.findings.extend(check.caller.refusal(Capability::Align));
    check.attempt(WorkerCheck::check_branch);
    check.attempt(WorkerCheck::check_operation);
    check.attempt(WorkerCheck::check_clean);
    let to = check.attempt(|check| destination(check, revision));

    let findings = refuse_on_error(check.findings)?;
    let to = to.context("the base could not be verified")?;
    let head_move = HeadMove::fast_forward(&check.checkout, check.caller.head, to);
    if head_move.from.commit != Some(to) {
        refuse_on_error(head_move.obstacles(&session.repo, &Dirt::default())?)?;
    }
    Ok(Alignment { head_move, findings })
}

/// A worker may not write to the owner's journal, so this move is made without it. Returns the warnings.
fn apply(session: &Session, head_move: HeadMove) -> Result<Vec<Finding>> {
    let name = head_move.checkout.id();
    let head_move = head_move.begin(&session.repo)?;
    head_move.run(session, &name, reflog::ALIGN_ACTION, None)?;
    let worktree = Worktree::of_checkout(&session.repo, head_move.checkout.clone());
    let detail = format!("to {}", head_move.to.short());
    Effects::of_report(&worktree, EventKind::Aligned, &detail).apply(&session.repo)?;

    // Where a host makes the worktrees, no owner's command may have run yet.
    session.note_verified();
    let changes = session.repo.changes(head_move.from.commit, head_move.to)?;
    submodules::follow(&session.repo, &head_move.checkout, &changes)
}

/// The base, or HEAD itself if that already holds it.
fn destination(check: &mut WorkerCheck<'_>, revision: Option<&str>) -> Result<Oid> {
    let repo = &check.session.repo;
    let head = check.head()?;
    let base = match revision {
        Some(revision) => Base::named(repo, revision)?,
        None => check.own_base("align")?,
    };

    let to = if repo.contains(head, base.commit)? {
        head
    } else if repo.contains(base.commit, head)? {
        base.commit
    } else {
        return Err(no_fast_forward(check, head, &base)?.into());
    };

    if let Some(assignment) = &check.caller.assignment
        && !repo.contains(to, assignment.basis.base)?
    {
        let message =
            format!("{} lacks the assigned base {}", base.name, assignment.basis.base.short());
        let finding = Finding::error(Code::BaseMismatch, message);
        return Err(finding
            .hint(hint!("`{}` goes to the assigned base", Next::worker("align")))
            .into());
    }
    if to != base.commit {
        let relation = problems::relation(repo, head, base.commit)?;
        check.findings.push(Finding::warning(
            Code::Ahead,
            format!("HEAD holds {} and {relation}", base.name),
        ));
    }
    Ok(to)
}

fn no_fast_forward(check: &WorkerCheck<'_>, head: Oid, base: &Base) -> Result<Finding> {
    let repo = &check.session.repo;
    if repo.is_shallow() && repo.merge_base(head, base.commit)?.is_none() {
        let message =
            format!("this shallow clone lacks the history between HEAD and {}", base.name);
        return Ok(Finding::error(Code::Shallow, message)
            .hint(Next::new(Who::Owner, "git fetch --unshallow")));
    }

    let relation = problems::relation(repo, head, base.commit)?;
    let message = format!("HEAD cannot be fast-forwarded to {}: it {relation}", base.name);
    let record = check.caller.policy.lesson(Lesson::NoSelfRepair);
    Ok(Finding::error(Code::Diverged, message).citing(record).hint(check.owner_hint(base)))
}
