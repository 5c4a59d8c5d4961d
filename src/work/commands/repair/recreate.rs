//! `repair --recreate`: the worktree goes to the trash, and is made afresh at its base.

use crate::finding::{Code, Error, Finding, Result};
use crate::git::Dirt;
use crate::task::store::{Assignment, Cause, History};
use crate::work::lifecycle::removable::Asked;
use crate::work::lifecycle::{Setup, teardown};
use crate::work::steps::{Creation, Done, DoneKind, Kept, Removal, Restoration, Start};
use crate::work::transaction::{Owner, Plan, Transaction};
use crate::work::worktree::{Worktree, state};

struct Recreation<'w> {
    worktree: &'w Worktree,
    removal: Removal,
    assignment: Assignment,
    history: History,
}

pub fn run(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    assignment: Assignment,
    runs_commands: bool,
) -> Result<()> {
    let setup = Setup::find(transaction.session, &assignment.target, runs_commands)?;
    let (worktree, dirt) =
        teardown::clear(transaction, worktree, Asked::Abandon, None, runs_commands)?;

    let recreation = plan(&transaction.owner, &worktree, dirt, assignment)?;
    transaction.carry_out(&recreation)?;
    setup.run(transaction, &recreation.assignment)
}

fn plan<'w>(
    owner: &Owner<'_>,
    worktree: &'w Worktree,
    dirt: Option<Dirt>,
    assignment: Assignment,
) -> Result<Recreation<'w>> {
    let Owner { session, repo, .. } = *owner;
    let removal = Removal::new(session, worktree, dirt.as_ref(), Cause::Repaired)?;

    if let Some(branch) = &assignment.branch
        && removal.entry.branch.is_none()
        && repo.tip(branch)?.is_some()
    {
        let message = format!("{branch} is checked out in another worktree");
        return Err(Finding::error(Code::InUse, message).into());
    }

    let path = worktree.path().unwrap_or(&assignment.path).to_owned();
    if worktree.checkout.is_none() && !repo.is_free(&path)? {
        let message = format!("something else is now at {}", path.display());
        return Err(Finding::error(Code::Exists, message).into());
    }

    let mut history = History { given_up: worktree.history.given_up.clone(), ..History::default() };
    if let Ok(judged) = state::judge(session, worktree, None) {
        history.given_up.extend(judged.work.commits.last());
    }

    let time = session.environment.now;
    // The new worktree lacks the commits that others have pushed, so it may not push over them.
    let published = assignment.published.clone().filter(|published| !published.has_pulled);
    let seen = owner.seen()?;
    let assignment = Assignment { path, time, mark: None, seen, published, ..assignment };
    Ok(Recreation { worktree, removal, assignment, history })
}

impl Recreation<'_> {
    /// Restores the old worktree, after the new one could not be made.
    fn put_back(&self, transaction: &Transaction<'_>, kept: &Kept) -> Result<()> {
        let mut entry = self.removal.entry.clone();
        if kept.is_empty() {
            entry.write(transaction.repo)?;
        }
        entry.objects = kept.objects.clone();

        let branch = entry.branch_name().cloned();
        let restoration = Restoration::new(
            entry,
            self.assignment.name.clone(),
            self.assignment.path.clone(),
            branch,
        );
        transaction.restore(&restoration).map(drop)
    }

    fn done(&self, kept: Kept) -> Done {
        let kind = DoneKind::Recreated { base: self.assignment.basis.base, kept };
        Done {
            branch: self.assignment.branch.clone(),
            commit: Some(self.assignment.basis.base),
            ..Done::to(self.worktree, kind)
        }
    }
}

impl Plan for Recreation<'_> {
    fn preview(&self, transaction: &Transaction<'_>) -> Result<Done> {
        Ok(self.done(self.removal.preview(transaction.repo)))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let kept = transaction.remove(&self.removal)?;
        let mut creation =
            Creation::new(transaction.repo, self.assignment.clone(), Start::AtBase, true);
        creation.history = self.history.clone();
        let Err(error) = transaction.create(&creation) else {
            return Ok(self.done(kept));
        };

        let state = match self.put_back(transaction, &kept) {
            Ok(()) => "the old worktree is back in place".to_owned(),
            Err(_) => format!(
                "the old worktree is in the trash, and `{}` brings it back",
                self.worktree.command("restore")
            ),
        };
        let hint = format!("{state}; mend the cause and run the command again");
        Err(Error::Refused(
            error.findings().into_iter().map(|finding| finding.hint(&*hint)).collect(),
        ))
    }
}
