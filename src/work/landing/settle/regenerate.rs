//! Running the commands of `[regenerate]` on a merged tree.

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Branch, HookClone, Oid};
use crate::policy::Phase;
use crate::project_commands::{self, Variables};
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// Takes from each command only the files that its own key names. A failure is the refusal `conflict`.
pub fn run(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    target: &Branch,
    tree: Oid,
    paths: &[RepoPath],
) -> Result<Oid> {
    let Transaction { session, repo, .. } = transaction;
    let policy = session.policy_on(Some(target))?;
    let mut commands = Vec::new();
    for line in paths.iter().filter_map(|path| policy.commands.regenerator_of(path)) {
        if commands.iter().all(|(known, _)| *known != line) {
            commands.push((
                line,
                project_commands::of_policy(session, target, Phase::Regenerate, line)?.trusted()?,
            ));
        }
    }
    if transaction.is_dry_run() {
        return Ok(tree);
    }

    let variables = Variables::new(repo, &worktree.name, target)?;
    let primary = repo.primary();
    let has_run = |path: &RepoPath| {
        policy
            .commands
            .regenerator_of(path)
            .is_some_and(|line| commands.iter().any(|(known, _)| *known == line))
    };
    transaction.unlocked(|| {
        let mut clone =
            HookClone::new(repo, target, repo.require_tip(target)?, tree, primary.as_ref())?;
        for source in worktree.sound().into_iter().chain(&primary) {
            clone.copy_ignored(source)?;
        }
        for (_, command) in &commands {
            command.run(session, clone.root(), &variables).map_err(|error| match error {
                Error::Refused(_) => Finding::error(
                    Code::Conflict,
                    format!("it conflicts with {target} in {}, and {error}", wording::list(paths)),
                )
                .into(),
                failure => failure,
            })?;
        }
        clone.tree_with_files(has_run)
    })
}
