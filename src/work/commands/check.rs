//! `check`: whether the caller stands in a sound worktree, on its base. It writes nothing.

use std::path::Path;

use serde::Serialize;

use crate::base::capability::Capability;
use crate::base::serialize;
use crate::finding::{Code, Context, Finding, Next, Result, hint, refuse_on_error};
use crate::git::{Branch, Oid};
use crate::policy::{Lesson, RoleName};
use crate::task::session::Session;
use crate::task::store::layout::RecordId;
use crate::work::worktree::{Base, WorkerCheck, Worktree, problems, reflog, returns};

#[derive(Serialize)]
pub struct Report {
    pub role: RoleName,
    #[serde(serialize_with = "serialize::optional_text")]
    pub branch: Option<Branch>,
    pub head: Oid,
    pub base: Oid,
    #[serde(skip)]
    pub base_name: String,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// A refusal holds every finding. If `is_strict`, HEAD must be the base itself, or one of `bases`,
/// with nothing uncommitted. `worktree` names the one in which the caller must stand.
pub fn run(
    session: &Session,
    is_strict: bool,
    bases: &[String],
    worktree: Option<&Path>,
) -> Result<Report> {
    let mut check = WorkerCheck::begin(session, worktree)?;
    if check.caller.head.branch.is_none() {
        let hint = hint!("stop and report it; the owner runs `{}`", check.caller.repair_command());
        let finding =
            Finding::error(Code::Detached, "HEAD is detached, so no branch would hold the work");
        check.findings.push(finding.hint(hint));
    }

    check.attempt(WorkerCheck::check_branch);
    if check.is_finishing_merge() && !is_strict {
        check.findings.push(problems::handed_over(&check.checkout).into_warning());
    } else {
        check.attempt(WorkerCheck::check_operation);
    }
    if is_strict {
        check.attempt(WorkerCheck::check_clean);
    }
    let base = check.attempt(|check| check_base(check, is_strict, bases));

    check.attempt(note_returns);

    let findings = refuse_on_error(std::mem::take(&mut check.findings))?;
    let base = base.context("the base could not be verified")?;
    Ok(Report {
        head: check.head()?,
        role: check.caller.authority.role,
        branch: check.caller.head.branch,
        base: base.commit,
        base_name: base.name,
        findings,
    })
}

fn note_returns(check: &mut WorkerCheck<'_>) -> Result<()> {
    let repo = &check.session.repo;
    let record = match &check.caller.assignment {
        Some(assignment) => assignment.record(),
        None => RecordId::unassigned(check.caller.head.branch.as_ref(), &check.checkout.git_dir),
    };
    // Notes that cannot be read are no fault of the worktree, and `status` reports them.
    if record.notes(repo).is_ok_and(|notes| notes.iter().any(|note| note.kind.is_return())) {
        let causes = returns::of(repo, &Worktree::of_checkout(repo, check.checkout.clone()))?;
        let hint = hint!("`{}` has all of it", Next::worker("brief"));
        check.findings.extend(causes.iter().map(|cause| cause.finding().hint(hint.clone())));
    }
    Ok(())
}

fn check_base(check: &mut WorkerCheck<'_>, is_strict: bool, bases: &[String]) -> Result<Base> {
    let repo = &check.session.repo;
    let head = check.head()?;

    let named = bases.iter().map(|revision| Base::named(repo, revision));
    let named = named.collect::<Result<Vec<_>>>()?;
    let base = match named.iter().find(|base| base.commit == head).or(named.first()) {
        Some(base) => base.clone(),
        None => check.own_base("check --base")?,
    };
    if is_strict && head != base.commit {
        return Err(mismatch(check, head, &base)?.into());
    }

    if let Some(assignment) = &check.caller.assignment {
        if !repo.contains(head, assignment.basis.base)? {
            return Err(mismatch(check, head, &Base::assigned(assignment))?.into());
        }
    } else if !repo.contains(head, base.commit)? {
        // The default branch moves on while work is done. Only starting behind it is a fault.
        if !has_started(check, head, &base)? {
            return Err(mismatch(check, head, &base)?.into());
        }
        let relation = problems::relation(repo, head, base.commit)?;
        let message = format!("HEAD lacks commits of {}: it {relation}", base.name);
        check.findings.push(Finding::warning(Code::Behind, message));
    }
    Ok(base)
}

/// Whether work has been done in an unassigned worktree that lacks `base`.
fn has_started(check: &WorkerCheck<'_>, head: Oid, base: &Base) -> Result<bool> {
    let repo = &check.session.repo;
    if repo.merge_base(head, base.commit)?.is_none() {
        return Ok(false);
    }

    let worktree = Worktree::of_checkout(repo, check.checkout.clone());
    let log = worktree.log(repo)?;
    if reflog::shows_work(repo, &log, head)? {
        return Ok(true);
    }
    if check.is_agents() && reflog::is_untouched(&log, worktree.head.branch.as_ref(), head) {
        return Ok(false);
    }

    let mut others = vec![base.commit];
    others.extend(repo.upstream_tip(check.session.require_default_branch()?)?);
    Ok(!repo.commits_without(head, &others)?.is_empty())
}

fn mismatch(check: &WorkerCheck<'_>, head: Oid, base: &Base) -> Result<Finding> {
    let repo = &check.session.repo;
    let policy = &check.caller.policy;
    let relation = problems::relation(repo, head, base.commit)?;
    let message = format!("HEAD {} is not at its base {}: it {relation}", head.short(), base.name);
    let finding = Finding::error(Code::BaseMismatch, message);

    if check.caller.authority.capabilities.has(Capability::Align)
        && repo.contains(base.commit, head)?
    {
        let hint = Next::worker("align").arg(&base.name);
        return Ok(finding.citing(policy.lesson(Lesson::AlignBeforeWork)).hint(hint));
    }
    Ok(finding.citing(policy.lesson(Lesson::NoSelfRepair)).hint(check.owner_hint(base)))
}
