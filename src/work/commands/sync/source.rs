//! What `sync` brings into a worktree.

use crate::finding::{Code, Context, Finding, Result, hint, refuse_on_error};
use crate::git::{Oid, Repo};
use crate::task::session::Session;
use crate::task::store::{Assignment, Landing, Name};
use crate::work::landing::{turn, upstream};
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Planned, Provenance, Work, Worktree, landing_in_force};

pub struct Incoming {
    pub commit: Oid,
    /// As a person would name it.
    pub name: String,
    pub kind: IncomingKind,
}

pub enum IncomingKind {
    /// The target, or the work that the worktree is stacked on. It becomes the new base.
    Base(Box<NewBase>),
    /// What others have pushed to its own remote branch, and so is its work.
    Published {
        /// The newest of those commits that is the target's or the parent's, as after a forge's
        /// "update branch". The work then starts there.
        start: Option<Oid>,
        /// The commit that the worktree was last level with, if they have rewritten that.
        replaced: Option<Oid>,
    },
}

pub struct NewBase {
    /// The worktree's work, held against it.
    pub work: Work,
    /// The assignment whose unlanded work it is.
    pub parent: Option<Assignment>,
    /// Where the worktree's work will start.
    pub start: Oid,
    /// What the worktree was stacked on, if that has gone without landing.
    pub lost_parent: Option<Name>,
    /// The note for a parent that lacks commits of the target, which only come in through it.
    pub stale_parent: Option<Finding>,
}

impl Incoming {
    /// The unlanded work that the worktree is stacked on, or else its target.
    pub fn of(
        session: &Session,
        worktree: &Worktree,
        assignment: &Assignment,
        planned: &Planned,
        is_fetched: bool,
    ) -> Result<Self> {
        let repo = &session.repo;
        let target = &assignment.target;
        let target_tip = planned.require_tip(repo, target)?;
        let stacked_on = stack::stacked_on(session, worktree, planned)?;

        let (commit, name, start) = match stacked_on.parent() {
            Some(parent) => {
                let tip =
                    planned.head(repo, parent)?.context("what it is stacked on names no commit")?;
                (tip, parent.own_branch().map_or(parent.name.clone(), ToString::to_string), tip)
            }
            None if is_fetched => (upstream::newest(repo, target)?, target.to_string(), target_tip),
            None => (target_tip, target.to_string(), target_tip),
        };
        // The target alone would take the parent's work out from under it.
        if matches!(stacked_on, StackedOn::Upstream(_)) && commit == target_tip {
            refuse_on_error(turn::out_of_turn(session, worktree, target, planned)?)?;
        }

        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        let provenance =
            Provenance::read(repo, worktree, tip, &worktree.log(repo)?, target, planned)?;
        let work = Work::derive(repo, &provenance, commit)?;

        let mut stale_parent = None;
        if let Some(parent) = stacked_on.parent()
            && !repo.contains(commit, target_tip)?
        {
            let sync = stack::sync_command(session, worktree, planned)?;
            let lead = format!("it is stacked on {}, which lacks commits of {target}", parent.name);
            // Its work may change what those commits have made, and that part would be dropped.
            if !work.is_plain()
                && let Some(own) = repo.merge_base(tip, target_tip)?
                && !repo.contains(commit, own)?
            {
                let message = format!("{lead} that it has already");
                return Err(Finding::error(Code::Unlanded, message).hint(sync).into());
            }
            // The work would pass for a part of its base, and go when the revert comes in.
            if has_reverted_work(repo, worktree, commit)? {
                let message = format!("{lead}, among them the revert of this work");
                return Err(Finding::error(Code::Unlanded, message).hint(sync).into());
            }
            stale_parent = Some(Finding::note(Code::Unlanded, lead).hint(sync));
        }

        let base = NewBase {
            work,
            stale_parent,
            parent: stacked_on.parent().and_then(|parent| parent.assignment.clone()),
            start,
            lost_parent: match stacked_on {
                StackedOn::Lost { name, .. } => Some(name),
                _ => None,
            },
        };
        Ok(Self { commit, name, kind: IncomingKind::Base(Box::new(base)) })
    }

    /// What others have pushed to the branch that it has published.
    pub fn published(
        session: &Session,
        worktree: &Worktree,
        assignment: &Assignment,
    ) -> Result<Self> {
        let repo = &session.repo;
        let known = assignment
            .published
            .as_ref()
            .map(|published| published.last_known(repo))
            .transpose()?;
        if let Some(from) = assignment.remote_branch(repo)
            && let Some(commit) = known.flatten().or(repo.last_seen(&from)?)
        {
            let start = start_after_pull(session, worktree, assignment, commit)?;
            let shared = worktree
                .head
                .commit
                .map(|tip| assignment.last_shared_with(repo, &from, tip))
                .transpose()?
                .flatten();
            let replaced = shared.filter(|&shared| {
                repo.has_object(shared) && !repo.contains(commit, shared).unwrap_or(true)
            });
            return Ok(Self {
                commit,
                name: from.to_string(),
                kind: IncomingKind::Published { start, replaced },
            });
        }
        let hint = hint!("`{}` makes one", assignment.command("publish"));
        Err(Finding::error(Code::NoSuchRef, "it has no branch on a remote").hint(hint).into())
    }

    pub fn base(&self) -> Option<&NewBase> {
        match &self.kind {
            IncomingKind::Base(base) => Some(base),
            IncomingKind::Published { .. } => None,
        }
    }
}

fn start_after_pull(
    session: &Session,
    worktree: &Worktree,
    assignment: &Assignment,
    pulled: Oid,
) -> Result<Option<Oid>> {
    let repo = &session.repo;
    let below = match stack::stacked_on(session, worktree, &Planned::default())?.parent() {
        Some(parent) => parent.head.commit,
        None => Some(upstream::newest(repo, &assignment.target)?),
    };
    let (Some(below), Some(tip)) = (below, worktree.head.commit) else { return Ok(None) };
    let Some(shared) = repo.merge_base(pulled, below)? else { return Ok(None) };

    let is_newer = repo.holds(shared, assignment.basis.start)? && !repo.contains(tip, shared)?;
    Ok(is_newer.then_some(shared))
}

/// Whether `commit` still has a landing of this worktree's that `revert` has given back to it.
fn has_reverted_work(repo: &Repo, worktree: &Worktree, commit: Oid) -> Result<bool> {
    let given_back = worktree.history.landings.iter().filter(|landing| landing.is_given_back);
    let as_landed: Vec<_> =
        given_back.map(|landing| Landing { is_given_back: false, ..landing.clone() }).collect();
    Ok(landing_in_force(repo, &as_landed, commit)?.is_some())
}
