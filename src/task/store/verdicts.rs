//! The work that has failed the gate, so that it is not tried again while nothing has changed.
//!
//! Only a failure that the target alone did not share is kept. The files are safe to delete.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{json, layout};
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::{Oid, Repo};

const FOLDER: &str = "verdicts";

/// Past twice this many, only this many of the newest are kept.
const KEPT: usize = 500;

#[derive(Serialize, Deserialize)]
struct FailureFile {
    key: Oid,
    cause: String,
}

fn file(repo: &Repo, key: Oid) -> PathBuf {
    layout::path(repo, FOLDER).join(format!("{key}.json"))
}

/// `key` is a digest of all that the failure rests on. One that cannot be read is forgotten.
pub fn recall_failure(repo: &Repo, key: Oid) -> Option<String> {
    let stored: FailureFile = json::read(repo, &file(repo, key)).ok()??;
    (stored.key == key).then_some(stored.cause)
}

pub fn remember_failure(repo: &Repo, key: Oid, cause: String) -> Result<()> {
    let mut files = json::files_in(repo, FOLDER)?;
    if files.len() > 2 * KEPT {
        files.sort_by_cached_key(|file| std::cmp::Reverse(disk::modified(file)));
        files[KEPT..].iter().try_for_each(|old| relocate::remove(old))?;
    }
    json::write(repo, &file(repo, key), &FailureFile { key, cause })?;
    // The cause quotes what a command has printed.
    repo.keep_private(&file(repo, key));
    Ok(())
}
