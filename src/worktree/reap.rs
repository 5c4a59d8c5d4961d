//! `reap`: which worktrees may go, and why each other one stays.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::judge::{self, Judgement};
use super::retire::Retirement;
use super::subject::Subject;
use super::trash::Cause;
use super::{Action, Done, Owner, State, place, processes};
use crate::git::{self, Branch, Checkout, Dirt, Scope};
use crate::policy::Policy;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity, refuse_on_error};
use crate::{disk, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    /// Whatever has landed.
    Sweep,
    Named,
    /// Named by the host that is done with it, and that may still stand in it.
    ByHost,
    Abandon,
}

pub fn reap(owner: &mut Owner<'_>, names: &[PathBuf], asked: Asked) -> Result<()> {
    if asked == Asked::Sweep {
        let all = Subject::all(owner.session)?;
        owner.each(
            &all,
            |subject| subject.name.clone(),
            |owner, subject| {
                let subject = subject.refreshed(owner.repo);
                match clear(owner, &subject, asked, None) {
                    Ok(dirt) => return remove(owner, &subject, dirt.as_ref(), asked),
                    // That work in flight stays is the normal course of things.
                    Err(error) => {
                        owner.outcome.findings.extend(Finding::all_of(&error).into_iter().map(kept))
                    }
                }
                Ok(())
            },
        );
    }
    owner.each(
        names,
        |name| name.display().to_string(),
        |owner, name| {
            if owner.was_recovered(name, &[Action::Reaped, Action::Abandoned]) {
                return Ok(());
            }
            let subject = Subject::find(owner.session, name)?;
            let dirt = clear(owner, &subject, asked, None)?;
            remove(owner, &subject, dirt.as_ref(), asked)
        },
    );
    Ok(())
}

fn kept(finding: Finding) -> Finding {
    let is_routine = matches!(
        finding.code,
        Code::Unlanded | Code::Empty | Code::Personal | Code::ProtectedBranch
    );
    let severity = if is_routine { Severity::Note } else { Severity::Warning };
    Finding { message: format!("kept: {}", finding.message), severity, ..finding }
}

/// After `land --reap`. The work has landed whether or not the worktree can go.
pub(super) fn reap_landed(owner: &mut Owner<'_>, subject: &Subject, target: &Branch) -> Result<()> {
    let cleared = if owner.manner.dry_run {
        in_the_way(owner, subject, Asked::Named)
    } else {
        clear(owner, subject, Asked::Named, Some(target))
    };
    match cleared {
        Ok(dirt) => return remove(owner, subject, dirt.as_ref(), Asked::Named),
        Err(error) => owner.outcome.findings.extend(Finding::all_of(&error).into_iter().map(kept)),
    }
    Ok(())
}

fn remove(
    owner: &mut Owner<'_>,
    subject: &Subject,
    dirt: Option<&Dirt>,
    asked: Asked,
) -> Result<()> {
    let (cause, action) = if asked == Asked::Abandon {
        (Cause::Abandoned, Action::Abandoned)
    } else {
        (Cause::Reaped, Action::Reaped)
    };
    let kept = owner.retire(subject, Retirement::plan(owner.session, subject, dirt, cause)?)?;
    owner.outcome.done.push(Done::to(subject, action, kept));
    Ok(())
}

/// Unassigned, and on a branch that is no agent branch.
pub(super) fn is_personal(subject: &Subject, policy: &Policy) -> bool {
    subject.assignment.is_none()
        && subject
            .head
            .branch
            .as_ref()
            .is_some_and(|branch| !policy.worktrees.is_agent_branch(branch))
}

pub(super) fn clear_to_abandon(owner: &Owner<'_>, subject: &Subject) -> Result<Option<Dirt>> {
    clear(owner, subject, Asked::Abandon, None)
}

/// Refuses unless the subject may go. Returns its uncommitted and ignored files, if git can tell them.
fn clear(
    owner: &Owner<'_>,
    subject: &Subject,
    asked: Asked,
    into: Option<&Branch>,
) -> Result<Option<Dirt>> {
    let policy = owner.session.policy_on(subject.assignment.as_ref().map(|own| &own.target))?;
    if let Some(branch) = &subject.head.branch
        && owner.session.is_protected(&policy, branch)?
    {
        return Err(Finding::error(
            Code::ProtectedBranch,
            format!("it is on the protected branch {branch}"),
        )
        .into());
    }
    if asked == Asked::Abandon {
        refuse_on_error(
            subject
                .problems
                .iter()
                .filter(|problem| problem.code == Code::NewerFormat)
                .cloned()
                .collect(),
        )?;
        return in_the_way(owner, subject, asked);
    }
    refuse_on_error(Vec::from_iter(subject.unfit()))?;
    let judged = judge::judge(owner.session, subject, into)?;
    let mut findings = by_state(subject, &judged, asked);
    // With the state against it already, only a named worktree is worth a closer look.
    if findings.is_empty() || asked != Asked::Sweep {
        match in_the_way(owner, subject, asked) {
            Ok(dirt) if findings.is_empty() => return Ok(dirt),
            Ok(_) => {}
            Err(error) => findings.extend(Finding::all_of(&error)),
        }
    }
    Err(crate::report::Refusal(findings).into())
}

fn by_state(subject: &Subject, judged: &Judgement, asked: Asked) -> Vec<Finding> {
    let reap = subject.command("reap");
    let finding = match judged.state() {
        State::Blocked => return judged.blocks.clone(),
        State::Unlanded => {
            let commits = text::count(judged.drift.ahead.len(), "commit");
            Finding::error(
                Code::Unlanded,
                format!("it has work that {} lacks ({commits})", judged.target),
            )
            .hint(format!(
                "`{}` lands it; `{}` moves it to the trash",
                judged.land_command(subject),
                subject.command("reap --abandon")
            ))
        }
        _ if asked != Asked::Sweep || subject.head.commit.is_none() => return Vec::new(),
        State::Empty => Finding::error(
            Code::Empty,
            "it has no commit of its own, and its worker may be about to start",
        )
        .hint(format!("`{reap}` removes it")),
        _ if is_personal(subject, &judged.policy) => {
            Finding::error(Code::Personal, "it has landed, but is a person's own")
                .hint(format!("`{reap}` removes it"))
        }
        State::Landed => return Vec::new(),
    };
    vec![finding]
}

/// What keeps a worktree whatever the state of its commits.
fn in_the_way(owner: &Owner<'_>, subject: &Subject, asked: Asked) -> Result<Option<Dirt>> {
    let repo = owner.repo;
    let mut findings = Vec::from_iter(is_a_target(owner, subject)?);
    let Some(checkout) = &subject.checkout else { return refuse_on_error(findings).map(|_| None) };
    findings.extend(in_use(owner, checkout, asked));
    findings.extend(
        checkout.lock_reason().and_then(|reason| locked(subject, checkout, &reason, asked)),
    );
    let inner = repo.checkouts()?.into_iter().find(|other| {
        other != checkout && other.root.starts_with(&checkout.root) && other.root.exists()
    });
    findings.extend(inner.as_ref().map(|inner| nested(&inner.root)));
    let dirt = subject.sound().map(|checkout| repo.dirt(checkout, Scope::Everything)).transpose();
    if asked == Asked::Abandon {
        // If git cannot tell, every file that is not HEAD's goes to the trash.
        return refuse_on_error(findings).map(|_| dirt.unwrap_or_default());
    }
    let dirt = dirt.context("its uncommitted files cannot be told")?;
    if let Some(dirt) = &dirt {
        findings.extend(
            repository_among(checkout, dirt)?.filter(|_| inner.is_none()).map(|path| nested(&path)),
        );
        let hint = format!(
            "commit them, or `{}` moves them to the trash",
            subject.command("reap --abandon")
        );
        findings.extend(place::dirty(checkout, dirt).map(|finding| finding.hint(hint)));
    }
    refuse_on_error(findings).map(|_| dirt)
}

fn is_a_target(owner: &Owner<'_>, subject: &Subject) -> Result<Option<Finding>> {
    let Some(branch) = subject.own_branch() else { return Ok(None) };
    let assignments = super::assignment::Assignment::all(owner.repo, |name| name != subject.name)?;
    let mut dependants = assignments
        .into_iter()
        .filter(|(_, other)| other.as_ref().is_ok_and(|other| other.target == *branch));
    Ok(dependants.next().map(|(name, _)| {
        Finding::error(Code::InUse, format!("{branch} is the target of {name}"))
            .hint(format!("`git msd land {} --reap` first", shell(name)))
    }))
}

fn in_use(owner: &Owner<'_>, checkout: &Checkout, asked: Asked) -> Option<Finding> {
    if owner.session.around.folder.starts_with(&checkout.root) {
        return Some(
            Finding::error(Code::InUse, "this command is running in it")
                .hint("run it from another checkout"),
        );
    }
    let host = if asked == Asked::ByHost { processes::ancestors() } else { Vec::new() };
    let inside = processes::all().into_iter().filter(|process| {
        process.folder.starts_with(&checkout.root) && !host.contains(&process.id)
    });
    let inside: Vec<_> =
        inside.map(|process| format!("{} (pid {})", process.name, process.id)).collect();
    (!inside.is_empty()).then(|| {
        Finding::error(Code::InUse, format!("it is the working folder of {}", text::list(inside)))
            .hint("run the command again when they have left it")
    })
}

fn locked(subject: &Subject, checkout: &Checkout, reason: &str, asked: Asked) -> Option<Finding> {
    let lower = reason.to_lowercase();
    let digits = lower.split("pid").skip(1).map(|rest| rest.trim_start_matches([' ', ':', '=']));
    let pid = digits
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
        .next();
    let said = if reason.is_empty() {
        "it is locked".to_owned()
    } else {
        format!("it is locked: {reason}")
    };
    match pid {
        Some(pid) if processes::is_dead(pid) => (asked == Asked::Sweep).then(|| {
            Finding::error(Code::Locked, format!("{said}; that process is dead"))
                .hint(format!("`{}` removes it", subject.command("reap")))
        }),
        Some(pid) if asked == Asked::ByHost && processes::ancestors().contains(&pid) => None,
        _ => Some(Finding::error(Code::Locked, said).hint(format!(
            "if nothing needs it, `git worktree unlock {}`",
            shell(checkout.root.display())
        ))),
    }
}

fn nested(path: &Path) -> Finding {
    Finding::error(
        Code::Nested,
        format!("another worktree or repository lies inside it: {}", path.display()),
    )
    .hint("reap or move that one first")
}

/// A repository among the ignored and untracked files.
fn repository_among(checkout: &Checkout, dirt: &Dirt) -> Result<Option<PathBuf>> {
    let mut pending: Vec<_> = dirt
        .ignored
        .iter()
        .chain(&dirt.untracked)
        .map(|path| path.on_disk(&checkout.root))
        .collect();
    while let Some(path) = pending.pop() {
        if disk::is_folder(&path) {
            if git::is_repository(&path) {
                return Ok(Some(path));
            }
            pending.extend(disk::children(&path)?);
        }
    }
    Ok(None)
}
