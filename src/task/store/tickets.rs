//! The line in which owners wait for the gate. A ticket is a locked file, named for when it was drawn.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::json;
use crate::base::disk;
use crate::finding::{Context, Result};
use crate::git::Repo;

const FOLDER: &str = "gate-line";

/// A ticket that is older than this, and not locked, is a dead process's.
const TIME_TO_LOCK: Duration = Duration::from_secs(60);

pub struct Ticket {
    path: PathBuf,
    _file: File,
}

impl Ticket {
    pub fn draw(repo: &Repo) -> Result<Self> {
        let folder = json::path(repo, FOLDER);
        let path = folder.join(format!(
            "{:020}-{}",
            Timestamp::now().as_microsecond(),
            std::process::id()
        ));
        let context = || format!("cannot lock {}", path.display());

        fs::create_dir_all(&folder).with_context(context)?;
        let file = File::create(&path).with_context(context)?;
        repo.share(&path);
        file.lock().with_context(context)?;
        Ok(Self { path, _file: file })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Whether someone waits ahead of this ticket, or with none, whether anyone waits.
pub fn is_anyone_ahead(repo: &Repo, of: Option<&Ticket>) -> Result<bool> {
    for other in disk::children(&json::path(repo, FOLDER))? {
        if of.is_some_and(|ticket| ticket.path <= other) {
            break;
        }
        if File::open(&other)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
        {
            return Ok(true);
        }
        if disk::modified(&other)
            .is_some_and(|drawn| drawn.elapsed().unwrap_or_default() > TIME_TO_LOCK)
        {
            // Another member of a shared repository may own it; it harms nobody.
            let _ = fs::remove_file(other);
        }
    }
    Ok(false)
}
