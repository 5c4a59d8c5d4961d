//! Findings as a Markdown list, for a reply or a step summary.

use super::human;
use crate::base::escape::{markdown, markdown_with_code};
use crate::finding::{Finding, Hint};

/// A block that shows the text as it is, whatever fences that holds.
pub fn verbatim(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n\n", text.trim_end())
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut text = String::new();
    for finding in findings {
        let place = finding.source.as_ref().map(|source| format!(" ({})", markdown(source)));
        text += &format!(
            "- **{}** `{}`{}: {}\n",
            finding.severity.name(),
            finding.code.name(),
            place.unwrap_or_default(),
            markdown_with_code(human::message(finding))
        );
        let record = finding.record.as_ref().map(human::decided_in);
        for line in record.into_iter().chain(finding.hint.as_ref().map(Hint::to_string)) {
            text += &format!("  - {}\n", markdown_with_code(line));
        }
    }

    text
}
