//! Bringing verified work to its target, and reading the result back.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::assignment::Receipt;
use super::judge::Judgement;
use super::shift::Shift;
use super::subject::Subject;
use super::{Action, Done, Owner, place};
use crate::git::{Branch, Change, Checkout, Head, Link, Move, Oid, Scope, Strategy, Trial};
use crate::repo_path::RepoPath;
use crate::report::escape::shell;
use crate::report::{Code, Finding, refuse_on_error};
use crate::text;

const ACTION: &str = "msd land";

pub(super) struct Landing<'a> {
    pub subject: &'a Subject,
    pub judged: &'a Judgement,
    pub tip: Oid,
    pub strategy: Strategy,
}

impl Landing<'_> {
    pub fn run(&self, owner: &mut Owner<'_>) -> Result<Done> {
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
            _ if self.reworks_a_squash(owner)? => {
                let message = format!(
                    "it has changed files again since they were squashed into {target}, which a merge would get wrong"
                );
                Finding::error(Code::Diverged, message).hint(rebase)
            }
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
                Trial::Conflicts(paths) => self.conflict(&paths),
            },
        };
        Err(refusal.into())
    }

    fn conflict(&self, paths: &[RepoPath]) -> Finding {
        let target = &self.judged.target;
        let git = self.subject.sound().map_or("git -C A-WORKTREE-ON-IT".into(), place::git_in);
        let hint = format!(
            "resolve it on the branch with `{git} merge {}`, then `{} --accept role-exceeded`",
            shell(format!("refs/heads/{target}")),
            self.judged.land_command(self.subject)
        );
        let message = format!("it conflicts with {target} in {}", text::list(paths));
        Finding::error(Code::Conflict, message).hint(hint)
    }

    /// A squash leaves the merge-base where it was, so git would take a later undoing for no change.
    fn reworks_a_squash(&self, owner: &Owner<'_>) -> Result<bool> {
        let repo = owner.repo;
        let Some(receipt) =
            self.subject.receipt(repo, self.tip)?.filter(|receipt| receipt.result.is_some())
        else {
            return Ok(false);
        };
        if receipt.target != self.judged.target
            || repo.contains(self.judged.target_tip, receipt.tip)?
        {
            return Ok(false);
        }
        let (squashed, since) = (
            repo.changes(self.judged.fork, receipt.tip)?,
            repo.changes(Some(receipt.tip), self.tip)?,
        );
        Ok(since.iter().any(|change| squashed.iter().any(|earlier| earlier.path == change.path)))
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
            excesses: Vec::new(),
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
