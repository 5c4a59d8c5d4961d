//! `land`: verify a worktree's work, bring it to its target, and read the result back.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::assignment::Receipt;
use super::judge::{self, Judgement};
use super::shift::Shift;
use super::subject::Subject;
use super::{Action, Done, Owner, State, dispatch, place, reap};
use crate::git::{Branch, Change, Checkout, Head, Link, Move, Oid, Scope, Strategy, Trial};
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity, refuse_on_error};
use crate::text;

const ACTION: &str = "msd land";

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
            format!("its work has already landed on {}", judged.target),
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
        .hint(format!("`{} --into {}`", subject.command("land"), shell(&judged.target)))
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
            for change in judged.own_changes(repo, tip)? {
                let hint = format!(
                    "read the change; if it is sound, `{} --accept denied-path`",
                    subject.command("land")
                );
                findings.extend(
                    policy
                        .path_refusal(&judged.authority, &change.path)?
                        .map(|finding| finding.hint(hint)),
                );
            }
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

struct Landing<'a> {
    subject: &'a Subject,
    judged: &'a Judgement,
    tip: Oid,
    strategy: Strategy,
}

impl Landing<'_> {
    fn run(&self, owner: &mut Owner<'_>) -> Result<Done> {
        let (repo, target, start) = (owner.repo, &self.judged.target, self.judged.target_tip);
        let holder = self.holder(owner)?;
        let (changes, message) = (self.changes(owner, holder.as_ref())?, self.message(owner)?);
        let (how, name) = match self.strategy {
            Strategy::Squash => (Move::Squash { message: &message }, "squashed"),
            _ if self.judged.drift.behind.is_empty() => (Move::FastForward, "fast-forwarded"),
            _ => (Move::Merge { message: &message }, "merged"),
        };
        let from = Head { branch: Some(target.clone()), commit: Some(start) };
        let shift = holder.as_ref().map(|checkout| Shift {
            repo,
            checkout,
            from: &from,
            changes: &changes,
        });
        match &shift {
            Some(shift) => drop(refuse_on_error(obstacles(shift, &how)?)?),
            None => {
                let message = format!(
                    "{target} is checked out nowhere, so only its ref moves, and merge hooks do not run"
                );
                owner.outcome.findings.push(Finding::warning(Code::HooksSkipped, message));
            }
        }
        let detail = format!(
            "{} {name} into {target}",
            text::count(self.judged.drift.ahead.len(), "commit")
        );
        if owner.manner.dry_run {
            return Ok(Done::to(self.subject, Action::Landed, detail));
        }
        // Without a reflog, only the receipt tells a merged branch from an empty one.
        if !self.judged.is_logged {
            self.receipt(owner, None)?;
        }
        let result = match (&shift, &how) {
            (_, Move::Squash { .. }) if changes.is_empty() => start,
            (Some(shift), _) => owner.shift(&self.subject.name, shift, &how, self.tip, ACTION)?,
            (None, _) => self.move_ref(owner, &how)?,
        };
        let now = repo.require_tip(target)?;
        anyhow::ensure!(
            repo.contains(now, result)? && repo.contains(now, start)?,
            "git reported success, but {target} does not hold the result"
        );
        self.receipt(owner, Some(result))?;
        // A hook that the merge ran may have flipped it just now.
        owner.outcome.findings.extend(place::flipped_primary(repo, &owner.caller.policy));
        Ok(Done::to(self.subject, Action::Landed, format!("{detail}, now at {}", now.short())))
    }

    /// The checkout of the target, if it has one and git can work there.
    fn holder(&self, owner: &Owner<'_>) -> Result<Option<Checkout>> {
        let (repo, target) = (owner.repo, &self.judged.target);
        let Some(holder) = repo.holder(target)? else {
            let is_lost = repo.bare_setting(repo.common_dir()).is_none()
                && repo.head(repo.common_dir())?.branch.as_ref() == Some(target);
            anyhow::ensure!(
                !is_lost,
                "{target} is checked out in the primary checkout, which cannot be found from here: run this there"
            );
            return Ok(None);
        };
        let mut findings = place::misdirection(repo, &holder, &owner.caller.policy);
        match holder.link() {
            _ if holder.git_dir == repo.common_dir() => {}
            Link::Sound => {}
            Link::Broken(cause) => findings.push(place::broken(&holder, &cause)),
            Link::FolderGone => findings.push(Finding::error(
                Code::Missing,
                format!("{target} is checked out in {}, which is gone", holder.root.display()),
            )),
        }
        findings.extend(
            repo.operation(&holder)?.map(|operation| place::in_progress(&holder, &operation)),
        );
        refuse_on_error(findings)?;
        Ok(Some(holder))
    }

    /// What landing does to the target's files, found without touching them.
    fn changes(&self, owner: &Owner<'_>, holder: Option<&Checkout>) -> Result<Arc<[Change]>> {
        let (repo, Judgement { target, target_tip, fork, drift, .. }) = (owner.repo, self.judged);
        if drift.behind.is_empty() {
            return repo.changes(Some(*target_tip), self.tip);
        }
        let rebase =
            format!("`{} --base {} --rebase`", self.subject.command("repair"), shell(target));
        let refusal = match fork {
            None if repo.is_shallow() => Finding::error(
                Code::Shallow,
                format!("this shallow clone lacks its merge-base with {target}"),
            )
            .hint("`git fetch --unshallow`"),
            None => {
                Finding::error(Code::Diverged, format!("it has no history in common with {target}"))
            }
            _ if self.strategy == Strategy::FfOnly => Finding::error(
                Code::Diverged,
                format!("{target} has moved on, and the strategy is ff-only"),
            )
            .hint(rebase),
            _ => match repo.try_merge(holder, *target_tip, self.tip)? {
                Trial::Clean(changes) => return Ok(changes),
                Trial::Conflicts(paths) => {
                    let git = self.subject.sound().map_or("git".into(), place::git_in);
                    let hint = format!(
                        "resolve it on the branch with `{git} merge {}`, then `{} --accept role-exceeded`",
                        shell(target),
                        self.subject.command("land")
                    );
                    Finding::error(
                        Code::Conflict,
                        format!("it conflicts with {target} in {}", text::list(&paths)),
                    )
                    .hint(hint)
                }
            },
        };
        Err(refusal.into())
    }

    fn message(&self, owner: &Owner<'_>) -> Result<String> {
        let name =
            self.subject.head.branch.as_ref().map_or(self.subject.name.clone(), Branch::to_string);
        if self.strategy != Strategy::Squash {
            return Ok(format!("Merge branch '{name}' into {}", self.judged.target));
        }
        let commits = self.judged.drift.ahead.iter().take(100).rev();
        let subjects =
            commits.map(|&commit| owner.repo.subject(commit)).collect::<Result<Vec<_>>>()?;
        Ok(match &subjects[..] {
            [only] if !only.is_empty() => format!("{only}\n\nSquashed from {name}."),
            all => format!("Squash branch '{name}'\n\n* {}", all.join("\n* ")),
        })
    }

    /// Lands by compare-and-swap on a branch that is checked out nowhere.
    fn move_ref(&self, owner: &Owner<'_>, how: &Move<'_>) -> Result<Oid> {
        let (repo, start) = (owner.repo, self.judged.target_tip);
        let result = match how {
            Move::Merge { message } => {
                repo.write_commit(repo.merged_tree(start, self.tip)?, &[start, self.tip], message)?
            }
            Move::Squash { message } => {
                repo.write_commit(repo.merged_tree(start, self.tip)?, &[start], message)?
            }
            _ => self.tip,
        };
        repo.set_branch(&self.judged.target, Some(start), result, ACTION)
            .context("the target was not changed")?;
        Ok(result)
    }

    fn receipt(&self, owner: &Owner<'_>, result: Option<Oid>) -> Result<()> {
        let receipt = Receipt {
            branch: self.subject.head.branch.clone(),
            tip: self.tip,
            target: self.judged.target.clone(),
            result,
        };
        self.subject.leave_receipt(owner.repo, receipt)
    }
}

fn obstacles(shift: &Shift<'_>, how: &Move<'_>) -> Result<Vec<Finding>> {
    let dirt = shift.repo.dirt(shift.checkout, Scope::Quick)?;
    if !dirt.staged.is_empty() && !matches!(how, Move::FastForward) {
        let message = format!(
            "{} has staged changes, which a merge commit would take in: {}",
            shift.checkout.root.display(),
            text::list(&dirt.staged)
        );
        return Ok(vec![Finding::error(Code::Dirty, message).hint(format!(
            "commit them, or `{} restore --staged :/`",
            place::git_in(shift.checkout)
        ))]);
    }
    shift.obstacles(&dirt)
}
