//! The versioned JSON files under `msd/` in the common git directory.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::limits::STORED_BYTES;
use crate::base::{decode, disk};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::Repo;

pub const FOLDER: &str = "msd";
/// The version of assignments, receipts, the journal and trash entries.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

pub fn path(repo: &Repo, name: &str) -> PathBuf {
    repo.common_dir().join(FOLDER).join(name)
}

/// The JSON files in one of the store's folders.
pub fn files_in(repo: &Repo, folder: &str) -> Result<Vec<PathBuf>> {
    let mut files = disk::children(&path(repo, folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    Ok(files)
}

pub fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let context = || format!("cannot read {}", file.display());
    let Some(opened) = disk::unless_absent(std::fs::File::open(file)).with_context(context)? else {
        return Ok(None);
    };

    let text = decode::read_bytes(opened, STORED_BYTES).and_then(|bytes| decode::json(&bytes));
    let text = text.with_context(context)?;
    let Header { version } = serde_json::from_str(&text).with_context(context)?;
    if version > VERSION {
        let message = format!(
            "{} is version {version}, and this release reads up to {VERSION}",
            file.display()
        );
        return Err(Finding::error(Code::NewerFormat, message).hint("upgrade git msd").into());
    }
    serde_json::from_str(&text).map(Some).with_context(context)
}

pub fn write<T: Serialize>(file: &Path, content: &T) -> Result<()> {
    let text = serde_json::to_string_pretty(&Versioned { version: VERSION, content })?;
    Ok(disk::write_atomically(file, (text + "\n").as_bytes())?)
}
