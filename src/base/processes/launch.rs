//! Finding the processes that one command has started, from what was recorded as it began.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::table::{self, CLOCK_SLACK, Process};

/// Names the kind of command that git msd has started a process for.
pub const PHASE_MARK: &str = "MSD_PHASE";

/// The programs that take in a process whose parent has ended, besides process 1.
const REAPERS: &[&str] = &["catatonit", "docker-init", "dumb-init", "init", "systemd", "tini"];

/// A command that was started as the leader of a session of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub leader: u32,
    /// In seconds since 1970. It tells the leader from a later process with its id.
    began: u64,
    /// Its checkout, and its phase. A daemon leaves the session, and is then known by those.
    place: Option<(String, String)>,
}

impl Launch {
    /// What says where `command` is to run. It is asked before the command starts.
    pub fn place_of(command: &Command) -> Option<(String, String)> {
        let phase = command.get_envs().find(|(name, _)| *name == PHASE_MARK)?.1?;
        Some((command.get_current_dir()?.display().to_string(), phase.display().to_string()))
    }

    pub fn new(leader: u32, place: Option<(String, String)>) -> Self {
        Self { leader, began: table::began(leader), place }
    }

    /// Those of its processes that are still running, but for any that started this one.
    pub fn processes(&self) -> Vec<Process> {
        Self::processes_of(std::slice::from_ref(self))
    }

    pub fn processes_of(launches: &[Self]) -> Vec<Process> {
        if launches.is_empty() {
            return Vec::new();
        }
        let mut all = table::all();
        let is_started =
            |process: &&Process| launches.iter().any(|launch| launch.has_started(process, &all));
        let mut found: HashSet<_> =
            all.iter().filter(is_started).map(|process| process.id).collect();
        if found.is_empty() {
            return Vec::new();
        }

        // A child in a session of its own, which stands somewhere else, is a daemon that others may share.
        let is_child = |process: &&Process, found: &HashSet<u32>| {
            let parent = all
                .iter()
                .find(|parent| Some(parent.id) == process.parent && found.contains(&parent.id));
            parent.is_some_and(|parent| {
                parent.session == process.session || parent.folder == process.folder
            })
        };
        while let Some(child) =
            all.iter().find(|process| !found.contains(&process.id) && is_child(process, &found))
        {
            found.insert(child.id);
        }
        let ancestors = table::ancestors();
        all.retain(|process| found.contains(&process.id) && !ancestors.contains(&process.id));
        all
    }

    /// What a command has left running, in a form that finds those processes again and no later daemon.
    pub fn survivors(&self) -> Vec<Self> {
        let mut leaders = BTreeMap::new();
        for process in self.processes() {
            for leader in process.session.into_iter().chain([process.id]) {
                let began = leaders.entry(leader).or_insert(process.began);
                *began = process.began.min(*began);
            }
        }
        leaders.into_iter().map(|(leader, began)| Self { leader, began, place: None }).collect()
    }

    fn has_started(&self, process: &Process, all: &[Process]) -> bool {
        if process.began + CLOCK_SLACK < self.began {
            return false;
        }
        if process.id == self.leader || process.session == Some(self.leader) {
            let leader = all.iter().find(|other| other.id == self.leader);
            return leader.is_none_or(|leader| leader.began.abs_diff(self.began) <= CLOCK_SLACK);
        }
        self.is_its_daemon(process, all)
    }

    /// A daemon that stands outside the checkout may serve other checkouts too, as Gradle's does. One
    /// that stands inside is the command's, unless its variables show that a person has started it.
    fn is_its_daemon(&self, process: &Process, all: &[Process]) -> bool {
        let Some((folder, phase)) = &self.place else { return false };
        if !process.folder.starts_with(Path::new(folder))
            || (process.began, process.id) < (self.began, self.leader)
        {
            return false;
        }
        let variables = process.variables();
        if variables.iter().any(|variable| variable.starts_with("HOME=")) {
            return variables.contains(&format!("{PHASE_MARK}={phase}"));
        }
        let parent = all.iter().find(|parent| Some(parent.id) == process.parent);
        process.parent == Some(1)
            || parent.is_some_and(|parent| REAPERS.contains(&parent.name.as_str()))
    }
}
