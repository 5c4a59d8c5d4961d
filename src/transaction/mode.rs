//! The one place that tells a dry run from a real one.

use crate::finding::Result;
use crate::session::{Environment, Session};

#[derive(Clone, Copy)]
pub struct Mode {
    dry_run: bool,
}

impl Mode {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run }
    }

    /// Calls `preview` in a dry run, and `apply` otherwise.
    pub fn choose<T>(self, preview: impl FnOnce() -> T, apply: impl FnOnce() -> T) -> T {
        if self.dry_run { preview() } else { apply() }
    }

    /// For a report, which says which of the two it describes.
    pub fn is_dry_run(self) -> bool {
        self.dry_run
    }

    /// Opens the session for a command that changes something.
    pub fn open(self, environment: &Environment) -> Result<Session> {
        let session = Session::open(environment)?;
        self.choose(|| session.repo.rehearse(), || Ok(()))?;
        Ok(if self.dry_run { session } else { session.fetching() })
    }
}
