//! Holding a worktree's history against one commit: where its work starts, and which commits it is.

use std::collections::HashSet;

use crate::finding::Result;
use crate::git::{Drift, Oid, Repo};
use crate::task::store::Landing;
use crate::work::worktree::work::provenance::Provenance;

pub struct Comparison<'a> {
    pub repo: &'a Repo,
    pub provenance: &'a Provenance,
    pub onto: Oid,
    pub drift: Drift,
    pub fork: Option<Oid>,
    /// Commits that its files rest on, and that are not its work.
    pub given: Vec<Oid>,
}

impl<'a> Comparison<'a> {
    pub fn new(repo: &'a Repo, provenance: &'a Provenance, onto: Oid) -> Result<Self> {
        let mut comparison = Self {
            repo,
            provenance,
            onto,
            drift: repo.drift(provenance.tip, onto)?,
            fork: repo.merge_base(provenance.tip, onto)?,
            given: provenance
                .given
                .iter()
                .copied()
                .filter(|&given| repo.has_object(given))
                .collect(),
        };
        if !provenance.intakes.is_empty() && !comparison.drift.ahead.is_empty() {
            let dropped = comparison.dropped()?;
            comparison.given.extend(dropped);
        }
        Ok(comparison)
    }

    /// The commits that the worktree itself took from the target, and that the target has dropped.
    ///
    /// ```text
    /// target     A            It was at B until a reset.
    ///             \
    /// worktree     B---W      It was cut from B, or has merged it. Its work is W alone.
    /// ```
    ///
    /// What an owner's command gave it is on record instead. A commit that holds the worktree's own
    /// unlanded work is left out: that was a landing, which the reset has cancelled.
    fn dropped(&self) -> Result<Vec<Oid>> {
        let ahead: HashSet<_> = self.drift.ahead.iter().collect();
        let mut work = self.provenance.made_here.clone();
        work.retain(|made| ahead.contains(made));

        let mut dropped = Vec::new();
        for entry in self.repo.branch_log(&self.provenance.target)? {
            let commit = entry.new;
            if ahead.contains(&commit)
                && self.is_in_any(commit, &self.provenance.intakes)?
                && !self.is_in_any(commit, &self.provenance.superseded)?
                && !self.holds_any(commit, &work)?
            {
                dropped.push(commit);
            }
        }
        Ok(dropped)
    }

    pub fn counts(&self, landing: &Landing) -> Result<bool> {
        landing.counts_in(self.repo, self.onto)
    }

    /// The index of the newest of the landings that counts.
    pub fn last_counting(&self, landings: &[Landing]) -> Result<Option<usize>> {
        for (index, landing) in landings.iter().enumerate().rev() {
            if self.counts(landing)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The cancelled landings that no later one has made good.
    pub fn since_last_counting<'l>(&self, landings: &'l [Landing]) -> Result<&'l [Landing]> {
        let first = self.last_counting(landings)?.map_or(0, |last| last + 1);
        Ok(&landings[first..])
    }

    /// The commit whose files the work up to `commit` starts from.
    ///
    /// ```text
    /// target     A---S        S is a squash of W1, and its landing counts.
    ///             \
    /// worktree     W1---W2    The work starts at W1, though the merge-base is A.
    /// ```
    ///
    /// It is nearly always one of the worktree's own history. Where no single one will do, it is made
    /// up, as git makes up a base from several merge-bases. Conflicts stay in it as markers, and so
    /// come out as conflicts of whatever is merged from it.
    pub fn start_of(&self, commit: Oid, landings: &[Landing]) -> Result<Option<Oid>> {
        let repo = self.repo;
        let bounds = self.bounds(commit, landings)?;
        let Some((&first, others)) = bounds.split_first() else { return Ok(None) };

        let mut start = first;
        for &other in others {
            let tree = repo.merge_trees(None, start, other)?.tree();
            start = repo.write_private_commit(tree, &[start, other], "Start")?;
        }

        for cancelled in self.cancelled_below(&bounds, landings)?.into_iter().rev() {
            if start == cancelled.to {
                start = cancelled.from;
            } else {
                let tree = repo.merge_from(None, cancelled.to, start, cancelled.from)?.tree();
                start = repo.write_private_commit(tree, &[start], "Start")?;
            }
        }
        Ok(Some(start))
    }

    /// The commits up to `commit` that have yet to land, newest first.
    pub fn commits_of(&self, commit: Oid, landings: &[Landing]) -> Result<Vec<Oid>> {
        let foreign = self.foreign(commit, landings)?;
        let mut commits = if foreign.is_empty() && commit == self.provenance.tip {
            self.drift.ahead.clone()
        } else {
            self.repo.commits_without(commit, &[&[self.onto], &foreign[..]].concat())?
        };

        let bounds = self.bounds(commit, landings)?;
        for cancelled in self.cancelled_below(&bounds, landings)?.into_iter().rev() {
            let again = self.repo.commits_without(cancelled.to, &[cancelled.from, self.onto])?;
            let again: Vec<_> =
                again.into_iter().filter(|commit| !commits.contains(commit)).collect();
            commits.extend(again);
        }
        Ok(commits)
    }

    /// The newest commits up to `commit` that are no work, and that `onto` lacks.
    pub fn foreign(&self, commit: Oid, landings: &[Landing]) -> Result<Vec<Oid>> {
        let mut others = [&self.given[..], &self.provenance.superseded].concat();
        for landing in landings {
            if self.counts(landing)? {
                others.push(landing.tip);
            }
        }
        let shared = self.shared_with(commit, &others)?;
        self.newest(shared)
    }

    /// The newest commits up to `commit` whose files are accounted for: by `onto`, by what was given,
    /// or by a landing. None of them descends from another.
    fn bounds(&self, commit: Oid, landings: &[Landing]) -> Result<Vec<Oid>> {
        let mut others = self.given.clone();
        for landing in landings {
            // Once it has been given the result, its files rest on that, and no longer on its old tip.
            if self.counts(landing)? && !self.is_in_any(landing.result, &self.given)? {
                others.push(landing.tip);
            }
        }

        let mut bounds = self.shared_with(commit, &others)?;
        if commit == self.provenance.tip {
            bounds.extend(self.fork);
        } else {
            bounds.extend(self.repo.merge_base(commit, self.onto)?);
        }
        self.newest(bounds)
    }

    /// The landings that no longer count, though the worktree has since been given their results.
    /// What they changed is in its start, and has to be taken out of that to be work again.
    ///
    /// ```text
    /// target     A            It was at the landing S until a reset.
    ///            |\
    ///            | S          A sync has given S to the worktree.
    ///             \ \
    /// worktree     W-M---X    The work is S's change and X's.
    /// ```
    fn cancelled_below<'l>(
        &self,
        bounds: &[Oid],
        landings: &'l [Landing],
    ) -> Result<Vec<&'l Landing>> {
        let repo = self.repo;
        let mut cancelled = Vec::new();
        for landing in self.since_last_counting(landings)? {
            if !landing.has_change(repo) || repo.contains(self.onto, landing.to)? {
                continue;
            }
            for &bound in bounds {
                if self.holds_any(bound, &[landing.result, landing.to])? {
                    cancelled.push(landing);
                    break;
                }
            }
        }
        Ok(cancelled)
    }

    /// The merge-base of `commit` with each of `others`, where `onto` lacks that.
    fn shared_with(&self, commit: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let repo = self.repo;
        let mut shared = Vec::new();
        for &other in others {
            if Some(other) == self.fork || !repo.has_object(other) {
                continue;
            }
            if let Some(base) = repo.merge_base(commit, other)?
                && !repo.contains(self.onto, base)?
            {
                shared.push(base);
            }
        }
        Ok(shared)
    }

    /// Those of the commits from which no other of them descends.
    fn newest(&self, commits: Vec<Oid>) -> Result<Vec<Oid>> {
        let mut newest: Vec<Oid> = Vec::new();
        'commits: for commit in commits {
            let mut unrelated = Vec::new();
            for &other in &newest {
                if self.repo.contains(other, commit)? {
                    continue 'commits;
                }
                if !self.repo.contains(commit, other)? {
                    unrelated.push(other);
                }
            }
            unrelated.push(commit);
            newest = unrelated;
        }
        Ok(newest)
    }

    fn is_in_any(&self, commit: Oid, holders: &[Oid]) -> Result<bool> {
        for &holder in holders {
            if self.repo.has_object(holder) && self.repo.holds(holder, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn holds_any(&self, holder: Oid, commits: &[Oid]) -> Result<bool> {
        for &commit in commits {
            if self.repo.holds(holder, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
