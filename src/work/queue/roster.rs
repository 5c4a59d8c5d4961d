//! Which tasks a pass looks at. Only a full look takes in all of them, so that a pass costs no more
//! for a long backlog than for a short one.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::finding::Result;
use crate::task::session::Session;
use crate::task::store::Name;
use crate::work::commands::log::Entry;
use crate::work::landing::Selection;
use crate::work::landing::selection::Ready;
use crate::work::worktree::Worktree;

/// How often everything is observed, even without a sign of change.
pub const FULL_LOOK: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Roster {
    /// When the last full look was; `None` if the next look is to be one.
    last_full_look: Option<Instant>,
    /// Every task at that look.
    known: HashSet<Name>,
    /// Those that the queue has reaped since.
    reaped: HashSet<Name>,
    /// Those that only wait for their first slot, in order. They need no look until one is nearly free.
    backlog: Vec<Name>,
}

impl Roster {
    pub fn wants_full_look(&self) -> bool {
        self.last_full_look.is_none()
    }

    pub fn call_for_full_look(&mut self) {
        self.last_full_look = None;
    }

    pub fn expire(&mut self) {
        self.last_full_look.take_if(|time| time.elapsed() >= FULL_LOOK);
    }

    /// An event about a task that is not being looked at calls for a full look.
    pub fn hear(&mut self, events: &[Entry]) {
        let mut names = events.iter().filter_map(|event| Name::new(&event.name).ok());
        if names.any(|name| !self.known.contains(&name) || self.backlog.contains(&name)) {
            self.call_for_full_look();
        }
    }

    /// The worktrees for this pass, in which agents can start in `free_slots`.
    pub fn worktrees(
        &mut self,
        session: &Session,
        all: &Selection,
        free_slots: usize,
    ) -> Result<Vec<Worktree>> {
        if self.wants_full_look() {
            let worktrees = all.found(session)?;
            let assignments = worktrees.iter().filter_map(|worktree| worktree.assignment.as_ref());
            self.known = assignments.map(|assignment| assignment.name.clone()).collect();
            self.last_full_look = Some(Instant::now());
            self.reaped.clear();
            self.backlog.clear();
            return Ok(worktrees);
        }

        self.backlog.drain(..self.backlog.len().min(free_slots));
        let backlog: HashSet<_> = self.backlog.iter().collect();
        let among = self
            .known
            .difference(&self.reaped)
            .filter(|name| !backlog.contains(name))
            .cloned()
            .collect();
        Selection::Ready(Ready { among: Some(among), again: Vec::new() }).found(session)
    }

    /// They go before those that were not looked at.
    pub fn put_off(&mut self, waiting: Vec<Name>) {
        self.backlog.splice(..0, waiting);
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn strike(&mut self, reaped: &Name) {
        self.reaped.insert(reaped.clone());
    }

    pub fn count(&self) -> usize {
        self.known.difference(&self.reaped).count()
    }
}
