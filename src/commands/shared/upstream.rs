//! A target and its upstream: `--fetch`, and the warning that takes its place.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::base::wording;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Branch, Oid, RemoteBranch, Repo};
use crate::steps::BranchMove;
use crate::store::Assignment;
use crate::transaction::Transaction;
use crate::worktree::{Worktree, obstacles, reflog};

/// Attends to the targets of the named worktrees, or with no name of all. `into` replaces theirs.
pub fn attend_for(
    transaction: &Transaction<'_>,
    names: &[PathBuf],
    into: Option<&Branch>,
    fetch: bool,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    if !fetch && !repo.has_remotes() {
        return Ok(());
    }

    // A name that leads nowhere is the command's own to refuse.
    let worktrees = match names {
        [] => Worktree::all(session)?,
        names => names.iter().flat_map(|name| Worktree::find(session, name)).collect(),
    };
    let default = session.default_branch()?;
    let mut targets = Vec::from_iter(default.filter(|_| worktrees.is_empty() && names.is_empty()));
    for target in worktrees.iter().filter_map(|own| into.or(own.assigned_target()).or(default)) {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }

    let assignments: Vec<_> = worktrees.iter().filter_map(|own| own.assignment.as_ref()).collect();
    attend(transaction, &targets, &assignments, fetch)
}

/// With `fetch`, fetches the targets and what the assignments have published, and fast-forwards
/// each target that is only behind. Any that stays behind gets a warning.
pub fn attend(
    transaction: &Transaction<'_>,
    targets: &[&Branch],
    assignments: &[&Assignment],
    fetch: bool,
) -> Result<()> {
    let repo = transaction.repo;
    if fetch {
        let upstreams: Vec<_> = targets.iter().map(|target| repo.upstream(target)).collect();
        transaction.mode().choose(|| Ok(()), || fetch_all(repo, &upstreams, assignments))?;
    }

    for target in targets {
        let (Some(tip), Some(newer)) = (repo.tip(target)?, repo.upstream_tip(target)?) else {
            continue;
        };
        if repo.contains(tip, newer)? {
            continue;
        }

        let upstream = repo.upstream(target);
        let drift = repo.drift(tip, newer)?;
        let commits = wording::count(drift.behind.len(), "commit");
        let behind = Finding::warning(
            Code::BehindUpstream,
            format!("{target} lacks {commits} of {upstream}"),
        );
        transaction.remark([match (fetch, drift.ahead.is_empty()) {
            (_, false) => behind
                .suffixed(", and has commits of its own")
                .hint(format!("`git pull` on {target} joins the two")),
            (false, true) => behind.hint("`--fetch` brings them in first"),
            (true, true) => match fast_forward(transaction, target, tip, newer) {
                Ok(()) => {
                    Finding::note(Code::Fetched, format!("{target} gets {commits} from {upstream}"))
                }
                Err(error) if error.has(Code::Moved) => return Err(error),
                Err(error) => behind.suffixed(format!(", and cannot be fast-forwarded: {error}")),
            },
        }]);
    }
    Ok(())
}

/// The upstream's tip if the target is only behind that, and else the target's own.
pub fn newest(repo: &Repo, target: &Branch) -> Result<Oid> {
    let tip = repo.require_tip(target)?;
    match repo.upstream_tip(target)? {
        Some(upstream) if repo.contains(upstream, tip)? => Ok(upstream),
        _ => Ok(tip),
    }
}

fn fetch_all(repo: &Repo, upstreams: &[RemoteBranch], assignments: &[&Assignment]) -> Result<()> {
    let published: Vec<_> = assignments.iter().filter_map(|own| own.remote_branch(repo)).collect();
    let mut by_remote: BTreeMap<&str, Vec<&Branch>> = BTreeMap::new();
    for RemoteBranch { remote, branch } in upstreams.iter().chain(&published) {
        by_remote.entry(remote).or_default().push(branch);
    }

    // A branch that was merged may be pruned, and with it all that shows a reviewer's commits.
    for &assignment in assignments {
        let mut assignment = assignment.clone();
        if let Some(published) = &mut assignment.published
            && let Some(seen) =
                repo.last_seen(&published.to)?.filter(|seen| *seen != published.pushed)
        {
            published.last_seen = Some(seen);
            assignment.save(repo)?;
        }
    }

    by_remote.remove(".");
    by_remote
        .iter()
        .try_for_each(|(remote, branches)| repo.fetch(remote, branches).map_err(unfetched))
}

fn unfetched(error: Error) -> Error {
    let hint = "nothing was changed; mend the cause, or go without `--fetch`";
    error.or_refusal(|cause| Finding::error(Code::FetchFailed, cause).hint(hint))
}

fn fast_forward(transaction: &Transaction<'_>, target: &Branch, from: Oid, to: Oid) -> Result<()> {
    let repo = transaction.repo;
    let holder = obstacles::usable_holder(repo, target, &transaction.owner.caller.policy)?;
    let branch_move = BranchMove { branch: target.clone(), from, to };
    transaction.mode().choose(
        || {
            repo.plan_tip(target, to);
            Ok(())
        },
        || {
            transaction.advance(
                &target.to_string(),
                holder.as_ref(),
                branch_move,
                reflog::FETCH_ACTION,
            )
        },
    )
}
