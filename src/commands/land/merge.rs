//! The plan of one landing: the commit that the target will move to, and how it gets there.

use std::collections::HashSet;

use super::{Request, message};
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result, ensure, refuse_on_error};
use crate::git::{Checkout, Merged, Oid, Repo, Scope, Strategy};
use crate::session::Session;
use crate::steps::{BranchMove, Deed, Done, Method, NewCommit, receipt};
use crate::store::Receipt;
use crate::transaction::{Plan, Transaction};
use crate::worktree::{Judgement, Worktree, obstacles, problems, reflog};

pub struct Landing {
    worktree: Worktree,
    judged: Judgement,
    tip: Oid,
    method: Method,
    /// The checkout of the target, if it has one.
    holder: Option<Checkout>,
    result: Candidate,
}

/// What the target will point at.
enum Candidate {
    Existing(Oid),
    New(NewCommit),
}

/// Works out the result without touching any checkout, and refuses if something is in its way.
pub fn plan(
    repo: &Repo,
    worktree: Worktree,
    judged: Judgement,
    request: &Request,
) -> Result<Landing> {
    let tip = worktree.head.commit.context("its HEAD names no commit")?;
    let strategy = request.strategy.unwrap_or(judged.policy.worktrees.strategy());
    let method = match strategy {
        Strategy::Squash => Method::Squash,
        _ if judged.drift.behind.is_empty() => Method::FastForward,
        _ => Method::Merge,
    };
    let holder = obstacles::usable_holder(repo, &judged.target, &judged.policy)?;
    let mut landing =
        Landing { worktree, judged, tip, method, holder, result: Candidate::Existing(tip) };

    let tree = landing.tree(repo, strategy)?;
    landing.require_room(repo, tree)?;
    repo.verify_for_merge(tip)
        .map_err(|error| error.or_refusal(|cause| Finding::error(Code::Rejected, cause)))?;

    let start = landing.judged.target_tip;
    landing.result = match method {
        Method::FastForward => Candidate::Existing(tip),
        Method::Squash if tree == repo.commit(start)?.tree => Candidate::Existing(start),
        Method::Merge | Method::Squash => Candidate::New(NewCommit {
            branch: landing.judged.target.clone(),
            tree,
            parents: if method == Method::Merge { vec![start, tip] } else { vec![start] },
            message: message::for_landing(
                repo,
                &landing.worktree,
                &landing.judged,
                method,
                request.message.as_deref(),
            )?,
        }),
    };
    Ok(landing)
}

impl Plan for Landing {
    fn warnings(&self) -> Vec<Finding> {
        let target = &self.judged.target;
        let message = format!(
            "{target} is checked out nowhere, so only its ref moves, and post-merge hooks do not run"
        );
        Vec::from_iter(self.holder.is_none().then(|| Finding::warning(Code::HooksSkipped, message)))
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        let repo = &session.repo;
        let commit = match &self.result {
            Candidate::Existing(commit) => *commit,
            Candidate::New(commit) => commit.draft(repo)?,
        };
        repo.plan_tip(&self.judged.target, commit);
        Ok(self.done(None))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let commit = self.make(transaction.repo)?;
        self.publish(transaction, commit)
    }
}

impl Landing {
    /// The commit to move to, with the say of the user's hooks. No ref holds it yet.
    pub fn make(&self, repo: &Repo) -> Result<Oid> {
        match &self.result {
            Candidate::Existing(commit) => Ok(*commit),
            Candidate::New(commit) => commit.make(repo, self.holder.as_ref()),
        }
    }

    /// Moves the target from the tip that was judged to `commit`, and reads it back.
    fn publish(&self, transaction: &Transaction<'_>, commit: Oid) -> Result<Done> {
        let repo = transaction.repo;
        let Judgement { target, target_tip, .. } = &self.judged;

        // Without a reflog, only the receipt tells a merged branch from an empty one.
        if !self.judged.is_logged {
            self.leave_receipt(repo, None)?;
        }
        if commit != *target_tip {
            let branch_move = BranchMove { branch: target.clone(), from: *target_tip, to: commit };
            transaction.advance(
                &self.worktree.name,
                self.holder.as_ref(),
                branch_move,
                reflog::LAND_ACTION,
            )?;
        }

        let now = repo.require_tip(target)?;
        ensure!(
            repo.contains(now, commit)?,
            "{target} was moved to {}, and has been moved off it since",
            commit.short()
        );
        self.leave_receipt(repo, Some(commit))?;

        // As in git, a hook that fails after the commit changes nothing.
        if let (Method::Squash, Some(holder)) = (self.method, &self.holder)
            && let Err(error) = repo.run_hook(holder, "post-commit", &[])
        {
            transaction.remark([Finding::warning(Code::Failure, error.to_string())]);
        }
        // A hook may have flipped it just now.
        transaction.remark(problems::flipped_primary(repo, &self.judged.policy));
        Ok(self.done(Some(commit)))
    }

    fn done(&self, result: Option<Oid>) -> Done {
        let commits = self.judged.drift.ahead.len();
        let target = self.judged.target.clone();
        Done::to(&self.worktree, Deed::Landed { commits, method: self.method, target, result })
    }

    /// The tree that the target will have.
    fn tree(&self, repo: &Repo, strategy: Strategy) -> Result<Oid> {
        let Judgement { target, target_tip, fork, drift, .. } = &self.judged;
        if drift.behind.is_empty() {
            return Ok(repo.commit(self.tip)?.tree);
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
            None if repo.is_shallow() => {
                let message = format!("this shallow clone lacks its merge-base with {target}");
                Finding::error(Code::Shallow, message).hint("`git fetch --unshallow`")
            }
            None => {
                Finding::error(Code::Diverged, format!("it has no history in common with {target}"))
            }
            Some(_) if strategy == Strategy::FfOnly => Finding::error(
                Code::Diverged,
                format!("{target} has moved on, and the strategy is ff-only"),
            )
            .hint(rebase),
            Some(_) => match repo.merge_trees(self.holder.as_ref(), *target_tip, self.tip)? {
                Merged::Tree(tree) => return Ok(tree),
                Merged::Conflicts(paths) => self.conflict(&paths),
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
            self.judged.land_command(&self.worktree)
        );
        Finding::error(
            Code::Conflict,
            format!("it conflicts with {target} in {}", wording::list(paths)),
        )
        .hint(hint)
    }

    /// A squash leaves the merge-base where it was, so git would take a later undoing for no change.
    fn reworks_a_squash(&self, repo: &Repo) -> Result<bool> {
        let receipt = self.worktree.receipt(repo)?;
        let Some(receipt) = receipt
            .filter(|receipt| receipt.result.is_some() && receipt.target == self.judged.target)
        else {
            return Ok(false);
        };
        if repo.contains(self.judged.target_tip, receipt.tip)? {
            return Ok(false);
        }

        let squashed = repo.changes(self.judged.fork, receipt.tip)?;
        let squashed: HashSet<_> = squashed.iter().map(|change| &change.path).collect();
        Ok(repo
            .changes(Some(receipt.tip), self.tip)?
            .iter()
            .any(|change| squashed.contains(&change.path)))
    }

    /// Refuses if the target's checkout has something of its own where `tree` would change it.
    fn require_room(&self, repo: &Repo, tree: Oid) -> Result<()> {
        let Some(holder) = &self.holder else { return Ok(()) };
        let dirt = repo.dirt(holder, Scope::Quick)?;
        if !dirt.staged.is_empty() && self.method != Method::FastForward {
            let message = format!(
                "{} has staged changes, over which git makes no merge: {}",
                holder.root.display(),
                wording::list(&dirt.staged)
            );
            let hint =
                format!("commit them, or `{} restore --staged :/`", problems::git_in(holder));
            return Err(Finding::error(Code::Dirty, message).hint(hint).into());
        }

        // Its files are those of the real tip, whatever earlier plans will do.
        let target = &self.judged.target;
        let on_disk = repo.actual_tip(target)?.map(|tip| repo.commit(tip)).transpose()?;
        let changes = repo.tree_changes(on_disk.map(|commit| commit.tree), tree)?;
        refuse_on_error(obstacles::to_move(repo, holder, Some(target), &changes, &dirt)?).map(drop)
    }

    fn leave_receipt(&self, repo: &Repo, result: Option<Oid>) -> Result<()> {
        let receipt = Receipt {
            branch: self.worktree.head.branch.clone(),
            tip: self.tip,
            target: self.judged.target.clone(),
            result,
            excesses: Vec::new(),
        };
        receipt::leave(repo, &self.worktree, receipt)
    }
}
