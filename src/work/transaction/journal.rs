//! Steps that take several changes are written down first, so that the next command can finish or
//! undo one that was cut short.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::escape::shell;
use crate::base::{disk, relocate, token};
use crate::finding::{Code, Finding, Next, Result, hint};
use crate::git::Repo;
use crate::task::store::lock::Lock;
use crate::task::store::{Assignment, Event, TrashEntry, event_log, json, lock};
use crate::work::steps::{
    BranchMove, Creation, Done, Effects, HandOver, HeadMove, InPlace, Push, Removal, Restoration,
    detail,
};

use crate::task::store::layout::{self, JOURNAL as FOLDER, VERSION_FILE};
use serde::de::IgnoredAny;

const ASIDE: &str = "set-aside";

/// The names under which the steps are stored are fixed.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Create(Box<Creation>),
    MoveHead(Box<HeadMove>),
    MoveBranch(BranchMove),
    Remove(Box<Removal>),
    Restore(Box<Restoration>),
    HandOver(Box<HandOver>),
    Push(Push),
    Expire(Box<TrashEntry>),
    InPlace(InPlace),
    /// There is nothing to it but its effects.
    Store,
}

impl Step {
    fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::Create(creation) => Some(&creation.assignment),
            Self::Remove(removal) => removal.entry.assignment.as_ref(),
            Self::Restore(restoration) => restoration.entry.assignment.as_ref(),
            _ => None,
        }
    }
}

/// One entry of the journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The command that was running.
    pub command: Next,
    /// The worktree that it is about.
    pub name: String,
    pub process: u32,
    pub step: Step,
    /// What is stored and logged if the step goes through.
    #[serde(default)]
    effects: Effects,
    /// Whether its command has let go of the lock, to come back to the step.
    #[serde(default)]
    is_paused: bool,
    /// Why an earlier try at settling it failed.
    #[serde(default)]
    pub failure: Option<String>,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Pending {
    pub fn begin(
        repo: &Repo,
        command: &Next,
        name: &str,
        step: Step,
        effects: Effects,
    ) -> Result<Self> {
        // Each step has a file of its own, so that one that is stuck keeps no other from being written.
        let file = layout::path(repo, FOLDER).join(format!("{}.json", token::new()));
        let process = std::process::id();
        let pending = Self {
            command: command.clone(),
            name: name.to_owned(),
            process,
            step,
            effects,
            is_paused: false,
            failure: None,
            file,
        };
        pending.save(repo)?;
        Ok(pending)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        json::write(repo, &self.file, self)
    }

    /// Notes how far the step has come.
    pub fn advance(&mut self, repo: &Repo, step: Step) -> Result<()> {
        self.step = step;
        self.save(repo)
    }

    /// Tells other commands to leave it alone for as long as its own is running.
    pub fn pause(&mut self, repo: &Repo) -> Result<()> {
        self.is_paused = true;
        self.save(repo)
    }

    pub fn is_under_way(&self, repo: &Repo) -> bool {
        self.is_paused && lock::is_present(repo, self.process)
    }

    /// Stores and logs the effects of a step that has gone through, and strikes it out. `done` is
    /// the result of a step that only knows it at its end.
    pub fn complete(&self, repo: &Repo, done: Option<&Done>) -> Result<()> {
        self.effects.apply(repo)?;
        if let Some(event) = done.and_then(detail::event) {
            // Named for this entry, it is logged once however often the step is finished.
            let id = self.file.file_stem().unwrap_or_default().display().to_string();
            let task = self.step.assignment().and_then(|assignment| assignment.task.as_deref());
            event_log::append(repo, &[Event { id, ..event }.with_task(task)])?;
        }
        self.end()
    }

    pub fn end(&self) -> Result<()> {
        Ok(relocate::remove(&self.file)?)
    }

    /// Each file of the journal, with its entry if that can be read.
    pub fn all(repo: &Repo) -> Result<Vec<(PathBuf, Result<Self>)>> {
        // It holds no step, and reading it refuses the store of a later release.
        json::read::<IgnoredAny>(repo, &layout::path(repo, FOLDER).join(VERSION_FILE))?;
        let files =
            json::files_in(repo, FOLDER)?.into_iter().filter(|file| !file.ends_with(VERSION_FILE));
        let entries = files.filter_map(|file| {
            let read = json::read::<Self>(repo, &file).transpose()?;
            Some((file.clone(), read.map(|pending| Self { file, ..pending })))
        });
        Ok(entries.collect())
    }

    pub fn finding(&self) -> Finding {
        let command = &self.command;
        let hint = hint!("`{}` again finishes it", command);
        let message = format!("`{command}` was stopped half way; nothing is lost");
        Finding::error(Code::Interrupted, message).about(&self.name).hint(hint)
    }
}

/// The steps that were cut short. While a command holds the lock, its step is merely under way.
pub fn interrupted(repo: &Repo) -> Vec<Finding> {
    let entries = match Pending::all(repo) {
        Ok(entries) if entries.is_empty() || Lock::Owner.holder(repo).is_some() => {
            return Vec::new();
        }
        Ok(entries) => entries,
        Err(error) => return error.findings(),
    };

    let mut findings = Vec::new();
    for (_, entry) in entries {
        match entry {
            Ok(pending) if pending.is_under_way(repo) => {}
            Ok(pending) => findings.push(pending.finding()),
            Err(error) => findings.extend(error.findings()),
        }
    }
    findings
}

/// Takes an entry that cannot be settled out of the journal, with its cause beside it.
pub fn set_aside(repo: &Repo, file: &Path, cause: &str) -> Result<Finding> {
    let aside = layout::path(repo, ASIDE).join(file.file_name().unwrap_or_default());
    disk::write_atomically(&aside.with_extension("txt"), cause.as_bytes())?;
    relocate::move_over(file, &aside)?;
    Ok(aside_finding(&aside))
}

/// A warning for each step that has been set aside.
pub fn set_aside_steps(repo: &Repo) -> Result<Vec<Finding>> {
    Ok(json::files_in(repo, ASIDE)?.iter().map(|file| aside_finding(file)).collect())
}

fn aside_finding(file: &Path) -> Finding {
    let cause = fs::read_to_string(file.with_extension("txt")).unwrap_or_default();
    Finding::warning(Code::Interrupted, format!("a step was set aside: {cause}")).hint(format!(
        "`git msd restore` lists what the trash keeps; then `rm {}`",
        shell(file.display())
    ))
}
