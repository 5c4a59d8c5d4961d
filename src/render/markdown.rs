//! Findings as a Markdown list, for a reply or a step summary.

use super::human;
use crate::base::escape::markdown;
use crate::finding::Finding;

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut text = String::new();
    for finding in findings {
        let place = finding.source.as_ref().map(|source| format!(" ({})", markdown(source)));
        text += &format!(
            "- **{}** `{}`{}: {}\n",
            finding.severity.name(),
            finding.code.name(),
            place.unwrap_or_default(),
            markdown(&finding.message)
        );
        let record = finding.record.as_ref().map(human::decided_in);
        for line in record.iter().chain(&finding.hint) {
            text += &format!("  - {}\n", markdown(line));
        }
    }

    text
}
