//! Running the project's `teardown` in a worktree that is about to go.

use super::removable::{self, Asked};
use crate::finding::{Code, Result, hint};
use crate::git::{Branch, Dirt};
use crate::policy::Phase;
use crate::project_commands::{self, Variables};
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// Refuses unless the worktree may go, and tears it down if `is_wanted`. Returns it as it is
/// afterwards, with its uncommitted and ignored files.
pub fn clear(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    asked: Asked,
    into: Option<&Branch>,
    is_wanted: bool,
) -> Result<(Worktree, Option<Dirt>)> {
    let Transaction { session, repo, .. } = transaction;
    let mut worktree = worktree.clone();

    let target = into.or(worktree.assigned_target()).or(session.default_branch()?);
    if let (true, Some(checkout), Some(target)) = (is_wanted, worktree.sound(), target)
        && let Some(configured) = project_commands::find(session, target, Phase::Teardown, None)?
    {
        removable::check_before_teardown(session, &worktree, asked, into)?;
        let command = configured.trusted()?;
        let variables = Variables::new(repo, &worktree.name, target)?;

        let reap =
            worktree.command(if asked == Asked::Abandon { "reap --abandon" } else { "reap" });
        if !transaction.is_dry_run() {
            let hint =
                hint!("the worktree is kept; `{}` removes it as it is", reap.with("--no-teardown"));
            transaction
                .unlocked(|| command.run_in_worktree(session, &checkout.root, &variables))
                .map_err(|error| error.with_hint_for(Code::TeardownFailed, hint))?;
            worktree = worktree.found_again(repo)?;
        }
    }

    let dirt = removable::check(session, &worktree, asked, into)?;
    Ok((worktree, dirt))
}
