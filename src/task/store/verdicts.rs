//! What the gate has found, so that it need not be asked the same thing twice.
//!
//! A verdict only ever spares a run whose purpose is blame, or one that would fail again. Nothing
//! lands on a remembered pass, and the files are safe to delete.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{json, layout};
use crate::base::{disk, relocate};
use crate::finding::Result;
use crate::git::{Oid, Repo};

const FOLDER: &str = "verdicts";

/// Past twice this many, only this many of the newest are kept.
const KEPT: usize = 500;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateVerdict {
    Passed,
    /// With the cause.
    Failed(String),
}

#[derive(Serialize, Deserialize)]
struct VerdictFile {
    question: Oid,
    verdict: GateVerdict,
}

fn file(repo: &Repo, question: Oid) -> PathBuf {
    layout::path(repo, FOLDER).join(format!("{question}.json"))
}

/// `question` is a digest of all that the verdict rests on. One that cannot be read is forgotten.
pub fn recall(repo: &Repo, question: Oid) -> Option<GateVerdict> {
    let stored: VerdictFile = json::read(repo, &file(repo, question)).ok()??;
    (stored.question == question).then_some(stored.verdict)
}

pub fn remember(repo: &Repo, question: Oid, verdict: GateVerdict) -> Result<()> {
    let mut files = json::files_in(repo, FOLDER)?;
    if files.len() > 2 * KEPT {
        files.sort_by_cached_key(|file| std::cmp::Reverse(disk::modified(file)));
        files[KEPT..].iter().try_for_each(|old| relocate::remove(old))?;
    }
    json::write(repo, &file(repo, question), &VerdictFile { question, verdict })
}
