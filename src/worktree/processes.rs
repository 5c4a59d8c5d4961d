//! What other processes are doing, as far as the system tells: `/proc` on Linux, else `lsof`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::process;
use crate::git::{Checkout, OWNER_MARK};

pub struct Process {
    pub id: u32,
    pub name: String,
    pub folder: PathBuf,
}

impl Process {
    /// Whether it is known to have been started with this value in its environment.
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        let wanted = format!("{name}={value}");
        let environment = fs::read(proc_file(self.id, "environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|item| item == wanted.as_bytes())
    }
}

fn proc_file(id: u32, name: &str) -> PathBuf {
    Path::new("/proc").join(id.to_string()).join(name)
}

fn has_proc() -> bool {
    Path::new("/proc/self/cwd").exists()
}

/// The other processes whose working folder this user may see.
pub fn all() -> Vec<Process> {
    let mut found = if has_proc() { from_proc() } else { from_lsof() };
    found.retain(|process| process.id != std::process::id());
    found
}

fn from_proc() -> Vec<Process> {
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let folder = std::fs::read_link(proc_file(id, "cwd")).ok()?;
        let name = std::fs::read_to_string(proc_file(id, "comm")).unwrap_or_default();
        Some(Process { id, name: name.trim().to_owned(), folder })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// Windows has no `lsof`, but refuses to rename a folder that a process stands in.
fn from_lsof() -> Vec<Process> {
    let output =
        process::output(Command::new("lsof").args(["-d", "cwd", "-F", "pcn"]).current_dir("/"));
    let mut found = Vec::new();
    let mut id = 0;
    let mut name = String::new();
    for line in
        String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).lines()
    {
        match line.split_at_checked(1) {
            Some(("p", value)) => id = value.parse().unwrap_or(0),
            Some(("c", value)) => name = value.to_owned(),
            Some(("n", value)) => {
                found.push(Process { id, name: name.clone(), folder: value.into() })
            }
            _ => {}
        }
    }

    found
}

/// A field of `/proc/ID/stat`, counted from the state.
fn stat_field(id: u32, index: usize) -> Option<String> {
    let stat = std::fs::read_to_string(proc_file(id, "stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(index)?.to_owned())
}

/// Whether the process is known to have ended.
pub fn is_dead(id: u32) -> bool {
    if has_proc() {
        return stat_field(id, 0).is_none_or(|state| state == "Z");
    }
    process::is_gone(id)
}

/// The processes that started this one.
pub fn ancestors() -> Vec<u32> {
    std::iter::successors(Some(std::process::id()), |&id| stat_field(id, 1)?.parse().ok())
        .take(64)
        .collect()
}

/// Whether a git, other than the one that started this process, stands in one of the checkouts.
pub fn git_runs_in(checkouts: &[Checkout]) -> bool {
    let own = ancestors();
    let is_inside = |process: &Process| {
        checkouts.iter().any(|checkout| process.folder.starts_with(&checkout.root))
    };
    all()
        .iter()
        .any(|process| process.name == "git" && !own.contains(&process.id) && is_inside(process))
}

/// The gits that the owner's command with this process id started, and that are still running.
pub fn gits_of(owner: u32) -> Vec<u32> {
    let gits = from_proc().into_iter().filter(|process| process.name == "git");
    gits.filter(|git| git.has_variable(OWNER_MARK, &owner.to_string())).map(|git| git.id).collect()
}
