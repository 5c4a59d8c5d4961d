//! What must not reach the target's history: a copied private file, or a line that a rule forbids.
//!
//! Work that ends with one is refused. Work that has taken it out again becomes one commit, since its
//! earlier commits would still show it.

use crate::base::repo_path::RepoPath;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Finding, Result};
use crate::git::{Change, Oid, Repo};
use crate::task::session::Session;
use crate::task::store::PrivateFiles;
use crate::work::worktree::Judgement;

/// The note for work in which one of `commits` holds something that its last commit no longer has.
pub fn taken_out(
    session: &Session,
    judged: &Judgement,
    commits: &[Oid],
) -> Result<Option<Finding>> {
    let repo = &session.repo;
    let tip = judged.work.tip;
    let (Some(start), [_, _, ..]) = (judged.work.start, commits) else { return Ok(None) };
    let private = PrivateFiles::all(repo)?;
    let rules = RuleCheck::new(&judged.policy, session.environment.today())?;
    if private.is_empty() && !rules.forbids_lines() {
        return Ok(None);
    }

    // What the work still ends with has been refused, or the owner has accepted it.
    let accepted = rules.added_lines(&Range::of_commits(repo, start, tip)?)?;
    for &commit in commits.iter().filter(|&&commit| commit != tip) {
        let range = Range::of_own_changes(repo, commit, start)?;
        let mut changes = range.own_changes();
        changes.retain(|change| repo.entry_at(tip, &change.path).ok() != Some(change.new));

        let what = if let Some(path) = first_private(repo, &private, &changes, start)? {
            format!("the private file {path}")
        } else if let Some(added) = rules.added_lines(&range)?.difference(&accepted).next() {
            format!("a line in {} that the rule `{}` forbids", added.path, added.rule)
        } else {
            continue;
        };
        let message = format!(
            "its commit {} holds {what}, so the work becomes one commit that leaves it out",
            commit.short()
        );
        return Ok(Some(Finding::note(Code::Squashed, message)));
    }
    Ok(None)
}

fn first_private(
    repo: &Repo,
    private: &PrivateFiles,
    changes: &[&Change],
    start: Oid,
) -> Result<Option<RepoPath>> {
    changes
        .iter()
        .find_map(|change| private.exposed_by(repo, change, start, None).transpose())
        .transpose()
}
