//! `repair`: the owner puts a worktree on its branch and its base.

use std::path::Path;

use anyhow::{Context, Result};

use super::assignment::Assignment;
use super::audit::{self, Mark};
use super::replay::rebase;
use super::retire::Retirement;
use super::shift::Shift;
use super::subject::Subject;
use super::trash::{Cause, Entry};
use super::{Action, Done, Owner, dispatch, judge, place, reap};
use crate::git::{Branch, Checkout, Head, Move, Oid, Repo, Scope};
use crate::report::escape::shell;
use crate::report::{Code, Finding, refuse_on_error};

pub(super) const ACTION: &str = "msd repair";

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Rebase,
    Recreate,
}

pub struct Request {
    /// A new base.
    pub base: Option<String>,
    pub way: Way,
}

pub fn repair(owner: &mut Owner<'_>, name: &Path, request: &Request) -> Result<()> {
    if owner.was_recovered(name, &[Action::Dispatched]) {
        return Ok(());
    }
    let subject = Subject::find(owner.session, name)?;
    owner.each(
        &[subject],
        |subject| subject.name.clone(),
        |owner, subject| repair_subject(owner, subject, request),
    );
    Ok(())
}

pub(super) fn repair_subject(
    owner: &mut Owner<'_>,
    subject: &Subject,
    request: &Request,
) -> Result<()> {
    refuse_on_error(subject.problems.clone())?;
    let Some(old) = &subject.assignment else {
        let path = shell(subject.path().unwrap_or("PATH".as_ref()).display());
        let finding =
            Finding::error(Code::Unassigned, "it has no assignment, so its base is not known");
        return Err(finding.hint(format!("`git msd adopt {path} --repair`")).into());
    };
    let base = request.base.as_ref().map_or(Ok(old.base), |base| owner.repo.resolve(base))?;
    let branch = match &old.branch {
        Some(branch) => branch.clone(),
        None => new_branch(owner.repo, subject, old)?,
    };
    let assignment = Assignment {
        base,
        branch: Some(branch.clone()),
        excesses: Vec::new(),
        receipt: None,
        ..old.clone()
    };
    let (action, detail) = match request.way {
        Way::Recreate => recreate(owner, subject, assignment)?,
        way => in_place(owner, subject, assignment, &branch, way)?,
    };
    owner.outcome.done.push(Done { branch: Some(branch), ..Done::to(subject, action, detail) });
    Ok(())
}

/// A branch for a worktree that was handed over detached: the one that it has moved to, or a new one.
fn new_branch(repo: &Repo, subject: &Subject, assignment: &Assignment) -> Result<Branch> {
    let branch =
        Branch::new(format!("agent-{}", assignment.name)).context("the name makes no branch")?;
    if repo.tip(&branch)?.is_some() && subject.head.branch.as_ref() != Some(&branch) {
        return Err(Finding::error(
            Code::Exists,
            format!("it needs a branch, and {branch} already exists"),
        )
        .into());
    }
    Ok(branch)
}

/// Whether the worktree has commits of its own that `base` lacks.
pub(super) fn has_work(repo: &Repo, subject: &Subject, base: Oid) -> Result<bool> {
    let Some(tip) = subject.head.commit else { return Ok(false) };
    if repo.contains(base, tip)? {
        return Ok(false);
    }
    let (log, branch) = (subject.log(repo)?, subject.head.branch.as_ref());
    if subject.receipt(repo, tip)?.is_some() || audit::shows_work(repo, &log, tip)? {
        return Ok(true);
    }
    if audit::is_complete(&log, branch) {
        return Ok(!audit::is_untouched(&log, branch, tip) && !repo.held_elsewhere(tip, branch)?);
    }
    // With no history to go by, only what the default branch holds is surely someone else's.
    let default = repo.default_branch()?.map(|default| repo.require_tip(&default)).transpose()?;
    Ok(!default.map_or(Ok(false), |default| repo.contains(default, tip))?)
}

/// `repair` for the subject, with `--base` if the base is a new one.
pub(super) fn command(subject: &Subject, base: Oid) -> String {
    let is_own = subject.assignment.as_ref().is_some_and(|own| own.base == base);
    subject.command("repair")
        + &if is_own { String::new() } else { format!(" --base {}", base.short()) }
}

fn work_refusal(subject: &Subject, base: Oid) -> anyhow::Error {
    let repair = command(subject, base);
    let hint = format!(
        "`{repair} --rebase` replays them on the base; `{repair} --recreate` starts afresh and keeps them in the trash"
    );
    Finding::error(Code::HasWork, "it has commits of its own").hint(hint).into()
}

fn in_place(
    owner: &Owner<'_>,
    subject: &Subject,
    mut assignment: Assignment,
    branch: &Branch,
    way: Way,
) -> Result<(Action, String)> {
    let (repo, base) = (owner.repo, assignment.base);
    let checkout = workable(owner, subject)?;
    let (own, is_off_branch) = (
        on_own_branch(owner, subject, branch, base)?,
        subject.head.branch.as_ref() != Some(branch),
    );
    let tip = own.head.commit.context("its HEAD names no commit")?;
    let has_work = has_work(repo, &own, base)?;
    let is_on_base = repo.contains(tip, base)?;
    if has_work && way == Way::Plain && !(is_off_branch && is_on_base) {
        return Err(work_refusal(subject, base));
    }
    let (first_stop, replays) = (if has_work { tip } else { base }, has_work && !is_on_base);
    // Forbidden moves stay on record with the commits that they made, unless all that they did was
    // lose the base, which is what a repair mends.
    let judged = judge::judge(owner.session, subject, None)?;
    if has_work && judged.blocks.iter().all(|block| block.code != Code::BaseMismatch) {
        assignment.excesses = judged.excesses;
    }
    let mut steps = Vec::new();
    if is_off_branch || first_stop != tip {
        refuse_on_error(Vec::from_iter(place::dirty(
            checkout,
            &repo.dirt(checkout, Scope::Quick)?,
        )))?;
        let how = if is_off_branch { Move::Switch(branch) } else { Move::Reset };
        move_to(owner, subject, &how, tip, first_stop)?;
        steps.push(format!("put on {branch} at {}", first_stop.short()));
    }
    if replays {
        steps.push(rebase(owner, &own, checkout, tip, base)?);
    }
    if !owner.manner.dry_run {
        assignment.mark = Mark::end_of(&repo.branch_log(branch)?);
        assignment.save(repo)?;
        refuse_on_error(Vec::from_iter(judge::off_base(
            repo,
            &owner.caller.policy,
            &assignment,
            repo.require_tip(branch)?,
        )?))?;
    }
    Ok(if steps.is_empty() {
        (Action::Unchanged, format!("it is on its base {}", base.short()))
    } else {
        (Action::Repaired, steps.join(", and "))
    })
}

fn workable<'s>(owner: &Owner<'_>, subject: &'s Subject) -> Result<&'s Checkout> {
    refuse_on_error(Vec::from_iter(subject.unfit()))?;
    let hint = format!(
        "`{}` lands its branch; `{} --recreate` starts afresh",
        subject.command("land"),
        subject.command("repair")
    );
    let checkout = subject
        .sound()
        .ok_or_else(|| Finding::error(Code::Missing, "its folder is gone").hint(hint))?;
    refuse_on_error(place::misdirection(owner.repo, checkout, &owner.caller.policy))?;
    Ok(checkout)
}

/// The subject as it would be on `branch`, if going there leaves no work behind.
fn on_own_branch(
    owner: &Owner<'_>,
    subject: &Subject,
    branch: &Branch,
    base: Oid,
) -> Result<Subject> {
    let repo = owner.repo;
    let Some(tip) = repo.tip(branch)?.filter(|_| subject.head.branch.as_ref() != Some(branch))
    else {
        return Ok(subject.clone());
    };
    if has_work(repo, subject, base)? && has_work(repo, subject, tip)? {
        let hint = format!(
            "`{} --recreate` starts afresh, and loses none of them",
            subject.command("repair")
        );
        return Err(Finding::error(
            Code::HasWork,
            format!("it has left {branch}, and has made commits since"),
        )
        .hint(hint)
        .into());
    }
    if let Some(holder) = repo.holder(branch)? {
        return Err(Finding::error(
            Code::InUse,
            format!("{branch} is checked out in {}", holder.root.display()),
        )
        .into());
    }
    Ok(Subject {
        head: Head { branch: Some(branch.clone()), commit: Some(tip) },
        ..subject.clone()
    })
}

/// Moves the worktree, whose branch was at `left`, to `to`.
fn move_to(owner: &Owner<'_>, subject: &Subject, how: &Move<'_>, left: Oid, to: Oid) -> Result<()> {
    let (repo, checkout) = (owner.repo, subject.sound().context("it has no folder")?);
    let changes = repo.changes(subject.head.commit, to)?;
    let shift = Shift { repo, checkout, from: &subject.head, changes: &changes };
    refuse_on_error(shift.obstacles(&Default::default())?)?;
    if owner.manner.dry_run {
        return Ok(());
    }
    for commit in
        std::collections::BTreeSet::from_iter(subject.head.commit.into_iter().chain([left]))
    {
        if !repo.contains(to, commit)? && !repo.held_elsewhere(commit, subject.own_branch())? {
            Entry::of_commit(owner.session, subject, commit, Cause::Repaired).write(repo)?;
        }
    }
    owner.shift(&subject.name, &shift, how, to, ACTION).map(drop)
}

fn recreate(
    owner: &Owner<'_>,
    subject: &Subject,
    assignment: Assignment,
) -> Result<(Action, String)> {
    let dirt = reap::clear_to_abandon(owner, subject)?;
    let retirement = Retirement::plan(owner.session, subject, dirt.as_ref(), Cause::Repaired)?;
    let held = assignment.branch.as_ref().filter(|branch| {
        retirement.entry.branch.is_none() && matches!(owner.repo.tip(branch), Ok(Some(_)))
    });
    if let Some(branch) = held {
        return Err(Finding::error(
            Code::InUse,
            format!("{branch} is checked out in another worktree"),
        )
        .into());
    }
    let path = subject.path().unwrap_or(&assignment.path).to_owned();
    if subject.checkout.is_none() && !dispatch::is_free(owner.repo, &path)? {
        return Err(Finding::error(
            Code::Exists,
            format!("something else is now at {}", path.display()),
        )
        .into());
    }
    let (base, kept) = (assignment.base, owner.retire(subject, retirement)?);
    let time = owner.session.around.now.as_second();
    super::creation::make(
        owner,
        Assignment { path, time, mark: None, seen: owner.seen()?, ..assignment },
        true,
    )?;
    Ok((Action::Repaired, format!("made afresh at {}; {kept}", base.short())))
}
