//! All the sidecars of a policy, each tied to its record.

use std::collections::HashMap;
use std::sync::OnceLock;

use jiff::civil::Date;

use super::sidecar::{Sidecar, Waiver};
use super::{Document, Rule};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{parallel, wording};
use crate::finding::{Citation, Code, Finding, Result, Source, refuse_on_error};
use crate::git::{Files, Item};
use crate::records::{self, Folder, Record, RecordKind};

/// One sidecar.
pub struct RuleSet {
    pub path: RepoPath,
    pub document: Document,
    pub sidecar: Sidecar,
    /// Its `[[forbid]]` tables, checked, in the order of the file.
    pub forbidden: Vec<Rule>,
    /// Its Markdown record, unless that is absent.
    pub record: Option<Item>,
    pub citation: Citation,
    files: Files,
    in_force: OnceLock<bool>,
}

impl RuleSet {
    /// The record is read only here, and one that is absent or unreadable retires nothing.
    pub fn is_in_force(&self) -> bool {
        *self.in_force.get_or_init(|| {
            let record = self
                .record
                .as_ref()
                .and_then(|item| Record::read(&self.files, item, RecordKind::Decision).ok());
            record.is_none_or(|record| record.is_in_force())
        })
    }

    pub fn source_of(&self, rule: &Rule) -> Source {
        let index = self.forbidden.iter().position(|own| own.id == rule.id).unwrap_or(0);
        self.document.source(&["forbid", &index.to_string()])
    }
}

#[derive(Default)]
pub struct Rulebook {
    pub all: Vec<RuleSet>,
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
            parallel::map(&sidecars, read)
        } else {
            sidecars.iter().map(read).collect()
        };

        let mut book = Self::default();
        for result in results {
            match result {
                Ok(rules) => book.all.extend(rules),
                Err(error) => book.problems.extend(error.findings()),
            }
        }
        Ok(book)
    }

    /// The rules in force that `fits` picks.
    pub fn find<'a>(
        &'a self,
        fits: impl Fn(&Rule) -> bool + Copy + 'a,
    ) -> impl Iterator<Item = (&'a RuleSet, &'a Rule)> {
        let all =
            self.all.iter().flat_map(|rules| rules.forbidden.iter().map(move |rule| (rules, rule)));
        all.filter(move |(rules, rule)| fits(rule) && rules.is_in_force())
    }

    pub fn waivers(&self) -> impl Iterator<Item = (&RuleSet, &Waiver)> {
        self.all
            .iter()
            .flat_map(|rules| rules.sidecar.waiver.iter().map(move |waiver| (rules, waiver)))
    }

    /// The waiver that excuses breaking `rule` today, at `path` if it is a rule of paths.
    pub fn waiver_for(&self, rule: &Rule, path: Option<&RepoPath>, today: Date) -> Option<&Waiver> {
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
) -> Result<Option<RuleSet>> {
    let document = Document::new(&item.path, files.read(item, SETTINGS_BYTES)?);
    let sidecar: Sidecar = match document.parse(Code::BadPolicy) {
        // Another tool's settings, such as a book.toml beside the records.
        Err(_) if record.is_none() && is_foreign(&document.text) => return Ok(None),
        parsed => parsed?,
    };
    let mut faults = Vec::new();
    let forbidden = checked_rules(&sidecar, &document, &mut faults);
    faults.extend(sidecar.faults(&document));
    refuse_on_error(faults)?;

    let cited = record.unwrap_or(item);
    Ok(Some(RuleSet {
        path: item.path.clone(),
        document,
        sidecar,
        forbidden,
        record: record.cloned(),
        citation: Citation {
            id: cited.path.stem(),
            path: (!built_in).then(|| cited.path.to_string()),
        },
        files: files.clone(),
        in_force: OnceLock::new(),
    }))
}

fn checked_rules(sidecar: &Sidecar, document: &Document, faults: &mut Vec<Finding>) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for (index, written) in sidecar.forbid.iter().enumerate() {
        let fault = match Rule::try_from(written) {
            Ok(rule) if rules.iter().any(|earlier| earlier.id == rule.id) => "is defined twice",
            Ok(rule) => {
                rules.push(rule);
                continue;
            }
            Err(fault) => fault,
        };
        let message = format!("the rule `{}` {fault}", written.id);
        faults.push(document.error(&["forbid", &index.to_string()], message));
    }
    rules
}

fn is_foreign(text: &str) -> bool {
    const KEYS: [&str; 5] = ["aliases", "forbid", "carve_out", "reopen", "waiver"];
    let is_ours = |key: &String| wording::nearest(key, KEYS).is_some();
    text.parse::<toml::Table>().is_ok_and(|table| !table.keys().any(is_ours))
}
