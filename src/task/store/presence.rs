//! That an owner's command is running though it does not hold the lock, as while a hook or the gate
//! runs. Others then leave its scratch checkouts and its paused steps alone.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::json;
use crate::base::disk;
use crate::finding::{Context, Result};
use crate::git::Repo;

const FOLDER: &str = "running";

/// A file that is named for the process, and locked by it. The system frees that when it dies.
pub struct Presence {
    path: PathBuf,
    _file: File,
}

impl Presence {
    /// The caller holds the owner's lock.
    pub fn announce(repo: &Repo) -> Result<Self> {
        let folder = json::path(repo, FOLDER);
        for other in disk::children(&folder)? {
            if !is_locked(&other) {
                // Another member of a shared repository may own it; it harms nobody.
                let _ = fs::remove_file(other);
            }
        }

        let path = folder.join(std::process::id().to_string());
        let context = || format!("cannot lock {}", path.display());
        let file = super::lock_file::open(repo, &path)?;
        file.lock_shared().with_context(context)?;
        Ok(Self { path, _file: file })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn is_running(repo: &Repo, process: u32) -> bool {
    is_locked(&json::path(repo, FOLDER).join(process.to_string()))
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
