//! Where a worktree's commits came from, as far as its assignment, its receipt and its reflog tell.

use crate::finding::Result;
use crate::git::{Branch, LogEntry, Oid, Repo};
use crate::task::store::{Assignment, Former, Landing};
use crate::work::worktree::{Planned, Worktree, reflog};

#[derive(Clone)]
pub struct Provenance {
    pub tip: Oid,
    pub target: Branch,
    /// The assigned base.
    pub base: Option<Oid>,
    /// Commits that its files rest on, and that are not its work.
    pub given: Vec<Oid>,
    /// Commits that are only in its history.
    pub superseded: Vec<Oid>,
    pub landings: Vec<Landing>,
    /// The results of the landings that the owner has reverted, and whose change is among its commits again.
    pub backed_out: Vec<Oid>,
    /// Commits that are known to be work, oldest first.
    pub made_here: Vec<Oid>,
    /// The commit that the first of those was made on.
    pub first_parent: Option<Oid>,
    /// Its published branch as it was last seen, which may have a reviewer's commits.
    pub reviewed: Option<Oid>,
    /// What was last published, if its remote branch has been deleted since.
    pub deleted: Option<Oid>,
    /// Whether it may hold commits of the target that no owner's command gave it.
    pub has_helped_itself: bool,
    /// Whether its reflog shows it being forked, and nothing since.
    is_untouched: bool,
}

impl Provenance {
    /// `log` is the worktree's own, and `tip` its commit.
    pub fn read(
        repo: &Repo,
        worktree: &Worktree,
        tip: Oid,
        log: &[LogEntry],
        target: &Branch,
        planned: &Planned,
    ) -> Result<Self> {
        let branch = worktree.head.branch.as_ref();
        let assignment = worktree.assignment.as_ref();
        let receipt = worktree.receipt(repo)?;
        let commits = reflog::own_commits(repo, log);

        let mut provenance = Self {
            tip,
            target: target.clone(),
            base: assignment.map(|assignment| assignment.base),
            given: Vec::new(),
            superseded: Vec::new(),
            backed_out: assignment
                .map(|assignment| assignment.backed_out.clone())
                .unwrap_or_default(),
            landings: planned.landings(repo, worktree)?,
            made_here: receipt.iter().map(|receipt| receipt.tip).collect(),
            first_parent: commits.first().and_then(|first| first.old),
            reviewed: None,
            deleted: None,
            has_helped_itself: reflog::is_complete(log, branch)
                && (assignment.is_none() || reflog::takes_in_commits(repo, log)),
            is_untouched: reflog::is_untouched(log, branch, tip),
        };
        provenance.made_here.extend(commits.iter().map(|entry| entry.new));

        if let Some(assignment) = assignment {
            provenance.add_assigned(repo, assignment, log, planned)?;
        }
        Ok(provenance)
    }

    fn add_assigned(
        &mut self,
        repo: &Repo,
        assignment: &Assignment,
        log: &[LogEntry],
        planned: &Planned,
    ) -> Result<()> {
        self.superseded = assignment.superseded.clone();
        self.made_here.extend(reflog::last_replay(repo, log, assignment.base)?);
        if let Some(published) = &assignment.published {
            let seen = repo.last_seen(&published.to)?;
            self.reviewed = seen.or(published.last_seen);
            self.deleted = seen.is_none().then_some(published.pushed);
            self.has_helped_itself |= published.has_pulled;
        }

        let start = match assignment.start {
            Some(start) => Some(start),
            None => earlier_start(repo, assignment)?,
        };
        self.given.extend(start);

        let carries_base = match start {
            Some(start) => !repo.holds(start, assignment.base)?,
            None => true,
        };
        if carries_base {
            self.add_landed_by_others(repo, assignment, planned)?;
        }
        Ok(())
    }

    /// A base that the target never had may be another worktree's work, and may have landed with that.
    fn add_landed_by_others(
        &mut self,
        repo: &Repo,
        assignment: &Assignment,
        planned: &Planned,
    ) -> Result<()> {
        let Some(target_tip) = planned.tip(repo, &self.target)? else { return Ok(()) };
        if repo.holds(target_tip, assignment.base)? {
            return Ok(());
        }

        let present = Assignment::all(repo, |name| name != assignment.name.as_str())?;
        let present = present.into_iter().filter_map(|(_, other)| other.ok());
        let gone = Former::all(repo)?.into_iter().map(|former| former.assignment);

        for other in present.chain(gone) {
            let landings = planned.landings_named(other.name.as_str()).unwrap_or(&other.landings);
            for landing in landings {
                if repo.has_object(landing.tip) && landing.counts_in(repo, target_tip)? {
                    self.given.extend(repo.merge_base(landing.tip, assignment.base)?);
                }
            }
        }
        Ok(())
    }

    /// Whether `commit` only came along when the worktree was made.
    pub fn has_inherited(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        if self.made_here.contains(&commit) || self.landings.iter().any(|known| known.tip == commit)
        {
            return Ok(false);
        }
        match self.base {
            Some(base) if repo.holds(base, commit)? => Ok(!self.holds_work(repo, commit)?),
            _ => Ok(self.is_untouched),
        }
    }

    /// Whether `commit` is, or descends from, one that is known to be work.
    pub fn holds_work(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        for &made in self.made_here.iter().rev() {
            if repo.holds(commit, made)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// For an assignment of 0.2.0 or before: its base, unless the target never had that.
fn earlier_start(repo: &Repo, assignment: &Assignment) -> Result<Option<Oid>> {
    let Assignment { base, target, .. } = assignment;
    let is_in_target = match repo.tip(target)? {
        Some(tip) => repo.holds(tip, *base)?,
        None => false,
    };
    let is_start = is_in_target
        || assignment.on.is_some()
        || repo.branch_log(target)?.iter().any(|entry| entry.new == *base);
    Ok(Some(*base).filter(|_| is_start))
}
