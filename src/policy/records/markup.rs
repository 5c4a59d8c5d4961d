//! AsciiDoc and reStructuredText as Markdown, line for line, as far as a record needs it.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::repo_path::RepoPath;

pub fn as_markdown(path: &RepoPath, text: &str) -> String {
    // Text pasted from a page has these where it seems to have spaces.
    let text = text.replace(['\u{A0}', '\u{202F}'], " ");

    if path.has_extension(&["rst"]) {
        from_rst(&text)
    } else if path.has_extension(&["adoc", "asciidoc"]) {
        from_asciidoc(&text)
    } else {
        text
    }
}

/// A documentation site may show a record that lies elsewhere through such a file.
pub fn only_includes_another(text: &str) -> bool {
    let line = text.trim();
    !line.contains('\n') && (line.starts_with(".. include::") || line.starts_with("include::"))
}

/// Whether the line is one sign over and over.
fn is_rule(line: &str, signs: &str, shortest: usize) -> bool {
    let line = line.trim_end();
    line.len() >= shortest && signs.chars().any(|sign| line.chars().all(|c| c == sign))
}

/// `:Key: value`, which both markups have.
fn field(line: &str) -> Option<String> {
    let (key, value) = line.strip_prefix(':')?.split_once(": ")?;
    (!key.contains('`')).then(|| format!("- {key}: {value}"))
}

fn from_rst(text: &str) -> String {
    const SIGNS: &str = "=-~^*#+\"'`";
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?::\w+:)?`([^`<]+?)\s*<([^>`]+)>`_*").expect("it is valid"));

    let lines: Vec<_> = text.lines().collect();
    let mut levels = Vec::new();
    let mut in_comment = false;
    let mut markdown = String::new();

    for (index, line) in lines.iter().enumerate() {
        let below = lines.get(index + 1).filter(|next| is_rule(next, SIGNS, 3));
        if !line.is_empty() && !line.starts_with(' ') {
            in_comment = (*line == ".." || line.starts_with(".. ")) && !line.contains("::");
        }

        markdown += &if in_comment || is_rule(line, SIGNS, 3) {
            String::new()
        } else if let Some(underline) = below
            && !line.trim().is_empty()
        {
            // A heading's level is the order in which its style first appears.
            let is_overlined = index > 0 && lines[index - 1] == *underline;
            let style = (underline.chars().next(), is_overlined);
            if !levels.contains(&style) {
                levels.push(style);
            }
            let level = levels.iter().take_while(|earlier| **earlier != style).count() + 1;
            format!("{} {}", "#".repeat(level.min(6)), line.trim())
        } else if line.starts_with(".. ") {
            line.split_once("::").unwrap_or_default().1.trim().into()
        } else {
            let line = field(line).unwrap_or_else(|| line.replacen("#. ", "1. ", 1));
            LINK.replace_all(&line, "[$1](<$2>)").into()
        };
        markdown.push('\n');
    }
    markdown
}

fn from_asciidoc(text: &str) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:(?:link|xref):([^\s\[]+)|(https?://[^\s\[]+))\[([^\]]*)\]")
            .expect("it is valid")
    });

    let mut fence = None;
    let mut after_lone_cell = false;
    let mut markdown = String::new();

    for line in text.lines().map(str::trim_end) {
        let signs = line.chars().take_while(|c| matches!(c, '=' | '*' | '.')).count();
        let marked = if signs > 0 { line[signs..].strip_prefix(' ') } else { None };
        let cells: Vec<_> = line.split('|').skip(1).map(str::trim).collect();

        let is_markup_only = line.starts_with("//")
            || line.starts_with("|==")
            || is_rule(line, "=*_", 4)
            || line.starts_with('[') && line.ends_with(']');

        let converted = if fence == Some(line) || fence.is_none() && is_rule(line, "-./", 4) {
            fence = fence.xor(Some(line));
            "````".into()
        } else if fence.is_some() {
            line.into()
        } else if is_markup_only {
            String::new()
        } else {
            match marked {
                Some(title) if line.starts_with('=') => format!("{} {title}", "#".repeat(signs)),
                Some(item) => format!("{}- {item}", "  ".repeat(signs - 1)),
                // A table of keys and values has a row, or each cell, on a line.
                None if line.starts_with('|') => match cells[..] {
                    [value] if std::mem::take(&mut after_lone_cell) => format!("  {value}"),
                    [key] => {
                        after_lone_cell = true;
                        format!("- {}:", key.trim_end_matches(':'))
                    }
                    _ => format!("- {}", cells.join(": ")),
                },
                None => field(line).unwrap_or_else(|| line.replacen(":: ", ": ", 1)),
            }
        };

        markdown += &LINK.replace_all(&converted, "[$3]($1$2)");
        markdown.push('\n');
    }
    markdown
}
