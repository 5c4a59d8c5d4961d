//! The records that are closest to a proposal. Similarity only ranks, and decides no verdict.

pub mod bm25;
pub mod intent;
pub mod passages;
pub mod terms;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::{CriterionStanding, Proposal};
use crate::base::markdown::{Block, BlockKind};
use crate::base::wording;
use crate::decisions::rules::Claim;
use crate::policy::RuleSet;
use crate::policy::records::{Part, Record};
use bm25::Index;

pub use passages::{Excerpt, Relation, carve_outs};

/// How much of a proposal's prose says what it is about. Logs and details come later.
const OPENING_WORDS: usize = 120;

/// About how long a reason is as it is shown, in bytes.
const REASON: usize = 400;

/// The records in two groups, so that many decisions do not crowd out a few rejections.
pub struct Ranking {
    pub(super) rejections: Index,
    pub(super) decisions: Index,
}

impl Ranking {
    pub fn new(records: &[(Record, Option<&RuleSet>)]) -> Self {
        let numbered = records.iter().enumerate().map(|(at, (record, rules))| (at, record, *rules));
        let (rejections, decisions): (Vec<_>, Vec<_>) = numbered.partition(|(_, record, rules)| {
            record.rejects()
                || rules.is_some_and(|rules| {
                    !rules.sidecar.aliases.is_empty() || !rules.sidecar.asked_as.is_empty()
                })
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
                index.ranked(&query).into_iter().map(|found| (found.at, found.closeness * weight)),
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
    /// Whether the proposal's title alone asks for something that the record leaves open.
    pub is_open_by_title: bool,
    pub excerpt: Excerpt,
    pub criteria: Vec<CriterionStanding>,
    pub needs_all: bool,
    pub rules: Option<&'b RuleSet>,
    /// The score on a scale that proposals share.
    pub(super) closeness: f32,
}

impl Match<'_> {
    /// In whole sentences.
    pub fn reason(&self) -> Option<String> {
        let mut text = String::new();
        for passage in self.record.parts(Part::Reason) {
            text += &passage.text;
            let goes_on =
                [":", ",", ";", " or", " and"].iter().any(|end| passage.text.ends_with(end));
            text +=
                if !goes_on && passage.text.ends_with(char::is_alphanumeric) { ". " } else { " " };
            if !goes_on && text.len() > REASON / 4 {
                break;
            }
        }
        // A short first sentence is only a headline, and the reason is in the long one after it.
        let reason = wording::first_sentences(&text, REASON);
        let is_headline = reason.len() < REASON / 3;
        let reason = if is_headline { wording::first_sentences(&text, REASON * 2) } else { reason };
        (!reason.is_empty()).then_some(reason)
    }

    /// What the record leaves open.
    pub fn welcome(&self) -> Vec<&str> {
        carve_outs(self.record, self.rules)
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

pub fn rounded(number: f32) -> f64 {
    (f64::from(number) * 1000.0).round() / 1000.0
}

/// A proposal, as the records are searched for it.
pub struct Search<'a> {
    pub proposal: &'a Proposal,
    /// The proposal's prose, from the title on.
    pub blocks: &'a [Block],
    pub asked: &'a [Claim],
}

impl Search<'_> {
    /// Above 0 for a request, and below it for a bug report or for upkeep.
    pub fn intent(&self) -> f32 {
        // The title stands first, and again as the first block.
        intent::of(self.proposal, self.opening().get(2..).unwrap_or_default())
    }

    /// The proposal's title, which so counts twice, and its first words.
    pub fn opening(&self) -> Vec<&str> {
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

/// An accepted decision shares words with all work in its field, so its closeness counts for less.
pub const DECISION_WEIGHT: f32 = 0.7;
