//! Which passage of a record a proposal is closest to.

use std::ops::Range;

use serde::Serialize;

use crate::policy::RuleSet;
use crate::policy::records::{Part, Record};

/// How much closer than what was rejected a carve-out has to be.
const CARVE_OUT_MARGIN: f32 = 1.0;

/// The length of a passage as it is shown, in bytes.
const EXCERPT: usize = 240;

/// How much of that may come before the first shared word.
const LEAD: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Rejected,
    CarveOut,
    /// An accepted decision about the same things.
    Related,
}

/// The part of a record that matches best.
#[derive(Default)]
pub struct Excerpt {
    pub text: String,
    pub line: usize,
    /// The words of the text that the proposal shares.
    pub shared: Vec<Range<usize>>,
}

pub type Term = u32;

/// Terms with their weights, in the order of the terms.
#[derive(Default)]
pub struct Bag(pub Vec<(Term, f32)>);

impl Bag {
    pub fn of(mut weighted: Vec<(Term, f32)>) -> Self {
        weighted.sort_unstable_by_key(|item| item.0);
        let same_terms = weighted.chunk_by(|a, b| a.0 == b.0);
        Self(same_terms.map(|same| (same[0].0, same.iter().map(|item| item.1).sum())).collect())
    }

    pub fn has(&self, term: Term) -> bool {
        self.0.binary_search_by_key(&term, |item| item.0).is_ok()
    }

    fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        self.0.iter().map(|item| item.0)
    }
}

pub struct WeightedPassage {
    pub part: Part,
    pub is_title: bool,
    /// Whether the passage stands in the body of the record.
    pub is_quotable: bool,
    pub text: String,
    pub line: usize,
    pub words: Vec<(Term, Range<usize>)>,
    pub bag: Bag,
}

/// The passages of one record.
#[derive(Clone, Copy)]
pub struct Passages<'i> {
    pub all: &'i [WeightedPassage],
    pub rarity: &'i [f32],
}

impl Passages<'_> {
    /// How much of a passage the proposal covers, with rare words counting for more.
    fn likeness(&self, passage: &WeightedPassage, query: &Bag) -> f32 {
        let shared = passage.bag.terms().filter(|term| query.has(*term));
        shared.map(|term| self.rarity[term as usize]).sum::<f32>()
            / (passage.bag.0.len() as f32 + 8.0).sqrt()
    }

    fn best(
        &self,
        query: &Bag,
        fits: impl Fn(&WeightedPassage) -> bool,
    ) -> Option<(f32, &WeightedPassage)> {
        let passages = self.all.iter().rev().filter(|passage| fits(passage));
        passages
            .map(|passage| (self.likeness(passage, query), passage))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Whether the passages and the query have more in common than one stray word.
    pub fn share_a_subject(&self, query: &Bag) -> bool {
        self.all.iter().any(|passage| {
            let shared = passage.bag.terms().filter(|term| query.has(*term)).count();
            let is_central = matches!(passage.part, Part::Summary | Part::Request | Part::CarveOut);
            shared >= if is_central { 2 } else { 3 }
                || passage.is_title && shared * 2 > passage.bag.0.len()
        })
    }

    /// Whether a title has two words of one of the record's names, or a good part of a name or a carve-out.
    pub fn are_named_by(&self, title: &Bag) -> bool {
        self.all.iter().filter(|passage| passage.is_title || passage.part == Part::CarveOut).any(
            |passage| {
                let shared = passage.bag.terms().filter(|term| title.has(*term)).count();
                shared * 3 > passage.bag.0.len() || shared >= 2 && passage.is_title
            },
        )
    }

    /// Whether the proposal is clearly closer to something that is left open than to what is rejected.
    pub fn relation(&self, query: &Bag) -> Relation {
        let rejected =
            self.best(query, |passage| passage.part == Part::Summary).map_or(0.0, |best| best.0);
        match self.best(query, |passage| passage.part == Part::CarveOut) {
            Some((open, passage))
                if open > CARVE_OUT_MARGIN * rejected && self.is_asked_for(passage, query) =>
            {
                Relation::CarveOut
            }
            _ => Relation::Rejected,
        }
    }

    pub fn welcome(&self, query: &Bag) -> bool {
        let mut carve_outs = self.all.iter().filter(|passage| passage.part == Part::CarveOut);
        carve_outs.any(|passage| self.is_asked_for(passage, query))
    }

    /// A carve-out also has the words of what was rejected. Only its other words set it apart.
    fn is_asked_for(&self, carve_out: &WeightedPassage, query: &Bag) -> bool {
        let rejected = self.all.iter().filter(|passage| passage.part == Part::Summary);
        let distinct_terms = carve_out
            .bag
            .terms()
            .filter(|term| !rejected.clone().any(|passage| passage.bag.has(*term)));

        let shared = distinct_terms.clone().filter(|term| query.has(*term)).count();
        let all = distinct_terms.count();
        shared >= 2 && shared * 10 >= all || shared == 1 && all <= 3
    }

    pub fn excerpt(&self, query: &Bag, relation: Relation) -> Excerpt {
        let is_open = relation == Relation::CarveOut;
        let in_body = self.best(query, |passage| {
            passage.is_quotable && (passage.part == Part::CarveOut) == is_open
        });
        let best =
            in_body.filter(|best| best.0 > 0.0 || is_open).or_else(|| self.best(query, |_| true));
        let Some((_, WeightedPassage { text, line, words, .. })) = best else {
            return Excerpt::default();
        };

        let shared: Vec<_> =
            words.iter().filter(|word| query.has(word.0)).map(|word| word.1.clone()).collect();
        let window = densest(text, &shared);
        let lead = if window.start > 0 { "…" } else { "" };
        let tail = if window.end < text.len() { "…" } else { "" };

        let shift = |at: usize| at - window.start + lead.len();
        let inside =
            shared.iter().filter(|word| window.start <= word.start && word.end <= window.end);
        Excerpt {
            shared: inside.map(|word| shift(word.start)..shift(word.end)).collect(),
            text: format!("{lead}{}{tail}", &text[window.clone()]),
            line: *line,
        }
    }
}

/// The stretch of a long text that has the most shared words, cut at spaces.
fn densest(text: &str, shared: &[Range<usize>]) -> Range<usize> {
    let within = |index: usize| {
        shared[index..].partition_point(|word| word.end <= shared[index].start + EXCERPT - LEAD)
    };
    let first = (0..shared.len())
        .rev()
        .max_by_key(|&index| within(index))
        .map_or(0, |index| shared[index].start);

    let start = text
        .floor_char_boundary(first.saturating_sub(LEAD).min(text.len().saturating_sub(EXCERPT)));
    let start = match text[start..first].find(' ') {
        Some(space) if start > 0 => start + space + 1,
        _ => start,
    };

    let end = text.floor_char_boundary(start + EXCERPT);
    let space =
        text[start..end].rfind(' ').filter(|&space| end < text.len() && space > EXCERPT / 2);
    start..space.map_or(end, |space| start + space)
}

/// What a record leaves open, in its own words or else in its sidecar's.
pub fn carve_outs<'r>(record: &'r Record, rules: Option<&'r RuleSet>) -> Vec<&'r str> {
    let written = record.texts(Part::CarveOut);
    let stated =
        rules.iter().flat_map(|rules| &rules.sidecar.carve_out).map(|open| open.text.as_str());
    if written.is_empty() { stated.collect() } else { written }
}
