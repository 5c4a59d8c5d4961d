//! A worktree's state: its work, held against its target, and its moves, held against its role.

use std::sync::Arc;

use super::work::Provenance;
use super::{Planned, State, Work, Worktree, problems, reflog, to_replay};
use crate::base::capability::{Capabilities, Capability};
use crate::base::escape::shell;
use crate::base::wording;
use crate::finding::{Code, Finding, Next, Result, hint, refuse_on_error};
use crate::git::{Branch, LogEntry, Oid, Repo};
use crate::policy::{Authority, Narrowing};
use crate::task::session::{self, Governing, Session};
use crate::task::store::{Assignment, Excess};

pub struct Judgement {
    pub policy: Arc<Governing>,
    /// What the worktree's role allows.
    pub authority: Authority,
    pub target: Branch,
    pub target_tip: Oid,
    pub base: Oid,
    pub work: Work,
    /// Why it is blocked.
    pub blocks: Vec<Finding>,
    pub excesses: Vec<Excess>,
    /// Whether the reflog can be audited.
    pub is_logged: bool,
}

/// Judges against `into`, or else the worktree's own target.
pub fn judge(session: &Session, worktree: &Worktree, into: Option<&Branch>) -> Result<Judgement> {
    judge_after(session, worktree, into, &Planned::default())
}

/// As [`judge`], once the `planned` changes have been made.
pub fn judge_after(
    session: &Session,
    worktree: &Worktree,
    into: Option<&Branch>,
    planned: &Planned,
) -> Result<Judgement> {
    let repo = &session.repo;
    refuse_on_error(worktree.problems.clone())?;

    let assignment = worktree.assignment.as_ref();
    let target = target_of(session, worktree, into)?;
    let target_tip = planned.require_tip(repo, &target)?;
    let policy = match into.or(worktree.assigned_target()) {
        Some(governing) if *governing == target => session.policy_at(&target, target_tip)?,
        governing => session.policy_on(governing)?,
    };
    let (role, reason) = session::role_of(&policy, assignment, worktree.head.branch.as_ref());
    let mut authority = policy.authority(role, reason, &Narrowing::default())?;
    authority.only = assignment.map(|assignment| assignment.only.clone()).unwrap_or_default();

    let mut judged = Judgement {
        policy,
        authority,
        target,
        target_tip,
        base: assignment.map_or(target_tip, |assignment| assignment.basis.base),
        work: Work::none(target_tip),
        blocks: Vec::new(),
        excesses: Vec::new(),
        is_logged: true,
    };
    let Some(tip) = worktree.head.commit else {
        return match (worktree.sound(), &worktree.head.branch) {
            (Some(_), Some(branch)) => Err(problems::unborn(branch).into()),
            _ => Ok(judged),
        };
    };

    let log = worktree.log(repo)?;
    let provenance = Provenance::read(repo, worktree, tip, &log, &judged.target, planned)?;
    judged.work = work_for(repo, &provenance, target_tip)?;
    judged.audit(repo, worktree, &log)?;

    // With no assignment and no `into`, the target is only a guess.
    if (assignment.is_some() || into.is_some()) && judged.blocks.is_empty() {
        judged.blocks.extend(judged.foreign_work(repo, worktree, &log)?);
    }
    Ok(judged)
}

/// The branch that was asked for, else the one that it last landed on or is assigned to, else the default.
fn target_of(session: &Session, worktree: &Worktree, into: Option<&Branch>) -> Result<Branch> {
    if let Some(into) = into {
        return Ok(into.clone());
    }
    let landed_on = worktree.history.landings.last().map(|landing| &landing.target);
    for target in landed_on.into_iter().chain(worktree.assigned_target()) {
        if session.repo.tip(target)?.is_some() {
            return Ok(target.clone());
        }
    }
    session.require_default_branch().cloned()
}

/// The work that the target lacks. A pull request lands on the target's upstream first, and work
/// that is all there has landed too.
fn work_for(repo: &Repo, provenance: &Provenance, target_tip: Oid) -> Result<Work> {
    let work = Work::derive(repo, provenance, target_tip)?;
    if work.state != State::Unlanded || !work.reverted.is_empty() {
        return Ok(work);
    }
    let Some(upstream) = repo.upstream_tip(&provenance.target)? else { return Ok(work) };
    if repo.contains(target_tip, upstream)? {
        return Ok(work);
    }

    let Work { state, landings, reverted, .. } = Work::derive(repo, provenance, upstream)?;
    if state == State::Landed || !reverted.is_empty() {
        return Ok(Work { state, landings, reverted, ..work });
    }
    Ok(work)
}

impl Judgement {
    pub fn state(&self) -> State {
        if self.blocks.is_empty() { self.work.state } else { State::Blocked }
    }

    /// `land` for the worktree, with `--into` where it needs that.
    pub fn land_command(&self, worktree: &Worktree) -> Next {
        let land = worktree.command("land");
        if worktree.assigned_target() == Some(&self.target) {
            return land;
        }
        land.with("--into").arg(&self.target)
    }

    /// The refusal for the moves that its role did not allow, if there were any. `deliver` is the
    /// command that could accept them.
    pub fn exceeded(&self, deliver: &Next) -> Option<Finding> {
        let first = wording::shorten(&self.excesses.first()?.entry, 100);
        let role = &self.authority.role;
        let needed: Capabilities = self.excesses.iter().map(|excess| excess.capability).collect();
        let message =
            format!("the reflog shows `{first}`, and {} lacks {needed}", role.with_article());

        let range = shell(format!("{}...{}", self.target, self.work.tip.short()));
        let accept = deliver.with("--accept role-exceeded");
        let alone = self.authority.way_out_for_a_person(&self.policy);
        let finding = Finding::error(Code::RoleExceeded, message)
            .citing(self.policy.record_against(role, needed))
            .hint(hint!("read `git diff {range}`; if it is sound, `{}`{alone}", accept));
        Some(finding)
    }

    /// The refusal for work that the target has undone, if it has.
    pub fn revert(&self, repo: &Repo, worktree: &Worktree, deliver: &Next) -> Option<Finding> {
        let Self { target, work, .. } = self;
        let first = work.reverted.first()?;
        let message = format!(
            "{target} had its work, and has undone it in {}",
            wording::list(&work.reverted)
        );

        let accept = deliver.with("--accept reverted");
        let changes = work.changes(repo).unwrap_or_default();
        let give_back = worktree.command("revert");
        let again = if work.commits.is_empty() && worktree.assignment.is_some() {
            hint!("`{}` makes it its worker's work again", give_back)
        } else if work.commits.is_empty() {
            "`git revert` of that commit brings it back".into()
        } else if changes.iter().any(|change| change.path == *first) {
            hint!("`{}` lands it again", accept)
        } else {
            hint!(
                "`git revert` of that commit brings it back; `{accept}` lands only the later commits"
            )
        };

        let look = format!("git log {} -- {}", shell(target), shell(format!(":/{first}")));
        let abandon = worktree.command("reap --abandon");
        let hint = hint!("`{look}` shows why; {}; `{abandon}` gives it up", again);
        Some(Finding::error(Code::Reverted, message).hint(hint))
    }

    /// The refusal for work that would take another branch's commits to its target.
    fn foreign_work(
        &self,
        repo: &Repo,
        worktree: &Worktree,
        log: &[LogEntry],
    ) -> Result<Option<Finding>> {
        let Self { target, work, .. } = self;
        if work.state != State::Unlanded {
            return Ok(None);
        }
        let found = to_replay::of_other_branches(repo, worktree, log, target, &work.commits)?;
        let Some(newest) = found.first() else { return Ok(None) };

        let message = format!(
            "it has commits of another branch, up to {} ({}), which would go to {target} with its work",
            newest.short(),
            wording::shorten(&repo.subject(*newest)?, 80)
        );
        let path = worktree.path().unwrap_or("PATH".as_ref()).display();
        let base = newest.short();
        let hint = match &worktree.assignment {
            Some(_) => {
                let choose = worktree.command("adopt").with("--update --base").arg(base);
                hint!(
                    "`{}` leaves them out; if they are meant to land, `{choose}`",
                    worktree.command("repair").with("--rebase")
                )
            }
            None => hint!(
                "`{}`, then `{}` leaves them out; if they are meant to land, adopt it with `--base {base}`",
                Next::owner("adopt").arg(&path).with("--into").arg(target),
                Next::owner("repair").arg(&path).with("--rebase")
            ),
        };
        Ok(Some(Finding::error(Code::BaseMismatch, message).hint(hint)))
    }

    fn audit(&mut self, repo: &Repo, worktree: &Worktree, log: &[LogEntry]) -> Result<()> {
        let is_on_own_branch = worktree.own_branch() == worktree.head.branch.as_ref();
        let mark = worktree.assignment.as_ref().and_then(|assignment| assignment.mark.as_ref());
        self.is_logged =
            reflog::is_unbroken(repo, log, mark.filter(|_| is_on_own_branch), self.work.tip);

        if let Some(assignment) = &worktree.assignment {
            return self.audit_assigned(repo, worktree, assignment, log);
        }
        // Nobody told it which branch to stay on.
        let allowed = self.authority.capabilities | Capability::Switch;
        self.excesses = reflog::excesses(repo, log, None, allowed);
        self.excesses.extend(worktree.history.excesses.clone());
        Ok(())
    }

    /// Holds the worktree against its assignment: its branch, its base, and the moves of its role.
    fn audit_assigned(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        assignment: &Assignment,
        log: &[LogEntry],
    ) -> Result<()> {
        if !self.is_parked(repo, worktree, assignment)? {
            self.blocks.extend(problems::off_branch(assignment, &worktree.head));
        }
        self.blocks.extend(self.off_base(repo, assignment)?);

        // The mark is a place in the assigned branch's log, wherever HEAD is now.
        let assigned_log = match &assignment.branch {
            assigned if *assigned == worktree.head.branch => log,
            Some(branch) => &repo.branch_log(branch)?,
            None => &[],
        };
        let allowed = self.authority.capabilities;
        self.excesses = worktree.history.excesses.clone();
        self.excesses.extend(reflog::excesses(repo, assigned_log, Some(assignment), allowed));
        self.blocks.extend(self.exceeded(&self.land_command(worktree)));
        Ok(())
    }

    /// One who may rewrite history may have left the base on purpose.
    fn off_base(&self, repo: &Repo, assignment: &Assignment) -> Result<Option<Finding>> {
        let tip = self.work.tip;
        let Some(finding) = problems::off_base(repo, &self.policy, assignment, tip)? else {
            return Ok(None);
        };
        let may_have_rebased = self.authority.capabilities.has(Capability::Rewrite)
            && !repo.contains(self.target_tip, assignment.basis.base)?;
        Ok(Some(match repo.merge_base(tip, self.target_tip)?.filter(|_| may_have_rebased) {
            Some(fork) => finding.hint(hint!(
                "if it was rebased on purpose, `{}` records its new base",
                assignment.command("repair").with("--rebase --base").arg(fork.short())
            )),
            None => finding,
        }))
    }

    /// Detaching at work that has landed leaves nothing to inspect.
    fn is_parked(&self, repo: &Repo, worktree: &Worktree, assignment: &Assignment) -> Result<bool> {
        if worktree.head.branch.is_some() || self.work.state != State::Landed {
            return Ok(false);
        }
        let Some(branch) = &assignment.branch else { return Ok(true) };
        match repo.tip(branch)? {
            Some(assigned_tip) => repo.contains(self.work.tip, assigned_tip),
            None => Ok(true),
        }
    }
}
