//! Files that only grow, by one versioned JSON object to a line.
//!
//! Each write starts with a line break. So what a kill or a full disk has torn is a line of its
//! own, which a reader passes over, and it hides no later entry.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::json;
use crate::base::limits::STORED_BYTES;
use crate::base::{decode, disk, faults};
use crate::finding::{Context, Result};
use crate::git::Repo;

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
    /// Each with the offset at which its line ends.
    pub entries: Vec<(u64, T)>,
    /// The offset after the last whole line.
    pub end: u64,
}

/// Adds the entries in one write.
pub fn append<T: Serialize>(repo: &Repo, path: &Path, entries: &[T]) -> Result<()> {
    let mut text = String::from("\n");
    for entry in entries {
        text += &serde_json::to_string(&Versioned { version: json::VERSION, entry })?;
        text.push('\n');
    }

    faults::crash_point();
    let context = || format!("cannot write {}", path.display());
    let mut file = File::options().create(true).append(true).open(path).with_context(context)?;
    decode::within(file.metadata()?.len() + text.len() as u64, STORED_BYTES)
        .with_context(context)?;
    // An entry may quote what a command has printed.
    repo.keep_private(path);
    file.write_all(text.as_bytes()).with_context(context)
}

/// The entries from `offset` on. An absent file has none.
pub fn read<T: DeserializeOwned>(path: &Path, offset: u64) -> Result<Entries<T>> {
    let context = || format!("cannot read {}", path.display());
    let mut bytes = Vec::new();
    if let Some(mut file) = disk::unless_absent(File::open(path)).with_context(context)? {
        file.seek(SeekFrom::Start(offset)).with_context(context)?;
        file.take(STORED_BYTES).read_to_end(&mut bytes).with_context(context)?;
    }

    let mut read = Entries { entries: Vec::new(), end: offset };
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        read.end += line.len() as u64;
        let Ok(Version { version }) = serde_json::from_slice(line) else { continue };
        json::require_known(path, version)?;
        if let Ok(entry) = serde_json::from_slice(line) {
            read.entries.push((read.end, entry));
        }
    }
    Ok(read)
}
