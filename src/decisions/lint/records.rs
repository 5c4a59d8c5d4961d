//! What is odd in the Markdown records. People's prose is read leniently, so most of it only warns.

use std::collections::{HashMap, HashSet};

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::wording::count;
use crate::finding::Result;
use crate::finding::{Code, Finding, Severity, Source};
use crate::git::Item;
use crate::policy::records::likely_sidecars;
use crate::policy::records::{Part, Record, RecordKind, Status};
use crate::policy::{Policy, Rulebook};

pub fn oddities(records: &[Record], book: &Rulebook) -> Vec<Finding> {
    let mut findings = duplicates(records);
    for record in records {
        let at_status = Source::new(&record.path, record.status_line.unwrap_or(1));
        if record.title.is_none() {
            findings.push(
                Finding::warning(Code::OddRecord, "it has no title")
                    .at(Source::new(&record.path, 1))
                    .hint("start it with a `# ` heading"),
            );
        }
        if let (Some(Status::Other(word)), RecordKind::Decision) = (&record.status, record.kind) {
            let finding = Finding::warning(
                Code::OddRecord,
                format!("its status `{word}` is none of the usual ones, so it stays in force"),
            );
            findings.push(finding.at(at_status.clone()).hint(
    "write proposed, accepted, rejected, deprecated, superseded or withdrawn, or map the word to one of them under [records.statuses] in msd.toml",
));
        }
        if record.status.is_none() && record.status_line.is_some() {
            let message = "it lists statuses and picks none, so it stays in force";
            findings.push(Finding::note(Code::OddRecord, message).at(at_status.clone()));
        }

        findings.extend(unanswered_supersessions(record, records, book));
        findings.extend(supersession(record, records).map(|finding| finding.at(at_status)));
    }

    let by_path: HashMap<_, _> = records.iter().map(|record| (&record.path, record)).collect();
    for rules in &book.all {
        let Some(item) = &rules.record else {
            let finding = Finding::error(
                Code::OrphanSidecar,
                format!("there is no record {}.md beside it", rules.path.stem()),
            );
            findings.push(
                finding
                    .at(Source::new(&rules.path, 1))
                    .hint("write the record, or remove the sidecar"),
            );
            continue;
        };
        let written: Vec<_> = by_path
            .get(&item.path)
            .filter(|record| record.is_in_force())
            .into_iter()
            .flat_map(|record| record.parts(Part::Reopen))
            .collect();
        let stated = rules.sidecar.reopen.criteria.len();
        if let Some(first) = written.get(stated) {
            let message = format!(
                "it has {} for re-opening, and its sidecar has {stated}",
                count(written.len(), "condition")
            );
            let finding = Finding::warning(Code::MissingCriteria, message)
                .at(Source::new(&item.path, first.line));
            findings
                .push(finding.hint(format!("add each to {} as [[reopen.criteria]]", rules.path)));
        }
    }

    findings
}

/// Makes notes of the warnings about records that are read by a guess or in a rarer form, where
/// the oddity may well lie in the reading. `--strict` then passes.
pub fn soften_for_unusual(findings: &mut [Finding], records: &[Record], policy: &Policy) {
    let unusual = records.iter().filter(|record| !record.has_usual_form);
    let unusual: HashSet<_> = unusual.map(|record| &record.path).collect();

    for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Warning) {
        let path = finding.source.as_ref().map(|source| RepoPath::new(&source.path));
        if path.is_some_and(|path| unusual.contains(&path) || policy.is_guessed_record(&path)) {
            finding.severity = Severity::Note;
        }
    }
}

/// The sidecars with rules that lie beside records which the policy does not read.
pub fn unread_sidecars(policy: &Policy) -> Result<Vec<Finding>> {
    let book = policy.rulebook()?;
    let has_new_rules = |item: &Item| {
        let text = policy.files.read(item, SETTINGS_BYTES).unwrap_or_default();
        let table: toml::Table = text.parse().unwrap_or_default();
        let rules = ["forbid", "require"].iter().filter_map(|key| table.get(*key)?.as_array());
        let mut ids = rules.flatten().filter_map(|rule| rule.get("id")?.as_str());
        // A site generator may have copied a sidecar that is read.
        ids.any(|id| {
            !book.all.iter().any(|read| {
                read.path.name() == item.path.name() && read.rules.iter().any(|rule| rule.id == id)
            })
        })
    };
    let refusal = |item: Item| {
        let message = "its rules are not applied, since the policy does not read its folder";
        let folder = item.path.parent();
        let place = if folder.bytes().is_empty() { item.path.with_extension("md") } else { folder };
        Finding::error(Code::OrphanSidecar, message)
            .at(Source::new(&item.path, 1))
            .hint(format!("add {place} under [records] in msd.toml"))
    };

    let mut unread = likely_sidecars(&policy.records()?)?;
    unread
        .retain(|item| book.all.iter().all(|rules| rules.path != item.path) && has_new_rules(item));
    Ok(unread.into_iter().map(refusal).collect())
}

fn duplicates(records: &[Record]) -> Vec<Finding> {
    let mut numbers = HashMap::new();
    let mut ids = HashMap::new();
    let clash = |record| {
        let record: &Record = record;
        // Each folder, and each prefix, may count on its own.
        let number = record.number();
        let same_number = number.as_ref().and_then(|number| {
            numbers.insert((series_folder(record), number.series(), number.value), record)
        });
        let (what, other) = same_number.map(|other| ("number", other)).or(ids
            .insert((&record.id, number.as_ref().map(|_| series_folder(record))), record)
            .map(|other| ("id", other)))?;

        // Teams that use a prefix often count in a way of their own.
        let is_certain = what == "id" || number.is_some_and(|number| number.is_plain());
        let finding =
            Finding::warning(Code::DuplicateNumber, format!("{} has the same {what}", other.path));
        let finding = if is_certain { finding } else { finding.with_severity(Severity::Note) };
        Some(
            finding
                .at(Source::new(&record.path, 1))
                .hint("rename the later one; `git msd records new` picks an unused number"),
        )
    };

    records.iter().filter_map(clash).collect()
}

fn series_folder(record: &Record) -> RepoPath {
    let folder = record.path.parent();
    if folder.name() == record.id { folder.parent() } else { folder }
}

/// The records that this one says it supersedes, and that do not say so themselves.
fn unanswered_supersessions(record: &Record, records: &[Record], book: &Rulebook) -> Vec<Finding> {
    let named = record.supersedes.iter().filter_map(|name| record.named(name, records));
    let in_force =
        named.filter(|old| record.is_decided() && old.is_in_force() && old.path != record.path);

    let remark = |old: &Record| {
        let has_rules = book
            .all
            .iter()
            .any(|rule_set| rule_set.citation == old.citation() && !rule_set.rules.is_empty());
        let rules = if has_rules { ", and its rules still bind" } else { "" };
        let message = format!(
            "{} says that it supersedes this record, which is still in force{rules}",
            record.id
        );
        Finding::note(Code::BadSupersession, message)
            .with_severity(if has_rules { Severity::Warning } else { Severity::Note })
            .at(Source::new(&old.path, old.status_line.unwrap_or(1)))
            .hint(format!("make its status `Superseded by {}`", record.id))
    };
    in_force.map(remark).collect()
}

fn supersession(record: &Record, records: &[Record]) -> Option<Finding> {
    let successor = |record: &Record| record.named(record.superseded_by.as_ref()?, records);

    let Some(name) = &record.superseded_by else {
        return (record.status == Some(Status::Superseded)).then(|| {
            Finding::warning(Code::BadSupersession, "it is superseded, but does not say by what")
        });
    };
    let Some(next) = successor(record) else {
        return Some(Finding::warning(
            Code::BadSupersession,
            format!("it is superseded by {name}, which is no record here"),
        ));
    };

    let mut chain =
        std::iter::successors(Some(next), |record| successor(record)).take(records.len().min(64));
    chain.any(|later| later.path == record.path && later.id == record.id).then(|| {
        Finding::error(
            Code::BadSupersession,
            format!(
                "it is superseded by {}, which leads back to it, so none of them is in force",
                next.id
            ),
        )
    })
}
