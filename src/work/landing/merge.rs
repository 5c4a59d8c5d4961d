//! What a worktree's work comes to on its target, worked out without touching any checkout.

use super::settle::{Settled, Settler, TargetSide};
use super::{Override, message, rebase};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::{Hit, Range, RuleCheck};
use crate::finding::{Code, Finding, Hint, Result, hint, refuse_on_error};
use crate::git::{Checkout, Merged, Oid, Repo, Strategy};
use crate::project_commands;
use crate::task::session::Session;
use crate::work::steps::{Method, NewCommit};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Judgement, Worktree, problems};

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
            return Err(not_a_fast_forward(repo, &worktree, &judged).into());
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
                let message =
                    format!("it conflicts with {target} in {}", wording::list(&conflicts.paths));
                let suggestion = settler.suggestion(repo, &conflicts);
                let hint = hint!(
                    "{} leaves that to its worker{suggestion}",
                    worktree.sync_hint(target, "--hand-over")
                );
                Err(Finding::error(Code::Conflict, message).hint(hint).into())
            }
        }
    }

    /// Makes the generated files of its tree again, where they have conflicted.
    pub fn regenerate(&mut self, transaction: &Transaction<'_>) -> Result<()> {
        let target = &self.judged.target;
        let tree = self.settled.regenerate(transaction, &self.worktree, target, self.tree);
        let hint =
            hint!("{} leaves that to its worker", self.worktree.sync_hint(target, "--hand-over"));
        self.tree = tree.map_err(|error| error.with_hint_for(Code::Conflict, hint))?;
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
        let is_accepted = accept.iter().any(|accepted| accepted.code() == Code::BreaksRule);
        let objection = |hit: Hit| {
            let finding = Finding { code: Code::BreaksRule, hint: None, ..hit.finding };
            let finding = finding.prefixed(format!("merged with {target}, "));
            if is_accepted {
                return finding.into_warning();
            }
            finding.hint(way_to_mend(&self.worktree, &self.judged))
        };
        let mut hits = check.merge_hits(&range, &Vec::from_iter(known))?;

        // The tree of a stack has the work below it too, which answers for itself.
        if self.is_plain && !work.is_plain() {
            let own = work.changes(&session.repo)?;
            hits.retain(|hit| {
                let path = hit.finding.source.as_ref().map(|source| RepoPath::new(&source.path));
                own.iter().any(|change| Some(&change.path) == path.as_ref())
            });
        }
        refuse_on_error(hits.into_iter().map(objection))
    }

    /// How the tree gets to the target. `given` is the user's own message.
    ///
    /// A branch whose history holds more than its work is never merged, since that history would come
    /// along. Its commits are copied, or where no copy gives the same tree, squashed.
    pub fn destination(&self, repo: &Repo, given: Option<&str>) -> Result<(Method, Destination)> {
        let work = &self.judged.work;
        let method = match self.strategy {
            Strategy::Squash => Method::Squash,
            _ if self.is_plain && work.drift.behind.is_empty() => {
                return Ok((Method::FastForward, Destination::Existing(work.tip)));
            }
            _ if self.is_plain => Method::Merge,
            _ => match rebase::copy(repo, work, self.tree)? {
                Some(copy) => return Ok((Method::Copy, Destination::Existing(copy.tip))),
                None => Method::Squash,
            },
        };

        let parents = match method {
            Method::Merge => vec![work.onto, work.tip],
            _ if self.tree == repo.commit(work.onto)?.tree => {
                return Ok((method, Destination::Existing(work.onto)));
            }
            _ => vec![work.onto],
        };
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

impl Destination {
    /// The commit as it would be if no hook had a say.
    pub fn draft(&self, repo: &Repo) -> Result<Oid> {
        match self {
            Self::Existing(commit) => Ok(*commit),
            Self::New(commit) => commit.draft(repo),
        }
    }
}

/// What to do about work that fails the gate.
pub fn way_to_mend(worktree: &Worktree, judged: &Judgement) -> Hint {
    if judged.work.drift.behind.is_empty() {
        return "its worker mends it with another commit".into();
    }
    hint!("{} gives its worker the same files to mend", worktree.sync_hint(&judged.target, ""))
}

fn not_a_fast_forward(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Finding {
    let target = &judged.target;
    let message = format!("{target} has moved on, and the strategy is ff-only");

    // A rebase would drop what was resolved in a merge.
    let has_merge = judged
        .work
        .commits
        .iter()
        .any(|&commit| repo.commit(commit).is_ok_and(|commit| commit.parents.len() > 1));
    let flag = if has_merge { "" } else { "--rebase" };
    Finding::error(Code::Diverged, message).hint(worktree.sync_hint(target, flag))
}
