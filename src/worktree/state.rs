//! The one derivation of a worktree's state.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Worktree, problems, reflog, squashed, undone};
use crate::base::capability::{Capabilities, Capability};
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Branch, Change, Drift, LogEntry, Oid, Repo};
use crate::policy::{Authority, Narrowing};
use crate::session::{self, Governing, Session};
use crate::store::{Assignment, Delivery, Excess, Published, Receipt};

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

pub struct Judgement {
    pub policy: Arc<Governing>,
    /// What the worktree's role allows.
    pub authority: Authority,
    pub target: Branch,
    pub target_tip: Oid,
    pub base: Oid,
    pub drift: Drift,
    /// The merge-base with the target.
    pub fork: Option<Oid>,
    /// The state that it would have if nothing blocked it.
    pub work: State,
    /// Why it is blocked.
    pub blocks: Vec<Finding>,
    pub excesses: Vec<Excess>,
    /// Whether the reflog can be audited.
    pub is_logged: bool,
    /// The paths in which the target had its work, and has undone it.
    pub reverted: Vec<RepoPath>,
    /// Whether its own commits make those changes again.
    would_restore: bool,
    /// Its last work that reached the target, whether or not that still has it.
    pub delivery: Option<Delivery>,
}

/// Where a worktree's tip stands to its target.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// This tip of the target, or of its upstream, descends from the worktree's.
    InTarget(Oid),
    /// The target lacks the tip, but the assigned base has it.
    InBase,
    /// This tip of the target, or of its upstream, has the same change as other commits.
    Absorbed(Oid),
    Apart,
}

/// Whether anything shows that work was done in a worktree.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// A receipt, or a commit in its reflog.
    Work,
    /// Its reflog shows it being forked, and nothing since.
    Untouched,
    Unknown,
}

/// An empty branch is never called landed: being in the target proves nothing without work.
fn work_state(position: Position, evidence: Evidence) -> State {
    match (position, evidence) {
        (Position::InTarget(_), Evidence::Work) => State::Landed,
        (Position::InTarget(_) | Position::InBase, _) => State::Empty,
        // What was squashed is the branch that it was forked from.
        (Position::Absorbed(_), Evidence::Untouched) => State::Empty,
        (Position::Absorbed(_), _) => State::Landed,
        (Position::Apart, _) => State::Unlanded,
    }
}

/// Judges against `into`, or else the worktree's own target.
pub fn judge(session: &Session, worktree: &Worktree, into: Option<&Branch>) -> Result<Judgement> {
    let repo = &session.repo;
    refuse_on_error(worktree.problems.clone())?;

    let assignment = worktree.assignment.as_ref();
    let receipt = worktree.receipt(repo)?;
    let target = target_of(session, worktree, receipt.as_ref(), into)?;
    let target_tip = repo.require_tip(&target)?;

    let policy = session.policy_on(into.or(worktree.assigned_target()))?;
    let (role, reason) = session::role_of(&policy, assignment, worktree.head.branch.as_ref());
    let authority = policy.authority(role, reason, &Narrowing::default())?;

    let mut judged = Judgement {
        policy,
        authority,
        target,
        target_tip,
        base: assignment.map_or(target_tip, |own| own.base),
        drift: Drift::default(),
        fork: None,
        work: State::Empty,
        blocks: Vec::new(),
        excesses: Vec::new(),
        is_logged: true,
        reverted: Vec::new(),
        would_restore: false,
        delivery: assignment.and_then(|own| own.delivery),
    };
    match (worktree.head.commit, worktree.sound(), &worktree.head.branch) {
        (Some(tip), ..) => judged.observe(repo, worktree, tip, receipt.as_ref())?,
        (None, Some(_), Some(branch)) => return Err(problems::unborn(branch).into()),
        (None, ..) => {}
    }
    Ok(judged)
}

/// The branch that was asked for, else the one that it landed on or is assigned to, else the default.
fn target_of(
    session: &Session,
    worktree: &Worktree,
    receipt: Option<&Receipt>,
    into: Option<&Branch>,
) -> Result<Branch> {
    if let Some(into) = into {
        return Ok(into.clone());
    }

    let landed_on =
        receipt.filter(|receipt| receipt.result.is_some()).map(|receipt| &receipt.target);
    match landed_on.or(worktree.assigned_target()) {
        Some(target) if session.repo.tip(target)?.is_some() => Ok(target.clone()),
        _ => session.require_default_branch().cloned(),
    }
}

impl Judgement {
    pub fn state(&self) -> State {
        if self.blocks.is_empty() { self.work } else { State::Blocked }
    }

    /// `land` for the worktree, with `--into` where it needs that.
    pub fn land_command(&self, worktree: &Worktree) -> String {
        let land = worktree.command("land");
        if worktree.assigned_target() == Some(&self.target) {
            return land;
        }
        format!("{land} --into {}", shell(&self.target))
    }

    /// The commit that its own changes start from: a base that the target lacks, or else the fork.
    pub fn start(&self, repo: &Repo, tip: Oid) -> Result<Option<Oid>> {
        let is_on_own_base =
            !repo.contains(self.target_tip, self.base)? && repo.contains(tip, self.base)?;
        Ok(if is_on_own_base { Some(self.base) } else { self.fork })
    }

    /// What the worktree's own commits would bring to the target.
    pub fn own_changes(&self, repo: &Repo, tip: Oid) -> Result<Vec<Change>> {
        let mut changes = repo.changes(self.fork, tip)?.to_vec();

        // What came with a base that the target lacks is the owner's doing.
        if !repo.contains(self.target_tip, self.base)? && repo.contains(tip, self.base)? {
            let since_base = repo.changes(Some(self.base), tip)?;
            let own: HashSet<_> = since_base.iter().map(|change| &change.path).collect();
            changes.retain(|change| own.contains(&change.path));
        }
        Ok(changes)
    }

    /// The refusal for the moves that its role did not allow, if there were any.
    pub fn exceeded(&self, worktree: &Worktree) -> Option<Finding> {
        let first = wording::shorten(&self.excesses.first()?.entry, 100);
        let role = &self.authority.role;
        let needed: Capabilities = self.excesses.iter().map(|excess| excess.capability).collect();
        let message =
            format!("the reflog shows `{first}`, and {} lacks {needed}", role.with_article());

        let range = shell(format!("{}...{}", self.target, worktree.head.commit?.short()));
        let land = self.land_command(worktree);
        let finding = Finding::error(Code::RoleExceeded, message)
            .citing(self.policy.record_against(role, needed))
            .hint(format!(
                "read `git diff {range}`; if it is sound, `{land} --accept role-exceeded`"
            ));
        Some(finding)
    }

    fn observe(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        tip: Oid,
        receipt: Option<&Receipt>,
    ) -> Result<()> {
        let log = worktree.log(repo)?;
        self.drift = repo.drift(tip, self.target_tip)?;
        self.fork = repo.merge_base(tip, self.target_tip)?;
        let mark = worktree.assignment.as_ref().and_then(|own| own.mark.as_ref());
        let mark = mark.filter(|_| worktree.own_branch() == worktree.head.branch.as_ref());
        self.is_logged = reflog::is_unbroken(repo, &log, mark, tip);

        let evidence = if receipt.is_some()
            || reflog::shows_work(repo, &log, tip)?
            || worktree.assignment.is_some() && reflog::shows_replay(repo, &log, tip, self.base)?
        {
            Evidence::Work
        } else if reflog::is_untouched(&log, worktree.head.branch.as_ref(), tip) {
            Evidence::Untouched
        } else {
            Evidence::Unknown
        };
        let may_be_in_base = worktree.assignment.is_some() && evidence != Evidence::Work;
        let mut position = self.position(repo, tip, receipt, may_be_in_base)?;
        if let (Position::Apart, Some(published)) = (position, worktree.published()) {
            position = self.position_after_review(repo, tip, published)?;
        }
        if let Position::Absorbed(holder) = position
            && receipt.is_none_or(|receipt| receipt.tip != tip)
            && squashed::keeps_what_was_taken_back(
                repo,
                tip,
                &repo.drift(tip, holder)?.ahead,
                holder,
            )?
        {
            position = Position::Apart;
        }
        self.work = work_state(position, evidence);
        self.look_for_revert(repo, worktree, &log, position)?;
        if let Some(undone) = self.reverted.first() {
            let changes = repo.changes(self.fork, tip)?;
            self.would_restore = changes.iter().any(|change| change.path == *undone);
            self.work = State::Unlanded;
        }

        match &worktree.assignment {
            Some(assignment) => self.audit_assigned(repo, worktree, assignment, tip, &log)?,
            None => {
                // Nobody told it which branch to stay on.
                let allowed = self.authority.capabilities | Capability::Switch;
                self.excesses = reflog::excesses(repo, &log, None, allowed);
                self.excesses.extend(receipt.iter().flat_map(|receipt| receipt.excesses.clone()));
            }
        }
        Ok(())
    }

    fn position(
        &self,
        repo: &Repo,
        tip: Oid,
        receipt: Option<&Receipt>,
        may_be_in_base: bool,
    ) -> Result<Position> {
        let upstream =
            repo.upstream_tip(&self.target)?.filter(|upstream| *upstream != self.target_tip);
        if self.drift.ahead.is_empty() {
            return Ok(Position::InTarget(self.target_tip));
        }
        if let Some(upstream) = upstream
            && repo.contains(upstream, tip)?
        {
            return Ok(Position::InTarget(upstream));
        }
        if may_be_in_base && repo.contains(self.base, tip)? {
            return Ok(Position::InBase);
        }

        let squash =
            receipt.filter(|receipt| receipt.tip == tip).and_then(|receipt| receipt.result);
        if let Some(squash) = squash.filter(|&squash| repo.has_object(squash))
            && repo.contains(self.target_tip, squash)?
        {
            return Ok(Position::Absorbed(self.target_tip));
        }
        if let Some(fork) = self.fork
            && squashed::is_absorbed(repo, tip, self.target_tip, fork, &self.drift)?
        {
            return Ok(Position::Absorbed(self.target_tip));
        }
        if let Some(upstream) = upstream
            && !repo.contains(self.target_tip, upstream)?
            && let Some(fork) = repo.merge_base(tip, upstream)?
            && squashed::is_absorbed(repo, tip, upstream, fork, &repo.drift(tip, upstream)?)?
        {
            return Ok(Position::Absorbed(upstream));
        }
        Ok(Position::Apart)
    }

    /// A pull request may be squashed with a reviewer's commits, and so be no commit's very change.
    fn position_after_review(
        &self,
        repo: &Repo,
        tip: Oid,
        published: &Published,
    ) -> Result<Position> {
        let reviewed = repo.last_seen(&published.to)?.or(published.last_seen);
        let reviewed = reviewed.filter(|&reviewed| reviewed != tip && repo.has_object(reviewed));

        for holder in std::iter::once(self.target_tip).chain(repo.upstream_tip(&self.target)?) {
            let Some(fork) = repo.merge_base(tip, holder)? else { continue };
            if squashed::are_all_in(repo, &repo.changes(Some(fork), tip)?, holder)? {
                return Ok(Position::Absorbed(holder));
            }
            if let Some(reviewed) = reviewed
                && repo.contains(reviewed, tip)?
                && let Some(fork) = repo.merge_base(reviewed, holder)?
                && squashed::is_absorbed(
                    repo,
                    reviewed,
                    holder,
                    fork,
                    &repo.drift(reviewed, holder)?,
                )?
            {
                return Ok(Position::Absorbed(holder));
            }
        }
        Ok(Position::Apart)
    }

    /// Where the commits themselves are in the target, only undoing all of them is a revert: later
    /// work may well delete a file. A squash has to be there whole.
    fn look_for_revert(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        log: &[LogEntry],
        position: Position,
    ) -> Result<()> {
        let current = self.current_delivery(repo, worktree, log, position)?;
        self.delivery = current.or(self.delivery);

        self.reverted = match (current, self.delivery, position) {
            (Some(Delivery { from, to, holder }), _, Position::Absorbed(_)) => {
                let changes = repo.changes(Some(from), to)?;
                squashed::undone(repo, &changes, holder)?.into_iter().cloned().collect()
            }
            (Some(current), ..) => undone::paths(repo, &current, current.holder)?,
            // A target that was reset to before the landing has never had the work.
            (None, Some(earlier), _)
                if repo.has_object(earlier.holder)
                    && repo.contains(self.target_tip, earlier.holder)? =>
            {
                undone::paths(repo, &earlier, self.target_tip)?
            }
            (None, ..) => Vec::new(),
        };
        Ok(())
    }

    /// What it has changed since its base, if that has landed.
    fn current_delivery(
        &self,
        repo: &Repo,
        worktree: &Worktree,
        log: &[LogEntry],
        position: Position,
    ) -> Result<Option<Delivery>> {
        let Some(tip) = worktree.head.commit.filter(|_| self.work == State::Landed) else {
            return Ok(None);
        };
        let is_stacked = worktree.assignment.as_ref().is_some_and(|own| own.on.is_some());
        let (holder, start) = match position {
            // What it was stacked on is another's work, and may have changed before it landed.
            Position::Absorbed(holder) if is_stacked && !repo.contains(holder, self.base)? => {
                (holder, Some(self.base))
            }
            Position::Absorbed(holder) => (holder, repo.merge_base(tip, holder)?),
            Position::InTarget(holder) if holder != tip => {
                let logged = reflog::own_commits(repo, log).first().and_then(|first| first.old);
                (holder, worktree.assignment.as_ref().map(|own| own.base).or(logged))
            }
            _ => return Ok(None),
        };

        let start = start.filter(|&start| start != tip && repo.has_object(start));
        Ok(start.map(|from| Delivery { from, to: tip, holder }))
    }

    /// Whether `source` lacks all that the worktree once delivered, by a revert or a reset.
    pub fn is_undone_in(&self, repo: &Repo, source: Oid) -> Result<bool> {
        undone::is_whole(repo, self.delivery, source)
    }

    /// The refusal for work that the target has undone, if it has.
    pub fn revert(&self, worktree: &Worktree) -> Option<Finding> {
        let first = self.reverted.first()?;
        let target = &self.target;
        let message = format!(
            "{target} had its work, and has undone it in {}",
            wording::list(&self.reverted)
        );

        let look =
            format!("`git log {} -- {}` shows why", shell(target), shell(format!(":/{first}")));
        let abandon = worktree.command("reap --abandon");
        // Merging commits that the target already has would change nothing.
        let again = if self.drift.ahead.is_empty() {
            "`git revert` of that commit brings it back".to_owned()
        } else if !self.would_restore {
            let land = self.land_command(worktree);
            format!(
                "`git revert` of that commit brings it back; `{land} --accept reverted` lands only the later commits"
            )
        } else {
            format!("`{} --accept reverted` lands it again", self.land_command(worktree))
        };
        Some(
            Finding::error(Code::Reverted, message)
                .hint(format!("{look}; {again}; `{abandon}` gives it up")),
        )
    }

    /// Holds the worktree against its assignment: its branch, its base, and the moves of its role.
    fn audit_assigned(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        assignment: &Assignment,
        tip: Oid,
        log: &[LogEntry],
    ) -> Result<()> {
        // Detaching at work that has landed leaves nothing to inspect.
        let own_tip =
            assignment.branch.as_ref().map(|branch| repo.tip(branch)).transpose()?.flatten();
        let is_parked = worktree.head.branch.is_none()
            && self.work == State::Landed
            && own_tip.map_or(Ok(true), |own| repo.contains(tip, own))?;
        if !is_parked {
            self.blocks.extend(problems::off_branch(assignment, &worktree.head));
        }
        self.blocks.extend(problems::off_base(repo, &self.policy, assignment, tip)?);

        // The mark is a place in the assigned branch's log, wherever HEAD is now.
        let own_log = match &assignment.branch {
            own if *own == worktree.head.branch => log,
            Some(branch) => &repo.branch_log(branch)?,
            None => &[],
        };
        let allowed = self.authority.capabilities;
        self.excesses = assignment.excesses.clone();
        self.excesses.extend(reflog::excesses(repo, own_log, Some(assignment), allowed));
        self.blocks.extend(self.exceeded(worktree));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tip() -> Oid {
        Oid::parse("1".repeat(40)).unwrap()
    }

    #[test]
    fn a_branch_in_its_target_is_landed_only_with_evidence_of_work() {
        assert_eq!(work_state(Position::InTarget(tip()), Evidence::Work), State::Landed);
        assert_eq!(work_state(Position::InTarget(tip()), Evidence::Unknown), State::Empty);
        assert_eq!(work_state(Position::InTarget(tip()), Evidence::Untouched), State::Empty);
    }

    #[test]
    fn a_fork_of_a_squashed_branch_is_empty() {
        assert_eq!(work_state(Position::Absorbed(tip()), Evidence::Untouched), State::Empty);
        assert_eq!(work_state(Position::Absorbed(tip()), Evidence::Unknown), State::Landed);
    }

    #[test]
    fn commits_that_nothing_accounts_for_are_unlanded_whatever_the_reflog_says() {
        for evidence in [Evidence::Work, Evidence::Untouched, Evidence::Unknown] {
            assert_eq!(work_state(Position::Apart, evidence), State::Unlanded);
        }
    }
}
