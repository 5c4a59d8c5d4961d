//! `land`: which worktrees may land, and what speaks against the others.

use std::path::PathBuf;

use anyhow::Result;

use super::judge::{self, Judgement};
use super::landing::Landing;
use super::subject::Subject;
use super::{Action, Done, Owner, State, dispatch, place, reap};
use crate::git::{Branch, Oid, Scope, Strategy};

use crate::report::{Code, Finding, Severity, refuse_on_error};

/// The refusals that an owner may overrule.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Override {
    RoleExceeded,
    DeniedPath,
}

pub struct Request {
    /// None means all.
    pub names: Vec<PathBuf>,
    pub into: Option<String>,
    pub accept: Vec<Override>,
    pub strategy: Option<Strategy>,
    pub reap: bool,
}

pub fn land(owner: &mut Owner<'_>, request: &Request) -> Result<()> {
    refuse_on_error(Vec::from_iter(place::flipped_primary(owner.repo, &owner.caller.policy)))?;
    let into =
        request.into.as_ref().map(|into| dispatch::target_branch(owner.repo, into)).transpose()?;
    if request.names.is_empty() {
        let all = Subject::all(owner.session)?;
        owner.each(
            &all,
            |subject| subject.name.clone(),
            |owner, subject| {
                land_if_due(owner, &subject.refreshed(owner.repo), into.as_ref(), request)
            },
        );
    }
    owner.each(
        &request.names,
        |name| name.display().to_string(),
        |owner, name| {
            if request.reap && owner.was_recovered(name, &[Action::Reaped]) {
                return Ok(());
            }
            land_one(owner, &Subject::find(owner.session, name)?, into.as_ref(), request)
        },
    );
    Ok(())
}

/// With `--all`: what has no work or is a person's own is passed over, and `into` is only for the unassigned.
fn land_if_due(
    owner: &mut Owner<'_>,
    subject: &Subject,
    into: Option<&Branch>,
    request: &Request,
) -> Result<()> {
    let into = into.filter(|_| subject.assignment.is_none());
    let judged = judge::judge(owner.session, subject, into)?;
    let passed_over = match judged.state() {
        _ if reap::is_personal(subject, &judged.policy) => return Ok(()),
        State::Empty => empty(owner, subject),
        State::Landed if subject.assignment.is_none() && into.is_none() => return Ok(()),
        _ if subject.assignment.is_none() && into.is_none() => no_target(subject, &judged),
        _ => return land_one(owner, subject, into, request),
    };
    owner.outcome.findings.push(passed_over.with_severity(Severity::Note));
    Ok(())
}

fn land_one(
    owner: &mut Owner<'_>,
    subject: &Subject,
    into: Option<&Branch>,
    request: &Request,
) -> Result<()> {
    let target = into.or(subject.assignment.as_ref().map(|assignment| &assignment.target));
    if let Some(gone) = target.filter(|target| matches!(owner.repo.tip(target), Ok(None))) {
        let finding = Finding::error(Code::NoSuchRef, format!("its target {gone} is gone"));
        return Err(finding.hint(format!("`{} --into BRANCH`", subject.command("land"))).into());
    }
    let judged = judge::judge(owner.session, subject, target)?;
    if target.is_none() {
        return Err(no_target(subject, &judged).into());
    }
    let warnings = refuse_on_error(verify(owner, subject, &judged, &request.accept)?)?;
    owner.outcome.findings.extend(warnings);
    let done = match subject.head.commit.filter(|_| judged.work == State::Unlanded) {
        Some(tip) => {
            let strategy = request.strategy.unwrap_or(judged.policy.worktrees.strategy());
            Landing { subject, judged: &judged, tip, strategy }.run(owner)?
        }
        None => Done::to(
            subject,
            Action::Unchanged,
            format!(
                "its work has already landed on {}{}",
                judged.target,
                if judged.drift.ahead.is_empty() {
                    ""
                } else {
                    " as other commits, or on its upstream"
                }
            ),
        ),
    };
    owner.outcome.done.push(done);
    if request.reap {
        reap::reap_landed(owner, &subject.refreshed(owner.repo), &judged.target)?;
    }
    Ok(())
}

fn no_target(subject: &Subject, judged: &Judgement) -> Finding {
    Finding::error(Code::Unassigned, "it has no assignment, so its target is not known")
        .hint(format!("`{}`", judged.land_command(subject)))
}

fn empty(owner: &Owner<'_>, subject: &Subject) -> Finding {
    Finding::error(Code::Empty, "it has no commit of its own, so there is nothing to land")
        .citing(owner.caller.policy.lesson("0002-ask-git-which-branch-holds-the-work"))
        .hint(format!(
            "`git msd doctor` looks for work that went elsewhere; `{}` removes it",
            subject.command("reap")
        ))
}

/// Everything about the worktree that speaks against landing it.
fn verify(
    owner: &Owner<'_>,
    subject: &Subject,
    judged: &Judgement,
    accept: &[Override],
) -> Result<Vec<Finding>> {
    let (repo, policy) = (owner.repo, &judged.policy);
    let mut findings = Vec::from_iter(subject.unfit());
    if let Some(branch) = &subject.head.branch
        && subject.assignment.is_none()
        && (*branch == judged.target || owner.session.is_protected(policy, branch)?)
    {
        findings.push(Finding::error(
            Code::ProtectedBranch,
            format!("it is on {branch}, which is protected or is the target"),
        ));
    }
    findings.extend(
        judged
            .blocks
            .iter()
            .cloned()
            .chain(judged.exceeded(subject).filter(|_| subject.assignment.is_none())),
    );
    if let Some(checkout) = subject.sound() {
        findings.extend(place::dirty(checkout, &repo.dirt(checkout, Scope::Quick)?));
    }
    match subject.head.commit {
        Some(tip) if judged.work == State::Unlanded => {
            findings.extend(denied_paths(owner, subject, judged, tip)?);
            findings.extend(carried(owner, subject, judged)?);
            if !judged.is_logged {
                findings.push(Finding::warning(
                    Code::NoReflog,
                    "its reflog is absent or incomplete, so its role cannot be audited in full",
                ));
            }
        }
        _ if judged.work == State::Empty
            && judged.blocks.iter().all(|block| block.code == Code::RoleExceeded) =>
        {
            findings.push(empty(owner, subject))
        }
        _ => {}
    }
    for finding in &mut findings {
        let overruled = match finding.code {
            Code::RoleExceeded => accept.contains(&Override::RoleExceeded),
            Code::DeniedPath => accept.contains(&Override::DeniedPath),
            _ => false,
        };
        if overruled {
            (finding.severity, finding.hint) = (Severity::Warning, None);
        }
    }
    Ok(findings)
}

fn denied_paths(
    owner: &Owner<'_>,
    subject: &Subject,
    judged: &Judgement,
    tip: Oid,
) -> Result<Vec<Finding>> {
    let hint = format!(
        "read the change; if it is sound, `{} --accept denied-path`",
        judged.land_command(subject)
    );
    let changes = judged.own_changes(owner.repo, tip)?;
    let refusals = changes.iter().filter_map(|change| {
        judged.policy.path_refusal(&judged.authority, &change.path).transpose()
    });
    refusals.map(|refusal| Ok(refusal?.hint(hint.clone()))).collect()
}

/// What speaks against the other worktrees whose unlanded commits came with this one's base.
fn carried(owner: &Owner<'_>, subject: &Subject, judged: &Judgement) -> Result<Vec<Finding>> {
    let (repo, mut findings) = (owner.repo, Vec::new());
    if repo.contains(judged.target_tip, judged.base)? {
        return Ok(findings);
    }
    for other in Subject::all(owner.session)?.iter().filter(|other| other.name != subject.name) {
        let (Some(assignment), Some(tip)) = (&other.assignment, other.head.commit) else {
            continue;
        };
        let Some(shared) = repo.merge_base(tip, judged.base)? else { continue };
        if repo.contains(judged.target_tip, shared)? || repo.contains(assignment.base, shared)? {
            continue;
        }
        let theirs = judge::judge(owner.session, other, None)?;
        let against = [theirs.blocks.clone(), denied_paths(owner, other, &theirs, tip)?].concat();
        let explain = |finding: Finding| Finding {
            message: format!("it carries commits of {}, where {}", other.name, finding.message),
            ..finding
        };
        findings.extend(against.into_iter().map(explain));
    }
    Ok(findings)
}
