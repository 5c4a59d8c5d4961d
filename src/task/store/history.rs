//! What has become of a task's work, where its commits and its reflog cannot show that.

use serde::{Deserialize, Serialize};

use super::Landing;
use crate::base::capability::Capability;
use crate::git::{LogEntry, Oid};

/// A task keeps so many of its landings. A newer one covers all that the older ones do.
const MOST_LANDINGS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Oldest first.
    pub landings: Vec<Landing>,
    /// The newest commit that is known to be the worker's, for when no reflog says so.
    pub known_work: Option<Oid>,
    /// The forbidden moves of a reflog that has gone to the trash.
    pub excesses: Vec<Excess>,
    /// The first commit of each piece of work that `repair --recreate` has put in the trash.
    pub given_up: Vec<Oid>,
}

impl History {
    pub fn with_landings(&self, landings: &[Landing]) -> Self {
        let newest = &landings[landings.len().saturating_sub(MOST_LANDINGS)..];
        Self { landings: newest.to_vec(), ..self.clone() }
    }

    /// For a task that has been reaped, whether it had work after its last landing.
    pub fn ends_unlanded(&self) -> bool {
        self.known_work.is_some_and(|tip| self.landings.last().is_none_or(|last| last.tip != tip))
    }
}

/// A move that the role did not allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excess {
    pub capability: Capability,
    /// The reflog's words for it.
    pub entry: String,
}

/// A place in a reflog, which is found again after older entries have expired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    index: usize,
    pub entry: LogEntry,
}

impl Mark {
    pub fn end_of(log: &[LogEntry]) -> Option<Self> {
        Some(Self { entry: log.last()?.clone(), index: log.len() - 1 })
    }

    pub fn entries_after<'a>(&self, log: &'a [LogEntry]) -> &'a [LogEntry] {
        let marked = &self.entry;

        // Expiry only takes entries out, so the marked one is at its old index or before it.
        let candidates = &log[..log.len().min(self.index + 1)];
        let found = candidates.iter().rposition(|entry| {
            entry.new == marked.new && entry.time == marked.time && entry.message == marked.message
        });

        match found {
            Some(at) => &log[at + 1..],
            None => &log[log.iter().take_while(|entry| entry.time < marked.time).count()..],
        }
    }
}
