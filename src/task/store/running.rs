//! The processes that git msd has started in a worktree. Each has a file in the worktree's git
//! directory, which counts for as long as that very process lives.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::processes::{self, CLOCK_SLACK, Launch, Process};
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::Repo;

const FOLDER: &str = "msd-running";

/// What the last `setup` there has left running.
const SERVERS: &str = "msd-servers.json";
/// The last command that the queue or the gate has started there.
const LAST_COMMAND: &str = "msd-command.json";

#[derive(Default, Serialize, Deserialize)]
struct LaunchFile {
    launches: Vec<Launch>,
}

fn launches(repo: &Repo, file: &Path) -> Vec<Launch> {
    json::read::<LaunchFile>(repo, file).ok().flatten().unwrap_or_default().launches
}

/// Adds what `setup` has left running to the servers that are still there.
pub fn note_servers(repo: &Repo, git_dir: &Path, setup: &Launch) -> Result<()> {
    let file = git_dir.join(SERVERS);
    let survivors = setup.survivors();
    if survivors.is_empty() {
        return Ok(());
    }
    let mut launches = launches(repo, &file);
    launches.retain(|earlier| !earlier.processes().is_empty());
    launches.extend(survivors);
    json::write(repo, &file, &LaunchFile { launches })
}

pub fn servers(repo: &Repo, git_dir: &Path) -> Vec<Process> {
    Launch::processes_of(&launches(repo, &git_dir.join(SERVERS)))
}

/// When the last `setup` there ran.
const SETUP: &str = "msd-setup.json";

#[derive(Serialize, Deserialize)]
struct SetupFile {
    ran: Range<SystemTime>,
}

pub fn note_setup(repo: &Repo, git_dir: &Path, ran: Range<SystemTime>) -> Result<()> {
    json::write(repo, &git_dir.join(SETUP), &SetupFile { ran })
}

/// Whether all of these files were last written while that `setup` ran.
pub fn has_setup_made(
    repo: &Repo,
    git_dir: &Path,
    mut files: impl Iterator<Item = PathBuf>,
) -> bool {
    /// A file's time comes from a coarser clock.
    const TICK: Duration = Duration::from_millis(10);

    let Ok(Some(SetupFile { ran })) = json::read(repo, &git_dir.join(SETUP)) else { return false };
    let ran = ran.start - TICK..ran.end;
    files.all(|file| disk::modified(&file).is_some_and(|time| ran.contains(&time)))
}

/// Notes a command, so that what it has started can be stopped if git msd and its watchdog are both killed.
pub fn note_command(repo: &Repo, git_dir: &Path, launch: &Launch) -> Result<()> {
    json::write(repo, &git_dir.join(LAST_COMMAND), &LaunchFile { launches: vec![launch.clone()] })
}

pub fn forget_command(git_dir: &Path) -> Result<()> {
    Ok(relocate::remove(&git_dir.join(LAST_COMMAND))?)
}

/// Stops what a command that was never seen to end has left there. Returns whatever cannot be stopped.
pub fn stop_unfinished_command(repo: &Repo, git_dir: &Path) -> Result<Vec<Process>> {
    let launches = launches(repo, &git_dir.join(LAST_COMMAND));
    let left = processes::stop(|| Launch::processes_of(&launches));
    if left.is_empty() {
        forget_command(git_dir)?;
    }
    Ok(left)
}

#[derive(Serialize, Deserialize)]
struct RunningFile {
    process: u32,
    /// In seconds since 1970. It tells the process from a later one with its id.
    started: u64,
    /// How many notes the task had before it began. It has been told of no later one.
    #[serde(default)]
    notes: usize,
}

fn alive(repo: &Repo, file: &Path) -> Option<RunningFile> {
    let running: RunningFile = json::read(repo, file).ok()??;
    let started = processes::start_time(running.process)?;
    (started.abs_diff(running.started) <= CLOCK_SLACK).then_some(running)
}

/// Says that `process` runs there, and returns the file that says so. The task has `notes` so far.
pub fn announce(repo: &Repo, git_dir: &Path, process: u32, notes: usize) -> Result<PathBuf> {
    let folder = git_dir.join(FOLDER);
    for ended in disk::children(&folder)?.iter().filter(|file| alive(repo, file).is_none()) {
        relocate::remove(ended)?;
    }

    let file = folder.join(format!("{process}.json"));
    let started = processes::start_time(process).unwrap_or_default();
    json::write(repo, &file, &RunningFile { process, started, notes })?;
    Ok(file)
}

/// How many notes the task had when the oldest of them began; `None` if none is running.
pub fn notes_at_start(repo: &Repo, git_dir: &Path) -> Option<usize> {
    let files = disk::children(&git_dir.join(FOLDER)).ok()?;
    files.iter().filter_map(|file| Some(alive(repo, file)?.notes)).min()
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
