//! Keeping users' text as text in a terminal, a CI log, a shell command and a Markdown page.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::wording;

/// Controls, and the characters that reorder or break a line unseen.
fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// One line that cannot move the cursor, and that a CI runner does not take for a command.
pub fn terminal(text: impl Display) -> String {
    let mut safe = String::new();
    for c in text.to_string().chars() {
        if is_hidden(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    // GitHub's runner obeys `##[` anywhere in a line, and `::` at its start.
    let safe = safe.replace("##[", "##\\[");
    if safe.trim_start().starts_with("::") { safe.replacen("::", "\\::", 1) } else { safe }
}

/// Someone else's lines, as a quotation in a terminal or in a model's context. None of them can pass
/// for a line of ours, or close the tag that a host puts around a hook's text.
pub fn quotation<'t>(lines: impl IntoIterator<Item = &'t str>) -> String {
    let quote = |line: &str| format!("> {}", for_model(line)).trim_end().to_owned();
    lines.into_iter().map(quote).collect::<Vec<_>>().join("\n")
}

/// As [`terminal`], for a line that a model reads.
pub fn for_model(line: &str) -> String {
    let safe = terminal(line.replace('\t', "    "));
    ["system-reminder", "hook_context"]
        .iter()
        .fold(safe, |safe, tag| safe.replace(&format!("{tag}>"), &format!("{tag}\\>")))
}

/// One word of a POSIX shell command.
pub fn shell(word: impl Display) -> String {
    let word = word.to_string();
    let plain = |c: char| c.is_alphanumeric() || "-_./:@+,=".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word;
    }
    if !word.chars().any(is_hidden) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }

    let escape = |c: char| match c {
        '\'' | '\\' => format!("\\{c}"),
        _ if is_hidden(c) => c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
        _ => c.to_string(),
    };
    format!("$'{}'", word.chars().map(escape).collect::<String>())
}

/// Inline Markdown that renders as the text itself: no markup, HTML, link or mention.
pub fn markdown(text: impl Display) -> String {
    let mut safe = String::new();
    for c in terminal(wording::one_line(&text.to_string())).chars() {
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // GitHub finds mentions and issue links after it has undone escapes.
            '@' | '#' => safe.extend([c, '\u{200B}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe.replace("://", ":\u{200B}//").replace("www.", "www\u{200B}.").replace("::", ":\u{200B}:")
}

/// Text for a line of a Markdown file that people go on to edit.
pub fn markup(text: &str) -> String {
    let line = wording::one_line(&text.replace(is_hidden, " "));
    let escaped = |c: char| "\\`*_[]<>&#|~".contains(c).then_some('\\').into_iter().chain([c]);
    line.chars().flat_map(escaped).collect()
}

/// As [`markup`], for an AsciiDoc file. Only macros and passages marked as raw can bring in more than emphasis.
pub fn asciidoc(text: &str) -> String {
    let line = wording::one_line(&text.replace(is_hidden, " "));
    line.replace('[', "(")
        .replace(']', ")")
        .replace("++", "+ +")
        .replace("++", "+ +")
        .replace('{', "\\{")
}

/// A path as the target of a link.
pub fn uri(path: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, ENCODED).to_string()
}

/// As [`markdown`], for a text whose pairs of backticks mark code. Nothing in a code span is markup,
/// but not every forge agrees, so what could be a mention, a tag or a link is escaped instead.
pub fn markdown_with_code(text: impl Display) -> String {
    let text = wording::one_line(&text.to_string());
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return markdown(text);
    }

    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 1 && !["@", "<", "://", "]("].iter().any(|sign| piece.contains(sign)) {
            return format!("`{}`", terminal(piece));
        }
        let space = |has_one: bool| if has_one { " " } else { "" };
        match piece.trim() {
            "" => piece.to_owned(),
            words => [space(piece.starts_with(' ')), &markdown(words), space(piece.ends_with(' '))]
                .concat(),
        }
    };
    text.split('`').enumerate().map(piece).collect()
}
