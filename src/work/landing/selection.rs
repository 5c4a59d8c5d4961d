//! Which worktrees a command is about.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::finding::{Code, Finding, Result, hint};
use crate::git::Repo;
use crate::task::session::Session;
use crate::task::store::{Assignment, Name};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Worktree, stack};

#[derive(Clone, PartialEq)]
pub enum Selection {
    Named(Vec<PathBuf>),
    All,
    /// Those whose workers have reported that they are done.
    Ready(Ready),
}

#[derive(Clone, Default, PartialEq)]
pub struct Ready {
    /// The only assignments to consider.
    pub among: Option<Vec<Name>>,
    /// Those that go to the gate even if they have failed there as they are.
    pub again: Vec<Name>,
}

impl Selection {
    pub fn is_named(&self) -> bool {
        matches!(self, Self::Named(_))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready(_))
    }

    /// Whether it is not left out by name.
    pub fn considers(&self, name: &Name) -> bool {
        !matches!(self, Self::Ready(Ready { among: Some(names), .. }) if !names.contains(name))
    }

    /// Whether work that has failed the gate as it is goes there once more.
    pub fn tries_again(&self, worktree: &Worktree) -> bool {
        match self {
            Self::Named(_) => true,
            Self::All => false,
            Self::Ready(ready) => ready.again.iter().any(|name| name.as_str() == worktree.name),
        }
    }

    /// In no order, and without the names that lead to none.
    pub fn found(&self, session: &Session) -> Result<Vec<Worktree>> {
        match self {
            Self::Named(names) => {
                Ok(names.iter().filter_map(|name| Worktree::find(session, name).ok()).collect())
            }
            Self::Ready(Ready { among: Some(names), .. }) => {
                let assignments = names
                    .iter()
                    .filter_map(|name| Assignment::named(&session.repo, name).transpose());
                assignments
                    .map(|assignment| Worktree::of_assignment(session, assignment?))
                    .collect()
            }
            Self::All | Self::Ready(_) => Worktree::all(session),
        }
    }

    /// The worktrees to consider: as named, or else in the order of their `done` reports, and each
    /// after those that it is stacked on. A name that leads to none goes into the report, and stops
    /// no other.
    pub fn worktrees(&self, transaction: &Transaction<'_>) -> Result<Vec<Worktree>> {
        let session = transaction.session;
        let mut worktrees = match self {
            Self::Named(names) => named(transaction, names),
            Self::All | Self::Ready(_) => self.found(session)?,
        };
        if !self.is_named() {
            // Those that have not reported come last, by name.
            worktrees.sort_by_cached_key(|worktree| {
                let standing = worktree.standing(&session.repo).unwrap_or_default();
                standing.done_at().unwrap_or(Timestamp::MAX)
            });
        }
        stack::parents_first(&session.repo, &mut worktrees);
        Ok(worktrees)
    }
}

fn named(transaction: &Transaction<'_>, names: &[PathBuf]) -> Vec<Worktree> {
    let mut worktrees = Vec::new();
    for name in names {
        let find = || transaction.until_unraced(|| Worktree::find(transaction.session, name));
        worktrees.extend(transaction.about(&name.display().to_string(), find));
    }
    worktrees
}

/// A selected worktree as it is now. Another owner may have removed it while the lock was free.
pub fn still_there(repo: &Repo, selected: &Worktree) -> Result<Worktree> {
    selected.found_again(repo).map_err(|_| {
        let finding =
            Finding::error(Code::NotFound, "it was removed while this command was running");
        finding.hint(hint!("`{}` says by what", selected.command("log"))).into()
    })
}
