//! A policy's records, read and indexed once for any number of proposals.

use std::collections::HashMap;

use jiff::civil::Date;

use super::prior_titles::PriorTitles;
use super::rank::{self, terms};
use crate::decisions::rules::RuleCheck;
use crate::finding::{Finding, Result, refuse_on_error};
use crate::git::Repo;
use crate::policy::records::Record;
use crate::policy::{Policy, RuleSet, Rulebook};

/// A policy with its records, ready to judge.
pub struct Triage<'p> {
    pub(super) policy: &'p Policy,
    pub(super) book: &'p Rulebook,
    pub check: RuleCheck<'p>,
    /// The records in force, each with its sidecar.
    pub(super) records: Vec<(Record, Option<&'p RuleSet>)>,
    pub(super) ranking: rank::Ranking,
    pub(super) prior_titles: PriorTitles,
    /// The sidecars' aliases, as terms.
    pub(super) aliases: Vec<(usize, &'p str, Vec<String>)>,
    /// The name of the repository that a bare `#12` is an issue of, if that is known.
    pub(super) home: Option<String>,
    /// Whether the folders hold any record at all.
    pub has_records: bool,
    /// The records that could not be read, and so are missing from every answer.
    pub unreadable: Vec<Finding>,
}

impl<'p> Triage<'p> {
    /// Refuses a broken sidecar, since its rules would be missing from the verdict.
    pub fn new(policy: &'p Policy, repo: Option<&Repo>, today: Date) -> Result<Self> {
        refuse_on_error(policy.rulebook()?.problems.clone())?;
        policy.verify(today)?;
        Self::unverified(policy, repo, today)
    }

    pub fn unverified(policy: &'p Policy, repo: Option<&Repo>, today: Date) -> Result<Self> {
        let (records, unreadable) = policy.records()?.read_all()?;
        let home = repo.and_then(Repo::origin_name);
        Ok(Self { home, unreadable, ..Self::with_records(policy, records, today)? })
    }

    pub fn with_records(policy: &'p Policy, all: Vec<Record>, today: Date) -> Result<Self> {
        let book = policy.rulebook()?;
        let has_records = !all.is_empty() || !book.all.is_empty();

        // Of the records in one file, the first stands for its sidecar.
        let mut sidecars: HashMap<_, _> = book
            .all
            .iter()
            .filter_map(|rules| Some((&rules.record.as_ref()?.path, rules)))
            .collect();
        let in_force = all.into_iter().filter(Record::is_in_force);
        let records: Vec<_> = in_force
            .map(|record| {
                let rules = sidecars.remove(&record.path);
                (record, rules)
            })
            .collect();

        let aliases = records.iter().enumerate().flat_map(|(at, (_, rules))| {
            let aliases = rules.iter().flat_map(|rules| &rules.sidecar.aliases);
            aliases.map(move |alias| (at, alias.as_str(), terms::stems(&alias.to_lowercase())))
        });

        Ok(Self {
            policy,
            book,
            check: RuleCheck::new(policy, today)?,
            ranking: rank::Ranking::new(&records),
            prior_titles: PriorTitles::of(&records),
            aliases: aliases.filter(|alias| !alias.2.is_empty()).collect(),
            records,
            home: None,
            has_records,
            unreadable: Vec::new(),
        })
    }
}
