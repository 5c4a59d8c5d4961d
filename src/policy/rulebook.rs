//! All the sidecars of a policy, each tied to its record.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::Result;
use jiff::civil::Date;

use super::Document;
use super::sidecar::{Forbid, Sidecar, Waiver};
use crate::git::{Files, Item};
use crate::limits::SETTINGS_BYTES;
use crate::records::{self, Folder, Kind, Record};
use crate::repo_path::RepoPath;
use crate::report::{Citation, Code, Finding, Source};

/// One sidecar.
pub struct Rules {
    pub path: RepoPath,
    pub document: Document,
    pub sidecar: Sidecar,
    /// Its Markdown record, unless that is absent.
    pub record: Option<Item>,
    pub citation: Citation,
    files: Files,
    in_force: OnceLock<bool>,
}

impl Rules {
    /// The record is read only here, and one that is absent or unreadable retires nothing.
    pub fn is_in_force(&self) -> bool {
        *self.in_force.get_or_init(|| {
            let record = self
                .record
                .as_ref()
                .and_then(|item| Record::read(&self.files, item, Kind::Decision).ok());
            record.is_none_or(|record| record.is_in_force())
        })
    }

    pub fn source_of(&self, rule: &Forbid) -> Source {
        let index = self.sidecar.forbid.iter().position(|own| own.id == rule.id).unwrap_or(0);
        self.document.source(&["forbid", &index.to_string()])
    }
}

#[derive(Default)]
pub struct Rulebook {
    pub all: Vec<Rules>,
    /// Why some sidecars could not be read.
    pub problems: Vec<Finding>,
}

/// What a record and its sidecar have in common.
fn pairing_key(path: &RepoPath) -> RepoPath {
    path.parent().join(path.stem()).lowercase()
}

impl Rulebook {
    pub fn read(files: &Files, folders: &[Folder], built_in: bool) -> Result<Self> {
        let items = records::files_in(files, folders)?.into_iter().map(|(item, _)| item);
        let (sidecars, others): (Vec<_>, Vec<_>) =
            items.partition(|item| item.path.has_extension(&["toml"]));
        let wanted: std::collections::HashSet<_> =
            sidecars.iter().map(|item| pairing_key(&item.path)).collect();
        let keyed = others.iter().map(|item| (pairing_key(&item.path), item));
        let records: HashMap<_, _> = keyed
            .filter(|(key, item)| wanted.contains(key) && records::is_record_file(&item.path))
            .collect();
        let read = |item: &Item| {
            read_one(files, item, records.get(&pairing_key(&item.path)).copied(), built_in)
        };
        // Starting threads costs more than parsing a few files.
        let results = if sidecars.len() > 32 {
            crate::parallel::map(&sidecars, read)
        } else {
            sidecars.iter().map(read).collect()
        };
        let mut book = Self::default();
        for result in results {
            match result {
                Ok(rules) => book.all.extend(rules),
                Err(error) => book.problems.extend(Finding::all_of(&error)),
            }
        }
        Ok(book)
    }

    /// The rules in force that `fits` picks.
    pub fn find<'a>(
        &'a self,
        fits: impl Fn(&Forbid) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = (&'a Rules, &'a Forbid)> {
        let all = self
            .all
            .iter()
            .flat_map(|rules| rules.sidecar.forbid.iter().map(move |rule| (rules, rule)));
        all.filter(move |(rules, rule)| fits(rule) && rules.is_in_force())
    }

    pub fn waivers(&self) -> impl Iterator<Item = (&Rules, &Waiver)> {
        self.all
            .iter()
            .flat_map(|rules| rules.sidecar.waiver.iter().map(move |waiver| (rules, waiver)))
    }

    /// The waiver that excuses breaking `rule` today, at `path` if it is a rule of paths.
    pub fn waiver_for(
        &self,
        rule: &Forbid,
        path: Option<&RepoPath>,
        today: Date,
    ) -> Option<&Waiver> {
        let covers = |waiver: &Waiver| {
            waiver.paths.is_empty()
                || path.is_some_and(|path| waiver.paths.iter().any(|glob| glob.covers(path)))
        };
        let mut waivers = self.waivers();
        let found = waivers.find(|(rules, waiver)| {
            waiver.rule == rule.id && today <= waiver.until && covers(waiver) && rules.is_in_force()
        });
        found.map(|(_, waiver)| waiver)
    }
}

fn read_one(
    files: &Files,
    item: &Item,
    record: Option<&Item>,
    built_in: bool,
) -> Result<Option<Rules>> {
    let document = Document::new(&item.path, files.read(item, SETTINGS_BYTES)?);
    let sidecar: Sidecar = match document.parse(Code::BadPolicy) {
        // Another tool's settings, such as a book.toml beside the records.
        Err(_) if record.is_none() && is_foreign(&document.text) => return Ok(None),
        parsed => parsed?,
    };
    crate::report::refuse_on_error(sidecar.faults(&document))?;
    let cited = record.unwrap_or(item);
    let citation =
        Citation { id: cited.path.stem(), path: (!built_in).then(|| cited.path.to_string()) };
    let (path, record, files) = (item.path.clone(), record.cloned(), files.clone());
    Ok(Some(Rules { path, document, sidecar, record, citation, files, in_force: OnceLock::new() }))
}

fn is_foreign(text: &str) -> bool {
    const KEYS: [&str; 5] = ["aliases", "forbid", "carve_out", "reopen", "waiver"];
    let is_ours = |key: &String| crate::text::nearest(key, KEYS).is_some();
    text.parse::<toml::Table>().is_ok_and(|table| !table.keys().any(is_ours))
}
