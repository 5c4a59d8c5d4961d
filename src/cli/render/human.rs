//! Findings for a terminal. Colour is always written, and stripped on the way out.

use owo_colors::{OwoColorize, Style};
use unicode_width::UnicodeWidthStr;

use crate::base::escape::{shell, terminal};
use crate::base::wording;
use crate::finding::{Citation, Finding, Severity};

pub fn findings(findings: &[Finding]) -> String {
    findings.iter().map(finding).collect()
}

fn finding(finding: &Finding) -> String {
    let style = match finding.severity {
        Severity::Error => Style::new().red(),
        Severity::Warning => Style::new().yellow(),
        Severity::Note => Style::new().cyan(),
    };
    let label = format!("{}[{}]", finding.severity.name(), finding.code.name());
    let message = message(finding);
    let (words, output) = wording::split_output(&message);
    let mut text = format!("{}: {}\n", label.style(style.bold()), terminal(words));
    text.extend(output.iter().map(|line| format!("   {} {}\n", "|".blue(), terminal(line))));

    if let Some(source) = &finding.source {
        text += &format!("  {} {}\n", "-->".blue(), terminal(source));
    }

    let record = finding.record.as_ref().map(decided_in);
    let hint = finding.hint.as_ref().map(|hint| format!("help: {hint}"));
    for line in record.into_iter().chain(hint) {
        text += &format!("   {} {}\n", "=".blue(), terminal(line));
    }
    text
}

/// With the worktree that it is about, which the message itself only calls "it".
pub fn message(finding: &Finding) -> String {
    match &finding.worktree {
        Some(name) => format!("{name}: {}", finding.message),
        None => finding.message.clone(),
    }
}

pub fn decided_in(record: &Citation) -> String {
    match &record.path {
        Some(path) => format!("decided in {path}"),
        None => {
            format!("decided in a built-in record: `git msd records show {}`", shell(&record.id))
        }
    }
}

/// An indented line under a label, wrapped to `width`. `words` is escaped already, and may be styled.
pub fn labelled(label: &str, words: &str, width: Option<usize>) -> String {
    const INDENT: usize = 13;
    let mut text = format!("  {:<10}", label.dimmed());
    let mut column = INDENT - 1;
    for word in words.split(' ') {
        let length = anstream::adapter::strip_str(word).to_string().width();
        // A line that starts with `::` would be a command to a CI runner.
        if column >= INDENT
            && width.is_some_and(|width| column + 1 + length > width)
            && !word.starts_with("::")
        {
            column = INDENT - 1;
            text += &format!("\n{:column$}", "");
        }
        text += &format!(" {word}");
        column += 1 + length;
    }

    text + "\n"
}
