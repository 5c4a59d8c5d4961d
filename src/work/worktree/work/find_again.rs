//! Finding a landing in a target whose history has been rewritten since.

use std::collections::HashSet;

use super::patch::{self, Patches};
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::task::store::Landing;

/// The landing, with the commit of `target_tip`'s history that is its result now; `None` if a reset
/// has dropped it. A landing that the target has undone is still found.
///
/// ```text
/// before               A---L          L is the result.
/// git pull --rebase    A---C---L'     L' repeats the change of L.
/// git commit --amend   A---L''        The target's reflog says that L'' took the place of L.
/// ```
pub fn find_again(repo: &Repo, landing: &Landing, target_tip: Oid) -> Result<Option<Landing>> {
    if landing.counts_in(repo, target_tip)? {
        return Ok(Some(landing.clone()));
    }
    if !landing.has_change(repo) {
        return Ok(None);
    }

    let amended = amended(repo, landing)?;
    let result = if repo.holds(target_tip, amended)? {
        Some(amended)
    } else if amended != landing.result && landing.to == landing.result {
        copy_of(repo, landing.from, amended, target_tip)?
    } else {
        copy_of(repo, landing.from, landing.to, target_tip)?
    };
    let result = result
        .map_or_else(|| rebased_by_hand(repo, landing, target_tip), |result| Ok(Some(result)))?;
    Ok(result.map(|result| Landing { result, ..landing.clone() }))
}

/// A rebase in which the owner has resolved a conflict leaves another change. The target's reflog then
/// shows which commits that rebase made, and the one with the landing's last message is its result.
fn rebased_by_hand(repo: &Repo, landing: &Landing, target_tip: Oid) -> Result<Option<Oid>> {
    let is_plain =
        |commit: &Oid| repo.commit(*commit).is_ok_and(|commit| commit.parents.len() == 1);
    let Some(mut commit) =
        repo.commits_without(landing.to, &[landing.from])?.into_iter().find(is_plain)
    else {
        return Ok(None);
    };
    let message = repo.message(commit)?;
    let original = commit;

    for entry in
        repo.branch_log(&landing.target)?.iter().filter(|entry| entry.message.contains("(finish)"))
    {
        let Some(old) = entry.old.filter(|&old| repo.has_object(old) && repo.has_object(entry.new))
        else {
            continue;
        };
        if repo.holds(old, commit)? {
            let copies = repo.commits_without(entry.new, &[old])?;
            let is_copy = |copy: &Oid| {
                repo.message(*copy)
                    .is_ok_and(|other| other.text == message.text && other.author == message.author)
            };
            commit = copies.into_iter().find(is_copy).unwrap_or(commit);
        }
    }
    Ok((commit != original && repo.holds(target_tip, commit)?).then_some(commit))
}

/// What `git commit --amend` has made of the landing's result, however often it was run.
fn amended(repo: &Repo, landing: &Landing) -> Result<Oid> {
    let mut result = landing.result;
    for entry in repo.branch_log(&landing.target)? {
        if entry.old == Some(result)
            && entry.message.starts_with("commit (amend)")
            && repo.has_object(entry.new)
        {
            result = entry.new;
        }
    }
    Ok(result)
}

/// The commit since which `target_tip` has had the change from `from` to `to`, as other commits.
fn copy_of(repo: &Repo, from: Oid, to: Oid, target_tip: Oid) -> Result<Option<Oid>> {
    let whole = repo.changes(Some(from), to)?;
    let mut steps = Vec::new();
    for commit in repo.commits_without(to, &[from, target_tip])? {
        if let [parent] = repo.commit(commit)?.parents[..] {
            steps.push(repo.changes(Some(parent), commit)?);
        }
    }
    steps.retain(|step| !step.is_empty());

    let changed = steps.iter().flat_map(|step| step.iter()).chain(whole.iter());
    let paths: HashSet<_> = changed.map(|change| change.path.clone()).collect();
    let newer = repo.commits_without(target_tip, &[to])?;
    let mut patches = Patches::touching(repo, newer.iter().copied(), &paths)?;

    if let Some(squash) = patches.take(&whole) {
        return Ok(Some(squash));
    }
    // A rebase copies the commits one by one, and drops the merges.
    let copies: Option<HashSet<_>> = steps.iter().map(|step| patches.take(step)).collect();
    if let Some(newest) =
        copies.and_then(|copies| newer.iter().find(|commit| copies.contains(commit)))
    {
        return Ok(Some(*newest));
    }
    Ok(patch::are_all_in(repo, &whole, target_tip)?.then_some(target_tip))
}
