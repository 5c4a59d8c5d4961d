//! A task's record: one folder with its terms, its history and its notes. It lies in the common git
//! directory, so it outlives the worktree, whoever removes that.

use std::path::{Path, PathBuf};

use super::layout::{self, HISTORY, NOTES, RecordId, TERMS};
use super::{Assignment, Attempts, History, Name, Note, Parent, files, json, json_lines};
use crate::base::escape::shell;
use crate::base::{disk, relocate};
use crate::finding::{Code, Finding, Result};
use crate::git::Repo;

/// Past this many reaped tasks, the oldest are forgotten. Work that stood on one of those then needs a sync.
const MOST_CLOSED: usize = 1000;

impl RecordId {
    pub fn history(&self, repo: &Repo) -> Result<History> {
        history_in(repo, &self.folder(repo))
    }

    pub fn save_history(&self, repo: &Repo, history: &History) -> Result<()> {
        let file = self.folder(repo).join(HISTORY);
        if *history == History::default() {
            return Ok(relocate::remove(&file)?);
        }
        json::write(repo, &file, history)
    }

    /// Oldest first. A line that is damaged may have been a review, so it is a refusal.
    pub fn notes(&self, repo: &Repo) -> Result<Vec<Note>> {
        let file = self.folder(repo).join(NOTES);
        let read = json_lines::read::<Note>(repo, &file, 0)?;
        if let Some((line, cause)) = read.damage {
            let message = format!("line {line} of {} is no note: {cause}", file.display());
            let hint = "`git msd log` shows what was said of the work; then delete that line";
            return Err(Finding::error(Code::BadAssignment, message).hint(hint).into());
        }
        let numbered = read.entries.into_iter().enumerate();
        Ok(numbered.map(|(position, note)| Note { position, ..note }).collect())
    }

    /// A step may be finished twice, and adds its note once.
    pub fn add_note(&self, repo: &Repo, note: &Note) -> Result<()> {
        let file = self.folder(repo).join(NOTES);
        let known = json_lines::read::<Note>(repo, &file, 0)?.entries;
        if known.iter().any(|known| known.id == note.id) {
            return Ok(());
        }
        json_lines::append(repo, &file, std::slice::from_ref(note))
    }

    /// Gives the record this history and these notes, in place of any that it has.
    pub fn replace(&self, repo: &Repo, history: &History, notes: &[Note]) -> Result<()> {
        let folder = self.folder(repo);
        self.save_history(repo, history)?;
        relocate::remove(&folder.join(NOTES))?;
        if !notes.is_empty() {
            json_lines::append(repo, &folder.join(NOTES), notes)?;
        }
        // It stays if anything is in it.
        let _ = std::fs::remove_dir(folder);
        Ok(())
    }

    /// False for an assignment that has been reaped, which takes no more notes.
    pub fn is_open(&self, repo: &Repo) -> bool {
        matches!(self, Self::Unassigned(_)) || disk::exists(&self.folder(repo).join(TERMS))
    }
}

fn history_in(repo: &Repo, folder: &Path) -> Result<History> {
    let file = folder.join(HISTORY);
    json::read(repo, &file).map(Option::unwrap_or_default).map_err(|error| {
        let hint = format!(
            "after `rm {}`, its landings are found again from the commits",
            shell(file.display())
        );
        error.or_refusal(|cause| Finding::error(Code::BadAssignment, cause).hint(hint))
    })
}

/// The terms and the history of an assigned task, whether or not it has been reaped.
#[derive(Clone)]
pub struct TaskRecord {
    pub assignment: Assignment,
    pub history: History,
    pub is_reaped: bool,
    folder: PathBuf,
}

impl TaskRecord {
    fn read(repo: &Repo, folder: &Path) -> Result<Option<Self>> {
        let Some(assignment) = json::read(repo, &folder.join(TERMS))? else { return Ok(None) };
        let is_reaped = folder.starts_with(layout::closed_tasks(repo));
        Ok(Some(Self {
            assignment,
            history: history_in(repo, folder)?,
            is_reaped,
            folder: folder.to_owned(),
        }))
    }

    /// As far as its notes can be read.
    pub fn attempts(&self, repo: &Repo) -> Attempts {
        Attempts::of(
            json_lines::read::<Note>(repo, &self.folder.join(NOTES), 0)
                .map(|read| read.entries)
                .unwrap_or_default(),
        )
    }

    /// Each task that has had this name, newest first.
    pub fn named(repo: &Repo, name: &Name) -> Result<impl Iterator<Item = Result<Self>>> {
        let mut folders = files::children(repo, &layout::closed_tasks(repo))?;
        folders.retain(|folder| {
            let file_name = folder.file_name().unwrap_or_default().to_string_lossy();
            file_name.split_once('.').is_some_and(|(_, rest)| rest == name.as_str())
        });
        folders.push(RecordId::Assigned(name.clone()).folder(repo));
        Ok(folders
            .into_iter()
            .rev()
            .filter_map(move |folder| Self::read(repo, &folder).transpose()))
    }

    pub fn of_parent(repo: &Repo, parent: &Parent) -> Result<Option<Self>> {
        Self::named(repo, &parent.name)?
            .find(|record| record.as_ref().map_or(true, |record| record.assignment.is(parent)))
            .transpose()
    }

    /// All that can be read.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let mut folders = files::children(repo, &layout::closed_tasks(repo))?;
        folders.extend(files::children(repo, &layout::open_tasks(repo))?);
        Ok(folders.iter().filter_map(|folder| Self::read(repo, folder).ok()?).collect())
    }

    /// Frees the name of a task that is being reaped, unless a later task has taken it.
    pub fn close(repo: &Repo, assignment: &Assignment, history: &History) -> Result<()> {
        if !assignment.is_stored(repo)? {
            return Ok(());
        }
        let record = assignment.record();
        record.save_history(repo, history)?;

        let closed = disk::children(&layout::closed_tasks(repo))?;
        let number = closed.last().and_then(|last| layout::number_of(last)).unwrap_or(0) + 1;
        let folder = layout::closed_task(repo, number as usize, &assignment.name);
        relocate::move_over(&record.folder(repo), &folder)?;
        repo.share(&folder);

        let forgotten = &closed[..closed.len().saturating_sub(MOST_CLOSED - 1)];
        Ok(forgotten.iter().try_for_each(|old| relocate::remove(old))?)
    }
}
