//! What other processes are doing, as far as the system tells this user, and stopping them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// How long a process gets to end after it is asked to, and again after it is killed.
pub const GRACE: Duration = Duration::from_secs(2);

const POLL: Duration = Duration::from_millis(10);

/// A start time is worked out from the time of boot, which moves as the clock is set.
pub const CLOCK_SLACK: u64 = 2;

#[derive(PartialEq)]
pub struct Process {
    pub id: u32,
    pub name: String,
    /// Empty where the system does not tell.
    pub folder: PathBuf,
    pub(super) parent: Option<u32>,
    pub(super) session: Option<u32>,
    /// In seconds since 1970.
    pub(super) began: u64,
}

impl Process {
    /// Each as `NAME=value`. A process may have wiped them, and a system may hide them.
    pub(super) fn variables(&self) -> Vec<String> {
        let list = |process: &sysinfo::Process| {
            Some(process.environ().iter().map(|variable| variable.display().to_string()).collect())
        };
        ask(Some(&[self.id]), with_environment(), list).pop().unwrap_or_default()
    }

    /// Its command line, without the program.
    pub fn arguments(&self) -> Vec<String> {
        let list = |process: &sysinfo::Process| {
            Some(process.cmd().iter().skip(1).map(|word| word.display().to_string()).collect())
        };
        let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        ask(Some(&[self.id]), details, list).pop().unwrap_or_default()
    }

    pub fn is_git(&self) -> bool {
        self.name.trim_end_matches(".exe") == "git"
    }
}

fn with_environment() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().with_environ(UpdateKind::Always)
}

/// The answers to `question` about the processes with these ids, or else about all. A system that
/// cannot be asked seems to have none.
fn ask<T>(
    ids: Option<&[u32]>,
    details: ProcessRefreshKind,
    question: impl Fn(&sysinfo::Process) -> Option<T>,
) -> Vec<T> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let ids: Option<Vec<_>> = ids.map(|ids| ids.iter().copied().map(Pid::from_u32).collect());
    let which = ids.as_deref().map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
    system.refresh_processes_specifics(which, true, details.without_tasks());
    system.processes().values().filter_map(question).collect()
}

fn has_all(process: &sysinfo::Process, variables: &[(&str, &str)]) -> bool {
    variables
        .iter()
        .all(|(name, value)| process.environ().contains(&OsString::from(format!("{name}={value}"))))
}

fn is_other_and_alive(process: &sysinfo::Process) -> bool {
    process.pid().as_u32() != std::process::id() && process.status() != ProcessStatus::Zombie
}

fn summary(process: &sysinfo::Process) -> Process {
    Process {
        id: process.pid().as_u32(),
        name: process.name().display().to_string(),
        folder: process.cwd().map(PathBuf::from).unwrap_or_default(),
        parent: process.parent().map(Pid::as_u32),
        session: process.session_id().map(Pid::as_u32),
        began: process.start_time(),
    }
}

/// Every other process, with its working folder.
pub fn all() -> Vec<Process> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    ask(None, details, |process| is_other_and_alive(process).then(|| summary(process)))
}

/// The processes that have all these variables, but for those that started this one.
pub fn marked(variables: &[(&str, &str)]) -> Vec<Process> {
    let mut found = ask(None, with_environment(), |process| {
        (is_other_and_alive(process) && has_all(process, variables)).then(|| summary(process))
    });
    if !found.is_empty() {
        let ancestors = ancestors();
        found.retain(|process| !ancestors.contains(&process.id));
    }
    found
}

/// Whether the process is known to have ended.
pub fn is_dead(id: u32) -> bool {
    let is_alive = |process: &sysinfo::Process| Some(process.status() != ProcessStatus::Zombie);
    System::new().is_ok()
        && !ask(Some(&[id]), ProcessRefreshKind::nothing(), is_alive).contains(&true)
}

/// In seconds since 1970; `None` once it has ended.
pub fn start_time(id: u32) -> Option<u64> {
    let started = |process: &sysinfo::Process| {
        (process.status() != ProcessStatus::Zombie).then(|| process.start_time())
    };
    ask(Some(&[id]), ProcessRefreshKind::nothing(), started).pop()
}

/// As [`start_time`], for a child of ours, which may have ended already.
pub(super) fn began(id: u32) -> u64 {
    let now = || jiff::Timestamp::now().as_second().unsigned_abs();
    ask(Some(&[id]), ProcessRefreshKind::nothing(), |process| Some(process.start_time()))
        .pop()
        .unwrap_or_else(now)
}

/// This process, and those that started it.
pub fn ancestors() -> Vec<u32> {
    let parent = |&id: &u32| {
        ask(Some(&[id]), ProcessRefreshKind::nothing(), |process| Some(process.parent()?.as_u32()))
            .pop()
    };
    std::iter::successors(Some(std::process::id()), parent).take(64).collect()
}

/// Waits until `find` finds nothing, and says whether that came within `patience`.
pub fn wait_for_none(patience: Duration, find: impl Fn() -> Vec<Process>) -> bool {
    let start = Instant::now();
    while !find().is_empty() {
        if start.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

/// Asks the processes that `find` finds to stop, kills those that do not, and returns any that are left.
pub fn stop(find: impl Fn() -> Vec<Process>) -> Vec<Process> {
    // A process may start another as it is killed.
    for signal in [Signal::Term, Signal::Kill, Signal::Kill] {
        let ids: Vec<_> = find().iter().map(|process| process.id).collect();
        if ids.is_empty() {
            return Vec::new();
        }
        // Windows has no way to ask.
        let send =
            |process: &sysinfo::Process| process.kill_with(signal).or_else(|| Some(process.kill()));
        ask(Some(&ids), ProcessRefreshKind::nothing(), send);
        wait_for_none(GRACE, &find);
    }
    find()
}
