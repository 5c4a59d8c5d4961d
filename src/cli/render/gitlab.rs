//! Findings as a GitLab Code Quality report.

use serde_json::{Value, json};

use super::fingerprint::{self, Located};
use crate::finding::{Finding, Severity};

pub fn render(findings: &[Finding]) -> String {
    super::json::print(&fingerprint::locate(findings).iter().map(issue).collect())
}

fn issue(located: &Located<'_>) -> Value {
    let severity = match located.finding.severity {
        Severity::Error => "major",
        Severity::Warning => "minor",
        Severity::Note => "info",
    };

    json!({
        "description": located.text,
        "check_name": located.check,
        "fingerprint": located.fingerprint,
        "severity": severity,
        "location": {"path": located.path, "lines": {"begin": located.line}},
    })
}
