//! A target and its upstream: `--fetch`, and the warning that takes its place.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Selection;
use crate::base::wording;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Branch, Oid, RemoteBranch, Repo};
use crate::task::store::lock::Lock;
use crate::task::store::{Assignment, Event, EventKind, Published};
use crate::work::steps::{BranchMove, Effects, StateWrite};
use crate::work::transaction::Transaction;
use crate::work::worktree::{obstacles, reflog};

/// Attends to the targets of the selected worktrees. `into` replaces theirs.
pub fn attend_for(
    transaction: &Transaction<'_>,
    selection: &Selection,
    into: Option<&Branch>,
    fetch: bool,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    if !fetch && !repo.has_remotes() {
        return Ok(());
    }

    // A name that leads nowhere is the command's own to refuse.
    let worktrees = selection.found(session)?;
    let default = session.default_branch()?;
    let mut targets =
        Vec::from_iter(default.filter(|_| worktrees.is_empty() && !selection.is_named()));
    for target in
        worktrees.iter().filter_map(|worktree| into.or(worktree.assigned_target()).or(default))
    {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }

    let mut assignments: Vec<_> =
        worktrees.iter().filter_map(|worktree| worktree.assignment.as_ref()).collect();

    // A reviewer may have rewritten the branch that one of them is stacked on.
    let mut parents = Vec::new();
    for parent in assignments
        .iter()
        .filter_map(|assignment| assignment.basis.parent.as_ref())
        .filter(|_| fetch)
    {
        if !assignments.iter().copied().chain(&parents).any(|known| known.is(parent)) {
            parents.extend(Assignment::named(repo, &parent.name).ok().flatten());
        }
    }
    assignments.extend(&parents);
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
    if fetch && !transaction.is_dry_run() {
        let upstreams: Vec<_> = targets.iter().map(|target| repo.upstream(target)).collect();
        fetch_all(transaction, &upstreams, assignments)?;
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

fn fetch_all(
    transaction: &Transaction<'_>,
    upstreams: &[RemoteBranch],
    assignments: &[&Assignment],
) -> Result<()> {
    let repo = transaction.repo;
    let published: Vec<_> =
        assignments.iter().filter_map(|assignment| assignment.remote_branch(repo)).collect();
    let mut by_remote: BTreeMap<&str, Vec<&Branch>> = BTreeMap::new();
    for RemoteBranch { remote, branch } in upstreams.iter().chain(&published) {
        by_remote.entry(remote).or_default().push(branch);
    }

    let mut pushed_by_remote: BTreeMap<&str, Vec<&Branch>> = BTreeMap::new();
    for Published { to, .. } in
        assignments.iter().filter_map(|assignment| assignment.published.as_ref())
    {
        pushed_by_remote.entry(&to.remote).or_default().push(&to.branch);
    }

    // A branch that was merged may be pruned, and with it all that shows a reviewer's commits.
    for Assignment { name, token, published, .. } in assignments {
        if let Some(published) = published
            && let Some(seen) = repo.last_seen(&published.to)?
            && seen != published.pushed
            && Some(seen) != published.last_seen
        {
            let published = Published { last_seen: Some(seen), ..published.clone() };
            let mut effects = Effects::default();
            effects.write(StateWrite::Publication {
                name: name.clone(),
                token: token.clone(),
                published,
            });
            transaction.store(name.as_str(), effects)?;
        }
    }

    by_remote.remove(".");
    transaction.unlocked(|| {
        // Two fetches of one branch would each find the other's lock on its ref.
        let _turn = Lock::Fetch.acquire(repo, Duration::MAX, &|_| {})?;
        by_remote
            .iter()
            .try_for_each(|(remote, branches)| repo.fetch(remote, branches).map_err(unfetched))?;
        pushed_by_remote.iter().try_for_each(|(remote, branches)| {
            repo.fetch_pushed(remote, branches).map_err(unfetched)
        })
    })
}

fn unfetched(error: Error) -> Error {
    let hint = "nothing was changed; mend the cause, or go without `--fetch`";
    error.or_refusal(|cause| Finding::error(Code::FetchFailed, cause).hint(hint))
}

fn fast_forward(transaction: &Transaction<'_>, target: &Branch, from: Oid, to: Oid) -> Result<()> {
    let repo = transaction.repo;
    let holder = obstacles::usable_holder(repo, target, &transaction.owner.caller.policy)?;
    if transaction.is_dry_run() {
        transaction.assume(|planned| planned.move_branch(target, to));
        return Ok(());
    }

    let detail = format!("fast-forwarded to {}, now at {}", repo.upstream(target), to.short());
    let effects = Effects::of_event([Event::new(EventKind::Fetched, target, Some(to), &detail)]);
    let branch_move = BranchMove { branch: target.clone(), from, to };
    transaction.advance(
        &target.to_string(),
        holder.as_ref(),
        branch_move,
        reflog::FETCH_ACTION,
        effects,
    )?;
    transaction.run_later_hooks()
}
