//! Converting a store of version 1, as 0.1.0, 0.2.0 and 0.3.0 wrote it. No other code knows that format.
//!
//! A [`Conversion`] is the content of each file that version 2 needs. A command that only reads keeps
//! it in memory. Any other writes it, under the owner's lock. The folder of the tasks is put in place
//! last, in one step, so the next command does the whole of a killed conversion again.

mod journal;
mod notes;
mod terms;
mod trash;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};

use super::layout::{
    self, EVENTS, HISTORY, JOURNAL, NOTES, RecordId, TASKS, TERMS, TOKEN, TRASH, TRASH_MANIFEST,
    VERSION_FILE,
};
use super::lock::{Lock, USUAL_PATIENCE};
use super::{Event, History};
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::Repo;

const ASSIGNMENTS: &str = "assignments";
const FORMER: &str = "former";

#[derive(Default)]
pub(super) struct Conversion {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// What is no longer read once those are written.
    obsolete: Vec<PathBuf>,
}

fn is_due(repo: &Repo) -> bool {
    !disk::exists(&layout::path(repo, TASKS))
}

/// The conversion, if the store still needs one, and `path` is among what it may change.
pub(super) fn in_memory(repo: &Repo, path: &Path) -> Result<Option<Arc<Conversion>>> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Arc<Conversion>>> = Mutex::new(BTreeMap::new());

    let is_converted = [TASKS, EVENTS, TRASH, JOURNAL]
        .iter()
        .any(|name| path.starts_with(layout::path(repo, name)));
    if !is_converted || !is_due(repo) {
        return Ok(None);
    }
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(repo.common_dir()) {
        known.insert(repo.common_dir().to_owned(), Arc::new(Conversion::of(repo)?));
    }
    // Another command may have converted the store, and deleted its old files, as they were read.
    Ok(known.get(repo.common_dir()).filter(|_| is_due(repo)).cloned())
}

/// For a worker's command that is about to write. It waits for the owner's lock only the first time.
pub fn run_as_worker(repo: &Repo) -> Result<()> {
    if !is_due(repo) {
        return Ok(());
    }
    let _lock = Lock::Owner.acquire(repo, USUAL_PATIENCE, &|_| {})?;
    run(repo)
}

/// Brings the store to this release's version. The caller holds the owner's lock.
pub fn run(repo: &Repo) -> Result<()> {
    if !is_due(repo) {
        return Ok(());
    }
    let conversion = Conversion::of(repo)?;

    // From here on, an older release changes nothing.
    let version_file = layout::path(repo, JOURNAL).join(VERSION_FILE);
    if !disk::exists(&version_file) {
        disk::write_atomically(&version_file, &values::to_file(&json!({})))?;
    }
    repo.keep_private(&version_file.with_file_name(""));

    let tasks = layout::path(repo, TASKS);
    let unfinished = tasks.with_extension("new");
    relocate::remove(&unfinished)?;
    std::fs::create_dir_all(&unfinished)?;
    // A task's text may hold a password.
    repo.keep_private(&unfinished);
    for (path, bytes) in &conversion.files {
        let path = path.strip_prefix(&tasks).map_or(path.clone(), |rest| unfinished.join(rest));
        disk::write_atomically(&path, bytes)?;
        repo.keep_private(&path);
    }
    relocate::move_over(&unfinished, &tasks)?;

    Ok(conversion.obsolete.iter().try_for_each(|path| relocate::remove(path))?)
}

impl Conversion {
    fn of(repo: &Repo) -> Result<Self> {
        let mut conversion = Self::default();
        conversion.add_assignments(repo)?;
        conversion.add_reaped_tasks(repo)?;
        conversion.add_worktrees(repo)?;

        for folder in disk::children(&layout::path(repo, TRASH))? {
            conversion.rewrite(&folder.join(TRASH_MANIFEST), |entry| trash::convert(repo, entry));
        }
        for file in disk::children(&layout::path(repo, JOURNAL))? {
            conversion.rewrite(&file, |entry| journal::convert(repo, entry));
        }
        conversion.obsolete.extend([ASSIGNMENTS, FORMER].map(|name| layout::path(repo, name)));
        Ok(conversion)
    }

    /// Converts a file in its place. One that is damaged stays as it is, for its reader to refuse.
    fn rewrite(&mut self, file: &Path, convert: impl FnOnce(&mut Value) -> Result<()>) {
        if let Some(mut value) = values::read_version_1(file)
            && convert(&mut value).is_ok()
        {
            self.files.insert(file.to_owned(), values::to_file(&value));
        }
    }

    fn add_history(&mut self, folder: &Path, history: &History) -> Result<()> {
        if *history != History::default() {
            self.files
                .insert(folder.join(HISTORY), values::to_file(&serde_json::to_value(history)?));
        }
        Ok(())
    }

    fn add_lines(&mut self, file: PathBuf, entries: &[impl Serialize]) -> Result<()> {
        if !entries.is_empty() {
            self.files.insert(file, values::to_lines(entries)?);
        }
        Ok(())
    }

    fn add_assignments(&mut self, repo: &Repo) -> Result<()> {
        for file in disk::children(&layout::path(repo, ASSIGNMENTS))? {
            let Some(name) = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"))
            else {
                continue;
            };
            let folder = layout::open_tasks(repo).join(name);
            let mut assignment = values::read_version_1(&file).unwrap_or_default();
            match terms::convert(repo, &mut assignment) {
                Ok(history) => {
                    self.files.insert(folder.join(TERMS), values::to_file(&assignment));
                    self.add_history(&folder, &history)?;
                }
                // It is damaged or newer, and is refused in its new place as it was in its old.
                Err(_) => drop(self.files.insert(folder.join(TERMS), std::fs::read(&file)?)),
            }
        }
        Ok(())
    }

    fn add_reaped_tasks(&mut self, repo: &Repo) -> Result<()> {
        let mut files = disk::children(&layout::path(repo, FORMER))?;
        files.sort_by_cached_key(|file| disk::modified(file));

        for (number, file) in (1..).zip(&files) {
            let Some(mut former) = values::read_version_1(file) else { continue };
            let mut assignment = former["assignment"].take();
            let Ok(history) = terms::convert(repo, &mut assignment) else { continue };
            assignment["written_in"] = former["written_in"].take();

            let folder = layout::closed_task(repo, number, &values::get(&assignment, "name")?);
            self.files.insert(folder.join(TERMS), values::to_file(&assignment));
            self.add_history(&folder, &history)?;
        }
        Ok(())
    }

    /// Version 1 kept a task's notes in its worktree's git directory, and the landings of one that
    /// had no assignment too.
    fn add_worktrees(&mut self, repo: &Repo) -> Result<()> {
        let mut events = Vec::new();
        for checkout in repo.linked()? {
            let git_dir = &checkout.git_dir;
            self.rewrite(&git_dir.join(TOKEN), |_| Ok(()));
            let files = notes::FILES.iter().chain([&terms::RECEIPT]).map(|name| git_dir.join(name));
            let files: Vec<_> = files.filter(|file| disk::exists(file)).collect();
            if files.is_empty() {
                continue;
            }
            self.obsolete.extend(files);

            let record = terms::record_of(repo, git_dir);
            let folder = record.folder(repo);
            if let (RecordId::Unassigned(_), Some(history)) =
                (&record, terms::receipt_in(repo, git_dir))
            {
                self.add_history(&folder, &history)?;
            }
            let found = notes::read(git_dir);
            self.add_lines(folder.join(NOTES), &found.notes)?;

            let name = match &record {
                RecordId::Assigned(name) => name.to_string(),
                RecordId::Unassigned(_) => {
                    let branch = repo.head(git_dir).ok().and_then(|head| head.branch);
                    branch.map_or(checkout.id(), |branch| branch.to_string())
                }
            };
            let terms = self.files.get(&folder.join(TERMS));
            let terms: Value =
                terms.and_then(|terms| serde_json::from_slice(terms).ok()).unwrap_or_default();
            let named =
                found.unlogged.into_iter().map(|event| Event { name: name.clone(), ..event });
            events.extend(named.map(|event| event.with_task(terms["task"].as_str())));
        }
        self.add_events(repo, events)
    }

    /// They begin a new file of the log. A conversion that was killed may have written it already.
    fn add_events(&mut self, repo: &Repo, mut events: Vec<Event>) -> Result<()> {
        let files = disk::children(&layout::path(repo, EVENTS))?;
        let newest = files.iter().filter_map(|file| layout::number_of(file)).max().unwrap_or(0);
        let logged = values::read_lines(&layout::event_file(repo, newest));
        events.retain(|event| logged.iter().all(|(_, known)| known["id"] != event.id));
        self.add_lines(layout::event_file(repo, newest + 1), &events)
    }
}
