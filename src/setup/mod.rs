//! The files that set a team up: a policy, new records, and hooks. Each command plans its edits
//! first, so that a dry run is the plan without the act.

pub mod git_hooks;
pub mod hosts;
pub mod init;
pub mod scaffold;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::disk;

/// What one file should be.
pub struct Edit {
    pub path: PathBuf,
    /// `None` if it should not exist.
    pub content: Option<Vec<u8>>,
    pub is_executable: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Created,
    Updated,
    Removed,
    Unchanged,
}

impl Edit {
    pub fn write(path: PathBuf, content: impl Into<Vec<u8>>) -> Self {
        Self { path, content: Some(content.into()), is_executable: false }
    }

    pub fn remove(path: PathBuf) -> Self {
        Self { path, content: None, is_executable: false }
    }

    pub fn apply(&self, dry_run: bool) -> Result<Effect> {
        // A settings file may be a link into someone's dot-files, and has to stay one.
        let path = disk::real_path(&self.path);
        let effect = match (disk::unless_absent(std::fs::read(&path))?, &self.content) {
            (old, new) if old == *new => Effect::Unchanged,
            (None, _) => Effect::Created,
            (_, None) => Effect::Removed,
            _ => Effect::Updated,
        };
        match &self.content {
            _ if dry_run || effect == Effect::Unchanged => {}
            None => disk::remove(&self.path)?,
            Some(content) => {
                disk::write_atomically(&path, content)?;
                self.is_executable.then(|| disk::set_mode(&path, 0o755)).transpose()?;
            }
        }
        Ok(effect)
    }
}

/// A string as TOML writes it.
fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// The first words of a text, as part of a file name or an id.
fn slug(text: &str, words: usize) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let words =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(words);
    let slug = words.collect::<Vec<_>>().join("-");
    slug[..slug.floor_char_boundary(80)].trim_end_matches('-').to_owned()
}
