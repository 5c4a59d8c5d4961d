//! From a proposal or a change to its verdict.

use serde::Serialize;

use super::closest::WORTH_A_LOOK;
use super::opinion::Opinion;
use super::{Match, Proposal, Triage, criteria, rank};
use crate::decisions::rules::governed::{self, Governed};
use crate::decisions::rules::{Claim, Decider};
use crate::decisions::rules::{Hit, Range, Tracked};
use crate::finding::{Finding, Result, Source};
use crate::policy::RuleSet;
use crate::policy::record_numbers;
use crate::policy::records::Part;
use crate::policy::sidecar::Verdict;

/// What a finding against a proposal adds to its priority.
const FLAGGED: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
enum Reading {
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
    pub decided_by: Option<Decider>,
    /// How much the proposal looks like a request for something rejected. This is not a probability.
    pub priority: f64,
    /// Whether it reads like a bug report or like upkeep, and not like a request.
    #[serde(skip)]
    pub is_upkeep: bool,
    /// What the proposal asks for that the first record's rules forbid.
    #[serde(skip)]
    pub claims: Vec<Claim>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// Best first.
    pub matches: Vec<Match<'b>>,
    /// For a change, the records that bear on its paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governed: Option<Vec<Governed<'b>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Opinion>,
}

impl Judged<'_> {
    pub fn is_worth_a_look(&self) -> bool {
        self.verdict == Verdict::NoRule && self.priority >= f64::from(WORTH_A_LOOK)
    }

    pub(super) fn raise_priority(&mut self) {
        self.priority = ((self.priority + FLAGGED) * 1000.0).round() / 1000.0;
    }
}

/// A change, with what its author says of it.
pub struct Described<'r> {
    pub range: &'r Range,
    pub description: Proposal,
    reading: Reading,
}

impl<'r> Described<'r> {
    /// `proposals` are the files beside the range, which carry its evidence.
    pub fn new(range: &'r Range, proposals: Vec<Proposal>) -> Result<Self> {
        let mut proposals = proposals.into_iter();
        let (mut description, reading) = match proposals.next() {
            Some(first) => (first, Reading::ChangeAndProse),
            None => (untold(&range.name, range.subjects.join("\n\n"))?, Reading::Change),
        };

        proposals.for_each(|other| description.declared.absorb(other.declared));
        description.id.clone_from(&range.name);
        Ok(Self { range, description, reading })
    }
}

impl Triage<'_> {
    pub fn judge_proposal(&self, proposal: &Proposal) -> Judged<'_> {
        self.judge_with(proposal, Vec::new(), Reading::Prose)
    }

    /// `checked` is what has come of the checks that it calls for.
    pub fn judge_range(&self, change: &Described<'_>, checked: Vec<Hit>) -> Result<Judged<'_>> {
        let Described { range, description, reading } = change;
        let mut hits = self.check.evaluate(range)?;
        hits.extend(self.check.hits_once_merged(range, &hits)?);
        hits.extend(checked);
        let numbered = record_numbers::added(self.policy, range.own_changes())?;
        hits.extend(
            record_numbers::taken_on_target(self.policy, &numbered)?.into_iter().map(Hit::remark),
        );
        let judged = self.judge_with(description, hits, *reading);

        let paths: Vec<_> = range.own_paths().cloned().collect();
        let records = self.records.iter().map(|(record, rules)| (record, *rules));
        let mut governed = governed::by(records, &paths);
        for found in &mut governed {
            let citation = Some(found.record.citation());
            found.is_listed |= judged
                .findings
                .iter()
                .any(|finding| finding.rule.is_some() && finding.record == citation);
        }
        Ok(Judged { governed: Some(governed), ..judged })
    }

    pub fn judge_tree(&self, tracked: &Tracked, mut hits: Vec<Hit>) -> Result<Judged<'_>> {
        let proposal = untold(&tracked.name, String::new())?;
        hits.extend(self.check.tree_hits(tracked)?);
        let judged = self.judge_with(&proposal, hits, Reading::Change);
        Ok(Judged { governed: Some(Vec::new()), ..judged })
    }

    /// `hits` are what a change has broken.
    fn judge_with(&self, proposal: &Proposal, mut hits: Vec<Hit>, reading: Reading) -> Judged<'_> {
        let blocks = proposal.prose();
        let declared = proposal.declared.claims();
        for claim in &declared {
            hits.extend(self.check.weigh(claim, &proposal.declared_at, Verdict::Conflict));
        }

        // A proposal that declares what it asks for has said what its prose means.
        if reading != Reading::Change {
            let firm: Vec<_> = hits.iter().filter_map(|hit| hit.finding.record.clone()).collect();
            let is_about_another = |hit: &Hit| {
                hit.verdict == Verdict::LikelyConflict
                    && hit.finding.record.as_ref().is_none_or(|record| !firm.contains(record))
            };
            let read = self
                .repeated_requests(proposal, &blocks)
                .into_iter()
                .chain(self.read_prose(proposal, &blocks));
            hits.extend(read.filter(|hit| firm.is_empty() || is_about_another(hit)));
        }

        // What a change does is in its diff, whatever carve-out its description claims.
        let asked = if reading == Reading::Prose { &declared[..] } else { &[] };
        let evidence = &proposal.declared.evidence;
        let is_accepted = |hit: &Hit| {
            let mut cited = self
                .records
                .iter()
                .filter(|(record, _)| hit.finding.record == Some(record.citation()));
            hit.verdict == Verdict::LikelyConflict
                && !evidence.is_empty()
                && cited.any(|(record, _)| criteria::is_on_record(record, evidence))
        };
        hits.retain(|hit| !is_accepted(hit));
        for hit in &mut hits {
            let Some(rules) = self.book.cited_by(&hit.finding) else { continue };
            let standings = criteria::standings(rules, asked, evidence);
            let has_evidence = standings.iter().any(|standing| standing.evidence.is_some());
            if hit.verdict == Verdict::Conflict
                || hit.verdict == Verdict::LikelyConflict
                    && has_evidence
                    && reading == Reading::Prose
            {
                hit.settle(rules, &standings, self.has_written_criteria(rules));
            }
        }
        hits.sort_by_key(|hit| hit.verdict);
        hits.dedup_by(|a, b| a.finding == b.finding);

        let search = rank::Search { proposal, blocks: &blocks, asked };
        let intent = search.intent();
        let leading = hits.first().filter(|hit| hit.verdict != Verdict::NoRule);
        let against_first = hits
            .iter()
            .filter(|hit| Some(&hit.finding.record) == leading.map(|first| &first.finding.record));

        let mut judged = Judged {
            id: proposal.id.clone(),
            title: proposal.title.clone(),
            verdict: leading.map_or(Verdict::NoRule, |hit| hit.verdict),
            decided_by: leading.map(|hit| hit.by),
            priority: self.priority(&search, intent),
            is_upkeep: reading == Reading::Prose && intent <= -1.0,
            claims: against_first.filter_map(|hit| hit.claim.clone()).collect(),
            matches: self.closest(&search, &hits),
            findings: hits.into_iter().map(|hit| hit.finding).chain(self.slips(proposal)).collect(),
            governed: None,
            judge: None,
        };
        if judged.verdict <= Verdict::LikelyConflict {
            judged.raise_priority();
        }
        judged
    }

    fn has_written_criteria(&self, rules: &RuleSet) -> bool {
        let owner = self
            .records
            .iter()
            .find(|(_, sidecar)| sidecar.is_some_and(|sidecar| sidecar.path == rules.path));
        owner.is_some_and(|(record, _)| record.parts(Part::Reopen).next().is_some())
    }
}

/// Stands for the description of a change that has none.
fn untold(name: &str, text: String) -> Result<Proposal> {
    Proposal::new(name.to_owned(), None, text, Source::new(name, None))
}
