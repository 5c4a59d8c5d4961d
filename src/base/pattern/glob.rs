//! Globs for paths and names, and lists of them in which `!` takes matches back.

use std::cmp::Ordering;
use std::fmt;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use super::check_length;
use crate::base::repo_path::RepoPath;
use crate::base::wording;

pub(super) const SPECIAL: [char; 6] = ['*', '?', '[', '{', '}', '\\'];

/// A glob for paths: `*` stops at `/`.
pub type PathGlob = Glob<true>;
/// A glob for branches and agent types: `*` also matches `/`.
pub type NameGlob = Glob<false>;

#[derive(Clone, Debug)]
pub struct Glob<const PATH: bool> {
    source: String,
    prefix_length: usize,
    matcher: OnceLock<Vec<GlobMatcher>>,
}

impl<const PATH: bool> Glob<PATH> {
    fn parse(source: &str) -> Result<globset::Glob, globset::Error> {
        GlobBuilder::new(source)
            .literal_separator(PATH)
            .backslash_escape(true)
            .empty_alternates(true)
            .build()
    }

    /// Whether the glob starts with `!`, and so takes its matches out of a list.
    pub fn is_negated(&self) -> bool {
        self.source.starts_with('!')
    }

    /// The glob without its `!`.
    pub(super) fn body(&self) -> &str {
        self.source.strip_prefix('!').unwrap_or(&self.source)
    }

    /// The text that every match starts with.
    fn prefix(&self) -> &str {
        &self.body()[..self.prefix_length]
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        let Some(rest) = text.strip_prefix(self.prefix()) else { return false };

        // Compiling one glob costs more than the rest of `check`, and most globs are this simple.
        match &self.body()[self.prefix_length..] {
            "" => rest.is_empty(),
            "*" => !(PATH && rest.contains('/')),
            "**" if self.prefix().is_empty() || self.prefix().ends_with('/') => true,
            _ => self
                .matcher
                .get_or_init(|| self.compile())
                .iter()
                .any(|matcher| matcher.is_match(text)),
        }
    }

    /// In a path, `[id]` is also the folder of that very name, as web frameworks have them.
    fn compile(&self) -> Vec<GlobMatcher> {
        let body = self.body();
        let literal = (PATH && body.contains('[') && !body.contains('\\'))
            .then(|| body.replace('[', "\\[").replace(']', "\\]"));
        let readings = std::iter::once(body).chain(literal.as_deref());
        readings
            .filter_map(|reading| Self::parse(reading).ok())
            .map(|glob| glob.compile_matcher())
            .collect()
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }
}

pub trait GlobList<G> {
    /// The glob that puts something into the list. As in a `.gitignore`, the last that fits decides.
    fn deciding(&self, fits: impl Fn(&G) -> bool) -> Option<&G>;

    /// Whether the list has this path, or a folder above it, in this or in lower case.
    fn covers(&self, path: &RepoPath) -> bool
    where
        G: std::borrow::Borrow<PathGlob>,
    {
        self.deciding(|glob| glob.borrow().covers_any_case(path)).is_some()
    }
}

impl<const PATH: bool> GlobList<Glob<PATH>> for [Glob<PATH>] {
    fn deciding(&self, fits: impl Fn(&Glob<PATH>) -> bool) -> Option<&Glob<PATH>> {
        // An exclusion at the very start has nothing before it, so it is meant for all the rest.
        let (leading, rest) =
            self.split_at(self.iter().take_while(|glob| glob.is_negated()).count());
        rest.iter().chain(leading).rfind(|glob| fits(glob)).filter(|glob| !glob.is_negated())
    }
}

impl PathGlob {
    /// The glob for this one path, whatever characters it has.
    pub fn exactly(path: &RepoPath) -> Result<Self, String> {
        let mut source = String::new();
        for character in path.text().chars() {
            if SPECIAL.contains(&character) || character == '!' {
                source.push('\\');
            }
            source.push(character);
        }
        source.try_into()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.is_match(&path.text())
    }

    /// Whether the glob matches the path or a folder above it.
    pub fn covers(&self, path: &RepoPath) -> bool {
        let text = path.text();
        if text.is_empty() || !text.starts_with(self.prefix()) {
            return false;
        }

        self.is_match(&text) || text.match_indices('/').any(|(end, _)| self.is_match(&text[..end]))
    }

    /// As [`Self::covers`], for a file whose name may be in another letter case.
    pub fn covers_any_case(&self, path: &RepoPath) -> bool {
        self.covers(path)
            || path.bytes().iter().any(u8::is_ascii_uppercase) && self.covers(&path.lowercase())
    }

    /// As [`Self::matches`], for a file whose name may be in another letter case.
    pub fn matches_any_case(&self, path: &RepoPath) -> bool {
        self.matches(path) || self.matches(&path.lowercase())
    }

    /// The path that the glob names if it has no wildcard, and else its [`Self::folder`].
    pub fn fixed_part(&self) -> RepoPath {
        if self.prefix() == self.body() { RepoPath::new(self.body()) } else { self.folder() }
    }

    /// The deepest folder that holds every match.
    pub fn folder(&self) -> RepoPath {
        RepoPath::new(self.prefix().rsplit_once('/').map_or("", |(folder, _)| folder))
    }
}

impl NameGlob {
    pub fn matches(&self, name: &str) -> bool {
        let inner = self.body().strip_prefix('*').and_then(|rest| rest.strip_suffix('*'));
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
        let (sign, body) = source.split_at(usize::from(source.starts_with('!')));

        // People write `./src/` and `/src` for `src`; as globs those would match nothing.
        let body = if PATH { body.trim_start_matches("./").trim_matches('/') } else { body };
        if body.is_empty() {
            return Err("an empty glob matches nothing".into());
        }
        if body.contains(&SPECIAL[2..]) {
            Self::parse(body).map_err(|error| error.to_string())?;
        }
        if body.matches('{').count() > 16 {
            return Err("a glob may have at most 16 `{…}` groups".into());
        }

        Ok(Self {
            source: format!("{sign}{body}"),
            prefix_length: body.find(SPECIAL).unwrap_or(body.len()),
            matcher: OnceLock::new(),
        })
    }
}

impl<'de, const PATH: bool> Deserialize<'de> for Glob<PATH> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        wording::checked_string(deserializer)
    }
}

impl<const PATH: bool> Serialize for Glob<PATH> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}

impl<const PATH: bool> PartialEq for Glob<PATH> {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl<const PATH: bool> Eq for Glob<PATH> {}

impl<const PATH: bool> Ord for Glob<PATH> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl<const PATH: bool> PartialOrd for Glob<PATH> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const PATH: bool> fmt::Display for Glob<PATH> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(globs: &[&str], path: &str) -> bool {
        let globs: Vec<PathGlob> =
            globs.iter().map(|glob| glob.to_string().try_into().unwrap()).collect();
        globs.covers(&RepoPath::new(path))
    }

    #[test]
    fn an_exact_glob_has_no_wildcard() {
        let path = RepoPath::new("!app/[id]/{a,b}*.ts");
        let glob = PathGlob::exactly(&path).unwrap();
        assert!(glob.matches(&path) && !glob.is_negated());
        assert!(!glob.matches(&RepoPath::new("!app/i/a.ts")));
    }

    #[test]
    fn an_empty_alternative_matches() {
        assert!(covers(&["a{,.test}.js"], "a.js") && covers(&["a{,.test}.js"], "a.test.js"));
    }

    #[test]
    fn an_exclusion_takes_matches_back_wherever_it_stands() {
        for globs in [["src", "!src/gen"], ["!./src/gen/", "src/**"]] {
            assert!(covers(&globs, "src/a.rs") && !covers(&globs, "src/gen/a.rs"), "{globs:?}");
        }
        assert!(covers(&["src", "!src/gen", "src/gen/kept.rs"], "src/gen/kept.rs"));
        assert!(!covers(&["!src"], "docs/a.md"));
    }
}
