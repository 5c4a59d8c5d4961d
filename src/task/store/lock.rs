//! The locks on which commands queue. The system frees one when its process dies.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::tickets::{self, Ticket};
use super::{json, presence};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::Repo;

#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    /// For any change by an owner.
    Owner,
    /// For the gate's worktree. Nobody waits for it while holding the owner's.
    Gate,
    /// For a fetch, which runs without the owner's.
    Fetch,
}

pub struct Lock {
    _file: File,
    /// Whether another process has had it since this one last did.
    pub has_changed_hands: bool,
}

impl Queue {
    fn file(self, repo: &Repo) -> PathBuf {
        let name = match self {
            Self::Owner => "lock",
            Self::Gate => "gate-lock",
            Self::Fetch => "fetch-lock",
        };
        json::path(repo, name)
    }

    /// The lock, if nobody has it, and nobody is in line for it.
    pub fn try_acquire(self, repo: &Repo) -> Result<Option<Lock>> {
        self.try_in_turn(repo, None)
    }

    fn try_in_turn(self, repo: &Repo, ticket: Option<&Ticket>) -> Result<Option<Lock>> {
        if self == Self::Gate && tickets::is_anyone_ahead(repo, ticket)? {
            return Ok(None);
        }
        let path = self.file(repo);
        let context = || format!("cannot lock {}", path.display());
        let mut file = super::lock_file::open(repo, &path)?;

        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error).with_context(context),
        }

        let id = std::process::id().to_string();
        let has_changed_hands = io::read_to_string(&file).ok().as_ref() != Some(&id);
        file.set_len(0)
            .and_then(|()| file.rewind())
            .and_then(|()| write!(file, "{id}"))
            .with_context(context)?;
        Ok(Some(Lock { _file: file, has_changed_hands }))
    }

    /// Waits up to `patience` for the lock. `waiting` is called once if that takes a while.
    pub fn acquire(self, repo: &Repo, patience: Duration, waiting: &dyn Fn(&str)) -> Result<Lock> {
        let start = Instant::now();
        let mut told = false;
        let ticket = if self == Self::Gate { Some(Ticket::draw(repo)?) } else { None };

        loop {
            if let Some(lock) = self.try_in_turn(repo, ticket.as_ref())? {
                return Ok(lock);
            }
            if start.elapsed() >= patience {
                let finding = Finding::error(Code::LockHeld, self.who_has_it(repo));
                let hint = "run the command again when it has finished, or raise --wait";
                return Err(finding.hint(hint).into());
            }
            if !told && start.elapsed() > Duration::from_secs(2) {
                waiting(&format!("waiting: {}", self.who_has_it(repo)));
                told = true;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn who_has_it(self, repo: &Repo) -> String {
        let process = self.holder(repo).unwrap_or("unknown".into());
        let what = match self {
            Self::Owner => "holds the lock",
            Self::Gate => "is using the gate",
            Self::Fetch => "is fetching",
        };
        format!("another git msd command (process {process}) {what}")
    }

    /// The id of the process that holds the lock now; empty where the system hides a locked file.
    pub fn holder(self, repo: &Repo) -> Option<String> {
        let path = self.file(repo);
        let is_held =
            matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| std::fs::read_to_string(path).unwrap_or_default())
    }
}

/// Whether `mark`, from a hook's environment, is that of the owner's command that holds the lock.
pub fn is_held_by(repo: &Repo, mark: Option<&str>) -> bool {
    mark.zip(Queue::Owner.holder(repo))
        .is_some_and(|(mark, holder)| holder == mark || holder.is_empty())
}

/// Whether `mark` is that of an owner's command that is running, with the lock or without.
pub fn is_running(repo: &Repo, mark: Option<&str>) -> bool {
    let process = mark.and_then(|mark| mark.parse().ok());
    is_held_by(repo, mark) || process.is_some_and(|process| presence::is_running(repo, process))
}
