//! Whether a worktree is fit to be synced, and by which way its source comes in.

use super::Request;
use super::source::Incoming;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::commands::shared::rebase::{self, Rebased};
use crate::finding::{Code, Context, Finding, Result, refuse_on_error};
use crate::git::{Branch, Checkout, Merged, Oid, Repo};
use crate::store::{Assignment, Delivery};
use crate::worktree::{Judgement, State, Worktree, problems};

/// A worktree that is fit to be synced.
pub struct Subject<'w> {
    pub worktree: &'w Worktree,
    pub assignment: &'w Assignment,
    pub checkout: &'w Checkout,
    pub tip: Oid,
    pub has_landed: bool,
    pub delivery: Option<Delivery>,
}

/// How the source comes in.
pub enum Route {
    Nothing,
    FastForward,
    Rebase(Rebased),
    Merge { merged: Oid, tree: Oid },
    HandOver { merged: Oid, tree: Oid, conflicts: Vec<RepoPath> },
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
        let has_landed = judged.work == State::Landed;
        Ok(Self { worktree, assignment, checkout, tip, has_landed, delivery: judged.delivery })
    }

    pub fn route(&self, repo: &Repo, source: &Incoming, request: &Request) -> Result<Route> {
        let needs_restack = !source.superseded.is_empty();
        if repo.contains(source.commit, self.tip)? && source.commit != self.tip {
            return Ok(Route::FastForward);
        }
        if repo.contains(self.tip, source.commit)? && !needs_restack {
            return Ok(Route::Nothing);
        }

        if request.rebase || needs_restack {
            match self.rebased(repo, source) {
                Ok(rebased) => return Ok(Route::Rebase(rebased)),
                // A merge may manage what a rebase cannot, and only a merge can be handed over.
                Err(error) if error.is_refusal() && (request.hand_over || !request.rebase) => {}
                Err(error) => {
                    let merge = format!("`{}` merges instead", self.worktree.command("sync"));
                    return Err(error
                        .with_hint_for(Code::Conflict, self.hand_over_hint(source))
                        .with_hint_for(Code::HasWork, merge));
                }
            }
        }
        self.merged(repo, source, request)
    }

    fn rebased(&self, repo: &Repo, source: &Incoming) -> Result<Rebased> {
        let mut work =
            rebase::work_to_replay(repo, self.worktree, source.commit, &source.superseded)?;
        if source.lacks_base {
            work.extend(repo.commits_without(self.assignment.base, &[source.commit])?);
        }
        rebase::rebase(repo, self.worktree, &work, source.commit)
    }

    fn merged(&self, repo: &Repo, source: &Incoming, request: &Request) -> Result<Route> {
        let merged = source.to_merge(repo)?;
        if repo.merge_base(self.tip, merged)?.is_none() {
            return Err(problems::unrelated(repo, &source.name).into());
        }

        match repo.merge_trees(Some(self.checkout), self.tip, merged)? {
            Merged::Tree(tree) => Ok(Route::Merge { merged, tree }),
            Merged::Conflicts { paths, marked } if request.hand_over => {
                Ok(Route::HandOver { merged, tree: marked, conflicts: paths })
            }
            Merged::Conflicts { paths, .. } => {
                let message =
                    format!("it conflicts with {} in {}", source.name, wording::list(paths));
                Err(Finding::error(Code::Conflict, message)
                    .hint(self.hand_over_hint(source))
                    .into())
            }
        }
    }

    fn hand_over_hint(&self, source: &Incoming) -> String {
        let sync = self.worktree.command("sync");
        let pull = if source.published.is_some() { " --pull" } else { "" };
        format!("nothing was changed; `{sync}{pull} --hand-over` leaves it to its worker")
    }

    pub fn branch(&self) -> Result<&Branch> {
        self.assignment.branch.as_ref().ok_or_else(|| {
            let hint = format!("`{}` puts it on one", self.worktree.command("repair"));
            Finding::error(Code::Detached, "it is on no branch").hint(hint).into()
        })
    }
}
