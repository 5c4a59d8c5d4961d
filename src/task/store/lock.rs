//! The leases by which commands keep out of each other's way.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::lease::{self, Lease};
use super::{Name, layout};
use crate::base::{disk, relocate, token};
use crate::finding::{Code, Finding, Result};
use crate::git::Repo;

/// How long the owner's lock is waited for, unless the user has said.
pub const USUAL_PATIENCE: Duration = Duration::from_secs(600);

/// Those who wait for the gate each hold a lease here, named for when they came.
const GATE_LINE: &str = "gate-line";
/// An owner's command holds a lease here once it has let go of the lock. Its name starts with the process,
/// which in a queue runs several commands at once.
const RUNNING: &str = "running";
const CLAIMS: &str = "claims";

/// The thread of this process that last took the owner's lock. Each of a queue's commands has its own.
static LAST_OWNER: Mutex<Option<ThreadId>> = Mutex::new(None);

/// A lock that commands wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Lock {
    /// For any change by an owner.
    Owner,
    /// For the gate's checkout. Nobody waits for it while holding the owner's.
    Gate,
    /// For a fetch, which runs without the owner's.
    Fetch,
}

pub struct HeldLock {
    _lease: Lease,
    /// Whether another command has had it since this one last did.
    pub has_changed_hands: bool,
}

impl Lock {
    fn file(self, repo: &Repo) -> PathBuf {
        let name = match self {
            Self::Owner => "lock",
            Self::Gate => "gate-lock",
            Self::Fetch => "fetch-lock",
        };
        layout::path(repo, name)
    }

    /// The lock, if nobody has it, and nobody is in line for it.
    pub fn try_acquire(self, repo: &Repo) -> Result<Option<HeldLock>> {
        self.try_in_turn(repo, None)
    }

    /// `place` is the caller's in the gate's line.
    fn try_in_turn(self, repo: &Repo, place: Option<&PathBuf>) -> Result<Option<HeldLock>> {
        if self == Self::Gate {
            let line = lease::held_in(&layout::path(repo, GATE_LINE))?;
            if line.first().is_some_and(|first| Some(first) != place) {
                return Ok(None);
            }
        }
        let Some(mut lease) = Lease::try_take(repo, &self.file(repo))? else { return Ok(None) };

        let process = std::process::id().to_string();
        let mut has_changed_hands = io::read_to_string(&lease.file).ok().as_ref() != Some(&process);
        if self == Self::Owner {
            let thread = std::thread::current().id();
            has_changed_hands |=
                LAST_OWNER.lock().map_or(true, |mut last| last.replace(thread) != Some(thread));
        }
        lease.file.set_len(0)?;
        lease.file.rewind()?;
        write!(lease.file, "{process}")?;
        Ok(Some(HeldLock { _lease: lease, has_changed_hands }))
    }

    /// Waits up to `patience` for the lock. `waiting` is called once if that takes a while.
    pub fn acquire(
        self,
        repo: &Repo,
        patience: Duration,
        waiting: &dyn Fn(&str),
    ) -> Result<HeldLock> {
        let start = Instant::now();
        let mut has_told = false;
        let arrival = format!("{:020}-{}", Timestamp::now().as_microsecond(), std::process::id());
        let place = (self == Self::Gate).then(|| layout::path(repo, GATE_LINE).join(arrival));
        let _in_line =
            place.as_ref().map(|place| Lease::take_temporary(repo, place)).transpose()?;

        loop {
            if let Some(lock) = self.try_in_turn(repo, place.as_ref())? {
                return Ok(lock);
            }
            if start.elapsed() >= patience {
                let finding = Finding::error(Code::LockHeld, self.who_has_it(repo));
                let hint = "run the command again when it has finished, or raise --wait";
                return Err(finding.hint(hint).into());
            }
            if !has_told && start.elapsed() > Duration::from_secs(2) {
                waiting(&format!("waiting: {}", self.who_has_it(repo)));
                has_told = true;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn who_has_it(self, repo: &Repo) -> String {
        let process = self.holder(repo).unwrap_or("unknown".into());
        let what = match self {
            Self::Owner => "holds the lock",
            Self::Gate => "is using the gate",
            Self::Fetch => "is fetching",
        };
        format!("another git msd command (process {process}) {what}")
    }

    /// The id of the process that holds the lock now; empty where the system hides a locked file.
    pub fn holder(self, repo: &Repo) -> Option<String> {
        let path = self.file(repo);
        Lease::is_held(&path).then(|| std::fs::read_to_string(path).unwrap_or_default())
    }
}

/// Whether `mark`, from a hook's environment, is that of the owner's command that holds the lock.
pub fn is_held_by(repo: &Repo, mark: Option<&str>) -> bool {
    mark.zip(Lock::Owner.holder(repo))
        .is_some_and(|(mark, holder)| holder == mark || holder.is_empty())
}

/// Whether `mark` is that of an owner's command that is running, with the lock or without.
pub fn is_running(repo: &Repo, mark: Option<&str>) -> bool {
    let process = mark.and_then(|mark| mark.parse().ok());
    is_held_by(repo, mark) || process.is_some_and(|process| is_present(repo, process))
}

/// Says that this command is running while it does not hold the owner's lock, as during a hook or a
/// run of the gate. Other commands then leave its scratch checkouts and its paused steps alone.
pub fn announce_presence(repo: &Repo) -> Result<Lease> {
    let folder = layout::path(repo, RUNNING);
    lease::held_in(&folder)?;
    Lease::take_temporary(repo, &folder.join(format!("{}-{}", std::process::id(), token::new())))
}

pub fn is_present(repo: &Repo, process: u32) -> bool {
    let is_its = |lease: &&PathBuf| {
        lease
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&format!("{process}-")))
    };
    disk::children(&layout::path(repo, RUNNING))
        .unwrap_or_default()
        .iter()
        .filter(is_its)
        .any(|lease| Lease::is_held(lease))
}

fn claim_file(repo: &Repo, name: &Name) -> PathBuf {
    layout::path(repo, CLAIMS).join(name.as_str())
}

/// Claims a task for this queue. `None` if another queue has it.
pub fn claim(repo: &Repo, name: &Name) -> Result<Option<Lease>> {
    Lease::try_take(repo, &claim_file(repo, name))
}

pub fn is_claimed(repo: &Repo, name: &Name) -> bool {
    Lease::is_held(&claim_file(repo, name))
}

/// For a task that is gone.
pub fn forget_claim(repo: &Repo, name: &Name) -> Result<()> {
    Ok(relocate::remove(&claim_file(repo, name))?)
}
