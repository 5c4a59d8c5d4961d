//! Which records are closest to a proposal, and how much it looks like a rejected one.

use super::rank::bm25::{self, Index, Query};
use super::rank::{DECISION_WEIGHT, Excerpt, Relation, Search, rounded};
use super::{CriterionStanding, Match, Proposal, Triage, criteria};
use crate::decisions::rules::Claim;
use crate::decisions::rules::Hit;
use crate::policy::records::{Part, Record};
use crate::policy::sidecar::{Need, Verdict};

/// How many rejections, and how many other decisions, are listed with a verdict.
const MOST_REJECTIONS: usize = 3;

const MOST_DECISIONS: usize = 2;

/// The closeness from which a person is shown a record, and that for one whose subject the
/// proposal's title names.
const CLOSE: f32 = 0.11;

const CLOSE_BY_TITLE: f32 = 0.06;

/// A further record is shown only if it is about as close as the first.
const RUNNER_UP: f32 = 0.75;

/// The priority from which a proposal is marked as worth a look.
pub const WORTH_A_LOOK: f32 = 0.18;

/// What one sign of a request adds to the priority.
const INTENT_WEIGHT: f32 = 0.05;

impl Triage<'_> {
    /// The records that a finding cites, and then the most similar.
    pub(super) fn closest(&self, search: &Search<'_>, hits: &[Hit]) -> Vec<Match<'_>> {
        let declared: Vec<_> = search.asked.iter().map(Claim::keywords).collect();
        let texts = search.blocks.iter().map(|block| &block.text).chain([&search.proposal.title]);
        let texts: Vec<_> = texts.chain(&declared).map(String::as_str).collect();
        let opening = search.opening();

        let cited: Vec<_> = hits.iter().filter_map(|hit| self.cited_by(hit)).collect();
        let place = |at: usize| {
            cited.iter().position(|(cited_at, _)| *cited_at == at).unwrap_or(usize::MAX)
        };
        let groups = [
            (&self.ranking.rejections, MOST_REJECTIONS, None),
            (&self.ranking.decisions, MOST_DECISIONS, Some(Relation::Related)),
        ];

        let mut matches = Vec::new();
        for (index, most, usual) in groups.into_iter().filter(|group| !group.0.is_empty()) {
            let query = index.query(texts.iter().copied());
            let by_opening = index.ranked(&index.query(opening.iter().copied()));
            let title = index.query([search.proposal.title.as_str()].into_iter());
            let mut ranked = index.ranked(&query);
            for (at, _) in &cited {
                if index.passages(*at).is_some()
                    && ranked.iter().all(|candidate| candidate.at != *at)
                {
                    ranked.push(bm25::Ranked { at: *at, score: 0.0, closeness: 0.0 });
                }
            }
            ranked.sort_by_key(|candidate| place(candidate.at));

            let weight = if usual.is_some() { DECISION_WEIGHT } else { 1.0 };
            for candidate in ranked.into_iter().take(most) {
                let relation = cited.get(place(candidate.at)).map(|(_, relation)| *relation);
                let mut found =
                    self.describe(index, &candidate, &query, relation.or(usual), search);

                let opening = by_opening.iter().find(|other| other.at == candidate.at);
                let is_named = index
                    .passages(candidate.at)
                    .is_some_and(|passages| passages.are_named_by(&title.terms));
                let needed = if is_named { CLOSE_BY_TITLE } else { CLOSE };
                let is_near = opening.is_some_and(|other| weight * other.closeness >= needed);
                found.is_close = relation.is_some() || found.is_close && is_near;
                found.closeness *= weight;
                found.is_open_by_title = index
                    .passages(candidate.at)
                    .is_some_and(|passages| passages.welcome(&title.terms));
                matches.push((place(candidate.at), found));
            }
        }

        matches.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.closeness.total_cmp(&a.1.closeness)));
        let best = matches
            .iter()
            .find(|(_, found)| found.is_close)
            .map_or(0.0, |(_, found)| found.closeness);
        for (place, found) in &mut matches {
            found.is_close &= *place != usize::MAX || found.closeness >= RUNNER_UP * best;
        }
        matches.into_iter().map(|(_, found)| found).collect()
    }

    fn cited_by(&self, hit: &Hit) -> Option<(usize, Relation)> {
        let cited = hit.finding.record.as_ref()?;
        let in_file = |record: &Record| cited.path.as_deref() == Some(&*record.path.text());
        let position = |fits: &dyn Fn(&Record) -> bool| {
            self.records.iter().position(|(record, _)| fits(record))
        };
        let at = position(&|record| record.id == cited.id && in_file(record))
            .or_else(|| position(&in_file))?;

        let is_open = hit.verdict == Verdict::CarveOut;
        Some((at, if is_open { Relation::CarveOut } else { Relation::Rejected }))
    }

    fn describe(
        &self,
        index: &Index,
        ranked: &bm25::Ranked,
        query: &Query,
        relation: Option<Relation>,
        search: &Search<'_>,
    ) -> Match<'_> {
        let passages = index.passages(ranked.at);
        let relation = relation
            .or(passages.map(|passages| passages.relation(&query.terms)))
            .unwrap_or(Relation::Rejected);

        Match {
            score: ranked.score,
            closeness: ranked.closeness,
            is_close: passages.is_some_and(|passages| passages.share_a_subject(&query.terms)),
            excerpt: passages
                .map(|passages| passages.excerpt(&query.terms, relation))
                .unwrap_or_default(),
            ..self.unranked(ranked.at, relation, search.proposal, search.asked)
        }
    }

    /// The record at `at`, with how the proposal stands to its re-open criteria.
    pub(super) fn unranked(
        &self,
        at: usize,
        relation: Relation,
        proposal: &Proposal,
        asked: &[Claim],
    ) -> Match<'_> {
        let (record, rules) = &self.records[at];
        let stated =
            rules.map(|rules| criteria::standings(rules, asked, &proposal.declared.evidence));
        let written =
            || record.texts(Part::Reopen).into_iter().map(CriterionStanding::as_written).collect();

        Match {
            record,
            relation,
            score: 0.0,
            closeness: 0.0,
            is_close: true,
            is_open_by_title: false,
            excerpt: Excerpt::default(),
            criteria: stated.filter(|stated| !stated.is_empty()).unwrap_or_else(written),
            needs_all: rules.is_some_and(|rules| rules.sidecar.reopen.need == Need::All),
            rules: *rules,
        }
    }

    /// How much the proposal looks like a request for something rejected: how close its opening is to the
    /// closest rejection, and whether it asks for anything at all.
    pub(super) fn priority(&self, search: &Search<'_>, intent: f32) -> f64 {
        let opening = search.opening();
        let index = &self.ranking.rejections;
        let closest =
            index.ranked(&index.query(opening.iter().copied())).first().map(|best| best.closeness);

        rounded(closest.unwrap_or(0.0) + INTENT_WEIGHT * intent)
    }
}
