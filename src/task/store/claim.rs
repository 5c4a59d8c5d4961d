//! That one queue is at work on an assignment, so that no other is. The system frees a claim when
//! its process dies.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use super::json;
use super::name::Name;
use crate::base::relocate;
use crate::finding::{Context, Result};
use crate::git::Repo;

const FOLDER: &str = "claims";

pub struct Claim {
    path: PathBuf,
    _file: File,
}

fn file(repo: &Repo, name: &Name) -> PathBuf {
    json::path(repo, FOLDER).join(name.as_str())
}

impl Claim {
    /// `None` if another queue has it.
    pub fn take(repo: &Repo, name: &Name) -> Result<Option<Self>> {
        let path = file(repo, name);
        let file = super::lock_file::open(repo, &path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { path, _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub fn is_held(repo: &Repo, name: &Name) -> bool {
        File::open(file(repo, name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// For an assignment that is gone.
    pub fn discard(self) -> Result<()> {
        Ok(relocate::remove(&self.path)?)
    }
}
