//! The log: every change of state, in numbered files of which the oldest are dropped.

use std::collections::HashSet;
use std::str::FromStr;
use std::time::SystemTime;
use std::{fmt, fs};

use jiff::Timestamp;
use serde::Deserialize;

use super::layout::{self, EVENTS, event_file};
use super::lease::Lease;
use super::{Event, files, json_lines};
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::Repo;

/// A file is begun when the last has passed this size.
const FILE_BYTES: u64 = 128 << 10;
const MOST_FILES: usize = 256;

/// How far a reader has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Cursor {
    file: u64,
    offset: u64,
}

pub struct Page {
    /// Oldest first. Each file is read only when its turn comes, so a long log takes little memory.
    pub events: Box<dyn Iterator<Item = Result<Event>>>,
    pub cursor: Cursor,
    /// Whether events after the reader's cursor have been dropped for their age.
    pub has_gap: bool,
}

/// The numbers of the files, in order.
fn numbers(repo: &Repo) -> Result<Vec<u64>> {
    let files = files::children(repo, &layout::path(repo, EVENTS))?;
    Ok(files.iter().filter_map(|file| layout::number_of(file)).collect())
}

/// A place a few hundred events before the end, if the log is longer than that.
pub fn near_end(repo: &Repo) -> Result<Option<Cursor>> {
    let Cursor { file: newest, offset: bytes } = end(repo);
    let file = if bytes < FILE_BYTES / 2 { newest.saturating_sub(1) } else { newest };
    let has_older = numbers(repo)?.first().is_some_and(|&oldest| oldest < file);
    Ok(has_older.then_some(Cursor { file, offset: 0 }))
}

/// It differs whenever an event has been added.
pub fn end(repo: &Repo) -> Cursor {
    let file = numbers(repo).unwrap_or_default().pop().unwrap_or_default();
    Cursor { file, offset: fs::metadata(event_file(repo, file)).map_or(0, |meta| meta.len()) }
}

/// Adds those of the events that it has not just been given.
pub fn append(repo: &Repo, events: &[Event]) -> Result<()> {
    #[derive(Deserialize)]
    struct Logged {
        id: String,
    }

    if events.is_empty() {
        return Ok(());
    }
    // Once a newer file exists, readers never look at an older one again. So writers take turns.
    let _turn = Lease::take(repo, &layout::path(repo, EVENTS).join("lock"))?;

    let numbers = numbers(repo)?;
    let mut newest = numbers.last().copied().unwrap_or(1);
    let written = json_lines::read::<Logged>(repo, &event_file(repo, newest), 0)?;
    let known: HashSet<_> = written.entries.into_iter().map(|logged| logged.id).collect();
    let new: Vec<_> = events.iter().filter(|event| !known.contains(&event.id)).collect();
    if new.is_empty() {
        return Ok(());
    }

    if written.end > FILE_BYTES {
        newest += 1;
        for &old in numbers.iter().rev().skip(MOST_FILES - 1) {
            relocate::remove(&event_file(repo, old))?;
        }
    }
    json_lines::append(repo, &event_file(repo, newest), &new)
}

/// The events after `cursor`. Files that were last written before `since` are not read.
pub fn read(repo: &Repo, cursor: Cursor, since: Option<Timestamp>) -> Result<Page> {
    let since = since
        .filter(|since| since.as_second() > 0)
        .map(|since| SystemTime::UNIX_EPOCH + since.as_duration().unsigned_abs());
    let numbers = numbers(repo)?;
    let has_gap = cursor.file > 0 && numbers.first().is_some_and(|&oldest| oldest > cursor.file);
    let mut older: Vec<_> = numbers.into_iter().filter(|&number| number >= cursor.file).collect();
    let Some(newest) = older.pop() else {
        return Ok(Page { events: Box::new(std::iter::empty()), cursor, has_gap });
    };
    older.retain(|&number| disk::modified(&event_file(repo, number)) >= since);

    let repo = repo.clone();
    let read = move |number| {
        let offset = if number == cursor.file { cursor.offset } else { 0 };
        json_lines::read::<Event>(&repo, &event_file(&repo, number), offset)
    };
    // Only the newest file can still grow, so it is read at once, for the cursor.
    let last = read(newest)?;
    let cursor = Cursor { file: newest, offset: last.end };
    let files =
        older.into_iter().map(move |number| Ok(read(number)?.entries)).chain([Ok(last.entries)]);
    Ok(Page { events: Box::new(in_order(files)), cursor, has_gap })
}

fn in_order(
    files: impl Iterator<Item = Result<Vec<Event>>>,
) -> impl Iterator<Item = Result<Event>> {
    let mut earlier = HashSet::new();
    files.flat_map(move |file| match file {
        Ok(mut events) => {
            // A step that was finished twice may have logged its events at the end of one file and in the next.
            events.retain(|event| !earlier.contains(&event.id));
            earlier = events.iter().map(|event| event.id.clone()).collect();
            events.sort_by_key(|event| event.time);
            events.into_iter().map(Ok).collect()
        }
        Err(error) => vec![Err(error)],
    })
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "c{}.{}", self.file, self.offset)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let place = text.trim().strip_prefix('c')?.split('_').next()?;
            let (file, offset) = place.split_once('.')?;
            Some(Self { file: file.parse().ok()?, offset: offset.parse::<u32>().ok()?.into() })
        };
        parse().ok_or("it is no cursor that `git msd log --format json` gave")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_reads_back_and_other_text_is_refused() {
        let cursor = Cursor { file: 3, offset: 41 };
        assert_eq!(cursor.to_string().parse(), Ok(cursor));
        assert_eq!("c3.41_00ff.7".parse(), Ok(cursor));
        for text in ["", "3.41", "c3", "c3.x", "cx.1"] {
            assert!(text.parse::<Cursor>().is_err(), "{text}");
        }
    }
}
