//! The patterns of a policy: checked when read, compiled only when a match needs it.

use std::fmt;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use super::wording;
use crate::base::limits::PATTERN_BYTES;
use crate::base::repo_path::RepoPath;

const SPECIAL: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

/// A glob for paths: `*` stops at `/`.
pub type PathGlob = Glob<true>;
/// A glob for branches and agent types: `*` also matches `/`.
pub type NameGlob = Glob<false>;

#[derive(Clone, Debug)]
pub struct Glob<const PATH: bool> {
    source: String,
    matcher: OnceLock<Option<GlobMatcher>>,
}

impl<const PATH: bool> Glob<PATH> {
    fn parse(source: &str) -> Result<globset::Glob, globset::Error> {
        GlobBuilder::new(source).literal_separator(PATH).backslash_escape(true).build()
    }

    /// The text that every match starts with.
    fn prefix(&self) -> &str {
        &self.source[..self.source.find(SPECIAL).unwrap_or(self.source.len())]
    }

    fn is_match(&self, text: &str) -> bool {
        let Some(rest) = text.strip_prefix(self.prefix()) else { return false };
        // Compiling one glob costs more than the rest of `check`, and most globs are this simple.
        match &self.source[self.prefix().len()..] {
            "" => rest.is_empty(),
            "*" => !(PATH && rest.contains('/')),
            _ => self
                .matcher
                .get_or_init(|| Self::parse(&self.source).ok().map(|glob| glob.compile_matcher()))
                .as_ref()
                .is_some_and(|matcher| matcher.is_match(text)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }
}

impl PathGlob {
    pub fn matches(&self, path: &RepoPath) -> bool {
        self.is_match(&path.text())
    }

    /// Whether the glob matches the path or a folder above it.
    pub fn covers(&self, path: &RepoPath) -> bool {
        path.ancestors().any(|path| self.matches(&path))
    }

    /// As [`Self::matches`], for a file whose name may be in another letter case.
    pub fn matches_any_case(&self, path: &RepoPath) -> bool {
        self.matches(path) || self.matches(&path.lowercase())
    }

    /// The deepest folder that holds every match.
    pub fn folder(&self) -> RepoPath {
        RepoPath::new(self.prefix().rsplit_once('/').map_or("", |(folder, _)| folder))
    }
}

impl NameGlob {
    pub fn matches(&self, name: &str) -> bool {
        let inner = self.source.strip_prefix('*').and_then(|rest| rest.strip_suffix('*'));
        match inner.filter(|inner| !inner.contains(SPECIAL)) {
            Some(inner) => name.contains(inner),
            None => self.is_match(name),
        }
    }
}

impl<const PATH: bool> TryFrom<String> for Glob<PATH> {
    type Error = String;
    fn try_from(source: String) -> Result<Self, String> {
        check_length(&source)?;
        // People write `./src/` and `/src` for `src`; as globs those would match nothing.
        let plain = source.trim_start_matches("./").trim_matches('/');
        let source = if PATH { plain.to_owned() } else { source };
        if source.is_empty() {
            return Err("an empty glob matches nothing".into());
        }
        if source.contains(&SPECIAL[2..]) {
            Self::parse(&source).map_err(|error| error.to_string())?;
        }
        if source.matches('{').count() > 16 {
            return Err("a glob may have at most 16 `{…}` groups".into());
        }
        Ok(Self { source, matcher: OnceLock::new() })
    }
}

impl<'de, const PATH: bool> Deserialize<'de> for Glob<PATH> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        wording::checked_string(deserializer)
    }
}

impl<const PATH: bool> PartialEq for Glob<PATH> {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl<const PATH: bool> fmt::Display for Glob<PATH> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// A regular expression that is matched against one line.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LinePattern {
    source: String,
    regex: OnceLock<Result<regex::Regex, regex::Error>>,
}

impl LinePattern {
    /// Fails for an expression that is too large to compile.
    pub fn compiled(&self) -> anyhow::Result<&regex::Regex> {
        let regex = self.regex.get_or_init(|| regex::Regex::new(&self.source));
        regex.as_ref().map_err(|error| anyhow::anyhow!("cannot use `{}`: {error}", self.source))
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

fn check_length(source: &str) -> Result<(), String> {
    if source.len() > PATTERN_BYTES {
        return Err(format!("a pattern may be at most {PATTERN_BYTES} bytes long"));
    }
    Ok(())
}
