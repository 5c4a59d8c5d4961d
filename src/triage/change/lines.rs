//! The lines of one text that a rule forbids.

use super::commands;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, wording};
use crate::finding::Result;
use crate::policy::ForbiddenLines;
use crate::policy::sidecar::Verdict;

pub struct Offence {
    pub line: usize,
    /// What stays the same when the line is moved or indented.
    pub key: String,
    /// Completes "it adds".
    pub what: String,
    pub verdict: Verdict,
}

pub fn offences(rule: &ForbiddenLines, path: &RepoPath, text: &str) -> Result<Vec<Offence>> {
    let mut found = Vec::new();

    if let Some(pattern) = &rule.adds {
        let regex = pattern.compiled()?;
        if !pattern.shows_in_whole_text() || regex.is_match(text) {
            let matching = (1..).zip(text.lines()).filter(|(_, line)| regex.is_match(line));
            found.extend(matching.map(|(line, text)| Offence {
                line,
                key: text.trim().to_owned(),
                what: format!("the line `{}`", wording::shorten(text, 100)),
                verdict: Verdict::Conflict,
            }));
        }
    }

    if let Some(forbidden) = rule.commands {
        let is_prose = path.has_extension(&["md", "markdown", "mdx", "mdc", "txt"]);
        let all = commands::in_text(text, is_prose).into_iter();
        for command in all.filter(|command| !(command.needs & forbidden).is_empty()) {
            let (verdict, why) = if command.is_prohibited {
                (Verdict::LikelyConflict, ", if only to prohibit it")
            } else {
                (Verdict::Conflict, "")
            };
            let what = format!("`{}`{why}", command.text);
            found.push(Offence { line: command.line, key: what.clone(), what, verdict });
        }
    }

    if let Some(unless) = rule.unless.as_ref().filter(|_| !found.is_empty()) {
        let unless = unless.compiled()?;
        let lines: Vec<_> = text.lines().collect();
        found.retain(|own| !lines.get(own.line - 1).is_some_and(|line| unless.is_match(line)));
    }
    Ok(found)
}

/// What a rule reads of a file. Bytes that are no text must not hide the lines around them.
pub fn text_of(bytes: &[u8]) -> String {
    decode::text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).replace('\0', ""))
}
