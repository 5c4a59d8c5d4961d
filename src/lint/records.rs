//! What is odd in the Markdown records. People's prose is read leniently, so most of it only warns.

use std::collections::HashMap;

use crate::base::wording::count;
use crate::finding::{Code, Finding, Source};
use crate::policy::Rulebook;
use crate::records::{Part, Record, RecordKind, Status};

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
                "the usual ones are proposed, accepted, rejected, deprecated and superseded",
            ));
        }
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

fn duplicates(records: &[Record]) -> Vec<Finding> {
    let mut numbers = HashMap::new();
    let mut ids = HashMap::new();
    let clash = |record| {
        let record: &Record = record;
        // Each folder may count on its own.
        let same_number = record
            .number()
            .and_then(|number| numbers.insert((record.path.parent(), number), record));
        let (what, other) = same_number
            .map(|other| ("number", other))
            .or(ids.insert(&record.id, record).map(|other| ("id", other)))?;
        let finding =
            Finding::warning(Code::DuplicateNumber, format!("{} has the same {what}", other.path));
        Some(
            finding
                .at(Source::new(&record.path, 1))
                .hint("rename the later one; `git msd records new` picks an unused number"),
        )
    };

    records.iter().filter_map(clash).collect()
}

fn supersession(record: &Record, records: &[Record]) -> Option<Finding> {
    let successor = |record: &Record| {
        let name = record.superseded_by.as_ref()?;
        records
            .iter()
            .filter(|other| other.answers_to(name))
            .max_by_key(|other| other.path.parent() == record.path.parent())
    };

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
    chain.any(|later| later.path == record.path).then(|| {
        Finding::error(
            Code::BadSupersession,
            format!(
                "it is superseded by {}, which leads back to it, so none of them is in force",
                next.id
            ),
        )
    })
}
