//! Regular expressions that are matched against one line at a time.

use std::fmt;
use std::sync::OnceLock;

use anyhow::anyhow;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};
use serde::Deserialize;

use super::{check_length, inclusion};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LinePattern {
    source: String,
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl LinePattern {
    /// `^` and `$` are the ends of a line. Fails for an expression that is too large to compile.
    pub fn compiled(&self) -> anyhow::Result<&Regex> {
        let regex =
            self.regex.get_or_init(|| RegexBuilder::new(&self.source).multi_line(true).build());
        regex.as_ref().map_err(|error| anyhow!("cannot use `{}`: {error}", self.source))
    }

    /// Whether this pattern provably matches every line that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        inclusion::of_regexes(&self.source, &other.source)
    }

    /// Whether each match of the pattern has a line break in it.
    pub fn needs_line_break(&self) -> bool {
        fn needs(hir: &Hir) -> bool {
            match hir.kind() {
                HirKind::Literal(literal) => literal.0.contains(&b'\n'),
                HirKind::Repetition(repetition) => repetition.min > 0 && needs(&repetition.sub),
                HirKind::Capture(capture) => needs(&capture.sub),
                HirKind::Concat(parts) => parts.iter().any(needs),
                HirKind::Alternation(choices) => choices.iter().all(needs),
                HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => false,
            }
        }
        regex_syntax::parse(&self.source).is_ok_and(|hir| needs(&hir))
    }

    /// Whether a text that has a matching line is sure to match as a whole.
    pub fn shows_in_whole_text(&self) -> bool {
        !["\\A", "\\z", "-m", "(?x"].iter().any(|sign| self.source.contains(sign))
    }
}

/// One search that rules out most files for many patterns at once.
pub struct AnyOf(Option<Regex>);

impl AnyOf {
    pub fn new<'p>(patterns: impl IntoIterator<Item = &'p LinePattern>) -> Self {
        let groups: Option<Vec<_>> = patterns
            .into_iter()
            .map(|pattern| pattern.shows_in_whole_text().then(|| format!("(?:{pattern})")))
            .collect();
        Self(groups.and_then(|all| RegexBuilder::new(&all.join("|")).multi_line(true).build().ok()))
    }

    pub fn may_match(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

impl TryFrom<String> for LinePattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        check_length(&source)?;
        regex_syntax::parse(&source).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{source}` is no regular expression: {cause}")
        })?;

        Ok(Self { source, regex: OnceLock::new() })
    }
}

impl PartialEq for LinePattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for LinePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}
