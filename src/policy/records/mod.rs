//! Decision records and out-of-scope records, read leniently as people write them.

pub mod amend;
mod collection;
mod discover;
mod likely;
mod log;
mod markup;
mod mentions;
mod metadata;
mod naming;
mod parse;
mod request;
mod sections;
mod statement;
mod status;
mod text;

use serde::Serialize;

use crate::base::markdown::BlockKind;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::Citation;

pub use collection::Collection;
pub use discover::{FOLDER_HINTS, Folder, is_in_guessed_place, usual_folders, usual_paths};
pub use likely::{Likely, likely_folders, likely_sidecars};
pub use naming::{
    IMPORTED, Number, id_of, import_of, is_document, is_record_file, iso_date, qualified,
};
pub use request::IssueRef;
pub use status::{Status, Vocabulary};
pub use text::{read_document, read_document_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RecordKind {
    Decision,
    OutOfScope,
}

impl RecordKind {
    pub const ALL: [Self; 2] = [Self::Decision, Self::OutOfScope];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The kind's key under `[records]` in msd.toml.
    pub fn key(self) -> &'static str {
        match self {
            Self::Decision => "decisions",
            Self::OutOfScope => "out_of_scope",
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
    pub kind: BlockKind,
    pub text: String,
    pub line: usize,
}

/// How the heading begins that `records reopen` adds to a record.
pub const REOPENED: &str = "Re-opened on";

#[derive(Clone, Debug)]
pub struct Record {
    /// The file stem; for an index file, the name of its folder. An import's name comes before it.
    pub id: String,
    pub path: RepoPath,
    pub kind: RecordKind,
    pub title: Option<Passage>,
    pub status: Option<Status>,
    /// Set too where the record lists the possible statuses, and picks none.
    pub status_line: Option<usize>,
    pub date: Option<String>,
    /// As the record names it: a file stem, a number or a title.
    pub superseded_by: Option<String>,
    /// The records that this one says it replaces as a whole, named in the same way.
    pub supersedes: Vec<String>,
    pub passages: Vec<Passage>,
    /// The issues and pull requests that it turned down.
    pub requests: Vec<IssueRef>,
    /// Whether the record is a Markdown file of its own, whose status, if any, is labelled in English.
    pub has_usual_form: bool,
    /// The record's words and link targets that look like paths.
    mentions: Vec<String>,
}

impl Record {
    pub fn heading(&self) -> &str {
        self.title.as_ref().map_or(&self.id, |title| &title.text)
    }

    pub fn citation(&self) -> Citation {
        Citation { id: self.id.clone(), path: Some(self.path.to_string()) }
    }

    pub fn parts(&self, part: Part) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(move |passage| passage.part == part)
    }

    pub fn texts(&self, part: Part) -> Vec<&str> {
        self.parts(part).map(|passage| passage.text.as_str()).collect()
    }

    /// Superseded, deprecated and withdrawn records enforce nothing.
    pub fn is_in_force(&self) -> bool {
        !self.status.as_ref().is_some_and(Status::retires)
    }

    /// Whether the record is in force, and no longer only proposed.
    pub fn is_decided(&self) -> bool {
        self.is_in_force() && self.status != Some(Status::Proposed)
    }

    /// Whether the record turns something down.
    pub fn rejects(&self) -> bool {
        self.kind == RecordKind::OutOfScope || self.status == Some(Status::Rejected)
    }

    pub fn number(&self) -> Option<Number> {
        Number::in_name(self.local_id())
    }

    /// The record's id without the name of its import.
    fn local_id(&self) -> &str {
        self.without_import(&self.id).unwrap_or(&self.id)
    }

    /// `None` if the record is imported, and the name does not start with that import's.
    fn without_import<'n>(&self, name: &'n str) -> Option<&'n str> {
        let Some(import) = import_of(&self.path) else { return Some(name) };
        name.split_once(':')
            .filter(|(prefix, _)| prefix.eq_ignore_ascii_case(&import))
            .map(|(_, rest)| rest)
    }

    /// Whether the two say the same, however they are laid out.
    pub fn reads_as(&self, other: &Self) -> bool {
        let words = |record: &'_ Self| {
            wording::one_line(
                &record
                    .title
                    .iter()
                    .chain(&record.passages)
                    .map(|passage| &*passage.text)
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        };
        self.status == other.status && words(self) == words(other)
    }

    /// Whether this is the record that another means by `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        self.without_import(name).is_some_and(|name| self.answers_to_local(name))
    }

    fn answers_to_local(&self, name: &str) -> bool {
        self.local_id().eq_ignore_ascii_case(name)
            || self.heading().eq_ignore_ascii_case(name)
            || Number::alone(name)
                .zip(self.number())
                .is_some_and(|(given, number)| given.means(&number))
    }

    /// Whether the record names the file, or a folder close above it. An imported record speaks of
    /// the files of other repositories.
    pub fn mentions(&self, path: &RepoPath) -> bool {
        let path = path.text();
        self.mentions.iter().any(|mention| mentions::names(mention, &path))
            && import_of(&self.path).is_none()
    }

    /// Whether the record's text names that very file.
    pub fn names_file(&self, path: &RepoPath) -> bool {
        let path = path.text();
        let is_whole = |mention: &&String| mention.rsplit('/').next() == path.rsplit('/').next();
        self.mentions.iter().filter(is_whole).any(|mention| mentions::names(mention, &path))
    }

    /// The one of `records` that this record means by `name`; a neighbour before any other.
    pub fn named<'r>(&self, name: &str, records: &'r [Self]) -> Option<&'r Self> {
        let fitting = records.iter().filter(|other| {
            other.answers_to(name)
                || import_of(&other.path) == import_of(&self.path) && other.answers_to_local(name)
        });
        fitting.max_by_key(|other| other.path.parent() == self.path.parent())
    }
}
