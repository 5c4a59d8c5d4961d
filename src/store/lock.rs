//! The lock on which the owner's commands queue. The system frees it when its process dies.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::time::{Duration, Instant};

use super::json;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::Repo;

const LOCK: &str = "lock";

pub struct Lock {
    _file: File,
}

/// Waits up to `patience` for the lock. `waiting` is called once if that takes a while.
pub fn acquire(repo: &Repo, patience: Duration, waiting: &dyn Fn(&str)) -> Result<Lock> {
    let path = json::path(repo, LOCK);
    let context = || format!("cannot lock {}", path.display());
    std::fs::create_dir_all(json::path(repo, "")).with_context(context)?;

    let mut file = File::options().create(true).append(true).open(&path).with_context(context)?;
    repo.share(&path);

    let start = Instant::now();
    let mut told = false;
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error).with_context(context),
            Err(TryLockError::WouldBlock) => {}
        }
        let holder = || {
            format!(
                "another git msd command (process {})",
                holder(repo).unwrap_or("unknown".into())
            )
        };
        if start.elapsed() >= patience {
            let finding = Finding::error(Code::LockHeld, format!("{} holds the lock", holder()));
            return Err(finding
                .hint("run the command again when it has finished, or raise --wait")
                .into());
        }
        if !told && start.elapsed() > Duration::from_secs(2) {
            waiting(&format!("waiting for {}", holder()));
            told = true;
        }
        std::thread::sleep(Duration::from_millis(10));
    }

    file.set_len(0).and_then(|()| write!(file, "{}", std::process::id())).with_context(context)?;
    Ok(Lock { _file: file })
}

/// The id of the process that holds the lock now; empty where the system hides a locked file.
pub fn holder(repo: &Repo) -> Option<String> {
    let path = json::path(repo, LOCK);
    let is_held =
        matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
    is_held.then(|| std::fs::read_to_string(path).unwrap_or_default())
}

/// Whether `mark`, from a hook's environment, is that of the owner's command now running.
pub fn is_held_by(repo: &Repo, mark: Option<&str>) -> bool {
    mark.zip(holder(repo)).is_some_and(|(mark, holder)| holder == mark || holder.is_empty())
}
