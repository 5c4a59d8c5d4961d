//! `align`: a fast-forward of the caller's own worktree, or no change at all.

use anyhow::Result;

use super::audit::ALIGN_ACTION;
use super::shift::Shift;
use super::verify::{Base, Footing};
use super::{Session, judge};
use crate::capability::Capability;
use crate::git::{Dirt, Move, Oid};
use crate::report::{Code, Finding, refuse_on_error};

pub struct Aligned {
    pub head: Oid,
    pub moved: bool,
    pub findings: Vec<Finding>,
}

pub fn align(session: &Session, revision: Option<&str>, dry_run: bool) -> Result<Aligned> {
    let mut footing = Footing::observe(session, None)?;
    footing.findings.extend(footing.caller.refusal(Capability::Align));
    footing.attempt(Footing::check_branch);
    footing.attempt(Footing::check_operation);
    footing.attempt(Footing::check_clean);
    let planned = footing.attempt(|footing| plan(footing, revision));
    let findings = refuse_on_error(std::mem::take(&mut footing.findings))?;
    let Some(to) = planned.flatten() else {
        return Ok(Aligned { head: footing.head()?, moved: false, findings });
    };

    let (repo, from) = (&session.repo, &footing.caller.head);
    let changes = repo.changes(from.commit, to)?;
    let shift = Shift { repo, checkout: &footing.checkout, from, changes: &changes };
    refuse_on_error(shift.obstacles(&Dirt::default())?)?;
    if dry_run {
        return Ok(Aligned { head: to, moved: true, findings });
    }
    let head = shift.run(&Move::FastForward, to, ALIGN_ACTION)?;
    // Where a host makes the worktrees, no owner's command may have run yet.
    session.note_verified();
    Ok(Aligned { head, moved: true, findings })
}

/// The commit to move to; `None` if HEAD already holds it.
fn plan(footing: &mut Footing<'_>, revision: Option<&str>) -> Result<Option<Oid>> {
    let (repo, head) = (&footing.session.repo, footing.head()?);
    let base = match revision {
        Some(revision) => footing.named_base(revision)?,
        None => footing.own_base("align")?,
    };
    let is_there = repo.contains(head, base.commit)?;
    if !is_there && !repo.contains(base.commit, head)? {
        return Err(no_fast_forward(footing, head, &base)?.into());
    }
    let result = if is_there { head } else { base.commit };
    if let Some(assignment) = &footing.caller.assignment
        && !repo.contains(result, assignment.base)?
    {
        let message = format!("{} lacks the assigned base {}", base.name, assignment.base.short());
        return Err(Finding::error(Code::BaseMismatch, message)
            .hint("`git msd align` goes to the assigned base")
            .into());
    }
    if is_there && head != base.commit {
        let message =
            format!("HEAD holds {} and {}", base.name, judge::relation(repo, head, base.commit)?);
        footing.findings.push(Finding::warning(Code::Ahead, message));
    }
    Ok((!is_there).then_some(base.commit))
}

fn no_fast_forward(footing: &Footing<'_>, head: Oid, base: &Base) -> Result<Finding> {
    let repo = &footing.session.repo;
    if repo.is_shallow() && repo.merge_base(head, base.commit)?.is_none() {
        let message =
            format!("this shallow clone lacks the history between HEAD and {}", base.name);
        return Ok(Finding::error(Code::Shallow, message).hint("`git fetch --unshallow`"));
    }
    let message = format!(
        "HEAD cannot be fast-forwarded to {}: it {}",
        base.name,
        judge::relation(repo, head, base.commit)?
    );
    let record = footing.caller.policy.lesson("executor-self-repair");
    Ok(Finding::error(Code::Diverged, message).citing(record).hint(footing.owner_hint(base)))
}
