//! Files that only grow, by one versioned JSON object to a line.
//!
//! Each write starts with a line break. So what a kill or a full disk has torn is a line of its
//! own, which a reader passes over, and it hides no later entry.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::json;
use crate::base::limits::STORED_BYTES;
use crate::base::{decode, faults};
use crate::finding::{Context, Result};
use crate::git::Repo;

use super::{files, layout};

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    entry: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

pub struct Entries<T> {
    pub entries: Vec<T>,
    /// The first line that is neither an entry nor the torn start of one, with what is wrong with it.
    pub damage: Option<(usize, serde_json::Error)>,
    /// The offset after the last whole line.
    pub end: u64,
}

/// Adds the entries in one write.
pub fn append<T: Serialize>(repo: &Repo, path: &Path, entries: &[T]) -> Result<()> {
    let mut text = String::from("\n");
    for entry in entries {
        text += &serde_json::to_string(&Versioned { version: layout::VERSION, entry })?;
        text.push('\n');
    }

    faults::crash_point();
    let context = || format!("cannot write {}", path.display());
    std::fs::create_dir_all(path.with_file_name("")).with_context(context)?;
    let mut file = File::options().create(true).append(true).open(path).with_context(context)?;
    decode::within(file.metadata()?.len() + text.len() as u64, STORED_BYTES)
        .with_context(context)?;
    // An entry may quote what a command has printed.
    repo.keep_private(path);
    file.write_all(text.as_bytes()).with_context(context)
}

/// The entries from `offset` on. An absent file has none.
pub fn read<T: DeserializeOwned>(repo: &Repo, path: &Path, offset: u64) -> Result<Entries<T>> {
    let bytes = files::read(repo, path, offset)?.unwrap_or_default();
    let mut read = Entries { entries: Vec::new(), damage: None, end: offset };

    for (number, line) in (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
        if let Ok(Version { version }) = serde_json::from_slice(line) {
            json::require_known(path, version)?;
        }
        // A line with no end may be one that is being written.
        let is_whole = line.ends_with(b"\n");
        match serde_json::from_slice(line.trim_ascii_end()) {
            Ok(entry) if is_whole => read.entries.push(entry),
            Err(error) if !error.is_eof() => drop(read.damage.get_or_insert((number, error))),
            _ => {}
        }
        if is_whole {
            read.end += line.len() as u64;
        }
    }
    Ok(read)
}
