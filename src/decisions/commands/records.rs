//! `records`: listing the records, those that bear on a path, and the one that a user means.

use serde::Serialize;
use serde_json::Value;

use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::base::{serialize, wording};
use crate::decisions::rules::governed::{self, GoverningReason};
use crate::finding::{Code, Finding, Result};
use crate::policy::records::{self, IssueRef, Part, Record, RecordKind, Status};
use crate::policy::{Policy, Rule, RuleSet, Rulebook};

#[derive(Default, Serialize)]
pub struct Report {
    pub records: Vec<Summary>,
    /// The whole text of the one record that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The paths that were asked about.
    #[serde(skip)]
    pub paths: Vec<RepoPath>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Summary {
    pub id: String,
    #[serde(serialize_with = "serialize::text")]
    pub path: RepoPath,
    pub kind: RecordKind,
    pub title: Option<String>,
    pub status: Option<Status>,
    pub date: Option<String>,
    pub superseded_by: Option<String>,
    reasons: Vec<String>,
    carve_outs: Vec<String>,
    reopen: Vec<String>,
    #[serde(serialize_with = "serialize::texts")]
    prior_requests: Vec<IssueRef>,
    #[serde(flatten)]
    pub enforcement: Option<Enforcement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<GoverningReason>,
}

/// What a record's sidecar says.
#[derive(Default, Serialize)]
pub struct Enforcement {
    pub sidecar: Option<String>,
    pub governs: Vec<String>,
    pub rules: Vec<StatedRule>,
}

#[derive(Serialize)]
pub struct StatedRule {
    /// `forbid` or `require`.
    kind: &'static str,
    /// The sidecar's keys as they are written.
    #[serde(flatten)]
    keys: Value,
    #[serde(skip)]
    pub rule: Rule,
}

impl Enforcement {
    fn of(rules: &RuleSet) -> Self {
        let written = rules.document.text.parse::<toml::Table>().unwrap_or_default();
        let tables = ["forbid", "require"].into_iter().flat_map(|kind| {
            let tables = written.get(kind).and_then(toml::Value::as_array).into_iter().flatten();
            tables.map(move |table| (kind, serde_json::to_value(table).unwrap_or_default()))
        });

        let stated = tables.zip(rules.rules.clone()).map(|((kind, keys), rule)| StatedRule {
            kind,
            keys,
            rule,
        });
        Self {
            sidecar: Some(rules.path.to_string()),
            governs: rules.sidecar.governs.iter().map(ToString::to_string).collect(),
            rules: stated.collect(),
        }
    }
}

impl Summary {
    fn of(record: &Record, book: &Rulebook) -> Self {
        let texts = |part| record.texts(part).into_iter().map(String::from).collect();
        Self {
            id: record.id.clone(),
            path: record.path.clone(),
            kind: record.kind,
            title: record.title.as_ref().map(|title| title.text.clone()),
            status: record.status.clone(),
            date: record.date.clone(),
            superseded_by: record.superseded_by.clone(),
            reasons: texts(Part::Reason),
            carve_outs: texts(Part::CarveOut),
            reopen: texts(Part::Reopen),
            prior_requests: record.requests.clone(),
            enforcement: book.of_record(&record.path).map(Enforcement::of),
            because: None,
        }
    }
}

/// With `looks_further`, folders that seem to hold more records are named.
pub fn list(policy: &Policy, looks_further: bool) -> Result<Report> {
    let collection = policy.records()?;
    let (records, mut findings) = collection.read_all()?;
    let book = policy.rulebook()?;

    if looks_further && (records.is_empty() || policy.named_folders(RecordKind::Decision).is_none())
    {
        findings.extend(unlisted(&collection)?);
    }
    let records = records.iter().map(|record| Summary::of(record, book)).collect();
    Ok(Report { records, findings, ..Report::default() })
}

/// The note on the folders that seem to hold records, and are not read.
pub fn unlisted(collection: &records::Collection) -> Result<Option<Finding>> {
    let likely = records::likely_folders(collection)?;
    let paths: Vec<_> = likely.iter().map(|folder| folder.name()).collect();
    if paths.is_empty() {
        return Ok(None);
    }

    // Either flag replaces the usual folders.
    let read = collection.folders.iter().filter(|folder| {
        folder.kind == RecordKind::Decision && !folder.path.text().ends_with("/lessons")
    });
    let all: Vec<_> = read.map(|folder| folder.path.to_string()).chain(paths.clone()).collect();
    let flags =
        |flag: &str| all.iter().map(|path| format!(" {flag} {}", shell(path))).collect::<String>();
    let message =
        format!("there seem to be records in {}, which are not read", wording::list(&paths));
    let hint = format!(
        "from the root, `git msd records{}` reads them; `git msd init{}`, or `decisions` in msd.toml, takes them up",
        flags("--dir"),
        flags("--decisions")
    );
    Ok(Some(Finding::note(Code::UnlistedRecords, message).hint(hint)))
}

/// The records in force that bear on any of the paths, each with the rules that do.
pub fn bearing_on(policy: &Policy, paths: Vec<RepoPath>) -> Result<Report> {
    let (records, mut findings) = policy.records()?.read_all()?;
    let book = policy.rulebook()?;

    // A broken sidecar may be the one that governs the path.
    findings.extend(book.problems.clone());

    let paired = records.iter().map(|record| (record, book.of_record(&record.path)));
    let records = governed::by(paired, &paths)
        .into_iter()
        .map(|found| Summary { because: Some(found.because), ..Summary::of(found.record, book) });
    Ok(Report { records: records.collect(), text: None, paths, findings })
}

/// Among the repository's own records, and then the built-in ones.
pub fn show(repo_policy: &Policy, id: &str) -> Result<Report> {
    let (policy, record) = match repo_policy.records()?.find(id) {
        // A number means the repository's own series only.
        Err(error) if error.has(Code::NotFound) && records::Number::alone(id).is_none() => {
            let built_in = Policy::built_in();
            (built_in, built_in.records()?.find(id).map_err(|_| error)?)
        }
        found => (repo_policy, found?),
    };

    let book = policy.rulebook()?;
    let mut summary = Summary::of(&record, book);
    summary.enforcement.get_or_insert_default();

    let sidecar = record.path.with_extension("toml").to_string();
    let is_its_own =
        |problem: &&Finding| problem.source.as_ref().is_some_and(|source| source.path == sidecar);
    Ok(Report {
        records: vec![summary],
        text: records::read_document_at(&policy.files, &record.path)?,
        paths: Vec::new(),
        findings: book
            .problems
            .iter()
            .filter(is_its_own)
            .cloned()
            .map(Finding::into_warning)
            .collect(),
    })
}
