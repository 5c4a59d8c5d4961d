//! The locks that one command holds: the owner's, and for a while the gate's.

use std::cell::{OnceCell, RefCell};
use std::time::Duration;

use super::locks::lock::HeldLock;
use super::reporter::Progress;
use crate::finding::Result;
use crate::git::Repo;
use crate::task::store::Lease;
use crate::task::store::lock::{self, Lock};

use crate::task::store::lock::USUAL_PATIENCE;

/// How a command came by the gate.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    AtOnce,
    /// Those who were ahead may have changed whatever it had observed.
    AfterOthers,
}

pub(super) struct Locks<'a> {
    repo: &'a Repo,
    progress: &'a dyn Progress,
    /// How long to wait, if the user has said.
    patience: Option<Duration>,
    /// Whether a hook of another owner's command has started this one.
    pub is_in_hook: bool,
    owner: RefCell<Option<HeldLock>>,
    gate: RefCell<Option<HeldLock>>,
    presence: OnceCell<Lease>,
}

impl<'a> Locks<'a> {
    /// Holds none yet. `owner_mark` is from the environment.
    pub fn new(
        repo: &'a Repo,
        progress: &'a dyn Progress,
        patience: Option<Duration>,
        owner_mark: Option<&str>,
    ) -> Self {
        let is_in_hook = lock::is_running(repo, owner_mark);
        // A hook that waited for the command that runs it would wait for ever.
        let patience =
            if lock::is_held_by(repo, owner_mark) { Some(Duration::ZERO) } else { patience };

        Self {
            repo,
            progress,
            patience,
            is_in_hook,
            owner: RefCell::default(),
            gate: RefCell::default(),
            presence: OnceCell::new(),
        }
    }

    fn acquire(&self, lock: Lock, patience: Duration) -> Result<HeldLock> {
        lock.acquire(self.repo, patience, &|why| self.progress.waiting(why))
    }

    pub fn take_owners(&self) -> Result<()> {
        let lock = self.acquire(Lock::Owner, self.patience.unwrap_or(USUAL_PATIENCE))?;
        self.owner.replace(Some(lock));
        Ok(())
    }

    pub fn release_owners(&self) -> Result<()> {
        if self.presence.get().is_none() {
            let presence = lock::announce_presence(self.repo)?;
            self.presence.get_or_init(|| presence);
        }
        self.owner.take();
        Ok(())
    }

    /// Returns whether another command has had it meanwhile. There is no giving up here, since that
    /// would leave the rest of this command without it.
    pub fn retake_owners(&self) -> Result<bool> {
        let lock = self.acquire(Lock::Owner, Duration::MAX)?;
        let has_changed_hands = lock.has_changed_hands;
        self.owner.replace(Some(lock));
        Ok(has_changed_hands)
    }

    /// Takes the gate if it is free, and says whether this command now has it.
    pub fn try_gate(&self) -> Result<bool> {
        if self.gate.borrow().is_none() {
            self.gate.replace(Lock::Gate.try_acquire(self.repo)?);
        }
        Ok(self.gate.borrow().is_some())
    }

    /// The wait has no limit of its own, since each run in the gate has one.
    pub fn wait_for_gate(&self) -> Result<()> {
        // The command whose hook this is may be the one that has the gate.
        let patience =
            if self.is_in_hook { Duration::ZERO } else { self.patience.unwrap_or(Duration::MAX) };
        self.gate.replace(Some(self.acquire(Lock::Gate, patience)?));
        Ok(())
    }

    pub fn leave_gate(&self) {
        self.gate.take();
    }
}
