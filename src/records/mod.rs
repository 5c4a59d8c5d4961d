//! Decision records and out-of-scope records, read leniently as people write them.

mod discover;
mod parse;
mod request;
mod sections;
mod status;

use serde::Serialize;

use crate::base::limits::DOCUMENT_BYTES;
use crate::base::parallel;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Files, Item};

pub use discover::{FOLDER_HINTS, Folder, files_in, is_record_file, usual_folders, usual_paths};
pub use request::IssueRef;
pub use status::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum RecordKind {
    Decision,
    OutOfScope,
}

impl RecordKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Decision => "decision",
            Self::OutOfScope => "out-of-scope",
        }
    }
}

/// What a passage does in its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// What was asked for.
    Summary,
    /// Why not.
    Reason,
    /// Something that is left open.
    CarveOut,
    /// One re-open criterion.
    Reopen,
    /// An earlier request for the same thing.
    Request,
    Other,
}

#[derive(Clone, Debug)]
pub struct Passage {
    pub part: Part,
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct Record {
    /// The file stem.
    pub id: String,
    pub path: RepoPath,
    pub kind: RecordKind,
    pub title: Option<Passage>,
    pub status: Option<Status>,
    pub status_line: Option<usize>,
    pub date: Option<String>,
    /// As the record names it: a file stem, a number or a title.
    pub superseded_by: Option<String>,
    pub passages: Vec<Passage>,
    /// The issues and pull requests that it turned down.
    pub requests: Vec<IssueRef>,
}

impl Record {
    pub fn read(files: &Files, item: &Item, kind: RecordKind) -> Result<Self> {
        Ok(parse::record(&item.path, kind, &files.read(item, DOCUMENT_BYTES)?))
    }

    pub fn heading(&self) -> &str {
        self.title.as_ref().map_or(&self.id, |title| &title.text)
    }

    pub fn parts(&self, part: Part) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(move |passage| passage.part == part)
    }

    pub fn texts(&self, part: Part) -> Vec<&str> {
        self.parts(part).map(|passage| passage.text.as_str()).collect()
    }

    /// Superseded and deprecated records enforce nothing.
    pub fn is_in_force(&self) -> bool {
        !matches!(self.status, Some(Status::Superseded | Status::Deprecated))
    }

    /// Whether it turns something down.
    pub fn rejects(&self) -> bool {
        self.kind == RecordKind::OutOfScope || self.status == Some(Status::Rejected)
    }

    pub fn number(&self) -> Option<u32> {
        number_of(&self.id)
    }

    /// Whether this is the record that another means by `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        self.id.eq_ignore_ascii_case(name)
            || self.heading().eq_ignore_ascii_case(name)
            || bare_number(name).is_some_and(|number| Some(number) == self.number())
    }
}

/// The number in `0007-title` or `adr-7`. A name that starts with a date has none.
pub fn number_of(stem: &str) -> Option<u32> {
    let stem = stem.to_lowercase();
    let rest = stem.strip_prefix("adr").unwrap_or(&stem).trim_start_matches(['-', '_', ' ', '#']);
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    let is_date =
        digits.len() >= 8 || parse::iso_date(rest).is_some_and(|date| rest.starts_with(date));
    let ends_word = !rest[digits.len()..].starts_with(char::is_alphabetic);
    digits.parse().ok().filter(|_| !is_date && ends_word)
}

/// The number in a name that is nothing else, such as `7` or `ADR-007`.
pub fn bare_number(name: &str) -> Option<u32> {
    number_of(name)
        .filter(|_| !name.to_lowercase().trim_start_matches("adr").contains(char::is_alphabetic))
}

/// Every record in the folders, and a finding for each file that cannot be read.
pub fn read_all(files: &Files, folders: &[Folder]) -> Result<(Vec<Record>, Vec<Finding>)> {
    let mut found = discover::files_in(files, folders)?;
    let passed_over = found.iter().filter(|(item, _)| discover::is_unsupported_record(&item.path)).map(|(item, _)| {
let message = "it looks like a record, but only Markdown and text files with names of their own are read";
Finding::warning(Code::Unreadable, message).in_file(&item.path)
});
    let mut records = Vec::new();
    let mut unreadable = passed_over.collect::<Vec<_>>();

    found.retain(|(item, _)| is_record_file(&item.path));
    for read in parallel::map(&found, |(item, kind)| Record::read(files, item, *kind)) {
        match read {
            Ok(record) => records.push(record),
            Err(error) => unreadable.extend(error.findings()),
        }
    }
    Ok((records, unreadable))
}
