//! The lines of one text that a rule forbids.

use super::commands;
use crate::base::pattern::LinePattern;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::Result;
use crate::policy::ForbiddenLines;
use crate::policy::sidecar::Verdict;

pub struct Offence {
    pub line: usize,
    /// What stays the same when the line is moved, indented or aligned.
    pub key: String,
    /// Completes "it adds".
    pub what: String,
    pub verdict: Verdict,
}

fn matching(pattern: Option<&LinePattern>, text: &str) -> Result<Vec<Offence>> {
    let Some(pattern) = pattern else { return Ok(Vec::new()) };
    let regex = pattern.compiled()?;
    if pattern.shows_in_whole_text() && !regex.is_match(text) {
        return Ok(Vec::new());
    }

    let offence = |(line, text): (usize, &str)| Offence {
        line,
        key: wording::one_line(text),
        what: format!("the line `{}`", wording::shorten(text, 100)),
        verdict: Verdict::Conflict,
    };
    Ok((1..).zip(text.lines()).filter(|(_, line)| regex.is_match(line)).map(offence).collect())
}

/// The lines that may not be removed.
pub fn protected(rule: &ForbiddenLines, text: &str) -> Result<Vec<Offence>> {
    unexcused(rule, text, matching(rule.removes.as_ref(), text)?)
}

/// The lines that may not be added.
pub fn offences(rule: &ForbiddenLines, path: &RepoPath, text: &str) -> Result<Vec<Offence>> {
    let mut found = matching(rule.adds.as_ref(), text)?;
    if let Some(pattern) = &rule.contains {
        let (mut line, mut counted) = (1, 0);
        for span in pattern.compiled()?.find_iter(text) {
            line += text[counted..span.start()].matches('\n').count();
            counted = span.start();
            let what = format!("the text `{}`", wording::shorten(span.as_str(), 100));
            found.push(Offence {
                line,
                key: wording::one_line(span.as_str()),
                what,
                verdict: Verdict::Conflict,
            });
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

    unexcused(rule, text, found)
}

fn unexcused(rule: &ForbiddenLines, text: &str, mut found: Vec<Offence>) -> Result<Vec<Offence>> {
    if !found.is_empty()
        && let Some(unless) = &rule.unless
    {
        let unless = unless.compiled()?;
        let lines: Vec<_> = text.lines().collect();
        found.retain(|offence| {
            !lines.get(offence.line - 1).is_some_and(|line| unless.is_match(line))
        });
    }
    Ok(found)
}
