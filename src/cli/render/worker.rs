//! What `check` and `align` print. Scripts and prompts read these lines.

use serde_json::json;

use super::Output;
use crate::base::escape::terminal;
use crate::base::wording;
use crate::finding::Severity;
use crate::task::store::ReportKind;
use crate::work::commands::{align, check, report, shelve};
use crate::work::worktree::problems;

pub fn checked(report: &check::Report) -> Output {
    let place = problems::place(report.branch.as_ref());
    let line = terminal(format!("ok: {} {place}, base {}", report.role, report.base_name));
    Output { text: line + "\n", ..Output::of_report(report, &report.findings) }
}

/// Adds the line that a prompt tells its agent to look for.
pub fn mark_failed_check(output: &mut Output) {
    if let Some(first) = output.first_error() {
        output.commentary = format!("FATAL: {}\n", terminal(&first.message));
    }
}

pub fn aligned(report: &align::Report) -> Output {
    let key = if report.aligned { "aligned" } else { "would-align" };
    let text = format!("{key}=true\nhead={}\n", report.head);
    Output { text, ..Output::of_report(report, &report.findings) }
}

pub fn mark_failed_align(output: &mut Output) {
    if let Some(first) = output.first_error() {
        let reason = first.code.name();
        output.text = format!("aligned=false\nreason={reason}\n");
        output.fields = json!({"aligned": false, "reason": reason});
    }
}

pub fn reported(report: &report::Report) -> Output {
    let has_warnings = report.findings.iter().any(|finding| finding.severity == Severity::Warning);
    let (kind, next) = match report.report.kind {
        ReportKind::Done if has_warnings => ("done", "a later commit or edit withdraws that"),
        ReportKind::Done => ("done", "it is ready to land; a later commit or edit withdraws that"),
        ReportKind::Stuck => ("stuck", "stop here; the owner sees it in `git msd status`"),
    };
    let text = format!("reported {kind} for {}: {next}\n", terminal(&report.name));
    Output { text, ..Output::of_report(report, &report.findings) }
}

pub fn shelved(report: &shelve::Report) -> Output {
    let text = match &report.paths[..] {
        [] => "there are no edits to shelve\n".into(),
        paths => format!(
            "shelved {}; `git msd shelve --back` brings that back\n",
            terminal(wording::list(paths))
        ),
    };
    Output { text, ..Output::of_report(report, &report.findings) }
}

pub fn unshelved(report: &shelve::Report) -> Output {
    let paths = if report.paths.is_empty() {
        "nothing that HEAD lacks".into()
    } else {
        wording::list(&report.paths)
    };
    let text = format!("brought back {}; {} left on the shelf\n", terminal(paths), report.shelved);
    Output { text, ..Output::of_report(report, &report.findings) }
}
