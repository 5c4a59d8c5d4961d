//! Findings and tables for a terminal. Colour is always written, and stripped on the way out.

use owo_colors::{OwoColorize, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::escape::{shell, terminal};
use super::{Citation, Finding, Severity};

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
    let about = finding.worktree.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    let message = terminal(format!("{about}{}", finding.message));
    let mut text = format!("{}: {message}\n", label.style(style.bold()));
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
    let (mut text, mut column) = (format!("  {:<10}", label.dimmed()), INDENT - 1);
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

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn plain(text: impl std::fmt::Display) -> Self {
        Self::styled(text, Style::new())
    }

    pub fn styled(text: impl std::fmt::Display, style: Style) -> Self {
        Self { text: terminal(text), style }
    }
}

/// Aligned columns. To fit `width`, the widest column gives way first.
pub fn table(header: &[&str], rows: Vec<Vec<Cell>>, width: Option<usize>) -> String {
    const GAP: usize = 2;
    let header = header.iter().map(|name| Cell::styled(name, Style::new().bold())).collect();
    let rows: Vec<Vec<Cell>> = std::iter::once(header).chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].text.width()).max();
    let mut widths: Vec<_> = (0..rows[0].len()).filter_map(widest).collect();
    let room = width.map_or(usize::MAX, |width| width.saturating_sub(GAP * (widths.len() - 1)));
    while widths.iter().sum::<usize>() > room {
        match widths.iter_mut().max() {
            Some(widest) if *widest > 3 => *widest -= 1,
            _ => break,
        }
    }
    let mut text = String::new();
    for row in &rows {
        let mut padding = 0;
        for (cell, &width) in row.iter().zip(&widths) {
            let shown = clip(&cell.text, width);
            if !shown.is_empty() {
                text += &format!("{:padding$}{}", "", shown.style(cell.style));
                padding = 0;
            }
            padding += width.saturating_sub(shown.width()) + GAP;
        }
        text.push('\n');
    }
    text
}

fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
