//! Version 1's notes. A worker's events began as notes, and the owner's next command copied them to the log.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::values::{self, get};
use crate::git::Oid;
use crate::task::store::{Author, Event, EventKind, Note, NoteKind};

const NOTES: &str = "msd-notes.jsonl";
/// Where 0.2.0 kept the last report, and the last commit that had failed the gate.
const REPORT: &str = "msd-report.json";
const FAILURE: &str = "msd-failed.json";

/// In a worktree's git directory.
pub const FILES: [&str; 3] = [NOTES, REPORT, FAILURE];

pub struct Found {
    pub notes: Vec<Note>,
    /// The events that the log lacks, with no name or task.
    pub unlogged: Vec<Event>,
}

pub fn read(git_dir: &Path) -> Found {
    let lines = values::read_lines(&git_dir.join(NOTES));
    let marks = lines.iter().filter(|(_, note)| note["kind"] == "logged");
    let logged = marks.filter_map(|(_, note)| note["offset"].as_u64()).max().unwrap_or(0);
    let unlogged =
        lines.iter().filter(|(end, _)| *end > logged).filter_map(|(_, note)| event_of(note));

    // The kinds that version 2 lacks were there only for the log.
    let notes = lines.iter().filter_map(|(_, note)| Note::deserialize(note).ok());
    let older = [report_in(git_dir), failure_in(git_dir)].into_iter().flatten();
    Found { notes: older.chain(notes).collect(), unlogged: unlogged.collect() }
}

/// Its id is the same in every conversion, since it says whether an agent has been told of the note.
fn untimed(id: &str, note: Note) -> Note {
    Note { id: id.to_owned(), time: Timestamp::UNIX_EPOCH, ..note }
}

fn report_in(git_dir: &Path) -> Option<Note> {
    let report = values::read_version_1(&git_dir.join(REPORT))?;
    let kind = if report["kind"] == "done" { NoteKind::Done } else { NoteKind::Stuck };
    let (tip, text) = (get(&report, "tip").ok()?, get(&report, "note").ok()?);
    Some(untimed(REPORT, Note::new(Author::Worker, kind, tip, text)))
}

fn failure_in(git_dir: &Path) -> Option<Note> {
    let tip = get(&values::read_version_1(&git_dir.join(FAILURE))?, "tip").ok()?;
    Some(untimed(FAILURE, Note::new(Author::Gate, NoteKind::Failed, tip, None)))
}

fn event_of(note: &Value) -> Option<Event> {
    let tip: Oid = get(note, "tip").ok()?;
    let text = note["text"].as_str();
    let said = |word: &str| text.map_or(word.to_owned(), |text| format!("{word}: {text}"));

    let (kind, detail) = match (note["author"].as_str()?, note["kind"].as_str()?) {
        ("queue", "started") => (EventKind::Started, text?.to_owned()),
        ("queue", "exited") => (EventKind::Exited, text?.to_owned()),
        ("queue", "stuck") => (EventKind::Stuck, text?.to_owned()),
        ("queue", "failed") => (EventKind::Returned, text?.to_owned()),
        ("worker", word @ ("done" | "stuck")) => (EventKind::Reported, said(word)),
        ("worker", "aligned") => (EventKind::Aligned, format!("to {}", tip.short())),
        ("worker", "shelved") => (EventKind::Shelved, text?.to_owned()),
        _ => return None,
    };
    Some(Event {
        id: get(note, "id").ok()?,
        time: Timestamp::from_microsecond(note["time"].as_i64()?).ok()?,
        ..Event::new(kind, "", Some(tip), &detail)
    })
}
