//! Whether a command makes its changes, or only says what they would be.

use crate::finding::Result;
use crate::task::session::{Environment, Session};

#[derive(Clone, Copy)]
pub struct Mode {
    dry_run: bool,
}

impl Mode {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run }
    }

    pub fn is_dry_run(self) -> bool {
        self.dry_run
    }

    /// Opens the session for a command that changes something.
    pub fn open(self, environment: &Environment) -> Result<Session> {
        let session = Session::open(environment)?;
        if self.dry_run {
            session.repo.rehearse()?;
            return Ok(session);
        }
        Ok(session.writing())
    }
}
