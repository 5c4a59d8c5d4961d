//! The records that are closest to a proposal. Similarity only ranks, and decides no verdict.

mod bm25;
pub mod terms;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::claims::{self, Hit};
use super::{Proposal, Standing, Triage};
use crate::base::markdown::Block;
use crate::base::wording;
use crate::finding::Result;
use crate::policy::RuleSet;
use crate::policy::sidecar::{Need, Verdict};
use crate::records::{Part, Record};

pub use bm25::{Excerpt, Index, Relation};

/// How many records are shown with a verdict.
const CLOSEST: usize = 3;

pub struct Match<'b> {
    pub record: &'b Record,
    pub relation: Relation,
    pub score: f32,
    pub excerpt: Excerpt,
    pub criteria: Vec<Standing>,
    pub needs_all: bool,
    rules: Option<&'b RuleSet>,
}

impl Match<'_> {
    pub fn reason(&self) -> Option<String> {
        let mut reasons = self.record.parts(Part::Reason).map(|passage| passage.text.as_str());
        let first = reasons.next()?;
        let rest = reasons.next().filter(|_| first.ends_with(':')).unwrap_or_default();
        Some(wording::shorten(&format!("{first} {rest}"), 280))
    }

    /// What the record leaves open.
    pub fn welcome(&self) -> Vec<&str> {
        let written = self.record.texts(Part::CarveOut);
        let stated = self
            .rules
            .iter()
            .flat_map(|rules| &rules.sidecar.carve_out)
            .map(|open| open.text.as_str());
        if written.is_empty() { stated.collect() } else { written }
    }
}

impl Serialize for Match<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = json!({
            "record": self.record.id,
            "relation": self.relation,
            "score": (f64::from(self.score) * 1000.0).round() / 1000.0,
            "passage": self.excerpt.text,
            "path": self.record.path.text(),
            "line": self.excerpt.line,
            "reason": self.reason(),
            "reopen": self.criteria,
        });
        fields.serialize(serializer)
    }
}

impl Triage<'_> {
    /// The records that a rule points at, and then the most similar.
    pub(super) fn closest(
        &self,
        proposal: &Proposal,
        blocks: &[Block],
        hits: &[Hit],
        asked: &[claims::Claim],
    ) -> Vec<Match<'_>> {
        let declared: Vec<_> = asked.iter().map(claims::Claim::keywords).collect();
        // The blocks start with the title, so it counts twice.
        let texts = blocks.iter().map(|block| &block.text).chain([&proposal.title]);
        let query = self.index.query(texts.chain(&declared));
        let scores = self.index.scores(&query);
        let cited = |hit: &Hit| {
            let path = hit.finding.record.as_ref()?.path.as_ref()?;
            let relation = if hit.verdict == Verdict::CarveOut {
                Relation::CarveOut
            } else {
                Relation::Rejected
            };
            Some((
                self.records.iter().position(|(record, _)| record.path.text() == **path)?,
                Some(relation),
            ))
        };

        let mut similar: Vec<_> = (0..scores.len()).filter(|&at| scores[at] > 0.0).collect();
        similar.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut chosen: Vec<(usize, Option<Relation>)> = Vec::new();
        for (at, relation) in hits
            .iter()
            .filter_map(cited)
            .chain(similar.into_iter().take(CLOSEST).map(|at| (at, None)))
        {
            if chosen.len() < CLOSEST && chosen.iter().all(|known| known.0 != at) {
                chosen.push((at, relation));
            }
        }

        let describe = |(at, relation): (usize, Option<Relation>)| {
            let record = &self.records[at].0;
            let rules = self.records[at].1;
            let relation = relation.unwrap_or_else(|| self.index.relation(at, &query));
            let stated =
                rules.map(|rules| claims::standings(rules, asked, &proposal.declared.evidence));
            let written =
                || record.texts(Part::Reopen).into_iter().map(Standing::as_written).collect();
            let needs_all = rules.is_some_and(|rules| rules.sidecar.reopen.need == Need::All);
            let criteria = stated.filter(|stated| !stated.is_empty()).unwrap_or_else(written);
            Match {
                record,
                relation,
                score: scores[at],
                excerpt: self.index.excerpt(at, &query, relation),
                criteria,
                needs_all,
                rules,
            }
        };

        chosen.into_iter().map(describe).collect()
    }
}
