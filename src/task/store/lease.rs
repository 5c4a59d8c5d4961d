//! A file that is locked for as long as its holder lives. The system frees it when that process dies.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::disk;
use crate::finding::{Context, Result};
use crate::git::Repo;

pub struct Lease {
    pub(super) file: File,
    /// Set if the file is to be deleted as the lease ends.
    temporary: Option<PathBuf>,
}

impl Lease {
    /// `None` if someone else holds it.
    pub fn try_take(repo: &Repo, path: &Path) -> Result<Option<Self>> {
        let lease = Self::open(repo, path)?;
        match lease.file.try_lock() {
            Ok(()) => Ok(Some(lease)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| cannot_lock(path)),
        }
    }

    /// Waits until nobody else holds it.
    pub fn take(repo: &Repo, path: &Path) -> Result<Self> {
        let lease = Self::open(repo, path)?;
        lease.file.lock().with_context(|| cannot_lock(path))?;
        Ok(lease)
    }

    /// As [`Self::take`], for a file that is named for its one holder, and goes with it.
    pub fn take_temporary(repo: &Repo, path: &Path) -> Result<Self> {
        let mut lease = Self::take(repo, path)?;
        lease.temporary = Some(path.to_owned());
        Ok(lease)
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Windows locks no file that is open only for appending.
    fn open(repo: &Repo, path: &Path) -> Result<Self> {
        let open =
            || File::options().create(true).truncate(false).read(true).write(true).open(path);
        let file = fs::create_dir_all(path.with_file_name("")).and_then(|()| open());
        let file = file.with_context(|| cannot_lock(path))?;
        repo.share(path);
        Ok(Self { file, temporary: None })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(path) = &self.temporary {
            let _ = fs::remove_file(path);
        }
    }
}

/// The leases in `folder` that are held, in the order of their names. Those of dead processes are deleted.
pub fn held_in(folder: &Path) -> Result<Vec<PathBuf>> {
    /// A newer file may be one that its maker is about to lock.
    const TIME_TO_LOCK: Duration = Duration::from_secs(60);

    let (held, free): (Vec<_>, Vec<_>) =
        disk::children(folder)?.into_iter().partition(|path| Lease::is_held(path));
    for path in free {
        let age = disk::modified(&path).and_then(|made| made.elapsed().ok());
        if age.is_some_and(|age| age > TIME_TO_LOCK) {
            // Another member of a shared repository may own it; it harms nobody.
            let _ = fs::remove_file(path);
        }
    }
    Ok(held)
}

fn cannot_lock(path: &Path) -> String {
    format!("cannot lock {}", path.display())
}
