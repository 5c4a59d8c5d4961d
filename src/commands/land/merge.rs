//! Bringing verified work to its target, and reading the result back.

use std::sync::Arc;

use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result, ensure, refuse_on_error};
use crate::git::{Branch, Change, Checkout, Head, Link, Move, Oid, Repo, Scope, Strategy, Trial};
use crate::session::Session;
use crate::steps::{Deed, Done, HeadMove, Method, receipt};
use crate::store::Receipt;
use crate::transaction::{Plan, Transaction};
use crate::worktree::{Judgement, Worktree, problems, reflog};

pub struct Landing<'a> {
    worktree: &'a Worktree,
    judged: &'a Judgement,
    tip: Oid,
    strategy: Strategy,
    holder: Option<Checkout>,
    changes: Arc<[Change]>,
    message: String,
}

pub fn plan<'a>(
    repo: &Repo,
    worktree: &'a Worktree,
    judged: &'a Judgement,
    tip: Oid,
    strategy: Strategy,
) -> Result<Landing<'a>> {
    let mut landing = Landing {
        worktree,
        judged,
        tip,
        strategy,
        holder: None,
        changes: Arc::default(),
        message: String::new(),
    };
    landing.holder = landing.holder(repo)?;
    landing.changes = landing.changes(repo, landing.holder.as_ref())?;
    landing.message = landing.message(repo)?;

    if let Some(checkout) = &landing.holder {
        let from = Head::on(&judged.target, judged.target_tip);
        let head_move = HeadMove { repo, checkout, from: &from, changes: &landing.changes };
        refuse_on_error(obstacles(&head_move, &landing.how())?)?;
    }
    Ok(landing)
}

impl Plan for Landing<'_> {
    fn warnings(&self) -> Vec<Finding> {
        let target = &self.judged.target;
        let message = format!(
            "{target} is checked out nowhere, so only its ref moves, and merge hooks do not run"
        );
        Vec::from_iter(self.holder.is_none().then(|| Finding::warning(Code::HooksSkipped, message)))
    }

    fn preview(&self, _: &Session) -> Result<Done> {
        Ok(self.done(None))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let Judgement { target, target_tip: start, .. } = self.judged;

        // Without a reflog, only the receipt tells a merged branch from an empty one.
        if !self.judged.is_logged {
            self.receipt(repo, None)?;
        }
        let result = match &self.holder {
            _ if self.strategy == Strategy::Squash && self.changes.is_empty() => *start,
            Some(checkout) => {
                let head_move = HeadMove {
                    repo,
                    checkout,
                    from: &Head::on(target, *start),
                    changes: &self.changes,
                };
                transaction.move_head(
                    &self.worktree.name,
                    &head_move,
                    &self.how(),
                    self.tip,
                    reflog::LAND_ACTION,
                )?
            }
            None => self.move_ref(repo, &self.how())?,
        };

        let now = repo.require_tip(target)?;
        ensure!(
            repo.contains(now, result)? && repo.contains(now, *start)?,
            "git reported success, but {target} does not hold the result"
        );
        self.receipt(repo, Some(result))?;

        // A hook that the merge ran may have flipped it just now.
        transaction.remark(problems::flipped_primary(repo, &self.judged.policy));
        Ok(self.done(Some(now)))
    }
}

impl Landing<'_> {
    fn method(&self) -> Method {
        match self.strategy {
            Strategy::Squash => Method::Squash,
            _ if self.judged.drift.behind.is_empty() => Method::FastForward,
            _ => Method::Merge,
        }
    }

    fn how(&self) -> Move<'_> {
        match self.method() {
            Method::Squash => Move::Squash { message: &self.message },
            Method::FastForward => Move::FastForward,
            Method::Merge => Move::Merge { message: &self.message },
        }
    }

    fn done(&self, result: Option<Oid>) -> Done {
        let commits = self.judged.drift.ahead.len();
        let target = self.judged.target.clone();
        Done::to(self.worktree, Deed::Landed { commits, method: self.method(), target, result })
    }

    /// The checkout of the target, if it has one and git can work there.
    fn holder(&self, repo: &Repo) -> Result<Option<Checkout>> {
        let target = &self.judged.target;
        let Some(holder) = repo.holder(target)? else {
            let is_lost = repo.bare_setting(repo.common_dir()).is_none()
                && repo.head(repo.common_dir())?.branch.as_ref() == Some(target);
            ensure!(
                !is_lost,
                "{target} is checked out in the primary checkout, which cannot be found from here: run this there"
            );
            return Ok(None);
        };

        let mut findings = problems::misdirection(repo, &holder, &self.judged.policy);
        match holder.link() {
            _ if holder.git_dir == repo.common_dir() => {}
            Link::Sound => {}
            Link::Broken(cause) => findings.push(problems::broken(&holder, &cause)),
            Link::FolderGone => findings.push(Finding::error(
                Code::Missing,
                format!("{target} is checked out in {}, which is gone", holder.root.display()),
            )),
        }

        findings.extend(
            repo.operation(&holder)?.map(|operation| problems::in_progress(&holder, &operation)),
        );
        refuse_on_error(findings)?;
        Ok(Some(holder))
    }

    /// What landing does to the target's files, found without touching them.
    fn changes(&self, repo: &Repo, holder: Option<&Checkout>) -> Result<Arc<[Change]>> {
        let Judgement { target, target_tip, fork, drift, .. } = self.judged;
        if drift.behind.is_empty() {
            return repo.changes(Some(*target_tip), self.tip);
        }

        let rebase =
            format!("`{} --base {} --rebase`", self.worktree.command("repair"), shell(target));
        let refusal = match fork {
            _ if self.reworks_a_squash(repo)? => {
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
        let git = self.worktree.sound().map_or("git -C A-WORKTREE-ON-IT".into(), problems::git_in);
        let hint = format!(
            "resolve it on the branch with `{git} merge {}`, then `{} --accept role-exceeded`",
            shell(format!("refs/heads/{target}")),
            self.judged.land_command(self.worktree)
        );
        let message = format!("it conflicts with {target} in {}", wording::list(paths));
        Finding::error(Code::Conflict, message).hint(hint)
    }

    /// A squash leaves the merge-base where it was, so git would take a later undoing for no change.
    fn reworks_a_squash(&self, repo: &Repo) -> Result<bool> {
        let Some(receipt) = self.worktree.receipt(repo)?.filter(|receipt| receipt.result.is_some())
        else {
            return Ok(false);
        };
        if receipt.target != self.judged.target
            || repo.contains(self.judged.target_tip, receipt.tip)?
        {
            return Ok(false);
        }

        let squashed = repo.changes(self.judged.fork, receipt.tip)?;
        let since = repo.changes(Some(receipt.tip), self.tip)?;
        Ok(since.iter().any(|change| squashed.iter().any(|earlier| earlier.path == change.path)))
    }

    fn message(&self, repo: &Repo) -> Result<String> {
        let name = self
            .worktree
            .head
            .branch
            .as_ref()
            .map_or(self.worktree.name.clone(), Branch::to_string);

        if self.strategy != Strategy::Squash {
            return Ok(format!("Merge branch '{name}' into {}", self.judged.target));
        }

        let commits = self.judged.drift.ahead.iter().take(100).rev();
        let subjects = commits.map(|&commit| repo.subject(commit)).collect::<Result<Vec<_>>>()?;
        Ok(match &subjects[..] {
            [only] if !only.is_empty() => format!("{only}\n\nSquashed from {name}."),
            all => format!("Squash branch '{name}'\n\n* {}", all.join("\n* ")),
        })
    }

    /// Lands by compare-and-swap on a branch that is checked out nowhere.
    fn move_ref(&self, repo: &Repo, how: &Move<'_>) -> Result<Oid> {
        let start = self.judged.target_tip;
        let result = match how {
            Move::Merge { message } => {
                repo.write_commit(repo.merged_tree(start, self.tip)?, &[start, self.tip], message)?
            }
            Move::Squash { message } => {
                repo.write_commit(repo.merged_tree(start, self.tip)?, &[start], message)?
            }
            _ => self.tip,
        };

        repo.set_branch(&self.judged.target, Some(start), result, reflog::LAND_ACTION)
            .context("the target was not changed")?;
        Ok(result)
    }

    fn receipt(&self, repo: &Repo, result: Option<Oid>) -> Result<()> {
        let receipt = Receipt {
            branch: self.worktree.head.branch.clone(),
            tip: self.tip,
            target: self.judged.target.clone(),
            result,
            excesses: Vec::new(),
        };
        receipt::leave(repo, self.worktree, receipt)
    }
}

fn obstacles(shift: &HeadMove<'_>, how: &Move<'_>) -> Result<Vec<Finding>> {
    let dirt = shift.repo.dirt(shift.checkout, Scope::Quick)?;
    if !dirt.staged.is_empty() && !matches!(how, Move::FastForward) {
        let message = format!(
            "{} has staged changes, which a merge commit would take in: {}",
            shift.checkout.root.display(),
            wording::list(&dirt.staged)
        );
        return Ok(vec![Finding::error(Code::Dirty, message).hint(format!(
            "commit them, or `{} restore --staged :/`",
            problems::git_in(shift.checkout)
        ))]);
    }
    shift.obstacles(&dirt)
}
