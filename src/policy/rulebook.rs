//! All the sidecars of a policy, each tied to its record.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use jiff::civil::Date;

use super::sidecar::{Sidecar, Waiver};
use super::{Document, Rule};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::pattern::GlobList;
use crate::base::repo_path::RepoPath;
use crate::base::{parallel, wording};
use crate::finding::{Citation, Code, Finding, Result, Source, refuse_on_error};
use crate::git::Item;
use crate::policy::records::{self, Collection, RecordKind, Status};
use crate::policy::sidecar::RuleSeverity;

/// One sidecar.
pub struct RuleSet {
    pub path: RepoPath,
    pub document: Document,
    pub sidecar: Sidecar,
    /// The sidecar's `[[forbid]]` and then its `[[require]]` tables, checked.
    pub rules: Vec<Rule>,
    /// The sidecar's Markdown record, if there is one.
    pub record: Option<Item>,
    pub citation: Citation,
    records: Arc<Collection>,
    status: OnceLock<Option<Status>>,
}

impl RuleSet {
    /// The record is read only here. One that is absent, unreadable or a log of many has no status.
    fn status(&self) -> Option<&Status> {
        let read = || match &self.records.read(self.record.as_ref()?, RecordKind::Decision).ok()?[..]
        {
            [record] => record.status.clone(),
            _ => None,
        };
        self.status.get_or_init(read).as_ref()
    }

    pub fn is_in_force(&self) -> bool {
        !self.status().is_some_and(Status::retires)
    }

    pub fn is_proposed(&self) -> bool {
        self.status() == Some(&Status::Proposed)
    }

    /// Whether breaking the rule is a conflict, and not just a warning.
    pub fn binds(&self, rule: &Rule) -> bool {
        rule.severity == RuleSeverity::Error && !self.is_proposed()
    }

    /// The record's owners, as the end of a message.
    pub fn whom_to_ask(&self) -> String {
        match &self.sidecar.owners[..] {
            [] => String::new(),
            owners => format!(" (decided by {})", wording::few(owners, usize::MAX)),
        }
    }

    pub fn is_imported(&self) -> bool {
        records::import_of(&self.path).is_some()
    }

    /// The place of the rule, or of one of its keys.
    pub fn source_of(&self, rule: &Rule, key: Option<&str>) -> Source {
        let index = self.rules.iter().position(|listed| listed.id == rule.id).unwrap_or(0);
        let (table, index) = match index.checked_sub(self.sidecar.forbid.len()) {
            Some(index) => ("require", index.to_string()),
            None => ("forbid", index.to_string()),
        };
        self.document.source(&[table, &index].into_iter().chain(key).collect::<Vec<_>>())
    }
}

#[derive(Default)]
pub struct Rulebook {
    pub all: Vec<RuleSet>,
    by_record: OnceLock<HashMap<RepoPath, usize>>,
    /// Why some sidecars could not be read.
    pub problems: Vec<Finding>,
    /// msd.toml, with the waivers that it has.
    pub(super) marker: Option<(Document, Vec<Waiver>)>,
}

/// A waiver, and where it is written.
pub struct PlacedWaiver<'b> {
    pub waiver: &'b Waiver,
    /// `None` for one in msd.toml.
    pub sidecar: Option<&'b RuleSet>,
    document: &'b Document,
    index: usize,
}

impl PlacedWaiver<'_> {
    pub fn is_in_force(&self) -> bool {
        self.sidecar.is_none_or(RuleSet::is_in_force)
    }
    pub fn source(&self) -> Source {
        self.document.source(&["waiver", &self.index.to_string()])
    }
}

/// What a record and its sidecar have in common.
fn pairing_key(path: &RepoPath) -> Vec<u8> {
    let bytes = path.bytes();
    let dot = bytes.iter().rposition(|&byte| byte == b'.');
    bytes[..dot.unwrap_or(bytes.len())].to_ascii_lowercase()
}

impl Rulebook {
    pub fn read(collection: Collection, built_in: bool) -> Result<Self> {
        let collection = &Arc::new(collection);
        let items = collection.all_files()?.into_iter().map(|(item, _)| item);
        let (sidecars, others): (Vec<_>, Vec<_>) =
            items.partition(|item| item.path.has_extension(&["toml"]));
        let documents = others.iter().filter(|item| records::is_document(&item.path));
        let records: HashMap<_, _> =
            documents.map(|item| (pairing_key(&item.path), item)).collect();
        let read = |item: &Item| {
            read_one(collection, item, records.get(&pairing_key(&item.path)).copied(), built_in)
        };

        let mut book = Self::default();
        for result in parallel::map_in_batches(&sidecars, read) {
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
            self.all.iter().flat_map(|rules| rules.rules.iter().map(move |rule| (rules, rule)));
        all.filter(move |(rules, rule)| fits(rule) && rules.is_in_force())
    }

    pub fn waivers(&self) -> impl Iterator<Item = PlacedWaiver<'_>> {
        let in_sidecars =
            self.all.iter().map(|rules| (Some(rules), &rules.document, &rules.sidecar.waiver));
        let in_marker = self.marker.iter().map(|(document, waivers)| (None, document, waivers));
        in_sidecars.chain(in_marker).flat_map(|(sidecar, document, waivers)| {
            waivers.iter().enumerate().map(move |(index, waiver)| PlacedWaiver {
                waiver,
                sidecar,
                document,
                index,
            })
        })
    }

    /// The waivers, without those of retired records. Some may have run out.
    pub fn waivers_in_force(&self) -> impl Iterator<Item = &Waiver> {
        self.waivers().filter(PlacedWaiver::is_in_force).map(|placed| placed.waiver)
    }

    /// The sidecar of the record at `path`.
    pub fn of_record(&self, path: &RepoPath) -> Option<&RuleSet> {
        let by_record = self.by_record.get_or_init(|| {
            let all = self.all.iter().enumerate();
            all.filter_map(|(index, rules)| Some((rules.record.clone()?.path, index))).collect()
        });
        by_record.get(path).map(|&index| &self.all[index])
    }

    /// The sidecar of a record that a finding cites.
    pub fn cited_by(&self, finding: &Finding) -> Option<&RuleSet> {
        self.all.iter().find(|rules| Some(&rules.citation) == finding.record.as_ref())
    }

    /// The waiver that excuses breaking the rule `id` today, at `path` if it is a rule of paths.
    pub fn waiver_for(&self, id: &str, path: Option<&RepoPath>, today: Date) -> Option<&Waiver> {
        let covers = |waiver: &Waiver| {
            waiver.paths.is_empty() || path.is_some_and(|path| waiver.paths.covers(path))
        };

        self.waivers_in_force()
            .find(|waiver| waiver.rule == id && today <= waiver.last_day() && covers(waiver))
    }
}

fn read_one(
    collection: &Arc<Collection>,
    item: &Item,
    record: Option<&Item>,
    built_in: bool,
) -> Result<Option<RuleSet>> {
    let document = Document::new(&item.path, collection.files.read(item, SETTINGS_BYTES)?);
    let mut sidecar: Sidecar = match document.parse(Code::BadPolicy) {
        // Another tool's settings, such as a book.toml beside the records.
        Err(_) if record.is_none() && is_foreign(&document.text) => return Ok(None),
        parsed => parsed?,
    };
    // So an import's waivers excuse only its own rules.
    let ids = sidecar
        .forbid
        .iter_mut()
        .map(|rule| &mut rule.id)
        .chain(sidecar.require.iter_mut().map(|rule| &mut rule.id));
    for id in ids.chain(sidecar.waiver.iter_mut().map(|waiver| &mut waiver.rule)) {
        *id = records::qualified(&item.path, id);
    }

    let mut faults = Vec::new();
    let rules = checked_rules(&sidecar, &document, &mut faults);
    faults.extend(sidecar.faults(&document));
    refuse_on_error(faults)?;

    let cited = record.unwrap_or(item);
    Ok(Some(RuleSet {
        path: item.path.clone(),
        document,
        sidecar,
        rules,
        record: record.cloned(),
        citation: Citation {
            id: records::id_of(&cited.path),
            path: (!built_in).then(|| cited.path.to_string()),
        },
        records: collection.clone(),
        status: OnceLock::new(),
    }))
}

fn checked_rules(sidecar: &Sidecar, document: &Document, faults: &mut Vec<Finding>) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    let forbidden = sidecar.forbid.iter().map(|table| ("forbid", &table.id, Rule::try_from(table)));
    let required =
        sidecar.require.iter().map(|table| ("require", &table.id, Rule::try_from(table)));

    for (index, (table, id, checked)) in forbidden.enumerate().chain(required.enumerate()) {
        let fault = match checked {
            Ok(rule) if rules.iter().any(|earlier| earlier.id == rule.id) => "is defined twice",
            Ok(rule) => {
                rules.push(rule);
                continue;
            }
            Err(fault) => fault,
        };
        let message = format!("the rule `{id}` {fault}");
        faults.push(document.error(&[table, &index.to_string()], message));
    }
    rules
}

/// The rules of a sidecar that is not in a policy yet. Refuses one with a fault.
pub fn validate(document: &Document) -> Result<(Sidecar, Vec<Rule>)> {
    let sidecar: Sidecar = document.parse(Code::BadPolicy)?;
    let mut faults = sidecar.faults(document);
    let rules = checked_rules(&sidecar, document, &mut faults);
    refuse_on_error(faults)?;
    Ok((sidecar, rules))
}

pub fn is_foreign(text: &str) -> bool {
    const KEYS: [&str; 6] = ["aliases", "forbid", "governs", "carve_out", "reopen", "waiver"];
    let is_ours = |key: &String| wording::nearest(key, KEYS).is_some();
    let has_rules = |table: &toml::Table| table.get("require").is_some_and(toml::Value::is_array);
    text.parse::<toml::Table>().is_ok_and(|table| !table.keys().any(is_ours) && !has_rules(&table))
}
