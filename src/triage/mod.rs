//! Judging proposals and changes by the records. Rules decide the verdict; similarity only ranks.

mod change;
mod claims;
mod proposal;
mod prose;
mod rank;

use std::collections::HashMap;

use jiff::civil::Date;
use serde::Serialize;

use crate::base::wording;
use crate::finding::{Citation, Code, Finding, Result, Severity, refuse_on_error};
use crate::git::Repo;
use crate::policy::sidecar::Verdict;
use crate::policy::{Policy, RuleSet, Rulebook};
use crate::records::{self, Record};
use claims::Hit;

pub use change::Range;
pub use claims::Standing;
pub use proposal::{Proposal, input};
pub use rank::{Excerpt, Match, Relation};

/// A policy with its records, ready to judge.
pub struct Triage<'p> {
    policy: &'p Policy,
    book: &'p Rulebook,
    /// The records in force that turn something down or have rules, each with its sidecar.
    records: Vec<(Record, Option<&'p RuleSet>)>,
    index: rank::Index,
    /// The sidecars' aliases, as terms.
    aliases: Vec<(usize, &'p str, Vec<String>)>,
    today: Date,
    /// The name of the repository that a bare `#12` is an issue of, if that is known.
    home: Option<String>,
    /// Whether the folders hold any record at all.
    pub has_records: bool,
    /// The records that could not be read, and so are missing from every answer.
    pub unreadable: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Prose,
    ChangeAndProse,
    /// The text is commit subjects, which serve only to rank.
    Change,
}

#[derive(Serialize)]
pub struct Judged<'b> {
    pub id: String,
    pub title: String,
    pub verdict: Verdict,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// Best first.
    pub matches: Vec<Match<'b>>,
}

impl<'p> Triage<'p> {
    /// Refuses a broken sidecar, since its rules would be missing from the verdict.
    pub fn new(policy: &'p Policy, repo: Option<&Repo>, today: Date) -> Result<Self> {
        refuse_on_error(policy.rulebook()?.problems.clone())?;
        policy.verify(today)?;
        let (records, unreadable) = records::read_all(&policy.files, policy.folders()?)?;
        let home = repo.and_then(Repo::origin_name);
        Ok(Self { home, unreadable, ..Self::with_records(policy, records, today)? })
    }

    pub fn with_records(policy: &'p Policy, all: Vec<Record>, today: Date) -> Result<Self> {
        let book = policy.rulebook()?;
        let sidecars: HashMap<_, _> = book
            .all
            .iter()
            .filter_map(|rules| Some((&rules.record.as_ref()?.path, rules)))
            .collect();

        let has_records = !all.is_empty() || !book.all.is_empty();
        let paired = all.into_iter().map(|record| (sidecars.get(&record.path).copied(), record));
        let has_rules =
            |rules: &RuleSet| !rules.forbidden.is_empty() || !rules.sidecar.aliases.is_empty();
        let records: Vec<_> = paired
            .filter(|(rules, record)| {
                record.is_in_force() && (record.rejects() || rules.is_some_and(has_rules))
            })
            .map(|(rules, record)| (record, rules))
            .collect();

        let aliases = records.iter().enumerate().flat_map(|(at, (_, rules))| {
            let aliases = rules.iter().flat_map(|rules| &rules.sidecar.aliases);
            aliases.map(move |alias| (at, alias.as_str(), prose::stems(alias)))
        });
        let index = rank::Index::new(&records);
        let aliases = aliases.filter(|alias| !alias.2.is_empty()).collect();
        Ok(Self {
            policy,
            book,
            records,
            index,
            aliases,
            today,
            home: None,
            has_records,
            unreadable: Vec::new(),
        })
    }

    pub fn judge(&self, proposal: &Proposal) -> Judged<'_> {
        self.judge_with(proposal, Vec::new(), Reading::Prose)
    }

    /// `hits` are what a change has broken.
    fn judge_with(&self, proposal: &Proposal, mut hits: Vec<Hit>, reading: Reading) -> Judged<'_> {
        let blocks = proposal.prose();
        let declared = proposal.declared.claims();
        hits.extend(
            declared
                .iter()
                .flat_map(|claim| self.weigh(claim, &proposal.declared_at, Verdict::Conflict)),
        );

        // A proposal that declares what it asks for has said what its prose means.
        let firm: Vec<_> = hits.iter().filter_map(|hit| hit.finding.record.clone()).collect();
        let mut read = if reading == Reading::Change {
            Vec::new()
        } else {
            self.read_prose(proposal, &blocks)
        };

        read.retain(|hit| {
            hit.verdict == Verdict::LikelyConflict
                && firm.iter().all(|record| Some(record) != hit.finding.record.as_ref())
                || firm.is_empty()
        });
        hits.extend(read);

        // What a change does is in its diff, whatever carve-out its description claims.
        let asked = if reading == Reading::Prose { &declared[..] } else { &[] };
        for hit in hits.iter_mut().filter(|hit| hit.verdict == Verdict::Conflict) {
            if let Some(rules) = self
                .book
                .all
                .iter()
                .find(|rules| Some(&rules.citation) == hit.finding.record.as_ref())
            {
                hit.settle(rules, &claims::standings(rules, asked, &proposal.declared.evidence));
            }
        }

        hits.sort_by_key(|hit| hit.verdict);
        hits.dedup_by(|a, b| a.finding == b.finding);
        let verdict = hits.first().map_or(Verdict::NoRule, |hit| hit.verdict);
        let matches = self.closest(proposal, &blocks, &hits, asked);
        let findings =
            hits.into_iter().map(|hit| hit.finding).chain(self.slips(proposal)).collect();
        Judged {
            id: proposal.id.clone(),
            title: proposal.title.clone(),
            verdict,
            findings,
            matches,
        }
    }

    /// Names in an `msd` block that mean nothing here, and so are likely to be slips.
    fn slips(&self, proposal: &Proposal) -> Vec<Finding> {
        let criteria = || {
            self.book
                .all
                .iter()
                .flat_map(|rules| &rules.sidecar.reopen.criteria)
                .map(|criterion| criterion.id.as_str())
        };

        let evidence = proposal
            .declared
            .evidence
            .keys()
            .filter(|key| criteria().all(|id| !id.eq_ignore_ascii_case(key)))
            .map(|key| {
                let finding = Finding::error(
                    Code::BadProposal,
                    format!("no record has a re-open criterion `{key}`"),
                );
                Finding { hint: crate::policy::suggestion(key, criteria()), ..finding }
            });

        let grants = proposal.declared.grant.iter().filter(|grant| {
            self.book.find(|rule| rule.role() == Some(&grant.role)).next().is_none()
        });
        let roles = grants.filter_map(|grant| self.policy.unknown_role(&grant.role));
        let activities = proposal.declared.delegate.iter().filter_map(|activity| {
            let forbidden = self
                .book
                .find(|rule| rule.activity().is_some())
                .filter_map(|(_, rule)| Some(rule.activity()?.as_str()));
            let near = wording::nearest(activity.as_str(), forbidden)
                .filter(|near| *near != activity.as_str())?;
            Some(
                Finding::error(
                    Code::BadProposal,
                    format!("no rule names the activity `{activity}`"),
                )
                .hint(format!("did you mean `{near}`?")),
            )
        });

        evidence
            .chain(roles)
            .chain(activities)
            .map(|finding| {
                finding.with_severity(Severity::Warning).at(proposal.declared_at.clone())
            })
            .collect()
    }
}

pub(super) fn citation(record: &Record) -> Citation {
    Citation { id: record.id.clone(), path: Some(record.path.to_string()) }
}
