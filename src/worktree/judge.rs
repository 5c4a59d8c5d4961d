//! The one derivation of a worktree's state.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::assignment::{Assignment, Receipt};
use super::audit::{self, Excess};
use super::session::{Governing, role_of};
use super::subject::Subject;
use super::{Session, equivalence};
use crate::capability::Capabilities;
use crate::git::{Branch, Change, Drift, Head, LogEntry, Oid, Repo};
use crate::policy::{Authority, Narrowing, Policy};
use crate::report::escape::shell;
use crate::report::{Code, Finding, Refusal};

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
    /// Whether the reflog ends at the tip, and so can be audited.
    pub is_logged: bool,
}

impl Judgement {
    pub fn state(&self) -> State {
        if self.blocks.is_empty() { self.work } else { State::Blocked }
    }

    /// `land` for the subject, with `--into` where it needs that.
    pub fn land_command(&self, subject: &Subject) -> String {
        let is_own = subject.assignment.as_ref().is_some_and(|own| own.target == self.target);
        subject.command("land")
            + &if is_own { String::new() } else { format!(" --into {}", shell(&self.target)) }
    }

    /// What the worktree's own commits would bring to the target.
    pub fn own_changes(&self, repo: &Repo, tip: Oid) -> Result<Vec<Change>> {
        let mut changes = repo.changes(self.fork, tip)?.to_vec();
        // What came with a base that the target lacks is the owner's doing.
        if self.base != self.target_tip
            && !repo.contains(self.target_tip, self.base)?
            && repo.contains(tip, self.base)?
        {
            let own: std::collections::HashSet<_> = repo
                .changes(Some(self.base), tip)?
                .iter()
                .map(|change| change.path.clone())
                .collect();
            changes.retain(|change| own.contains(&change.path));
        }
        Ok(changes)
    }
}

/// Judges against `into`, or else the worktree's own target.
pub fn judge(session: &Session, subject: &Subject, into: Option<&Branch>) -> Result<Judgement> {
    let repo = &session.repo;
    if !subject.problems.is_empty() {
        return Err(Refusal(subject.problems.clone()).into());
    }
    let assignment = subject.assignment.as_ref();
    let receipt = subject.head.commit.map(|tip| subject.receipt(repo, tip)).transpose()?.flatten();
    let landed_on =
        receipt.as_ref().filter(|receipt| receipt.result.is_some()).map(|receipt| &receipt.target);
    let stated = into.or(landed_on).or(assignment.map(|own| &own.target));
    let target = match stated {
        Some(target) if into.is_some() || repo.tip(target)?.is_some() => target,
        _ => session.require_default_branch()?,
    };
    let target_tip = repo.require_tip(target)?;
    let policy = session.policy_on(assignment.map(|own| &own.target).or(into))?;
    let (role, reason) = role_of(&policy, assignment, subject.head.branch.as_ref());
    let authority = policy.authority(role, reason, &Narrowing::default())?;
    let base = assignment.map_or(target_tip, |own| own.base);
    let (drift, blocks, excesses) =
        (Drift { ahead: Vec::new(), behind: Vec::new() }, Vec::new(), Vec::new());
    let target = target.clone();
    let mut judged = Judgement {
        policy,
        authority,
        target,
        target_tip,
        base,
        drift,
        fork: None,
        work: State::Empty,
        blocks,
        excesses,
        is_logged: true,
    };
    match (subject.head.commit, subject.sound(), &subject.head.branch) {
        (Some(tip), ..) => judged.observe(repo, subject, tip, receipt.as_ref())?,
        (None, Some(_), Some(branch)) => return Err(unborn(branch).into()),
        (None, ..) => {}
    }
    Ok(judged)
}

impl Judgement {
    fn observe(
        &mut self,
        repo: &Repo,
        subject: &Subject,
        tip: Oid,
        receipt: Option<&Receipt>,
    ) -> Result<()> {
        let log = subject.log(repo)?;
        self.drift = repo.drift(tip, self.target_tip)?;
        self.fork = repo.merge_base(tip, self.target_tip)?;
        self.work = self.work_state(repo, subject, &log, receipt)?;
        self.is_logged = log.last().is_some_and(|last| last.new == tip);
        let allowed = self.authority.capabilities;
        let Some(assignment) = &subject.assignment else {
            self.excesses =
                audit::excesses(repo, &log, None, allowed | crate::capability::Capability::Switch);
            self.excesses.extend(receipt.iter().flat_map(|receipt| receipt.excesses.clone()));
            return Ok(());
        };
        // Detaching at work that has landed leaves nothing to inspect.
        let own_tip =
            assignment.branch.as_ref().map(|branch| repo.tip(branch)).transpose()?.flatten();
        let is_parked = subject.head.branch.is_none()
            && self.work == State::Landed
            && own_tip.map_or(Ok(true), |own| repo.contains(tip, own))?;
        self.blocks.extend(off_branch(assignment, &subject.head).filter(|_| !is_parked));
        self.blocks.extend(off_base(repo, &self.policy, assignment, tip)?);
        self.excesses = excesses_of(repo, subject, assignment, &log, allowed)?;
        self.blocks.extend(self.exceeded(subject));
        Ok(())
    }

    fn work_state(
        &self,
        repo: &Repo,
        subject: &Subject,
        log: &[LogEntry],
        receipt: Option<&Receipt>,
    ) -> Result<State> {
        let Some(tip) = subject.head.commit else { return Ok(State::Empty) };
        let has_sign =
            || Ok::<_, anyhow::Error>(receipt.is_some() || audit::shows_work(repo, log, tip)?);
        let upstream =
            repo.upstream_tip(&self.target)?.filter(|upstream| *upstream != self.target_tip);
        if self.drift.ahead.is_empty()
            || upstream.map_or(Ok(false), |upstream| repo.contains(upstream, tip))?
        {
            return Ok(if has_sign()? { State::Landed } else { State::Empty });
        }
        if subject.assignment.is_some() && repo.contains(self.base, tip)? && !has_sign()? {
            return Ok(State::Empty);
        }
        let squashed =
            receipt.filter(|receipt| receipt.tip == tip).and_then(|receipt| receipt.result);
        let mut is_in = squashed
            .filter(|&result| repo.has_object(result))
            .map_or(Ok(false), |result| repo.contains(self.target_tip, result))?;
        if let Some(fork) = self.fork.filter(|_| !is_in) {
            is_in = equivalence::is_absorbed(repo, tip, self.target_tip, fork, &self.drift)?;
        }
        if let Some(upstream) = upstream.filter(|_| !is_in)
            && !repo.contains(self.target_tip, upstream)?
            && let Some(fork) = repo.merge_base(tip, upstream)?
        {
            is_in =
                equivalence::is_absorbed(repo, tip, upstream, fork, &repo.drift(tip, upstream)?)?;
        }
        Ok(match is_in {
            false => State::Unlanded,
            // What was squashed is the branch that it was forked from.
            true if receipt.is_none()
                && audit::is_untouched(log, subject.head.branch.as_ref(), tip) =>
            {
                State::Empty
            }
            true => State::Landed,
        })
    }

    pub fn exceeded(&self, subject: &Subject) -> Option<Finding> {
        let first = self.excesses.first()?;
        let (role, needed) = (
            &self.authority.role,
            self.excesses.iter().map(|excess| excess.capability).collect::<Capabilities>(),
        );
        let message = format!(
            "the reflog shows `{}`, and {} lacks {needed}",
            crate::text::shorten(&first.entry, 100),
            role.with_article()
        );
        let range = shell(format!("{}...{}", self.target, subject.head.commit?.short()));
        let hint = format!(
            "read `git diff {range}`; if it is sound, `{} --accept role-exceeded`",
            self.land_command(subject)
        );
        Some(
            Finding::error(Code::RoleExceeded, message)
                .citing(self.policy.record_against(role, needed))
                .hint(hint),
        )
    }
}

/// The forbidden moves of the assigned branch since the owner's last act.
fn excesses_of(
    repo: &Repo,
    subject: &Subject,
    assignment: &Assignment,
    log: &[LogEntry],
    allowed: Capabilities,
) -> Result<Vec<Excess>> {
    let found = match &assignment.branch {
        own if *own == subject.head.branch => {
            audit::excesses(repo, log, assignment.mark.as_ref(), allowed)
        }
        Some(branch) => {
            audit::excesses(repo, &repo.branch_log(branch)?, assignment.mark.as_ref(), allowed)
        }
        None => Vec::new(),
    };
    Ok([assignment.excesses.clone(), found].concat())
}

pub fn unborn(branch: &Branch) -> Finding {
    Finding::error(
        Code::BrokenWorktree,
        format!("HEAD is on {branch}, which has no commit: it is new, or was deleted"),
    )
    .hint("the owner looks for its last commit with `git reflog` in the worktree")
}

pub fn off_branch(assignment: &Assignment, head: &Head) -> Option<Finding> {
    let place = |branch: &Option<Branch>| {
        branch.as_ref().map_or("detached".into(), |branch| format!("on {branch}"))
    };
    (head.branch != assignment.branch).then(|| {
        let message = format!(
            "the worktree was handed over {}, and is now {}",
            place(&assignment.branch),
            place(&head.branch)
        );
        Finding::error(Code::BranchChanged, message).hint(report_it(assignment))
    })
}

pub fn off_base(
    repo: &Repo,
    policy: &Policy,
    assignment: &Assignment,
    tip: Oid,
) -> Result<Option<Finding>> {
    if repo.contains(tip, assignment.base)? {
        return Ok(None);
    }
    let message = format!(
        "HEAD lacks its base {}: it {}",
        assignment.base.short(),
        relation(repo, tip, assignment.base)?
    );
    Ok(Some(
        Finding::error(Code::BaseMismatch, message)
            .citing(policy.lesson("executor-self-repair"))
            .hint(report_it(assignment)),
    ))
}

fn report_it(assignment: &Assignment) -> String {
    format!("a worker stops and reports it; the owner runs `{}`", assignment.repair_command())
}

/// How `tip` stands to another commit, as the end of a sentence about `tip`.
pub fn relation(repo: &Repo, tip: Oid, other: Oid) -> Result<String> {
    if repo.merge_base(tip, other)?.is_none() {
        let why = if repo.is_shallow() { " that this shallow clone can show" } else { "" };
        return Ok(format!("has no history in common with it{why}"));
    }
    let Drift { ahead, behind } = repo.drift(tip, other)?;
    let commits = |all: &[Oid]| crate::text::count(all.len(), "commit");
    Ok(match (ahead.is_empty(), behind.is_empty()) {
        (true, _) => format!("is {} behind", commits(&behind)),
        (_, true) => format!("is {} ahead", commits(&ahead)),
        _ => format!("has diverged, {} ahead and {} behind", commits(&ahead), behind.len()),
    })
}
