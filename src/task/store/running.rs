//! The processes that git msd has started in a worktree. Each has a file in the worktree's git
//! directory, which counts for as long as that very process lives.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::{disk, processes, relocate};
use crate::finding::Result;
use crate::git::Repo;

const FOLDER: &str = "msd-running";

/// A start time is worked out from the time of boot, which moves as the clock is set.
const CLOCK_SLACK: u64 = 2;

#[derive(Serialize, Deserialize)]
struct RunningFile {
    process: u32,
    /// In seconds since 1970. It tells the process from a later one with its id.
    started: u64,
}

fn is_alive(repo: &Repo, file: &Path) -> bool {
    let Ok(Some(RunningFile { process, started })) = json::read(repo, file) else { return false };
    processes::start_time(process).is_some_and(|time| time.abs_diff(started) <= CLOCK_SLACK)
}

/// Notes that `process` runs there, and returns the note's file.
pub fn announce(repo: &Repo, git_dir: &Path, process: u32) -> Result<PathBuf> {
    let folder = git_dir.join(FOLDER);
    for ended in disk::children(&folder)?.iter().filter(|file| !is_alive(repo, file)) {
        relocate::remove(ended)?;
    }

    let file = folder.join(format!("{process}.json"));
    let started = processes::start_time(process).unwrap_or_default();
    json::write(repo, &file, &RunningFile { process, started })?;
    Ok(file)
}

/// Since when the oldest of them has run there.
pub fn since(repo: &Repo, git_dir: &Path) -> Option<SystemTime> {
    let files = disk::children(&git_dir.join(FOLDER)).ok()?;
    files.iter().filter(|file| is_alive(repo, file)).filter_map(|file| disk::modified(file)).min()
}

pub fn is_any(repo: &Repo, git_dir: &Path) -> bool {
    disk::children(&git_dir.join(FOLDER))
        .unwrap_or_default()
        .iter()
        .any(|file| is_alive(repo, file))
}

/// The queue leaves this for the guard to delete, and so learns whether a host has called that.
const GUARD_AWAITED: &str = "msd-guard-awaited";

pub fn await_guard(git_dir: &Path) -> Result<()> {
    Ok(std::fs::write(git_dir.join(GUARD_AWAITED), "")?)
}

/// Ends the wait, and says whether there still was one.
pub fn end_wait_for_guard(git_dir: &Path) -> bool {
    std::fs::remove_file(git_dir.join(GUARD_AWAITED)).is_ok()
}
