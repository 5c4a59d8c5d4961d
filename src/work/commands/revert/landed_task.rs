//! The landing that `revert` is about, and whose it is.

use std::path::Path;

use crate::finding::{Code, Context, Finding, Result, hint, refuse_on_error};
use crate::git::Repo;
use crate::task::session::Session;
use crate::task::store::{Assignment, History, Landing, Name, TaskRecord};
use crate::work::worktree::{Worktree, landing_in_force, last_landing, state};

pub struct LandedTask {
    /// For one that was reaped, what is known of it.
    pub worktree: Worktree,
    pub assignment: Assignment,
    history: History,
    pub is_reaped: bool,
    /// The newest that is in its target's history, as it is found there.
    pub landing: Landing,
}

impl LandedTask {
    /// A name that has been used more than once means the newest task, unless that was reaped empty.
    pub fn find(session: &Session, name: &Path) -> Result<Self> {
        let repo = &session.repo;
        let (worktree, history, is_reaped) = match Worktree::find(session, name) {
            Ok(worktree) => {
                let landings = state::judge(session, &worktree, None)?.work.landings;
                let history = worktree.history.with_landings(&landings);
                (worktree, history, false)
            }
            Err(error) => {
                let TaskRecord { assignment, history, .. } =
                    newest_record(repo, name)?.ok_or(error)?;
                (Worktree::without_checkout(repo, assignment), history, true)
            }
        };

        refuse_on_error(worktree.problems.clone())?;
        let Some(assignment) = worktree.assignment.clone() else {
            let refusal = Finding::error(
                Code::Unassigned,
                "it has no assignment, so it cannot be given its work back",
            );
            return Err(refusal.hint(hint!("`{}` first", worktree.command("adopt"))).into());
        };
        match newest_landing(repo, &history)? {
            Some(landing) => Ok(Self { landing, worktree, assignment, history, is_reaped }),
            None => Err(never_landed(repo, &worktree, &assignment)?.into()),
        }
    }

    /// The same task and landing, with its worktree as that is now. Once the landing has been backed
    /// out, it may no longer be found by its change.
    pub fn refreshed(self, repo: &Repo) -> Result<Self> {
        if self.is_reaped {
            return Ok(self);
        }
        let worktree = self.worktree.found_again(repo)?;
        let assignment = worktree.assignment.clone().context("it has no assignment")?;
        Ok(Self { worktree, assignment, ..self })
    }

    /// Whether the target still has the landing's change.
    pub fn is_in_force(&self, repo: &Repo) -> Result<bool> {
        let tip = repo.require_tip(&self.landing.target)?;
        Ok(landing_in_force(repo, std::slice::from_ref(&self.landing), tip)?.is_some())
    }

    /// Its history, once the landing's change is its work again.
    pub fn history_given_back(&self) -> History {
        let mut history = self.history.clone();
        for landing in history.landings.iter_mut().filter(|landing| landing.tip == self.landing.tip)
        {
            *landing = Landing { is_given_back: true, ..self.landing.clone() };
        }
        history
    }
}

fn newest_record(repo: &Repo, name: &Path) -> Result<Option<TaskRecord>> {
    let Ok(name) = Name::of_typed(&name.to_string_lossy()) else { return Ok(None) };
    let has_had_work = |record: &TaskRecord| record.history != History::default();
    let records: Vec<_> = TaskRecord::named(repo, &name)?.collect::<Result<_>>()?;
    Ok(records.iter().find(|record| has_had_work(record)).or(records.first()).cloned())
}

fn newest_landing(repo: &Repo, history: &History) -> Result<Option<Landing>> {
    for landing in history.landings.iter().rev().filter(|landing| landing.has_change(repo)) {
        if let Some(tip) = repo.tip(&landing.target)?
            && let Some(found) = last_landing(repo, std::slice::from_ref(landing), tip)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn never_landed(repo: &Repo, worktree: &Worktree, assignment: &Assignment) -> Result<Finding> {
    for earlier in TaskRecord::named(repo, &assignment.name)?.skip(1) {
        if let Some(landing) = newest_landing(repo, &earlier?.history)? {
            let message = format!(
                "it has not landed; {} is the landing of an earlier task of that name",
                landing.result.short()
            );
            let hint = if worktree.checkout.is_some()
                && worktree.head.commit == Some(assignment.basis.base)
            {
                hint!(
                    "to back that out, free the name with `{}`, then `{}`",
                    worktree.command("reap"),
                    worktree.command("revert")
                )
            } else {
                format!(
                    "`git diff {} {}` shows what would undo that one",
                    landing.to.short(),
                    landing.from.short()
                )
                .into()
            };
            return Ok(Finding::error(Code::NotFound, message).hint(hint));
        }
    }
    let message = format!("{} has no landing of {} to back out", assignment.target, worktree.name);
    Ok(Finding::error(Code::NotFound, message)
        .hint(hint!("`{}` shows what has happened to it", worktree.command("log"))))
}
