//! Whether a worktree is fit to be synced, and by which way its source comes in.

use super::request::Request;
use super::source::Incoming;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Hint, Result, hint, refuse_on_error};
use crate::git::{Branch, Checkout, Conflicts, Merged, Oid, Repo};
use crate::landing::message;
use crate::landing::rebase::{self, Rebased};
use crate::store::Assignment;
use crate::worktree::{Judgement, Work, Worktree, problems};

/// A worktree that is fit to be synced.
pub struct Subject<'w> {
    pub worktree: &'w Worktree,
    pub assignment: &'w Assignment,
    pub checkout: &'w Checkout,
    pub tip: Oid,
}

/// How the source comes in.
pub enum Route {
    Nothing,
    FastForward,
    Rebase(Rebased),
    /// Its work becomes one commit on the source, since no copy of its commits gives this tree.
    Squash {
        tree: Oid,
        message: String,
    },
    Merge {
        tree: Oid,
    },
    HandOver(Conflicts),
}

impl<'w> Subject<'w> {
    pub fn of(repo: &Repo, worktree: &'w Worktree, judged: &Judgement) -> Result<Self> {
        let (Some(assignment), Some(checkout)) = (&worktree.assignment, worktree.sound()) else {
            refuse_on_error(worktree.unfit())?;
            let finding = match worktree.sound() {
                Some(_) => Finding::error(
                    Code::Unassigned,
                    "it has no assignment, so its target is not known",
                ),
                None => Finding::error(Code::Missing, "its folder is gone"),
            };
            return Err(finding.hint(worktree.sync_hint(&judged.target, "")).into());
        };

        refuse_on_error(worktree.unfit().or(worktree.lost_target(repo)))?;
        refuse_on_error(problems::misdirection(repo, checkout, &judged.policy))?;
        // A forbidden move stays on record, and is for `land` to weigh.
        let blocks = judged.blocks.iter().filter(|block| block.code != Code::RoleExceeded);
        refuse_on_error(blocks.cloned())?;

        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        Ok(Self { worktree, assignment, checkout, tip })
    }

    pub fn route(&self, repo: &Repo, source: &Incoming, request: &Request) -> Result<Route> {
        let work = source.base().map(|base| &base.work);
        if let Some(work) = work.filter(|work| !work.is_plain()) {
            return self.leaving_history_behind(repo, source, work, request);
        }

        if repo.contains(self.tip, source.commit)? {
            return Ok(Route::Nothing);
        }
        if repo.contains(source.commit, self.tip)? {
            return Ok(Route::FastForward);
        }
        if let Some(work) = work.filter(|_| request.rebase) {
            match rebase::rebase(repo, self.worktree, &work.commits, source.commit) {
                Ok(rebased) => return Ok(Route::Rebase(rebased)),
                // A merge may manage what a rebase cannot, and only a merge can be handed over.
                Err(error) if error.is_refusal() && request.hand_over => {}
                Err(error) => {
                    let merge = hint!("`{}` merges instead", self.worktree.command("sync"));
                    return Err(error
                        .with_hint_for(Code::Conflict, self.hand_over_hint(source))
                        .with_hint_for(Code::HasWork, merge));
                }
            }
        }

        match self.merged(repo, source, self.last_pushed(repo, source)?)? {
            Merged::Tree(tree) => Ok(Route::Merge { tree }),
            Merged::Conflicts(conflicts) => self.conflicted(source, conflicts, request),
        }
    }

    /// For a branch whose history holds more than its work: what was squashed, dropped or abandoned.
    fn leaving_history_behind(
        &self,
        repo: &Repo,
        source: &Incoming,
        work: &Work,
        request: &Request,
    ) -> Result<Route> {
        let tree = match self.merged(repo, source, work.start)? {
            Merged::Tree(tree) => tree,
            Merged::Conflicts(conflicts) => return self.conflicted(source, conflicts, request),
        };
        Ok(match rebase::copy(repo, work, tree)? {
            Some(copy) => Route::Rebase(copy),
            None => Route::Squash {
                tree,
                message: message::for_squash(repo, self.worktree, &work.commits)?,
            },
        })
    }

    /// After a rebase, a pull brings in only what others have added to the last push. The older
    /// commits are the worktree's own as they were, with whatever has been taken out since.
    fn last_pushed(&self, repo: &Repo, source: &Incoming) -> Result<Option<Oid>> {
        let Some(published) = self.worktree.published().filter(|_| source.base().is_none()) else {
            return Ok(None);
        };
        let is_rebased = repo.holds(source.commit, published.pushed)?
            && !repo.contains(self.tip, published.pushed)?;
        Ok(Some(published.pushed).filter(|_| is_rebased))
    }

    /// From `start`, or else from git's own merge-base.
    fn merged(&self, repo: &Repo, source: &Incoming, start: Option<Oid>) -> Result<Merged> {
        let Some(fork) = repo.merge_base(self.tip, source.commit)? else {
            return Err(problems::unrelated(repo, &source.name).into());
        };
        match start.filter(|&start| start != fork) {
            Some(start) => repo.merge_from(Some(self.checkout), start, self.tip, source.commit),
            None => repo.merge_into_head(self.checkout, source.commit),
        }
    }

    fn conflicted(
        &self,
        source: &Incoming,
        conflicts: Conflicts,
        request: &Request,
    ) -> Result<Route> {
        if request.hand_over {
            return Ok(Route::HandOver(conflicts));
        }
        let message =
            format!("it conflicts with {} in {}", source.name, wording::list(conflicts.paths));
        Err(Finding::error(Code::Conflict, message).hint(self.hand_over_hint(source)).into())
    }

    fn hand_over_hint(&self, source: &Incoming) -> Hint {
        let flags = if source.base().is_some() { "--hand-over" } else { "--pull --hand-over" };
        hint!(
            "nothing was changed; `{}` leaves it to its worker",
            self.worktree.command("sync").with(flags)
        )
    }

    pub fn branch(&self) -> Result<&Branch> {
        self.assignment.branch.as_ref().ok_or_else(|| {
            let hint = hint!("`{}` puts it on one", self.worktree.command("repair"));
            Finding::error(Code::Detached, "it is on no branch").hint(hint).into()
        })
    }
}
