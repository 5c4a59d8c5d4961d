//! Where a worktree's commits came from, as far as its record and its reflog tell.

use crate::finding::Result;
use crate::git::{Branch, LogEntry, Oid, Repo};
use crate::task::store::{Assignment, Basis, Landing, TaskRecord};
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
    /// Commits that are known to be work, oldest first.
    pub made_here: Vec<Oid>,
    /// The commit that the first of those was made on.
    pub first_parent: Option<Oid>,
    /// Its published branch as it was last seen, which may have a reviewer's commits.
    pub reviewed: Option<Oid>,
    /// What was last published, if its remote branch has been deleted since.
    pub deleted: Option<Oid>,
    /// The commits by which it may have got some of the target's that no owner's command gave it.
    pub intakes: Vec<Oid>,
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
        let commits = reflog::own_commits(repo, log);

        let mut provenance = Self {
            tip,
            target: target.clone(),
            base: assignment.map(|assignment| assignment.basis.base),
            given: Vec::new(),
            superseded: Vec::new(),
            landings: planned.landings(worktree).to_vec(),
            made_here: Vec::from_iter(worktree.history.known_work),
            first_parent: commits.first().and_then(|first| first.old),
            reviewed: None,
            deleted: None,
            intakes: Vec::new(),
            is_untouched: reflog::is_untouched(log, branch, tip),
        };
        provenance.made_here.extend(commits.iter().map(|entry| entry.new));
        if reflog::is_complete(log, branch) {
            provenance.intakes = reflog::intakes(repo, log, assignment);
        }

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
        let Basis { base, start, ref superseded, .. } = assignment.basis;
        self.superseded = superseded.clone();
        self.made_here.extend(reflog::last_replay(repo, log, base)?);
        if let Some(published) = &assignment.published {
            let seen = repo.last_seen(&published.to)?;
            self.reviewed = seen.or(published.last_seen);
            self.deleted = seen.is_none().then_some(published.pushed);
            self.intakes.extend(published.has_pulled.then_some(published.pushed));
        }

        self.given.push(start);
        if !repo.holds(start, base)? {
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
        if repo.holds(target_tip, assignment.basis.base)? {
            return Ok(());
        }

        for other in TaskRecord::all(repo)? {
            let name = other.assignment.name.as_str();
            if other.assignment.token == assignment.token {
                continue;
            }
            for landing in planned.landings_named(name).unwrap_or(&other.history.landings) {
                if repo.has_object(landing.tip) && landing.counts_in(repo, target_tip)? {
                    self.given.extend(repo.merge_base(landing.tip, assignment.basis.base)?);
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
