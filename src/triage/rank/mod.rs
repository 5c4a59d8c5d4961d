//! The records that are closest to a proposal. Similarity only ranks, and decides no verdict.

mod bm25;
mod intent;
mod passages;
pub mod terms;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::claims::{self, Claim, Hit};
use super::{CriterionStanding, Proposal, Triage};
use crate::base::markdown::{Block, BlockKind};
use crate::base::wording;
use crate::policy::RuleSet;
use crate::policy::sidecar::{Need, Verdict};
use crate::records::{Part, Record};
use bm25::{Index, Query};

pub use passages::{Excerpt, Relation};

/// How many rejections, and how many other decisions, are listed with a verdict.
const MOST_REJECTIONS: usize = 3;
const MOST_DECISIONS: usize = 2;

/// An accepted decision shares words with all work in its field, so its closeness counts for less.
const DECISION_WEIGHT: f32 = 0.7;

/// The closeness from which a person is shown a record, and that for one whose subject the
/// proposal's title names.
const CLOSE: f32 = 0.11;
const CLOSE_BY_TITLE: f32 = 0.06;

/// A further record is shown only if it is about as close as the first.
const RUNNER_UP: f32 = 0.75;

/// The priority from which a proposal is marked as worth a look.
pub const WORTH_A_LOOK: f32 = 0.18;

/// How much of a proposal's prose says what it is about. Logs and details come later.
const OPENING_WORDS: usize = 120;

/// What one sign of a request adds to the priority.
const INTENT_WEIGHT: f32 = 0.05;

/// About how long a reason is as it is shown, in bytes.
const REASON: usize = 400;

/// The records in two groups, so that many decisions do not crowd out a few rejections.
pub struct Ranking {
    rejections: Index,
    decisions: Index,
}

impl Ranking {
    pub fn new(records: &[(Record, Option<&RuleSet>)]) -> Self {
        let numbered = records.iter().enumerate().map(|(at, (record, rules))| (at, record, *rules));
        let (rejections, decisions): (Vec<_>, Vec<_>) = numbered.partition(|(_, record, rules)| {
            record.rejects() || rules.is_some_and(|rules| !rules.sidecar.aliases.is_empty())
        });
        Self { rejections: Index::new(&rejections), decisions: Index::new(&decisions) }
    }

    /// Whether the texts ask for something that the record at `at` leaves open.
    pub fn is_welcome(&self, at: usize, texts: &[&str]) -> bool {
        let query = self.rejections.query(texts.iter().copied());
        self.rejections.passages(at).is_some_and(|passages| passages.welcome(&query.terms))
    }

    /// The records that share a word with the texts, the closest first.
    pub fn by_closeness(&self, texts: &[&str]) -> Vec<usize> {
        let mut all = Vec::new();
        for (index, weight) in [(&self.rejections, 1.0), (&self.decisions, DECISION_WEIGHT)] {
            let query = index.query(texts.iter().copied());
            all.extend(
                index.ranked(&query).into_iter().map(|own| (own.at, own.closeness * weight)),
            );
        }

        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.into_iter().map(|(at, _)| at).collect()
    }
}

pub struct Match<'b> {
    pub record: &'b Record,
    pub relation: Relation,
    pub score: f32,
    /// Whether a person should see it: a finding cites it, or it shares enough with the proposal.
    pub is_close: bool,
    pub excerpt: Excerpt,
    pub criteria: Vec<CriterionStanding>,
    pub needs_all: bool,
    pub rules: Option<&'b RuleSet>,
    /// The score on a scale that proposals share.
    closeness: f32,
}

impl Match<'_> {
    /// In whole sentences.
    pub fn reason(&self) -> Option<String> {
        let mut text = String::new();
        for passage in self.record.parts(Part::Reason) {
            text += &passage.text;
            text += if passage.text.ends_with(char::is_alphanumeric) { ". " } else { " " };
            if !passage.text.ends_with(':') && text.len() > REASON / 4 {
                break;
            }
        }
        (!text.is_empty()).then(|| wording::first_sentences(&text, REASON))
    }

    /// What the record leaves open.
    pub fn welcome(&self) -> Vec<&str> {
        super::carve_outs(self.record, self.rules)
    }
}

impl Serialize for Match<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = json!({
            "record": self.record.id,
            "relation": self.relation,
            "score": rounded(self.score),
            "close": self.is_close,
            "passage": self.excerpt.text,
            "path": self.record.path.text(),
            "line": self.excerpt.line,
            "reason": self.reason(),
            "reopen": self.criteria,
        });
        fields.serialize(serializer)
    }
}

fn rounded(number: f32) -> f64 {
    (f64::from(number) * 1000.0).round() / 1000.0
}

/// A proposal, as the records are searched for it.
pub struct Search<'a> {
    pub proposal: &'a Proposal,
    /// Its prose, from the title on.
    pub blocks: &'a [Block],
    pub asked: &'a [Claim],
}

impl Search<'_> {
    /// Its title, which so counts twice, and its first words.
    fn opening(&self) -> Vec<&str> {
        let mut texts = vec![self.proposal.title.as_str()];
        let mut room = OPENING_WORDS + self.proposal.title.split_whitespace().count();

        for block in self.blocks.iter().filter(|block| !matches!(block.kind, BlockKind::Code(_))) {
            let mut spaces = block.text.match_indices(char::is_whitespace);
            let end = spaces.nth(room).map_or(block.text.len(), |(at, _)| at);
            texts.push(&block.text[..end]);

            room = room.saturating_sub(block.text[..end].split_whitespace().count());
            if room == 0 {
                break;
            }
        }
        texts
    }
}

impl Triage<'_> {
    /// The records that a finding cites, and then the most similar.
    pub(super) fn closest(&self, search: &Search<'_>, hits: &[Hit]) -> Vec<Match<'_>> {
        let declared: Vec<_> = search.asked.iter().map(Claim::keywords).collect();
        let texts = search.blocks.iter().map(|block| &block.text).chain([&search.proposal.title]);
        let texts: Vec<_> = texts.chain(&declared).map(String::as_str).collect();
        let opening = search.opening();

        let cited: Vec<_> = hits.iter().filter_map(|hit| self.cited_by(hit)).collect();
        let place = |at: usize| cited.iter().position(|(own, _)| *own == at).unwrap_or(usize::MAX);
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
                if index.passages(*at).is_some() && ranked.iter().all(|own| own.at != *at) {
                    ranked.push(bm25::Ranked { at: *at, score: 0.0, closeness: 0.0 });
                }
            }
            ranked.sort_by_key(|own| place(own.at));

            let weight = if usual.is_some() { DECISION_WEIGHT } else { 1.0 };
            for own in ranked.into_iter().take(most) {
                let relation = cited.get(place(own.at)).map(|(_, relation)| *relation);
                let mut found = self.describe(index, &own, &query, relation.or(usual), search);

                let opening = by_opening.iter().find(|other| other.at == own.at);
                let is_named = index
                    .passages(own.at)
                    .is_some_and(|passages| passages.are_named_by(&title.terms));
                let needed = if is_named { CLOSE_BY_TITLE } else { CLOSE };
                let is_near = opening.is_some_and(|other| weight * other.closeness >= needed);
                found.is_close = relation.is_some() || found.is_close && is_near;
                found.closeness *= weight;
                matches.push((place(own.at), found));
            }
        }

        matches.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.closeness.total_cmp(&a.1.closeness)));
        let best = matches.iter().find(|own| own.1.is_close).map_or(0.0, |own| own.1.closeness);
        for (place, found) in &mut matches {
            found.is_close &= *place != usize::MAX || found.closeness >= RUNNER_UP * best;
        }
        matches.into_iter().map(|(_, found)| found).collect()
    }

    fn cited_by(&self, hit: &Hit) -> Option<(usize, Relation)> {
        let cited = hit.finding.record.as_ref()?;
        let in_file = |record: &Record| cited.path.as_deref() == Some(&*record.path.text());
        let position =
            |fits: &dyn Fn(&Record) -> bool| self.records.iter().position(|own| fits(&own.0));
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
            .or(passages.map(|own| own.relation(&query.terms)))
            .unwrap_or(Relation::Rejected);

        Match {
            score: ranked.score,
            closeness: ranked.closeness,
            is_close: passages.is_some_and(|own| own.share_a_subject(&query.terms)),
            excerpt: passages.map(|own| own.excerpt(&query.terms, relation)).unwrap_or_default(),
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
            rules.map(|rules| claims::standings(rules, asked, &proposal.declared.evidence));
        let written =
            || record.texts(Part::Reopen).into_iter().map(CriterionStanding::as_written).collect();

        Match {
            record,
            relation,
            score: 0.0,
            closeness: 0.0,
            is_close: true,
            excerpt: Excerpt::default(),
            criteria: stated.filter(|stated| !stated.is_empty()).unwrap_or_else(written),
            needs_all: rules.is_some_and(|rules| rules.sidecar.reopen.need == Need::All),
            rules: *rules,
        }
    }

    /// How much it looks like a request for something rejected: how close its opening is to the
    /// closest rejection, and whether it asks for anything at all.
    pub(super) fn priority(&self, search: &Search<'_>) -> f64 {
        let opening = search.opening();
        let index = &self.ranking.rejections;
        let closest =
            index.ranked(&index.query(opening.iter().copied())).first().map(|own| own.closeness);

        // The title stands first, and again as the first block.
        let intent = intent::of(search.proposal, opening.get(2..).unwrap_or_default());
        rounded(closest.unwrap_or(0.0) + INTENT_WEIGHT * intent)
    }
}
