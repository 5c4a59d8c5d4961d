//! Which of a worktree's commits a rebase replays, and what stands in its way.

use std::collections::HashSet;

use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::{Checkout, Dirt, Oid, Repo, Scope, Trial};
use crate::session::Session;
use crate::steps::{HeadMove, Replay, keep_commits};
use crate::transaction::Transaction;
use crate::worktree::{Worktree, problems};

pub struct Rebase {
    replay: Replay,
    /// The commit that the work starts after.
    after: Oid,
    pub commits: usize,
}

impl Rebase {
    /// `work` is the worktree's own commits.
    pub fn plan(
        session: &Session,
        worktree: &Worktree,
        checkout: &Checkout,
        work: &[Oid],
        base: Oid,
    ) -> Result<Self> {
        let repo = &session.repo;
        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        refuse_on_error(problems::dirty(checkout, &repo.dirt(checkout, Scope::Everything)?))?;

        let after = start_of_work(repo, worktree, work, base)?;
        let mut changes = repo.changes(Some(tip), base)?.to_vec();
        let tracked: HashSet<_> =
            repo.changes(None, tip)?.iter().map(|file| file.path.clone()).collect();
        let mut commits = 0;
        for commit in repo.drift(tip, after)?.ahead {
            let parents = &repo.commit(commit)?.parents;
            if let [one, other, ..] = parents[..] {
                let made = repo.changes(Some(one), commit)?;
                if !matches!(repo.try_merge(Some(checkout), one, other)?, Trial::Clean(plain) if plain == made)
                {
                    let message = format!(
                        "the merge {} has changes of its own, which a rebase would drop",
                        commit.short()
                    );
                    let hint = format!("`{}` lands it as it is", worktree.command("land"));
                    return Err(Finding::error(Code::HasWork, message).hint(hint).into());
                }
                continue;
            }

            // It may bring back a file that a later one deleted, and that is now ignored.
            let own = repo.changes(parents.first().copied(), commit)?;
            changes.extend(
                own.iter()
                    .filter(|change| change.old.is_none() && !tracked.contains(&change.path))
                    .cloned(),
            );
            commits += 1;
        }

        let from = worktree.head.clone();
        refuse_on_error(
            HeadMove { repo, checkout, from: &from, changes: &changes }
                .obstacles(&Dirt::default())?,
        )?;
        let saved = keep_commits::entry_for_commit(session, worktree, tip);
        Ok(Self {
            replay: Replay { checkout: checkout.clone(), from, base, saved },
            after,
            commits,
        })
    }

    pub fn apply(&self, transaction: &Transaction<'_>, worktree: &Worktree) -> Result<()> {
        let repair = worktree.repair_command(self.replay.base);
        let hint = format!(
            "nothing was changed; `{repair} --recreate` starts afresh and keeps the commits in the trash"
        );
        transaction.rebase(&worktree.name, &self.replay, self.after).map_err(|error| match error {
            Error::Refused(findings) => {
                Error::Refused(findings.into_iter().map(|finding| finding.hint(&hint)).collect())
            }
            failure => failure,
        })
    }
}

/// The commit that the work starts after. What has been squashed into the base is not replayed.
fn start_of_work(repo: &Repo, worktree: &Worktree, work: &[Oid], base: Oid) -> Result<Oid> {
    if let Some(receipt) = worktree.receipt(repo)?
        && receipt.result.map_or(Ok(false), |result| repo.contains(base, result))?
        && !repo.contains(base, receipt.tip)?
    {
        return Ok(receipt.tip);
    }

    for &commit in work {
        for &parent in &repo.commit(commit)?.parents {
            if !work.contains(&parent) && !repo.contains(base, parent)? {
                return Ok(parent);
            }
        }
    }
    Ok(base)
}
