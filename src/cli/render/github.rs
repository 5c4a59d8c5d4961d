//! Findings as GitHub workflow annotations.

use super::human;
use crate::base::escape::terminal;
use crate::finding::{Finding, Hint, Severity};

pub fn annotations(findings: &[Finding]) -> String {
    findings.iter().map(annotation).collect()
}

/// A command's result, if it has one besides its findings.
pub fn notice(result: &str) -> String {
    if result.is_empty() {
        return String::new();
    }
    format!("::notice title=git msd::{}\n", data(result.trim_end()))
}

fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Note => "notice",
        other => other.name(),
    };
    let mut place = String::new();
    if let Some(source) = &finding.source {
        place += &format!("file={},", property(&source.path));
        place.extend(source.line.map(|line| format!("line={line},")));
    }

    let lines = [
        Some(human::message(finding)),
        finding.record.as_ref().map(human::decided_in),
        finding.hint.as_ref().map(Hint::to_string),
    ];
    let message = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    format!("::{level} {place}title={}::{}\n", finding.code.name(), data(&message))
}

fn data(text: &str) -> String {
    terminal(text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
