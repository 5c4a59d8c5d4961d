//! Looking for a landing that git msd did not make: a merge by hand, a cherry-pick, a pull request.
//! It only proposes one. The owner's commands store it, and `status` uses it as it is.

use std::collections::HashSet;

use super::comparison::Comparison;
use super::patch::{self, Patches};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::task::store::Landing;

use super::find_again::find_again;

/// A squash is sought for each of so many of the oldest commits that are left, and of the newest.
/// Shorter runs are found one after the other, so only one that ends far from both is missed.
const LONGEST_RUN: usize = 100;

/// A landing that `known` lacks.
pub fn landing(comparison: &Comparison<'_>, known: &[Landing]) -> Result<Option<Landing>> {
    if let Some(found) = rewritten(comparison, known)? {
        return Ok(Some(found));
    }
    if let Some(found) = merged(comparison, known)? {
        return Ok(Some(found));
    }
    if let Some(found) = reviewed(comparison, known)? {
        return Ok(Some(found));
    }
    if let Some(found) = copied(comparison, known, comparison.provenance.tip)? {
        return Ok(Some(found));
    }
    extended(comparison, known)
}

/// A pull request's branch may be deleted before a reviewer's commits have been fetched. Then its
/// squash is a commit of the target that makes all of the published change, and only adds to that.
fn extended(comparison: &Comparison<'_>, known: &[Landing]) -> Result<Option<Landing>> {
    let Comparison { repo, provenance, .. } = comparison;
    let Some(tip) = provenance.deleted else { return Ok(None) };
    if !comparison.commits_of(provenance.tip, known)?.contains(&tip) {
        return Ok(None);
    }

    let change = repo.changes(comparison.start_of(tip, known)?, tip)?;
    let paths = change.iter().map(|change| change.path.clone()).collect();
    let Some(result) = patches_of_target(comparison, known, &paths)?.extending(&change) else {
        return Ok(None);
    };
    Ok(Some(Landing::new(tip, &provenance.target, repo.commit(result)?.parents[0], result)))
}

/// A known landing whose result the target has replaced.
fn rewritten(comparison: &Comparison<'_>, known: &[Landing]) -> Result<Option<Landing>> {
    for landing in comparison.since_last_counting(known)? {
        if let Some(found) = find_again(comparison.repo, landing, comparison.onto)? {
            return Ok(Some(Landing { target: comparison.provenance.target.clone(), ..found }));
        }
    }
    Ok(None)
}

/// The target has the very commits. That proves nothing unless one of them is known to be work.
///
/// ```text
/// target     A---M        Someone has merged W by hand.
///             \ /
/// worktree     W
/// ```
fn merged(comparison: &Comparison<'_>, known: &[Landing]) -> Result<Option<Landing>> {
    let Comparison { repo, provenance, .. } = comparison;
    let Some(fork) = comparison.fork else { return Ok(None) };

    let mut newest = None;
    for &made in provenance.made_here.iter().rev() {
        if !comparison.drift.ahead.contains(&made) && repo.holds(fork, made)? {
            newest = Some(made);
            break;
        }
    }
    let Some(newest) = newest else { return Ok(None) };

    // Its change starts at the last of these that is older than the work.
    let mut starts = Vec::from_iter(provenance.first_parent);
    starts.extend(&comparison.given);
    for landing in known {
        if !comparison.counts(landing)? {
            continue;
        }
        if repo.holds(landing.result, newest)?
            || repo.has_object(landing.tip) && repo.contains(landing.tip, newest)?
        {
            return Ok(None);
        }
        starts.push(landing.tip);
    }

    let mut from = None;
    for start in starts {
        let is_older = repo.holds(fork, start)? && !repo.contains(start, newest)?;
        if is_older && from.map_or(Ok(true), |from| repo.contains(start, from))? {
            from = Some(start);
        }
    }

    Ok(Some(Landing::new(fork, &provenance.target, from.unwrap_or(fork), fork)))
}

/// A pull request may be squashed with a reviewer's commits, and so be no change of the worktree's.
///
/// ```text
/// target     A---S        S is a squash of W and R.
///             \
/// worktree     W
///               \
/// remote         R        R is the reviewer's.
/// ```
fn reviewed(comparison: &Comparison<'_>, known: &[Landing]) -> Result<Option<Landing>> {
    let Comparison { repo, provenance, .. } = comparison;
    let reviewed =
        provenance.reviewed.filter(|&seen| seen != provenance.tip && repo.has_object(seen));
    let Some(reviewed) = reviewed else { return Ok(None) };
    let Some(found) = copied(comparison, known, reviewed)? else { return Ok(None) };

    let unlanded = comparison.commits_of(provenance.tip, known)?;
    let tip = repo.merge_base(found.tip, provenance.tip)?.filter(|tip| unlanded.contains(tip));
    Ok(tip.map(|tip| Landing { tip, ..found }))
}

/// The target has the changes of the oldest unlanded commits up to `tip`, as other commits.
///
/// ```text
/// target     A---W1'---S          W1' is a cherry-pick, and S a squash of W2 and W3.
///             \
/// worktree     W1---W2---W3---W4  Only W4 is left to land.
/// ```
fn copied(comparison: &Comparison<'_>, known: &[Landing], tip: Oid) -> Result<Option<Landing>> {
    let repo = comparison.repo;
    if comparison.drift.behind.is_empty() {
        return Ok(None);
    }

    let unlanded: HashSet<_> = comparison.commits_of(tip, known)?.into_iter().collect();
    let mut paths = HashSet::new();
    for &commit in &unlanded {
        if let [parent] = repo.commit(commit)?.parents[..] {
            paths.extend(
                repo.changes(Some(parent), commit)?.iter().map(|change| change.path.clone()),
            );
        }
    }
    let mut patches = patches_of_target(comparison, known, &paths)?;
    if patches.is_empty() {
        return Ok(None);
    }

    let line = first_parents(repo, tip, &unlanded)?;
    let mut rest = &line[..];
    let mut found: Option<Landing> = None;
    loop {
        let so_far: Vec<_> = known.iter().chain(&found).cloned().collect();
        let Some((length, run)) = next_run(comparison, &so_far, rest, &mut patches)? else {
            return Ok(found);
        };
        rest = &rest[length..];

        found = Some(match found {
            None => run,
            Some(earlier) => {
                let is_later = repo.contains(run.result, earlier.result)?;
                let result = if is_later { run.result } else { comparison.onto };
                let from = comparison.start_of(run.tip, known)?.unwrap_or(run.from);
                Landing { result, from, to: run.tip, ..run }
            }
        });
    }
}

/// How many of the first commits of `line` have landed as one, and that landing.
///
/// The longest run that one commit of the target repeats exactly comes first: that holds whatever
/// the target has done to those lines since. Else it is the shortest run whose changes the target
/// has now. A longer one could hide that a later commit takes back a part of what has landed.
fn next_run(
    comparison: &Comparison<'_>,
    known: &[Landing],
    line: &[Oid],
    patches: &mut Patches<'_>,
) -> Result<Option<(usize, Landing)>> {
    let repo = comparison.repo;
    let target = &comparison.provenance.target;

    let mut runs = Vec::new();
    let mut start = None;
    for (index, &tip) in line.iter().enumerate() {
        if index == 0 || repo.commit(tip)?.parents.len() > 1 {
            start = comparison.start_of(tip, known)?;
        }
        if index < LONGEST_RUN || line.len() - index <= LONGEST_RUN {
            runs.extend(start.map(|start| (index + 1, start, tip)));
        }
    }

    for &(length, start, tip) in runs.iter().rev() {
        if let Some(result) = patches.take(&repo.changes(Some(start), tip)?) {
            let from = repo.commit(result)?.parents[0];
            return Ok(Some((length, Landing::new(tip, target, from, result))));
        }
    }
    for (length, start, tip) in runs {
        if patch::are_all_in(repo, &repo.changes(Some(start), tip)?, comparison.onto)? {
            let landing = Landing { to: tip, ..Landing::new(tip, target, start, comparison.onto) };
            return Ok(Some((length, landing)));
        }
    }
    Ok(None)
}

/// `tip` and its first parents, as far as they are among `commits`. Oldest first.
fn first_parents(repo: &Repo, tip: Oid, commits: &HashSet<Oid>) -> Result<Vec<Oid>> {
    let mut line = Vec::new();
    let mut next = Some(tip);
    while let Some(commit) = next.filter(|commit| commits.contains(commit)) {
        line.push(commit);
        next = repo.commit(commit)?.parents.first().copied();
    }
    line.reverse();
    Ok(line)
}

/// The target's own commits that change one of `paths`, but for the results of known landings.
fn patches_of_target<'r>(
    comparison: &Comparison<'r>,
    known: &[Landing],
    paths: &HashSet<RepoPath>,
) -> Result<Patches<'r>> {
    /// Past this many commits, git is quicker at picking them out, though it has to be started.
    const FAR_BEHIND: usize = 1000;

    let Comparison { repo, provenance, drift, .. } = comparison;
    let mut touching = None;
    if drift.behind.len() > FAR_BEHIND && !paths.is_empty() {
        touching = repo.commits_touching(comparison.onto, provenance.tip, paths)?;
    }

    let commits = touching.as_ref().unwrap_or(&drift.behind).iter().copied();
    let unknown = commits.filter(|&commit| known.iter().all(|landing| landing.result != commit));
    Patches::touching(repo, unknown, paths)
}
