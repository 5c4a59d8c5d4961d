//! Records that are copied in from another repository, and the note of where they came from.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::Document;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result, Source, refuse_on_error};
use crate::git::{Files, Oid};
use crate::policy::records::{self, Vocabulary};

const SCHEMES: &[&str] = &["file", "git", "git+ssh", "http", "https", "ssh"];

/// In the folder of each import.
pub const MANIFEST: &str = "msd-import.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// What stands before the ids of its records and rules.
    pub name: String,
    /// The repository's address, or its path from the root.
    pub from: String,
    /// The folder of the records there; by default, the usual ones.
    pub folder: Option<String>,
    /// A branch, a tag or a whole commit id; the remote's HEAD by default.
    pub rev: Option<String>,
    /// Leaves out the records whose own `applies_to` names only others.
    pub applies_to: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub source: Import,
    pub commit: Oid,
    /// A digest of each file's text, by its path in the import's folder.
    pub files: BTreeMap<String, Oid>,
    /// The source's own words for a status, by which the copies are read. 0.3.0 did not note them.
    pub statuses: Option<Vocabulary>,
}

impl Import {
    pub fn place(&self, home: &RepoPath) -> RepoPath {
        home.join(records::IMPORTED).join(&self.name)
    }

    /// The key that is wrong, and why. No address may name a program, as `ext::` and other helpers do.
    pub(super) fn fault(&self) -> Option<(&'static str, &'static str)> {
        let is_name = !self.name.is_empty()
            && self.name.len() <= 40
            && self
                .name
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        let is_plain = |text: &str| {
            !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control)
        };
        let names_helper =
            self.from.split_once("::").is_some_and(|(before, _)| !before.contains(['/', '[']));
        let has_known_scheme =
            self.from.split_once("://").is_none_or(|(scheme, _)| SCHEMES.contains(&scheme));
        let is_inside =
            |folder: &String| RepoPath::normal(folder).is_some() && !folder.starts_with('/');

        if !is_name {
            Some(("name", "takes up to 40 small letters, digits, `-` and `_`"))
        } else if !is_plain(&self.from) || names_helper || !has_known_scheme {
            Some(("from", "is no path, and no address of https, ssh, git or file"))
        } else if !self.folder.iter().all(is_inside) {
            Some(("folder", "is no folder inside that repository"))
        } else if self
            .rev
            .as_ref()
            .is_some_and(|rev| !is_plain(rev) || rev.contains([':', '*', '+', '^', ' ']))
        {
            Some(("rev", "is no branch, tag or commit id"))
        } else {
            None
        }
    }
}

impl Manifest {
    /// `None` if nothing has been imported to `place`.
    pub fn read(files: &Files, place: &RepoPath) -> Result<Option<Self>> {
        let path = place.join(MANIFEST);
        let Some(text) = files.read_path(&path, SETTINGS_BYTES)? else { return Ok(None) };
        let version = serde_json::from_str::<serde_json::Value>(&text)
            .ok()
            .and_then(|fields| fields["version"].as_i64());
        refuse_on_error(
            version.and_then(|version| Document::new(&path, String::new()).too_new(version)),
        )?;

        let damaged = |cause: serde_json::Error| {
            Finding::error(Code::ImportEdited, format!("it is damaged: {cause}"))
                .at(Source::new(&path, cause.line()))
        };
        Ok(Some(serde_json::from_str(&text).map_err(damaged)?))
    }

    /// Line ends do not count, since git may change them.
    pub fn digest(text: &str) -> Result<Oid> {
        Oid::digest(text.as_bytes())
    }
}
