//! One TOML text: parsing it strictly, and finding the line of any of its keys.

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::base::wording::{line_at, nearest};
use crate::finding::{Code, Finding, Hint, Result, Source};

/// The newest version of the policy files and sidecars that this release reads.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Document {
    pub path: String,
    pub text: String,
    /// How many lines of the file stand above the text.
    pub offset: usize,
}

impl Document {
    pub fn new(path: impl ToString, text: String) -> Self {
        Self { path: path.to_string(), text, offset: 0 }
    }

    pub fn parse<T: DeserializeOwned>(&self, code: Code) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            // A newer file is likely to have new keys, and those are not the cause.
            let version = self
                .text
                .parse::<toml::Table>()
                .ok()
                .and_then(|table| table.get("version")?.as_integer());
            if code == Code::BadPolicy
                && let Some(newer) = version.and_then(|version| self.too_new(version))
            {
                return newer.into();
            }
            let line = error.span().map_or(1, |span| line_at(&self.text, span.start));
            let message = error
                .message()
                .replace("unknown field", "unknown key")
                .replace("missing field", "missing key");
            let mut quoted = message.split('`').skip(1).step_by(2);
            let hint = match quoted.next() {
                Some(word) if message.starts_with("unknown") => suggestion(word, quoted),
                _ => None,
            };
            Finding {
                hint: hint.map(Hint::from),
                ..Finding::error(code, message).at(Source::new(&self.path, line + self.offset))
            }
            .into()
        })
    }

    /// What is left once the lines of unknown keys are blanked, so that `lint` can go on past them.
    pub fn salvage<T: DeserializeOwned>(&self) -> Option<T> {
        let mut lines: Vec<_> = self.text.lines().collect();
        for _ in 0..20 {
            let text = lines.join("\n");
            match toml::from_str(&text) {
                Err(error) if error.message().starts_with("unknown field") => {
                    *lines.get_mut(line_at(&text, error.span()?.start) - 1)? = "";
                }
                other => return other.ok(),
            }
        }
        None
    }

    pub fn too_new(&self, version: i64) -> Option<Finding> {
        (version > i64::from(VERSION)).then(|| {
            let message = format!(
                "{} is version {version}, and this release reads up to {VERSION}",
                self.path
            );
            Finding::error(Code::NewerFormat, message)
                .at(self.source(&["version"]))
                .hint("upgrade git msd")
        })
    }

    /// The place of the deepest of `keys` that is there. A key of a list is an index.
    pub fn source(&self, keys: &[&str]) -> Source {
        let mut start = 0;
        let root = DeTable::parse(&self.text).map(|table| DeValue::Table(table.into_inner()));
        let mut value = root.as_ref().ok();
        for key in keys {
            let found = match value {
                Some(DeValue::Table(table)) => {
                    let exact = table.iter().find(|(name, _)| name.get_ref() == key);
                    let found = exact.or_else(|| {
                        table.iter().find(|(name, _)| name.get_ref().eq_ignore_ascii_case(key))
                    });
                    found.map(|(name, value)| (name.span().start, value))
                }
                Some(DeValue::Array(items)) => key
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get(index))
                    .map(|item| (item.span().start, item)),
                _ => None,
            };
            start = found.map_or(start, |found| found.0);
            value = found.map(|found| found.1.get_ref());
        }

        Source::new(&self.path, line_at(&self.text, start) + self.offset)
    }

    pub fn error(&self, keys: &[&str], message: impl Into<String>) -> Finding {
        Finding::error(Code::BadPolicy, message).at(self.source(keys))
    }
}

/// A hint for a word that is not among the known ones.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(word, known).map(|near| {
        if near.eq_ignore_ascii_case(word) {
            format!("TOML is case-sensitive: write `{near}`")
        } else {
            format!("did you mean `{near}`?")
        }
    })
}
