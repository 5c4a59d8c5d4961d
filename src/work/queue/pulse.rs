//! Noticing, at the cost of a few file sizes, that someone has changed something.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::finding::Result;
use crate::git::Repo;
use crate::task::store::event_log::{self, Cursor};
use crate::task::store::notes;
use crate::work::commands::log::Entry;

pub struct Pulse {
    /// Those whose notes are watched. All else that matters is an event.
    pub git_dirs: Vec<PathBuf>,
    last: ((u64, u64), u64),
    cursor: Cursor,
}

impl Pulse {
    pub fn new(repo: &Repo) -> Result<Self> {
        let cursor = event_log::read(repo, &Cursor::default(), Some(SystemTime::now()))?.cursor;
        Ok(Self { git_dirs: Vec::new(), last: Default::default(), cursor })
    }

    pub fn has_changed(&mut self, repo: &Repo) -> bool {
        let now = (
            event_log::extent(repo),
            self.git_dirs.iter().map(|git_dir| notes::size(git_dir)).sum(),
        );
        std::mem::replace(&mut self.last, now) != now
    }

    /// The events since the last call.
    pub fn news(&mut self, repo: &Repo) -> Result<Vec<Entry>> {
        let page = event_log::read(repo, &self.cursor, None)?;
        self.cursor = page.cursor;
        Ok(page.events.into_iter().map(Entry::from).collect())
    }
}
