//! The git commands in a script or in Markdown.

use crate::base::capability::{Capabilities, Capability};
use crate::base::markdown::{self, BlockKind};
use crate::base::wording;
use crate::shell::{self, ShellContext};

pub struct QuotedCommand {
    pub line: usize,
    pub text: String,
    pub needs: Capabilities,
    /// Whether the prose around it says not to run it.
    pub is_prohibited: bool,
}

pub fn in_text(text: &str, is_prose: bool) -> Vec<QuotedCommand> {
    if is_prose { in_markdown(text) } else { in_script(text, 1) }
}

fn classify(code: &str, line: usize, is_prohibited: bool) -> Vec<QuotedCommand> {
    // A line that is past the limits could hold anything.
    let too_complex = || vec![(wording::shorten(code, 60), Capabilities::ALL)];
    let steps = shell::analyse(&without_placeholders(code), &ShellContext::default()).map_or_else(
        |_| too_complex(),
        |effects| effects.steps.into_iter().map(|step| (step.command, step.needs)).collect(),
    );
    let command = |(text, needs)| QuotedCommand { line, text, needs, is_prohibited };
    steps.into_iter().map(command).collect()
}

/// Turns `<base>` into a variable, since as shell it would be two redirections.
fn without_placeholders(code: &str) -> String {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || " -_".contains(c))
            && !name.ends_with(' ')
    };
    let mut pieces = code.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();

    pieces.fold(first, |code, piece| match piece.split_once('>') {
        Some(("file" | "files" | "path" | "paths", rest)) => format!("{code}a.file{rest}"),
        Some((name, rest)) if is_name(name) => format!("{code}${{placeholder}}{rest}"),
        _ => format!("{code}<{piece}"),
    })
}

/// Line by line, so that a fragment, a Makefile and a workflow file are read as well as a script.
fn in_script(text: &str, first_line: usize) -> Vec<QuotedCommand> {
    let mut commands = Vec::new();
    let mut joined = String::new();
    let mut start = first_line;
    for (number, line) in (first_line..).zip(text.lines().chain([""])) {
        start = if joined.is_empty() { number } else { start };
        joined += line.strip_suffix('\\').unwrap_or(line);
        if line.ends_with('\\') {
            continue;
        }
        let whole = std::mem::take(&mut joined);
        let Some(at) = whole.find("git") else { continue };
        let code = without_lead(&whole);
        let mut found = classify(code, start, false);
        if found.iter().any(|command| command.needs.has(Capability::Unknown))
            && !code.starts_with("git")
        {
            // Half a construct, such as `if …; then git reset --hard`, does not parse alone.
            let rest = whole[at..].trim_end_matches(['"', '\'', ',', ')', ']', ';', '&', '|', ' ']);
            found.extend(
                rest.split([';', '&', '|'])
                    .flat_map(|piece| classify(without_lead(piece), start, false)),
            );
        }
        commands.extend(found);
    }

    commands
}

/// Drops a prompt, a list marker, a YAML key or a keyword, and the quotes of a YAML string.
fn without_lead(line: &str) -> &str {
    const LEADS: &[&str] =
        &["$", "%", ">", "-", "RUN", "then", "do", "else", "if", "elif", "while", "{"];
    let mut code = line.trim();
    while let Some((_, rest)) =
        code.split_once(' ').filter(|(first, _)| LEADS.contains(first) || first.ends_with(':'))
    {
        code = rest.trim_start();
    }

    let unquote = |quote| {
        code.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
    };
    unquote('"').or_else(|| unquote('\'')).unwrap_or(code).trim_start_matches('@')
}

fn in_markdown(text: &str) -> Vec<QuotedCommand> {
    let mut commands = Vec::new();
    // An agent reads a prompt's comments, and the code between its tags, like the rest of it.
    let opened: Vec<_> = text
        .lines()
        .map(|line| {
            if line.trim_start().starts_with('<') {
                line.replacen('<', "‹", 1)
            } else {
                line.to_owned()
            }
        })
        .collect();

    let mut lead_in = false;
    for block in markdown::blocks(&opened.join("\n").replace("<!--", "")) {
        // "Never run these:" speaks for the list below it.
        if !matches!(block.kind, BlockKind::Item { .. }) {
            let lower = block.text.to_lowercase();
            let is_ban =
                ["prohibited ", "forbidden ", "banned "].iter().any(|word| lower.starts_with(word));
            lead_in = block.text.ends_with(':') && (is_ban || is_prohibited(&block.text));
        }
        if block.is_code() {
            commands.extend(in_script(&block.text, block.line));
            continue;
        }
        let mut offset = 0;
        let mut line = block.line;
        for (index, piece) in block.text.split('`').enumerate() {
            let before =
                |at: usize| &block.text[block.text.floor_char_boundary(at.saturating_sub(200))..at];
            if index % 2 == 1 {
                commands.extend(classify(
                    without_lead(piece),
                    line,
                    is_prohibited(before(offset)) || lead_in && offset <= 1,
                ));
            }
            for (at, _) in piece.match_indices("git ").filter(|_| index % 2 == 0) {
                let words = piece[at..]
                    .split(['\n', ',', ';', '(', ')', '"', '\'', ':'])
                    .next()
                    .unwrap_or_default()
                    .split(' ')
                    .take(6);
                let code = words.collect::<Vec<_>>().join(" ");
                let code =
                    code.split(". ").next().unwrap_or_default().trim_end_matches(['.', '!', ':']);
                let is_named = !piece[..at].ends_with(char::is_alphanumeric)
                    && !is_prohibited(before(offset + at));
                let found =
                    classify(code, line + piece[..at].matches('\n').count(), false).into_iter();
                commands.extend(
                    found.filter(|command| is_named && !command.needs.has(Capability::Unknown)),
                );
            }
            offset += piece.len() + 1;
            line += piece.matches('\n').count();
        }
    }

    commands
}

/// Whether an instruction is a prohibition, from the text that comes before it. That waves a
/// forbidden command through, so only the plainest forms count.
fn is_prohibited(before: &str) -> bool {
    const FILLER: &[&str] = &[
        "run",
        "running",
        "use",
        "using",
        "call",
        "execute",
        "ever",
        "to",
        "allowed",
        "these",
        "the",
        "following",
        "commands",
    ];
    const DENIALS: &[&str] = &["not", "never", "don't", "cannot", "mustn't", "avoid"];

    let before = before.to_lowercase().replace('’', "'");
    let words = before
        .split_whitespace()
        .rev()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words
        .into_iter()
        .find(|word| !word.is_empty() && !FILLER.contains(word))
        .is_some_and(|word| DENIALS.contains(&word))
}
