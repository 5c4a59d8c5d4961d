//! The log: every change of state, in numbered files of which the oldest are dropped.
//!
//! A worker's own events start in its worktree's notes. They are copied here before the owner's next
//! event about that worktree, and before its removal. A reader takes them from either place, once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;
use std::{fmt, fs};

use super::event::Origin;
use super::{Assignment, Author, Event, Note, NoteKind, json, json_lines, notes};
use crate::base::{disk, relocate};
use crate::finding::{Context, Result};
use crate::git::Repo;

const FOLDER: &str = "events";
/// A file is begun when the last has passed this size.
const FILE_BYTES: u64 = 128 << 10;
const MOST_FILES: usize = 256;

/// How far a reader has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cursor {
    file: u64,
    offset: u64,
    /// For each list of notes that it has been given events of, and that may yet be copied.
    notes: BTreeMap<String, u64>,
}

pub struct Page {
    /// Oldest first.
    pub events: Vec<Event>,
    pub cursor: Cursor,
    /// Whether events after the reader's cursor have been dropped for their age.
    pub has_gap: bool,
}

fn file(repo: &Repo, number: u64) -> PathBuf {
    json::path(repo, FOLDER).join(format!("{number:08}.jsonl"))
}

/// The numbers of the files, in order.
fn numbers(repo: &Repo) -> Result<Vec<u64>> {
    let files = disk::children(&json::path(repo, FOLDER))?;
    Ok(files.iter().filter_map(|file| file.file_stem()?.to_str()?.parse().ok()).collect())
}

/// A place a few hundred events before the end, if the log is longer than that.
pub fn near_end(repo: &Repo) -> Result<Option<Cursor>> {
    let (newest, bytes) = extent(repo);
    let file = if bytes < FILE_BYTES / 2 { newest.saturating_sub(1) } else { newest };
    let has_older = numbers(repo)?.first().is_some_and(|&oldest| oldest < file);
    Ok(has_older.then(|| Cursor { file, ..Cursor::default() }))
}

/// It differs whenever an event has been added.
pub fn extent(repo: &Repo) -> (u64, u64) {
    let newest = numbers(repo).unwrap_or_default().pop().unwrap_or_default();
    (newest, fs::metadata(file(repo, newest)).map_or(0, |meta| meta.len()))
}

/// Adds those of the events that it has not just been given.
pub fn append(repo: &Repo, events: &[Event]) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }

    // Once a newer file exists, readers never look at an older one again. So writers take turns.
    let lock_path = json::path(repo, FOLDER).join("lock");
    let context = || format!("cannot lock {}", lock_path.display());
    let lock = super::lock_file::open(repo, &lock_path)?;
    lock.lock().with_context(context)?;

    let numbers = numbers(repo)?;
    let mut newest = numbers.last().copied().unwrap_or(1);
    let written = disk::unless_absent(fs::read(file(repo, newest)))?.unwrap_or_default();
    let written = String::from_utf8_lossy(&written);
    let new: Vec<_> = events.iter().filter(|event| !has_whole(&written, event)).collect();
    if new.is_empty() {
        return Ok(());
    }

    if written.len() as u64 > FILE_BYTES {
        newest += 1;
        for &old in numbers.iter().rev().skip(MOST_FILES - 1) {
            relocate::remove(&file(repo, old))?;
        }
    }
    json_lines::append(repo, &file(repo, newest), &new)
}

/// Whether the text has the event on a line that is not torn.
fn has_whole(text: &str, event: &Event) -> bool {
    let key = format!("{}\",\"time\"", event.id);
    let rest = text.rfind(&key).map(|at| &text[at..]);
    rest.and_then(|rest| rest.lines().next()).is_some_and(|line| line.ends_with('}'))
}

/// The events that a worktree's worker has noted, and that have not been copied yet.
fn workers_events(repo: &Repo, git_dir: &Path) -> Result<Vec<Event>> {
    let events = notes::unlogged(git_dir)?;
    if events.is_empty() {
        return Ok(events);
    }

    let assignment = Assignment::of_worktree(repo, git_dir).ok().flatten();
    let branch = repo.head(git_dir).ok().and_then(|head| head.branch);
    let name = match (&assignment, branch) {
        (Some(assignment), _) => assignment.name.to_string(),
        (None, Some(branch)) => branch.to_string(),
        (None, None) => git_dir.file_name().unwrap_or_default().display().to_string(),
    };
    let named = events.into_iter().map(|event| Event { name: name.clone(), ..event });
    Ok(named.map(|event| event.under(assignment.as_ref())).collect())
}

/// Copies a worker's events into the log, where they outlive its worktree.
pub fn take_in(repo: &Repo, git_dir: &Path) -> Result<()> {
    let events = workers_events(repo, git_dir)?;
    let Some(Event { origin: Some(Origin { offset, .. }), commit: Some(tip), .. }) = events.last()
    else {
        return Ok(());
    };
    append(repo, &events)?;
    Note::new(Author::Owner, NoteKind::Logged { offset: *offset }, *tip, None).add_to(repo, git_dir)
}

/// The events after `cursor`. Files that were last written before `since` are not read.
pub fn read(repo: &Repo, cursor: &Cursor, since: Option<SystemTime>) -> Result<Page> {
    // The notes come first. What they no longer give has then been copied to the log already.
    let mut noted = Vec::new();
    for checkout in repo.checkouts()? {
        noted.extend(workers_events(repo, &checkout.git_dir)?);
    }

    let numbers = numbers(repo)?;
    let has_gap = cursor.file > 0 && numbers.first().is_some_and(|&oldest| oldest > cursor.file);
    let mut next = Cursor { notes: BTreeMap::new(), ..cursor.clone() };
    let mut logged = Vec::new();
    for &number in numbers.iter().filter(|&&number| number >= cursor.file) {
        let path = file(repo, number);
        if Some(&number) != numbers.last() && disk::modified(&path) < since {
            continue;
        }
        let offset = if number == cursor.file { cursor.offset } else { 0 };
        let read = json_lines::read::<Event>(&path, offset)?;
        logged.extend(read.entries.into_iter().map(|(_, event)| event));
        next.file = number;
        next.offset = read.end;
    }

    let mut given = cursor.notes.clone();
    let mut events = Vec::new();
    let recent = logged.len().saturating_sub(RECENT_COPIES);
    for (index, event) in logged.into_iter().chain(noted).enumerate() {
        if let Some(Origin { list, offset }) = &event.origin {
            let reached = given.entry(list.clone()).or_default();
            let is_new = *offset > *reached;
            *reached = (*reached).max(*offset);
            if index >= recent {
                next.notes.insert(list.clone(), *reached);
            }
            if !is_new {
                continue;
            }
        }
        events.push(event);
    }

    events.sort_by_key(|event| event.time);
    Ok(Page { events, cursor: next, has_gap })
}

/// A copy is marked in its notes just after it is made. Only the log's last events can be so fresh
/// that their notes would give them again, so a cursor need not remember the lists of older ones.
const RECENT_COPIES: usize = 16;

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{}.{}", self.file, self.offset)?;
        self.notes.iter().try_for_each(|(list, offset)| write!(f, "_{list}.{offset}"))
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text.trim()).ok_or("it is no cursor that `git msd log --format json` gave")
    }
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let mut places = text.strip_prefix('c')?.split('_').map(|place| {
            let (name, offset) = place.split_once('.')?;
            Some((name.to_owned(), offset.parse::<u64>().ok().filter(|&at| at <= u32::MAX.into())?))
        });
        let (file, offset) = places.next()??;
        Some(Self { file: file.parse().ok()?, offset, notes: places.collect::<Option<_>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_reads_back_and_other_text_is_refused() {
        let notes = [("00ff".to_owned(), 7), ("abc".to_owned(), 900)].into();
        let cursor = Cursor { file: 3, offset: 41, notes };
        assert_eq!(cursor.to_string().parse(), Ok(cursor));
        for text in ["", "3.41", "c3", "c3.x", "c3.41_", "cx.1"] {
            assert!(text.parse::<Cursor>().is_err(), "{text}");
        }
    }
}
