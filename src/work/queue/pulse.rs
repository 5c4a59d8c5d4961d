//! Noticing, from the size of the log, that someone has changed something.

use jiff::Timestamp;

use crate::finding::Result;
use crate::git::Repo;
use crate::task::store::event_log::{self, Cursor};
use crate::work::commands::log::Entry;

pub struct Pulse {
    last_end: Cursor,
    cursor: Cursor,
}

impl Pulse {
    pub fn new(repo: &Repo) -> Result<Self> {
        let cursor = event_log::read(repo, Cursor::default(), Some(Timestamp::now()))?.cursor;
        Ok(Self { last_end: Cursor::default(), cursor })
    }

    pub fn has_changed(&mut self, repo: &Repo) -> bool {
        let end = event_log::end(repo);
        std::mem::replace(&mut self.last_end, end) != end
    }

    /// The events since the last call.
    pub fn news(&mut self, repo: &Repo) -> Result<Vec<Entry>> {
        let page = event_log::read(repo, self.cursor, None)?;
        self.cursor = page.cursor;
        page.events.map(|event| event.map(Entry::from)).collect()
    }
}
