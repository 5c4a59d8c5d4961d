//! Whether a worktree is fit to be synced, and by which way its source comes in.

use super::request::Request;
use super::source::{Incoming, IncomingKind};
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Hint, Result, hint, refuse_on_error};
use crate::git::{Branch, Checkout, CommitMessage, Conflicts, Merged, Oid, Repo};
use crate::task::session::Session;
use crate::task::store::Assignment;
use crate::work::landing::message;
use crate::work::landing::rebase::{self, Rebased};
use crate::work::landing::settle::{Settled, Settler, TargetSide};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Judgement, Work, Worktree, problems};

/// A worktree that is fit to be synced.
pub struct Receiver<'w> {
    pub worktree: &'w Worktree,
    pub assignment: &'w Assignment,
    pub checkout: &'w Checkout,
    pub tip: Oid,
    pub settler: Settler<'w>,
}

/// How the source comes in.
pub enum Route {
    Nothing,
    FastForward,
    Rebase(Rebased),
    /// Its work becomes one commit on the source, since no copy of its commits gives this tree.
    Squash {
        tree: Oid,
        message: CommitMessage,
        /// A newer base that it has been given, and that the source lacks.
        base: Option<Oid>,
    },
    Merge {
        tree: Oid,
    },
    HandOver(Conflicts),
}

impl<'w> Receiver<'w> {
    pub fn of(session: &Session, worktree: &'w Worktree, judged: &'w Judgement) -> Result<Self> {
        let repo = &session.repo;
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
        let settler = Settler::towards(session, &judged.policy, &judged.target)?;
        Ok(Self { worktree, assignment, checkout, tip, settler })
    }

    /// With the conflicts that are settled on that way.
    pub fn route(
        &self,
        transaction: &Transaction<'_>,
        source: &Incoming,
        request: &Request,
    ) -> Result<(Route, Settled)> {
        let repo = transaction.repo;
        let plain = |route| Ok((route, Settled::default()));
        let work = source.base().map(|base| &base.work);
        if let Some(work) = work.filter(|work| !work.is_plain()) {
            return self.leaving_history_behind(transaction, source, work, request);
        }

        if let IncomingKind::Published { replaced: Some(replaced), .. } = source.kind {
            return self.after_rewrite(transaction, source, replaced, request);
        }
        if repo.contains(self.tip, source.commit)? {
            return plain(Route::Nothing);
        }
        if repo.contains(source.commit, self.tip)? {
            return plain(Route::FastForward);
        }
        if let Some(work) = work.filter(|_| request.rebase) {
            match rebase::rebase(repo, self.worktree, &work.commits, source.commit) {
                Ok(rebased) => return plain(Route::Rebase(rebased)),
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

        let (merged, settled) =
            self.settled(transaction, source, self.last_pushed(repo, source)?, request)?;
        match merged {
            Merged::Tree(tree) => Ok((Route::Merge { tree }, settled)),
            Merged::Conflicts(conflicts) => Ok((Route::HandOver(conflicts), settled)),
        }
    }

    /// For a branch whose history holds more than its work: what was squashed, dropped or abandoned.
    fn leaving_history_behind(
        &self,
        transaction: &Transaction<'_>,
        source: &Incoming,
        work: &Work,
        request: &Request,
    ) -> Result<(Route, Settled)> {
        let repo = transaction.repo;
        let (merged, settled) = self.settled(transaction, source, work.start, request)?;
        let route = match merged {
            Merged::Conflicts(conflicts) => Route::HandOver(conflicts),
            Merged::Tree(tree) => match rebase::copy(repo, work, tree)? {
                Some(copy) => Route::Rebase(copy),
                None => Route::Squash {
                    tree,
                    message: message::for_squash(repo, self.worktree, &work.commits, None)?,
                    base: None,
                },
            },
        };
        Ok((route, settled))
    }

    /// Others have rewritten the published commit `replaced`. Their history takes the place of that,
    /// and only what has been done since goes on top.
    fn after_rewrite(
        &self,
        transaction: &Transaction<'_>,
        source: &Incoming,
        replaced: Oid,
        request: &Request,
    ) -> Result<(Route, Settled)> {
        let repo = transaction.repo;
        let (tree, settled) = match self.settled(transaction, source, Some(replaced), request)? {
            (Merged::Tree(tree), settled) => (tree, settled),
            (Merged::Conflicts(conflicts), settled) => {
                return Ok((Route::HandOver(conflicts), settled));
            }
        };

        let start = Some(self.assignment.basis.start).filter(|&start| repo.has_object(start));
        let base = start.filter(|&start| !repo.contains(source.commit, start).unwrap_or(false));
        let newer = repo.commits_without(
            self.tip,
            &[&[replaced, source.commit][..], start.as_slice()].concat(),
        )?;

        // After a rebase of its own, the worktree has copies of what they have taken out.
        if base.is_none()
            && repo.contains(self.tip, replaced)?
            && let Some(copy) = rebase::copy_onto(repo, &newer, source.commit, tree)?
        {
            return Ok((Route::Rebase(copy), settled));
        }
        Ok((
            Route::Squash {
                tree,
                message: message::for_squash(repo, self.worktree, &newer, None)?,
                base,
            },
            settled,
        ))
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

    /// The merge, with what needs no author settled. Refuses what is left, unless that is to be handed over.
    fn settled(
        &self,
        transaction: &Transaction<'_>,
        source: &Incoming,
        start: Option<Oid>,
        request: &Request,
    ) -> Result<(Merged, Settled)> {
        let repo = transaction.repo;
        let whole = self.merged(repo, source, start)?;
        let conflicts =
            match self.settler.settle(repo, whole.clone(), TargetSide::Theirs, source.commit)? {
                (Merged::Tree(tree), settled) => {
                    return match settled.regenerate(
                        transaction,
                        self.worktree,
                        &self.assignment.target,
                        tree,
                    ) {
                        Ok(tree) => Ok((Merged::Tree(tree), settled)),
                        Err(error) if error.has(Code::Conflict) && request.hand_over => {
                            transaction
                                .remark(error.findings().into_iter().map(Finding::into_warning));
                            Ok((whole, Settled::default()))
                        }
                        Err(error) => {
                            Err(error.with_hint_for(Code::Conflict, self.hand_over_hint(source)))
                        }
                    };
                }
                partly if request.hand_over => return Ok(partly),
                (Merged::Conflicts(conflicts), _) => conflicts,
            };

        let message =
            format!("it conflicts with {} in {}", source.name, wording::list(&conflicts.paths));
        let suggestion = self.settler.suggestion(repo, &conflicts);
        Err(Finding::error(Code::Conflict, message)
            .hint(hint!("{}{suggestion}", self.hand_over_hint(source)))
            .into())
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
