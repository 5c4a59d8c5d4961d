//! The locks that one command holds: the owner's, and for a while the gate's.

use std::cell::{OnceCell, RefCell};
use std::time::Duration;

use super::reporter::Progress;
use crate::finding::Result;
use crate::git::Repo;
use crate::task::store::lock::{self, Lock, Queue};
use crate::task::store::presence::Presence;

/// How long the owner's lock is waited for. The gate's has no limit, since each run in it has one.
const USUAL_PATIENCE: Duration = Duration::from_secs(600);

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
    owner: RefCell<Option<Lock>>,
    gate: RefCell<Option<Lock>>,
    presence: OnceCell<Presence>,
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

    fn acquire(&self, queue: Queue, patience: Duration) -> Result<Lock> {
        queue.acquire(self.repo, patience, &|why| self.progress.waiting(why))
    }

    pub fn take_owners(&self) -> Result<()> {
        let lock = self.acquire(Queue::Owner, self.patience.unwrap_or(USUAL_PATIENCE))?;
        self.owner.replace(Some(lock));
        Ok(())
    }

    pub fn release_owners(&self) -> Result<()> {
        if self.presence.get().is_none() {
            let presence = Presence::announce(self.repo)?;
            self.presence.get_or_init(|| presence);
        }
        self.owner.take();
        Ok(())
    }

    /// Returns whether another command has had it meanwhile. There is no giving up here, since that
    /// would leave the rest of this command without it.
    pub fn retake_owners(&self) -> Result<bool> {
        let lock = self.acquire(Queue::Owner, Duration::MAX)?;
        let has_changed_hands = lock.has_changed_hands;
        self.owner.replace(Some(lock));
        Ok(has_changed_hands)
    }

    /// Takes the gate if it is free, and says whether this command now has it.
    pub fn try_gate(&self) -> Result<bool> {
        if self.gate.borrow().is_none() {
            self.gate.replace(Queue::Gate.try_acquire(self.repo)?);
        }
        Ok(self.gate.borrow().is_some())
    }

    pub fn wait_for_gate(&self) -> Result<()> {
        // The command whose hook this is may be the one that has the gate.
        let patience =
            if self.is_in_hook { Duration::ZERO } else { self.patience.unwrap_or(Duration::MAX) };
        self.gate.replace(Some(self.acquire(Queue::Gate, patience)?));
        Ok(())
    }

    pub fn leave_gate(&self) {
        self.gate.take();
    }
}
