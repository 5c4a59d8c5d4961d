//! What a worktree's work comes to on its target, worked out without touching any checkout.

use std::collections::HashSet;

use super::settle::{Settled, Settler, TargetSide};
use super::{Override, message, rebase};
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::{Hit, Range, RuleCheck};
use crate::finding::{Code, Finding, Party, Result, hint, refuse_on_error};
use crate::git::{Checkout, Merged, Oid, Repo};
use crate::policy::Strategy;
use crate::project_commands;
use crate::task::session::Session;
use crate::work::steps::{Method, NewCommit};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Judgement, Worktree, problems};

use super::objection::{Objection, way_to_mend};

/// How much of a branch goes to the target.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Work,
    /// With the unlanded work that it is stacked on, as a merge of the whole stack would take it.
    Stack,
}

/// The work, and the tree that it gives on the target.
pub struct Merge {
    pub worktree: Worktree,
    pub judged: Judgement,
    pub tree: Oid,
    pub settled: Settled,
    /// Whether the branch's own commits can go into the target as they are.
    is_plain: bool,
    strategy: Strategy,
}

/// What the target will point at.
pub enum Destination {
    Existing(Oid),
    New(NewCommit),
}

impl Merge {
    /// `checkout` is the one whose attributes apply. Conflicts are settled only if `is_verified`.
    pub fn work_out(
        repo: &Repo,
        worktree: Worktree,
        judged: Judgement,
        extent: Extent,
        strategy: Strategy,
        checkout: Option<&Checkout>,
        is_verified: bool,
    ) -> Result<Self> {
        let Judgement { target, work, .. } = &judged;
        let (Some(fork), Some(start)) = (work.fork, work.start) else {
            return Err(problems::unrelated(repo, target).into());
        };
        let is_plain = extent == Extent::Stack || work.is_plain();
        let start = if is_plain { fork } else { start };

        if strategy == Strategy::FfOnly && is_plain && !work.drift.behind.is_empty() {
            let is_merge =
                |&commit: &Oid| repo.commit(commit).is_ok_and(|commit| commit.parents.len() > 1);
            let has_merge = work.commits.iter().any(is_merge);
            return Err(Objection::NotAFastForward { has_merge }
                .against(&worktree, &judged)
                .into());
        }

        let settler = Settler::new(&judged.policy, is_verified);
        let (merged, settled) = settler.settle(
            repo,
            repo.merge_from(checkout, start, work.onto, work.tip)?,
            TargetSide::Ours,
            work.onto,
        )?;
        match merged {
            Merged::Tree(tree) => Ok(Self { worktree, judged, tree, settled, is_plain, strategy }),
            Merged::Conflicts(conflicts) => {
                let suggestion = settler.suggestion(repo, &conflicts);
                Err(Objection::Conflict { paths: conflicts.paths, suggestion }
                    .against(&worktree, &judged)
                    .into())
            }
        }
    }

    /// Makes the generated files of its tree again, where they have conflicted.
    pub fn regenerate(&mut self, transaction: &Transaction<'_>) -> Result<()> {
        let target = &self.judged.target;
        let tree = self.settled.regenerate(transaction, &self.worktree, target, self.tree);
        let hint =
            hint!("{} leaves that to its worker", self.worktree.sync_hint(target, "--hand-over"));
        self.tree = tree.map_err(|error| {
            error.with_hint_for(Code::Conflict, hint).blaming(Code::Conflict, Party::Worker)
        })?;
        Ok(())
    }

    /// The rules that its tree breaks, though the work alone does not. `known` is what was said of that.
    pub fn breaches(
        &self,
        session: &Session,
        known: &[Finding],
        accept: &[Override],
    ) -> Result<Vec<Finding>> {
        let Judgement { work, policy, target, .. } = &self.judged;
        let check = RuleCheck::new(policy, session.environment.today())?;
        if work.start == Some(work.onto) || !check.watches_files() {
            return Ok(Vec::new());
        }

        let range = Range::of_merge(&session.repo, work.onto, self.tree)?;
        let objection = |hit: Hit| {
            let finding = Finding { code: Code::BreaksRule, ..hit.finding }
                .prefixed(format!("merged with {target}, "));
            let finding = finding.hint(way_to_mend(&self.worktree, &self.judged));
            Override::apply(
                accept,
                Objection::BreaksRule(finding).against(&self.worktree, &self.judged),
            )
        };
        let mut hits = check.merge_hits(&range, &Vec::from_iter(known))?;

        // The tree of a stack has the work below it too, which answers for itself.
        if self.is_plain && !work.is_plain() {
            let changes = work.changes(&session.repo)?;
            hits.retain(|hit| {
                let path = hit.finding.source.as_ref().map(|source| RepoPath::new(&source.path));
                changes.iter().any(|change| Some(&change.path) == path.as_ref())
            });
        }
        refuse_on_error(hits.into_iter().map(objection))
    }

    /// How the tree gets to the target. `given` is the user's own message.
    ///
    /// A branch whose history holds more than its work is never merged, since that history would come
    /// along. Its commits are copied, or where no copy gives the same tree, squashed.
    ///
    /// A branch that has merged the target is not fast-forwarded to, since the target's earlier
    /// landings would then be second parents:
    ///
    /// ```text
    /// target     A---L-------M    `git log --first-parent` shows A, L and M.
    ///             \   \     /
    /// worktree     W---S---X
    /// ```
    pub fn destination(&self, repo: &Repo, given: Option<&str>) -> Result<(Method, Destination)> {
        let work = &self.judged.work;
        if self.strategy == Strategy::FfOnly && given.is_some() {
            let refusal = Finding::error(
                Code::Usage,
                "a fast-forward makes no commit that could take the message",
            );
            return Err(refusal.hint("leave out `--message`, or add `--strategy no-ff`").into());
        }
        let wants_commit = self.strategy == Strategy::NoFf || given.is_some();

        let (method, merged) = if self.strategy == Strategy::Squash {
            (Method::Squash, None)
        } else if self.is_plain && !wants_commit && self.continues_target(repo)? {
            return Ok((Method::FastForward, Destination::Existing(work.tip)));
        } else if self.is_plain && self.strategy != Strategy::FfOnly {
            (Method::Merge, Some(work.tip))
        } else {
            match rebase::copy(repo, work, self.tree)? {
                Some(copy) if wants_commit && copy.tip != work.onto => {
                    (Method::Merge, Some(copy.tip))
                }
                Some(copy) => return Ok((Method::Copy, Destination::Existing(copy.tip))),
                None => (Method::Squash, None),
            }
        };

        if merged.is_none() && self.tree == repo.commit(work.onto)?.tree {
            return Ok((method, Destination::Existing(work.onto)));
        }
        let mut parents: Vec<_> = std::iter::once(work.onto).chain(merged).collect();
        let mut method = method;
        if merged.is_none() && self.strategy == Strategy::NoFf {
            let message = message::for_squash(repo, &self.worktree, &work.commits, None)?;
            parents.push(repo.write_commit(self.tree, &parents, &message)?);
            method = Method::Merge;
        }
        let message = match (method, given) {
            (Method::Merge, Some(given)) => given.to_owned().into(),
            (Method::Merge, None) => message::for_merge(&self.worktree, &self.judged.target),
            _ => message::for_squash(repo, &self.worktree, &work.commits, given)?,
        };

        let branch = self.judged.target.clone();
        let has_new_packages =
            work.changes(repo)?.iter().any(|change| project_commands::is_manifest(&change.path));
        let installed_in = self.worktree.sound().filter(|_| has_new_packages).cloned();
        Ok((
            method,
            Destination::New(NewCommit { branch, tree: self.tree, parents, message, installed_in }),
        ))
    }
}

impl Merge {
    /// Whether the target's tip is among the first parents of the work's.
    fn continues_target(&self, repo: &Repo) -> Result<bool> {
        let work = &self.judged.work;
        let ahead: HashSet<_> = work.drift.ahead.iter().collect();
        let mut commit = Some(work.tip);
        while let Some(newer) = commit.filter(|commit| ahead.contains(commit)) {
            commit = repo.commit(newer)?.parents.first().copied();
        }
        Ok(commit == Some(work.onto))
    }
}

impl Destination {
    /// The commit as it would be if no hook had a say.
    pub fn draft(&self, repo: &Repo) -> Result<Oid> {
        match self {
            Self::Existing(commit) => Ok(*commit),
            Self::New(commit) => commit.draft(repo),
        }
    }
}
