//! Steps that take several changes are written down first, so that the next command can finish or
//! undo one that was cut short.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::escape::shell;
use crate::base::{disk, relocate};
use crate::finding::{Code, Finding, Result};
use crate::git::Repo;
use crate::steps::{BranchMove, Creation, HeadMove, Removal, Replay, Restoration};
use crate::store::lock::Queue;
use crate::store::{Assignment, json};

const FOLDER: &str = "journal";
const ASIDE: &str = "set-aside";

/// The names under which the steps are stored are fixed.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    #[serde(rename = "create")]
    Create(Creation),
    #[serde(rename = "shift")]
    MoveHead(Box<HeadMove>),
    #[serde(rename = "move-branch")]
    MoveBranch(BranchMove),
    #[serde(rename = "replay")]
    Rebase(Replay),
    #[serde(rename = "retire")]
    Remove(Removal),
    #[serde(rename = "restore")]
    Restore(Restoration),
}

/// One entry of the journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The command that was running, ready to paste.
    pub command: String,
    /// The worktree that it is about.
    pub name: String,
    pub process: u32,
    pub step: Step,
    /// Why an earlier try at settling it failed.
    #[serde(default)]
    pub failure: Option<String>,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Pending {
    pub fn begin(repo: &Repo, command: &str, name: &str, step: Step) -> Result<Self> {
        // Each step has a file of its own, so that one that is stuck keeps no other from being written.
        let file = json::path(repo, FOLDER).join(format!("{}.json", Assignment::new_token()));
        let process = std::process::id();
        let pending = Self {
            command: command.to_owned(),
            name: name.to_owned(),
            process,
            step,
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

    pub fn end(&self) -> Result<()> {
        Ok(relocate::remove(&self.file)?)
    }

    /// Each file of the journal, with its entry if that can be read.
    pub fn all(repo: &Repo) -> Result<Vec<(PathBuf, Result<Self>)>> {
        let files = json::files_in(repo, FOLDER)?.into_iter();
        let entries = files.filter_map(|file| {
            let read = json::read::<Self>(repo, &file).transpose()?;
            Some((file.clone(), read.map(|pending| Self { file, ..pending })))
        });
        Ok(entries.collect())
    }

    pub fn finding(&self) -> Finding {
        let command = &self.command;
        Finding::error(
            Code::Interrupted,
            format!("`{command}` was stopped half way; nothing is lost"),
        )
        .about(&self.name)
        .hint(format!("`{command}` again finishes it"))
    }
}

/// The steps that were cut short. While a command holds the lock, its step is merely under way.
pub fn interrupted(repo: &Repo) -> Vec<Finding> {
    let entries = match Pending::all(repo) {
        Ok(entries) if entries.is_empty() || Queue::Owner.holder(repo).is_some() => {
            return Vec::new();
        }
        Ok(entries) => entries,
        Err(error) => return error.findings(),
    };

    let findings =
        entries.into_iter().map(|(_, entry)| entry.map(|pending| vec![pending.finding()]));
    findings.flat_map(|found| found.unwrap_or_else(|error| error.findings())).collect()
}

/// Takes an entry that cannot be settled out of the journal, with its cause beside it.
pub fn set_aside(repo: &Repo, file: &Path, cause: &str) -> Result<Finding> {
    let aside = json::path(repo, ASIDE).join(file.file_name().unwrap_or_default());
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
