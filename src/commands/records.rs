//! `records`: listing the records, and finding the one that a user means.

use serde::Serialize;

use crate::base::limits::DOCUMENT_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{serialize, wording};
use crate::finding::{Code, Finding, Result};
use crate::policy::{self, Policy};
use crate::records::{self, IssueRef, Part, Record, RecordKind, Status};

#[derive(Serialize)]
pub struct Report {
    pub records: Vec<Summary>,
    /// The whole text of the one record that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Summary {
    pub id: String,
    path: String,
    pub kind: RecordKind,
    pub title: Option<String>,
    pub status: Option<Status>,
    pub date: Option<String>,
    superseded_by: Option<String>,
    reasons: Vec<String>,
    carve_outs: Vec<String>,
    reopen: Vec<String>,
    #[serde(serialize_with = "serialize::texts")]
    prior_requests: Vec<IssueRef>,
}

impl Summary {
    fn of(record: Record) -> Self {
        let texts = |part| record.texts(part).into_iter().map(String::from).collect();
        Self {
            reasons: texts(Part::Reason),
            carve_outs: texts(Part::CarveOut),
            reopen: texts(Part::Reopen),
            id: record.id,
            path: record.path.to_string(),
            kind: record.kind,
            title: record.title.map(|title| title.text),
            status: record.status,
            date: record.date,
            superseded_by: record.superseded_by,
            prior_requests: record.requests,
        }
    }
}

pub fn list(policy: &Policy) -> Result<Report> {
    let (records, findings) = records::read_all(&policy.files, policy.folders()?)?;
    Ok(Report { records: records.into_iter().map(Summary::of).collect(), text: None, findings })
}

/// By its file stem, its number or its path; among the repository's own, and then the built-in ones.
pub fn show(own: &Policy, id: &str) -> Result<Report> {
    let mut known = Vec::new();

    // A number means the repository's own series only.
    for (policy, number) in [(own, records::bare_number(id)), (Policy::built_in(), None)] {
        let mut files = records::files_in(&policy.files, policy.folders()?)?;
        files.retain(|(item, _)| records::is_record_file(&item.path));
        known.extend(files.iter().map(|(item, _)| item.path.stem()));
        files.retain(|(item, _)| is_meant(&item.path, id, number));

        match &files[..] {
            [] => {}
            [(item, kind)] => {
                return Ok(Report {
                    records: vec![Summary::of(Record::read(&policy.files, item, *kind)?)],
                    text: Some(policy.files.read(item, DOCUMENT_BYTES)?),
                    findings: Vec::new(),
                });
            }
            several => {
                let paths = wording::list(several.iter().map(|(item, _)| &item.path));
                let finding =
                    Finding::error(Code::NotFound, format!("`{id}` could be any of {paths}"));
                return Err(finding.hint("give its path").into());
            }
        }
    }

    let hint = policy::suggestion(id, known.iter().map(String::as_str));
    let hint = hint.unwrap_or("`git msd records` lists them".into());
    Err(Finding::error(Code::NotFound, format!("there is no record `{id}`")).hint(hint).into())
}

fn is_meant(path: &RepoPath, id: &str, number: Option<u32>) -> bool {
    let stem = path.stem();
    stem.eq_ignore_ascii_case(id)
        || path.text() == id
        || path.name() == id
        || number.is_some() && records::number_of(&stem) == number
}
