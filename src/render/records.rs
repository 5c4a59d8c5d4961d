//! The records as a table or as their text, and the summary of `lint`.

use super::table::{Cell, Table};
use super::{Output, Placement, View};
use crate::base::escape::terminal;
use crate::base::wording;
use crate::commands::records;
use crate::finding::Severity;
use crate::lint::Linted;

pub fn listed(report: &records::Report, view: &View) -> Output {
    let mut output = Output::of_report(report, &report.findings);
    if let Some(text) = &report.text {
        output.text =
            text.lines().map(|line| terminal(line.replace('\t', "    ")) + "\n").collect();
    } else if report.records.is_empty() {
        output.commentary = "no records found; `git msd init` writes starter records\n".into();
    } else {
        let table =
            Table::new(["ID", "KIND", "STATUS", "DATE", "TITLE"], report.records.iter().map(cells));
        output.text = table.text(view.width);
        output.markdown = table.markdown();
    }
    output
}

fn cells(record: &records::Summary) -> Vec<Cell> {
    vec![
        Cell::plain(&record.id),
        Cell::plain(record.kind.name()),
        Cell::plain(record.status.as_ref().map(ToString::to_string).unwrap_or_default()),
        Cell::plain(record.date.as_deref().unwrap_or_default()),
        Cell::plain(record.title.as_deref().unwrap_or_default()),
    ]
}

pub fn linted(report: &Linted) -> Output {
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| {
        let found = report.findings.iter().filter(|finding| finding.severity == severity);
        wording::count(found.count(), severity.name())
    });
    let records = wording::count(report.records, "record");
    let sidecars = wording::count(report.sidecars, "sidecar");

    Output {
        commentary: format!("checked {records} and {sidecars}: {errors}, {warnings}\n"),
        answer: Some(report.answer()),
        placement: Placement::Stdout,
        ..Output::of_report(report, &report.findings)
    }
}
