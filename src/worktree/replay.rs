//! `repair --rebase`: a worktree's own commits are replayed on its base, or nothing changes.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::audit;
use super::journal::Step;
use super::repair::{self, ACTION};
use super::shift::Shift;
use super::subject::Subject;
use super::trash::{Cause, Entry};
use super::{Owner, place};
use crate::git::{Checkout, Head, Move, Oid, Repo, Scope, Trial};
use crate::repo_path::RepoPath;
use crate::report::{Code, Finding, refuse_on_error};
use crate::{disk, text};

pub(super) fn rebase(
    owner: &Owner<'_>,
    subject: &Subject,
    checkout: &Checkout,
    tip: Oid,
    base: Oid,
) -> Result<String> {
    let repo = owner.repo;
    refuse_on_error(Vec::from_iter(place::dirty(
        checkout,
        &repo.dirt(checkout, Scope::Everything)?,
    )))?;
    let after = start_of_work(repo, subject, tip, base)?;
    let mut replayed = Vec::new();
    for commit in repo.drift(tip, after)?.ahead {
        match repo.commit(commit)?.parents[..] {
            [one, other, ..] if !is_plain_merge(repo, checkout, commit, one, other)? => {
                let message = format!(
                    "the merge {} has changes of its own, which a rebase would drop",
                    commit.short()
                );
                return Err(Finding::error(Code::HasWork, message)
                    .hint(format!("`{}` lands it as it is", subject.command("land")))
                    .into());
            }
            [_, _, ..] => {}
            _ => replayed.push(commit),
        }
    }
    // Each replayed commit may bring back a file that a later one deleted, and that is now ignored.
    let tracked: std::collections::HashSet<_> =
        repo.changes(None, tip)?.iter().map(|change| change.path.clone()).collect();
    let mut changes = repo.changes(Some(tip), base)?.to_vec();
    for &commit in &replayed {
        let own = repo.changes(repo.commit(commit)?.parents.first().copied(), commit)?;
        changes.extend(
            own.iter()
                .filter(|change| change.old.is_none() && !tracked.contains(&change.path))
                .cloned(),
        );
    }
    let from = Head { branch: subject.head.branch.clone(), commit: Some(tip) };
    refuse_on_error(
        Shift { repo, checkout, from: &from, changes: &changes }.obstacles(&Default::default())?,
    )?;
    let detail = format!(
        "replayed {} on {}; `{}` brings back the old ones",
        text::count(replayed.len(), "commit"),
        base.short(),
        subject.command("restore")
    );
    if owner.manner.dry_run {
        // One merge of the whole is a fair guess at what the commits would meet one by one.
        return match (after == base)
            .then(|| repo.try_merge(Some(checkout), base, tip))
            .transpose()?
        {
            Some(Trial::Conflicts(paths)) => Err(conflict(&paths).into()),
            _ => Ok(detail),
        };
    }
    let replay = Replay {
        checkout: checkout.clone(),
        from,
        base,
        saved: Entry::of_commit(owner.session, subject, tip, Cause::Repaired),
    };
    let pending = owner.begin_step(&subject.name, Step::Replay(replay.clone()))?;
    let said = replay
        .saved
        .write(repo)
        .and_then(|()| repo.move_checkout(checkout, &Move::Rebase { after }, base, ACTION));
    let conflicts = if said.is_err() {
        repo.dirt(checkout, Scope::Quick).unwrap_or_default().conflicted
    } else {
        Vec::new()
    };
    let is_replayed = replay.undo_with(repo, false)?;
    pending.end(repo)?;
    let hint = format!(
        "nothing was changed; `{} --recreate` starts afresh and keeps the commits in the trash",
        repair::command(subject, base)
    );
    match said {
        _ if is_replayed => Ok(detail),
        _ if !conflicts.is_empty() => Err(conflict(&conflicts).hint(hint).into()),
        said => Err(Finding::error(
            Code::Rejected,
            said.err().map_or("the rebase did not move it".into(), |error| format!("{error:#}")),
        )
        .hint(hint)
        .into()),
    }
}

fn conflict(paths: &[RepoPath]) -> Finding {
    Finding::error(
        Code::Conflict,
        format!("its commits conflict with the base in {}", text::list(paths)),
    )
}

fn is_plain_merge(
    repo: &Repo,
    checkout: &Checkout,
    merge: Oid,
    one: Oid,
    other: Oid,
) -> Result<bool> {
    let made = repo.changes(Some(one), merge)?;
    Ok(matches!(repo.try_merge(Some(checkout), one, other)?, Trial::Clean(plain) if plain == made))
}

/// The commit that the worktree's own work starts after. What has been squashed into the base, or
/// was inherited from another base that some ref holds, is not replayed.
fn start_of_work(repo: &Repo, subject: &Subject, tip: Oid, base: Oid) -> Result<Oid> {
    if let Some(receipt) = subject.receipt(repo, tip)?
        && receipt.result.map_or(Ok(false), |result| repo.contains(base, result))?
        && !repo.contains(base, receipt.tip)?
    {
        return Ok(receipt.tip);
    }
    let (log, branch) = (subject.log(repo)?, subject.head.branch.as_ref());
    let logged = audit::own_commits(repo, &log).first().and_then(|first| first.old);
    let before = if audit::is_complete(&log, branch) {
        logged
    } else {
        subject.assignment.as_ref().map(|own| own.base)
    };
    let start =
        before.filter(|&before| repo.has_object(before)).map(|before| repo.merge_base(tip, before));
    match start.transpose()?.flatten() {
        Some(start) if !repo.contains(base, start)? && repo.held_elsewhere(start, branch)? => {
            Ok(start)
        }
        _ => Ok(base),
    }
}

/// A rebase that is under way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    pub checkout: Checkout,
    pub from: Head,
    base: Oid,
    saved: Entry,
}

impl Replay {
    pub(super) fn undo(&self, repo: &Repo) -> Result<()> {
        if self.checkout.git_dir.is_dir() && self.checkout.root.is_dir() {
            self.undo_with(repo, true).map(drop)
        } else {
            Ok(())
        }
    }

    /// Copies the edited files to the trash, and says whether there were any.
    fn salvage(&self, repo: &Repo) -> Result<bool> {
        let mut has_any = false;
        for path in repo.dirt(&self.checkout, Scope::EachFile)?.paths() {
            let file = path.on_disk(&self.checkout.root);
            if file.is_file() {
                disk::copy_file(&file, &path.on_disk(&self.saved.files(repo)))?;
                has_any = true;
            }
        }
        Ok(has_any)
    }

    /// Aborts the rebase unless it has finished, and says whether it has. Where time has passed,
    /// someone may have edited the files that the abort resets, so those are `salvaged`.
    fn undo_with(&self, repo: &Repo, salvaged: bool) -> Result<bool> {
        let (checkout, mut has_salvage) = (&self.checkout, false);
        if repo.operation(checkout)?.is_some_and(|operation| operation.name == "rebase") {
            has_salvage = salvaged && self.salvage(repo)?;
            // A rebase that was killed while it wrote its notes has moved nothing, and cannot be aborted.
            let is_unstarted = repo.head(&checkout.git_dir)? == self.from;
            if is_unstarted {
                disk::remove(&checkout.git_dir.join("rebase-merge"))?
            } else {
                repo.abort_rebase(checkout)?
            }
        }
        if repo.head(&checkout.git_dir)? != self.from {
            return Ok(true);
        }
        Shift {
            repo,
            checkout,
            from: &self.from,
            changes: &repo.changes(self.from.commit, self.base)?,
        }
        .undo(self.base)?;
        if !has_salvage {
            self.saved.delete(repo)?;
        }
        Ok(false)
    }
}
