//! `adopt`: an assignment for a worktree that something else made.

use std::path::Path;

use anyhow::Result;

use super::assignment::{Assignment, Name};
use super::audit::Mark;
use super::dispatch::Terms;
use super::subject::Subject;
use super::{Action, Done, Owner, judge, repair};
use crate::disk;
use crate::git::{Checkout, Oid};
use crate::report::{Code, Finding};
use crate::text;

pub fn adopt(
    owner: &mut Owner<'_>,
    path: &Path,
    name: Option<&str>,
    terms: &Terms,
    then_repair: bool,
) -> Result<()> {
    let mut subject = Subject::find(owner.session, path)?;
    let is_on_these_terms = subject.assignment.as_ref().is_some_and(|own| own.role == terms.role);
    if !is_on_these_terms || !then_repair || subject.checkout.is_none() {
        subject = assign(owner, subject, name, terms)?;
    }
    let judged = judge::judge(owner.session, &subject, None)?;
    if then_repair
        && (!judged.blocks.is_empty()
            || subject.head.branch.is_none()
            || !repair::has_work(owner.repo, &subject, judged.base)?)
    {
        return repair::repair_subject(
            owner,
            &subject,
            &repair::Request { base: terms.base.clone(), way: repair::Way::Plain },
        );
    }
    let blocked = |finding: Finding| Finding {
        message: format!("it is assigned, but blocked: {}", finding.message),
        ..finding
    };
    owner
        .outcome
        .findings
        .extend(judged.blocks.into_iter().map(|finding| blocked(finding).about(&subject.name)));
    Ok(())
}

fn assign(
    owner: &mut Owner<'_>,
    subject: Subject,
    name: Option<&str>,
    terms: &Terms,
) -> Result<Subject> {
    let repo = owner.repo;
    let (checkout, tip) = adoptable(&subject)?;
    let name = free_name(owner, &checkout, name)?;
    let mut assignment =
        owner.assign(name, subject.head.branch.clone(), checkout.root.clone(), terms)?;
    assignment.mark = Mark::end_of(&subject.log(repo)?);
    assignment.receipt = subject.receipt(repo, tip)?;
    if let Some(earlier) = judge::judge(owner.session, &subject, None)
        .ok()
        .and_then(|judged| judged.exceeded(&subject))
    {
        let message = format!("adopting it accepts what was done before: {}", earlier.message);
        owner
            .outcome
            .findings
            .push(Finding::warning(Code::RoleExceeded, message).about(&assignment.name));
    }
    let target_tip = repo.require_tip(&assignment.target)?;
    if terms.base.is_none()
        && repair::has_work(repo, &subject, assignment.base)?
        && let Some(fork) = repo.merge_base(tip, target_tip)?
    {
        assignment.base = fork;
        owner.outcome.findings.push(never_saw(owner, &assignment, tip, target_tip)?);
    }
    if !owner.manner.dry_run {
        assignment.attach(repo, &checkout.git_dir)?;
        anyhow::ensure!(
            Assignment::of_worktree(repo, &checkout.git_dir)?.is_some(),
            "the assignment cannot be read back"
        );
    }
    let detail = format!(
        "at {}, as {}, for {}",
        assignment.base.short(),
        assignment.role,
        assignment.target
    );
    let subject = Subject {
        name: assignment.name.to_string(),
        assignment: Some(assignment),
        problems: Vec::new(),
        ..subject
    };
    owner.outcome.done.push(Done::to(&subject, Action::Adopted, detail));
    Ok(subject)
}

fn adoptable(subject: &Subject) -> Result<(Checkout, Oid)> {
    let problem = subject.problems.iter().find(|problem| problem.code != Code::BadAssignment);
    if let Some(refusal) = problem.cloned().or_else(|| subject.unfit()) {
        return Err(refusal.into());
    }
    let refusal = match (subject.sound(), &subject.assignment, subject.head.commit) {
        (None, ..) => {
            Finding::error(Code::Missing, format!("{} has no worktree to adopt", subject.name))
        }
        (_, Some(assignment), _) => Finding::error(
            Code::Exists,
            format!("that worktree is already assigned, as {}", assignment.name),
        )
        .hint(format!("`{} --base REV` gives it another base", assignment.repair_command())),
        (Some(checkout), None, Some(tip)) => return Ok((checkout.clone(), tip)),
        (.., None) => Finding::error(Code::BrokenWorktree, "its HEAD names no commit"),
    };
    Err(refusal.into())
}

/// The given name, or else the one that git has for the worktree, which is its folder's.
fn free_name(owner: &Owner<'_>, checkout: &Checkout, given: Option<&str>) -> Result<Name> {
    let own = Assignment::name_in(&checkout.git_dir);
    let usual =
        || Name::resembling(&checkout.git_dir.file_name().unwrap_or_default().to_string_lossy());
    let name = given.map_or_else(|| Ok(own.clone().unwrap_or_else(usual)), Name::new)?;
    let is_free = match Assignment::named(owner.repo, &name) {
        Ok(None) => true,
        // What an earlier worktree at this path left, unless another branch still holds its work.
        Ok(Some(old)) => {
            let branch = old.branch.as_ref().filter(|old| {
                owner
                    .repo
                    .head(&checkout.git_dir)
                    .is_ok_and(|head| head.branch.as_ref() != Some(old))
            });
            old.path == checkout.root
                && branch.map_or(Ok(None), |branch| owner.repo.tip(branch))?.is_none()
        }
        Err(_) => {
            own.as_ref() == Some(&name) || !disk::exists(&Assignment::file(owner.repo, &name))
        }
    };
    if !is_free {
        return Err(Finding::error(Code::Exists, format!("the assignment {name} already exists"))
            .hint("choose another with `--name NAME`")
            .into());
    }
    Ok(name)
}

fn never_saw(
    owner: &Owner<'_>,
    assignment: &Assignment,
    tip: Oid,
    target_tip: Oid,
) -> Result<Finding> {
    let unseen = owner.repo.drift(tip, target_tip)?.behind;
    let lead = format!(
        "it already has work, so its base is {}, its merge-base with {}",
        assignment.base.short(),
        assignment.target
    );
    let finding = if unseen.is_empty() {
        Finding::warning(Code::HasWork, format!("{lead}; it lacks nothing of that branch"))
    } else {
        let subjects = unseen
            .iter()
            .take(5)
            .map(|&commit| Ok(format!("{} {}", commit.short(), owner.repo.subject(commit)?)));
        let subjects = subjects.collect::<Result<Vec<_>>>()?.join("; ");
        Finding::warning(
            Code::Behind,
            format!("{lead}; it never saw {}: {subjects}", text::count(unseen.len(), "commit")),
        )
    };
    Ok(finding.about(&assignment.name))
}
