//! The commit that undoes a landing, through the hooks and the gate, and onto the target.

use super::landed_task::LandedTask;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Finding, Next, Result, hint, refuse_on_error};
use crate::git::{Merged, Oid, Repo, Scope};
use crate::policy::Deliver;
use crate::task::store::{Event, EventKind};
use crate::work::landing::gate::{Access, Gate, TrialResult};
use crate::work::landing::settle::{Settler, TargetSide};
use crate::work::landing::{Override, message, refusal};
use crate::work::steps::{BranchMove, Done, DoneKind, Effects, NewCommit, detail};
use crate::work::transaction::Transaction;
use crate::work::worktree::{obstacles, reflog, rivals};

pub fn run<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    task: &LandedTask,
    reason: Option<&str>,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let LandedTask { worktree, landing, .. } = task;
    let target = &landing.target;
    let tip = repo.require_tip(target)?;
    let holder = obstacles::usable_holder(repo, target, &*session.policy_on(Some(target))?)?;

    let policy = session.policy_on(Some(target))?;
    let settler = Settler::new(&policy, gate.is_on(target)?).undoing();
    let merged = repo.merge_from(holder.as_ref(), landing.to, tip, landing.from)?;
    let (merged, settled) = settler.settle(repo, merged, TargetSide::Ours, tip)?;
    let tree = match merged {
        Merged::Tree(tree) => {
            let tree = settler.without_moved_lines(repo, tree, landing, tip)?;
            settled.regenerate(transaction, worktree, target, tree)?
        }
        Merged::Conflicts(conflicts) => {
            return Err(conflict(repo, task, tip, &conflicts.paths)?.into());
        }
    };
    if let Some(holder) = &holder {
        let changes = repo.tree_changes(Some(repo.commit(tip)?.tree), tree)?;
        refuse_on_error(obstacles::to_move(
            repo,
            holder,
            Some(target),
            &changes,
            &repo.dirt(holder, Scope::Quick)?,
        )?)?;
    }

    let check = RuleCheck::new(&policy, session.environment.today())?;
    let breaches = check.merge_hits(&Range::of_merge(repo, tip, tree)?, &[])?;
    let anyway = worktree.command("revert").with("--accept breaks-rule");
    let breaches = refuse_on_error(breaches.into_iter().map(|hit| {
        let breach = hit.into_objection();
        if gate.accepts(Override::BreaksRule) || !breach.is_error() {
            return breach.into_warning();
        }
        let hint = hint!("nothing was changed; `{}` backs it out all the same", anyway);
        Finding { code: Code::BreaksRule, ..breach }.prefixed("without its work, ").hint(hint)
    }))?;
    transaction.remark(breaches.clone());

    transaction.remark(settled.notes());
    let access = gate.access(target)?;
    transaction.remark(access.warning());
    let done = |result| Done {
        commit: result,
        ..Done::to(worktree, DoneKind::Reverted { target: target.clone(), result })
    };
    if policy.worktrees.deliver == Deliver::Publish {
        let message = format!("{target} changes only by a pull request here");
        let hint = hint!(
            "revert it on the forge and pull; `{}` then gives its worker the work back",
            worktree.command("revert")
        );
        return Err(Finding::error(Code::PublishOnly, message).hint(hint.to_string()).into());
    }
    if transaction.is_dry_run() {
        transaction.report(done(None));
        return Ok(());
    }

    let message = message::for_revert(worktree, landing, reason);
    let commit = transaction.make_commit(
        &NewCommit {
            branch: target.clone(),
            tree,
            parents: vec![tip],
            message,
            installed_in: None,
        },
        holder.as_ref(),
    )?;
    if let Access::Gated(trial) = &access {
        match trial.run(&[worktree], commit)? {
            TrialResult::Passed(warnings) => transaction.remark(warnings),
            TrialResult::Failed(failure) => {
                let anyway = worktree.command("revert").with("--accept unverified");
                let refusal = match trial.targets_failure(&failure, tree, tip)? {
                    Some(targets) => targets
                        .hint(hint!("nothing was changed; `{}` backs it out all the same", anyway)),
                    None => failed(repo, task, tip, failure)?,
                };
                trial.log(&[worktree], EventKind::Failed, commit, &refusal.message)?;
                return Err(refusal.into());
            }
        }
    }

    let done = done(Some(commit));
    let mut effects = Effects::default();
    let accepted = matches!(access, Access::Skipped).then(|| {
        Event::new(
            EventKind::Accepted,
            &worktree.name,
            Some(commit),
            "unverified: the revert skips the gate",
        )
    });
    let because = |event: Event| Event {
        detail: event.detail
            + &reason
                .map(|reason| format!(": {}", wording::shorten(reason, 3000)))
                .unwrap_or_default(),
        ..event
    };
    effects.log(worktree, settled.events(worktree));
    effects.log(worktree, refusal::warning_events(&[Override::BreaksRule], worktree, &breaches));
    effects.log(worktree, accepted.into_iter().chain(detail::event(&done).map(because)));

    let branch_move = BranchMove { branch: target.clone(), from: tip, to: commit };
    transaction.advance(
        &worktree.name,
        holder.as_ref(),
        branch_move,
        reflog::REVERT_ACTION,
        effects,
    )?;
    transaction.report(done);
    transaction.run_later_hooks_keeping(Some(target).filter(|_| matches!(access, Access::Gated(_))))
}

fn later_commits(repo: &Repo, task: &LandedTask, tip: Oid) -> Result<Vec<Oid>> {
    Ok(repo.drift(tip, task.landing.result)?.ahead)
}

/// Has a worker undo it, where no commit of ours can.
fn by_a_worker(task: &LandedTask) -> Next {
    let LandedTask { worktree, landing, .. } = task;
    let task = format!(
        "Undo the change that `git diff {} {}` shows, and keep the later work sound",
        landing.from.short(),
        landing.to.short()
    );
    Next::owner("dispatch")
        .arg(format!("undo-{}", worktree.name))
        .with("--base")
        .arg(&landing.target)
        .with("--into")
        .arg(&landing.target)
        .with("--task")
        .arg(task)
}

fn conflict(repo: &Repo, task: &LandedTask, tip: Oid, paths: &[RepoPath]) -> Result<Finding> {
    let rivals = rivals::behind_conflict(
        repo,
        &later_commits(repo, task, tip)?,
        paths,
        &task.worktree.name,
    )?;
    let mut message = format!("undoing it conflicts with later work in {}", wording::list(paths));
    if !rivals.is_empty() {
        message += &format!(", from {}", wording::list(rivals));
    }
    let hint = hint!("nothing was changed; revert that work first, or `{}`", by_a_worker(task));
    Ok(Finding::error(Code::Conflict, message).hint(hint))
}

fn failed(repo: &Repo, task: &LandedTask, tip: Oid, failure: Finding) -> Result<Finding> {
    let rivals =
        rivals::landed_in(repo, &later_commits(repo, task, tip)?, None, &task.worktree.name)?;
    let first = if rivals.is_empty() {
        String::new()
    } else {
        format!("revert what has landed since, {}, or ", wording::list(rivals))
    };
    let anyway = task.worktree.command("revert").with("--accept unverified");
    let hint = hint!(
        "nothing was changed; {first}`{}`; `{anyway}` backs it out as it is",
        by_a_worker(task)
    );
    Ok(failure.prefixed(format!("without its work, on {}, ", task.landing.target)).hint(hint))
}
