//! What a worktree's work comes to on its target, worked out without touching any checkout.

use std::collections::HashSet;

use super::message;
use crate::base::wording;
use crate::commands::shared::rebase;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Checkout, Merged, Oid, Repo, Strategy};
use crate::session::Session;
use crate::steps::{Method, NewCommit};
use crate::worktree::stack::{self, StackedOn};
use crate::worktree::{Judgement, Worktree, problems, squashed};

/// The work, the tip that it was judged against, and the tree that the two give.
pub struct Merge {
    pub worktree: Worktree,
    pub judged: Judgement,
    /// The worktree's own tip.
    pub tip: Oid,
    /// What goes into the target: the tip, or a restacked copy of it.
    incoming: Oid,
    pub method: Method,
    pub tree: Oid,
}

/// What the target will point at.
pub enum Candidate {
    Existing(Oid),
    New(NewCommit),
}

impl Merge {
    /// `holder` is the checkout whose attributes apply.
    pub fn work_out(
        session: &Session,
        worktree: Worktree,
        mut judged: Judgement,
        strategy: Strategy,
        holder: Option<&Checkout>,
    ) -> Result<Self> {
        let repo = &session.repo;
        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        let incoming = restacked(session, &worktree, &mut judged)?.unwrap_or(tip);
        let method = match strategy {
            Strategy::Squash => Method::Squash,
            _ if judged.drift.behind.is_empty() => Method::FastForward,
            _ => Method::Merge,
        };

        let tree = repo.commit(incoming)?.tree;
        let mut merge = Self { worktree, judged, tip, incoming, method, tree };
        if !merge.judged.drift.behind.is_empty() {
            merge.tree = merge.merged_tree(repo, strategy, holder)?;
        }
        Ok(merge)
    }

    /// `given` is the user's own message.
    pub fn candidate(&self, repo: &Repo, given: Option<&str>) -> Result<Candidate> {
        let start = self.judged.target_tip;
        let parents = match self.method {
            Method::FastForward => return Ok(Candidate::Existing(self.incoming)),
            Method::Squash if self.tree == repo.commit(start)?.tree => {
                return Ok(Candidate::Existing(start));
            }
            Method::Squash => vec![start],
            Method::Merge => vec![start, self.incoming],
        };

        let message = message::for_landing(repo, &self.worktree, &self.judged, self.method, given)?;
        let branch = self.judged.target.clone();
        Ok(Candidate::New(NewCommit { branch, tree: self.tree, parents, message }))
    }

    /// Whether it is a copy of the worktree's commits that goes in.
    pub fn is_restacked(&self) -> bool {
        self.incoming != self.tip
    }

    /// What to do about work that fails the gate.
    pub fn way_to_mend(&self) -> String {
        if self.judged.drift.behind.is_empty() && !self.is_restacked() {
            return "its worker mends it with another commit".into();
        }
        let sync = self.worktree.sync_hint(&self.judged.target, "");
        format!("{sync} gives its worker the same files to mend")
    }

    fn merged_tree(
        &self,
        repo: &Repo,
        strategy: Strategy,
        holder: Option<&Checkout>,
    ) -> Result<Oid> {
        let Judgement { target, target_tip, fork, .. } = &self.judged;
        let sync = |flags| self.worktree.sync_hint(target, flags);

        let refusal = match fork {
            _ if self.reworks_a_squash(repo)?
                && !self.judged.is_undone_in(repo, *target_tip)?
                || squashed::reworked(repo, self.tip, *target_tip)?.is_some() =>
            {
                let message = format!(
                    "it has changed files again since they were squashed into {target}, which a merge would get wrong"
                );
                Finding::error(Code::Diverged, message).hint(sync(""))
            }
            None => problems::unrelated(repo, target),
            Some(_) if strategy == Strategy::FfOnly => {
                let message = format!("{target} has moved on, and the strategy is ff-only");
                // A rebase would drop what was resolved in a merge.
                let is_merge =
                    |commit: &Oid| repo.commit(*commit).is_ok_and(|own| own.parents.len() > 1);
                let flag =
                    if self.judged.drift.ahead.iter().any(is_merge) { "" } else { "--rebase" };
                Finding::error(Code::Diverged, message).hint(sync(flag))
            }
            Some(_) => match repo.merge_trees(holder, *target_tip, self.tip)? {
                Merged::Tree(tree) => return Ok(tree),
                Merged::Conflicts { paths, .. } => {
                    let message = format!("it conflicts with {target} in {}", wording::list(paths));
                    Finding::error(Code::Conflict, message)
                        .hint(format!("{} leaves that to its worker", sync("--hand-over")))
                }
            },
        };
        Err(refusal.into())
    }

    /// For a squash by `land`, whose receipt shows it however the target has changed since.
    fn reworks_a_squash(&self, repo: &Repo) -> Result<bool> {
        let receipt = self.worktree.receipt(repo)?;
        let Some(receipt) = receipt
            .filter(|receipt| receipt.result.is_some() && receipt.target == self.judged.target)
        else {
            return Ok(false);
        };
        if repo.contains(self.judged.target_tip, receipt.tip)? {
            return Ok(false);
        }

        let squashed = repo.changes(self.judged.fork, receipt.tip)?;
        let squashed: HashSet<_> = squashed.iter().map(|change| &change.path).collect();
        let since = repo.changes(Some(receipt.tip), self.tip)?;
        Ok(since.iter().any(|change| squashed.contains(&change.path)))
    }
}

/// Where the work that it was stacked on has landed as other commits: a copy of its own commits on
/// the target. `judged` is then about that copy, and the worktree stays as it is.
fn restacked(
    session: &Session,
    worktree: &Worktree,
    judged: &mut Judgement,
) -> Result<Option<Oid>> {
    let repo = &session.repo;
    if worktree.assignment.as_ref().is_none_or(|own| own.on.is_none())
        || repo.contains(judged.target_tip, judged.base)?
        || !matches!(stack::stacked_on(session, worktree)?, StackedOn::Target)
    {
        return Ok(None);
    }

    let work = rebase::work_to_replay(repo, worktree, judged.target_tip, &[])?;
    let sync = worktree.sync_hint(&judged.target, "--hand-over");
    let rebased = rebase::rebase(repo, worktree, &work, judged.target_tip).map_err(|error| {
        error
            .with_hint_for(Code::Conflict, format!("{sync} leaves that to its worker"))
            .with_hint_for(Code::HasWork, worktree.sync_hint(&judged.target, ""))
    })?;

    judged.drift = repo.drift(rebased.tip, judged.target_tip)?;
    judged.fork = Some(judged.target_tip);
    Ok(Some(rebased.tip))
}
