//! What a worktree's work is, and whether it has landed. Every command takes the answer from here.
//!
//! Two things make it up. A [`Landing`] is stored when work reaches the target, and counts while the
//! target contains its result. The *start* is the newest commit of the worktree that is not its
//! unlanded work: what it was given, what the target has, and what its counting landings cover.
//!
//! The work is the change from the start to HEAD, and every merge takes the start as its base. git's
//! own merge-base will not do. A squash leaves that where it was, and a reset of the target moves it
//! back, so a merge from there would bring back whatever the target has since taken out.

mod comparison;
mod discover;
mod find_again;
mod patch;
mod provenance;
mod revert;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Branch, Change, Drift, Oid, Repo};
use crate::task::store::Landing;
use comparison::Comparison;

use find_again::find_again;
pub use provenance::Provenance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Empty,
    Unlanded,
    Landed,
    Blocked,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A worktree's tip, held against a commit that its work is to go onto.
pub struct Work {
    /// Never `Blocked`, which is for the audit to say.
    pub state: State,
    pub tip: Oid,
    pub onto: Oid,
    /// How the two histories differ, whoever made the commits.
    pub drift: Drift,
    /// git's merge-base of the two.
    pub fork: Option<Oid>,
    /// `None` if nothing in its history is known to be someone else's.
    pub start: Option<Oid>,
    /// The commits that have yet to land, newest first.
    pub commits: Vec<Oid>,
    /// A base that the owner chose, and whose commits are among those.
    pub carried_base: Option<Oid>,
    /// The newest commits of its history that are not its work, and that `onto` lacks.
    pub foreign: Vec<Oid>,
    /// Oldest first, with any that was made elsewhere and has only now been found.
    pub landings: Vec<Landing>,
    /// The paths of its last landings, as far back as `onto` has undone all of each.
    pub reverted: Vec<RepoPath>,
}

impl Work {
    /// For a worktree that has no commit at all.
    pub fn none(onto: Oid) -> Self {
        Self {
            state: State::Empty,
            tip: onto,
            onto,
            drift: Drift::default(),
            fork: Some(onto),
            start: Some(onto),
            commits: Vec::new(),
            carried_base: None,
            foreign: Vec::new(),
            landings: Vec::new(),
            reverted: Vec::new(),
        }
    }

    pub fn derive(repo: &Repo, provenance: &Provenance, onto: Oid) -> Result<Self> {
        let mut comparison = Comparison::new(repo, provenance, onto)?;
        let landings = with_discoveries(&mut comparison)?;

        // A landing that was undone covers nothing: where the target lacks its commits, they are work again.
        let mut in_force = landings.clone();
        let mut reverted = Vec::new();
        let last = comparison.last_counting(&landings)?;
        while let Some(newest) = comparison.last_counting(&in_force)? {
            if in_force[newest].is_given_back {
                break;
            }
            let undone = revert::undone_paths(repo, &in_force[newest], onto)?;
            if undone.is_empty() {
                break;
            }
            reverted.extend(undone);
            in_force.remove(newest);
        }
        reverted.sort();
        reverted.dedup();

        let tip = provenance.tip;
        let start = comparison.start_of(tip, &in_force)?;
        let commits = comparison.commits_of(tip, &in_force)?;
        let mut work = Self {
            state: State::Empty,
            tip,
            onto,
            fork: comparison.fork,
            start,
            carried_base: provenance.base.filter(|base| commits.contains(base)),
            commits,
            foreign: comparison.foreign(tip, &in_force)?,
            drift: comparison.drift,
            landings,
            reverted,
        };

        let has_commits = work.has_own_commits(repo, provenance)?;
        work.state = state_of(has_commits, last.is_some(), !work.reverted.is_empty());
        Ok(work)
    }

    /// Commits that change no file between them are no work, and nor is what only came with the base.
    fn has_own_commits(&self, repo: &Repo, provenance: &Provenance) -> Result<bool> {
        for &commit in &self.commits {
            let is_carried = match self.carried_base {
                Some(base) => {
                    !provenance.made_here.contains(&commit) && repo.contains(base, commit)?
                }
                None => false,
            };
            if !is_carried {
                return Ok(!self.changes(repo)?.is_empty());
            }
        }
        Ok(false)
    }

    /// Whether git's own merge would be right, and would bring along no commit but the work's.
    pub fn is_plain(&self) -> bool {
        self.start == self.fork && self.commits.len() == self.drift.ahead.len()
    }

    /// What landing it would change.
    pub fn changes(&self, repo: &Repo) -> Result<Arc<[Change]>> {
        repo.changes(self.start, self.tip)
    }

    /// Those of the changes that its worker answers for. A carried base is the owner's doing.
    pub fn workers_changes(&self, repo: &Repo) -> Result<Vec<Change>> {
        let mut changes = self.changes(repo)?.to_vec();
        if let Some(base) = self.carried_base {
            let since_base = repo.changes(Some(base), self.tip)?;
            let touched: HashSet<_> = since_base.iter().map(|change| &change.path).collect();
            changes.retain(|change| touched.contains(&change.path));
        }
        Ok(changes)
    }

    /// What is to be stored once all of the work has gone to `target` as `result`. That makes good
    /// any landing that had been cancelled, for as long as the new one counts.
    pub fn landings_after(&self, target: &Branch, result: Oid) -> Vec<Landing> {
        let mut landings = self.landings.clone();
        landings.push(Landing::new(self.tip, target, self.onto, result));
        landings
    }
}

/// The newest of the landings that is in `target_tip`'s history, as it is found there.
pub fn last_landing(repo: &Repo, landings: &[Landing], target_tip: Oid) -> Result<Option<Landing>> {
    landings
        .iter()
        .rev()
        .find_map(|landing| find_again(repo, landing, target_tip).transpose())
        .transpose()
}

/// As [`last_landing`], unless `revert` has given that back, or the target has undone it otherwise.
pub fn landing_in_force(
    repo: &Repo,
    landings: &[Landing],
    target_tip: Oid,
) -> Result<Option<Landing>> {
    let Some(last) = last_landing(repo, landings, target_tip)? else { return Ok(None) };
    let is_undone =
        last.is_given_back || !revert::undone_paths(repo, &last, target_tip)?.is_empty();
    Ok((!is_undone).then_some(last))
}

/// An empty branch is never called landed: being in the target proves nothing without a landing.
fn state_of(has_commits: bool, has_landing: bool, is_reverted: bool) -> State {
    if has_commits || is_reverted {
        State::Unlanded
    } else if has_landing {
        State::Landed
    } else {
        State::Empty
    }
}

/// The stored landings, and those that were made elsewhere.
fn with_discoveries(comparison: &mut Comparison<'_>) -> Result<Vec<Landing>> {
    let mut landings = comparison.provenance.landings.clone();
    let mut seen = Vec::new();

    while let Some(found) = discover::landing(comparison, &landings)? {
        if seen.contains(&found) || was_given_back(comparison.repo, &landings, &found)? {
            break;
        }
        seen.push(found.clone());

        if comparison.provenance.has_inherited(comparison.repo, found.tip)? {
            comparison.given.push(found.tip);
        } else if let Some(cancelled) = landings.iter_mut().find(|known| known.tip == found.tip) {
            *cancelled = found;
        } else {
            landings.push(found);
        }
    }
    Ok(landings)
}

/// Work that `revert` has given back looks just like the landing that it came from.
fn was_given_back(repo: &Repo, landings: &[Landing], found: &Landing) -> Result<bool> {
    for landing in
        landings.iter().filter(|landing| landing.is_given_back && repo.has_object(landing.result))
    {
        if repo.holds(landing.result, found.result)? {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_landing_in_force_with_nothing_after_it_is_landed() {
        assert_eq!(state_of(false, true, false), State::Landed);
        assert_eq!(state_of(false, false, false), State::Empty);
        assert_eq!(state_of(true, true, false), State::Unlanded);
        assert_eq!(state_of(true, false, false), State::Unlanded);
        assert_eq!(state_of(false, true, true), State::Unlanded);
    }
}
