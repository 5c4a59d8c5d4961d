//! Ranking records by the words that they share with a proposal: BM25 over weighted fields.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use super::terms;
use crate::policy::RuleSet;
use crate::records::{Part, Record};

const SATURATION: f32 = 2.0;
const LENGTH_EFFECT: f32 = 0.75;
const TITLE_WEIGHT: f32 = 4.0;
/// What two words in a row count for, beside each on its own.
const PHRASE_WEIGHT: f32 = 0.5;
/// A welcome proposal also uses the words of the rejected one, so its carve-out need only come close.
const CARVE_OUT_MARGIN: f32 = 0.8;
/// The length of a passage as it is shown, in bytes.
const EXCERPT: usize = 240;

fn weight(part: Part) -> f32 {
    match part {
        Part::Summary | Part::Request => 2.0,
        Part::Reason => 1.0,
        // These speak of things beside what was rejected.
        Part::CarveOut | Part::Reopen | Part::Other => 0.5,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Rejected,
    CarveOut,
}

/// The part of a record that matches best.
#[derive(Default)]
pub struct Excerpt {
    pub text: String,
    pub line: usize,
    /// The words of the text that the proposal shares.
    pub shared: Vec<Range<usize>>,
}

type Term = u32;

/// Terms with their weights, in the order of the terms.
#[derive(Default)]
pub struct Bag(Vec<(Term, f32)>);

impl Bag {
    fn of(mut weighted: Vec<(Term, f32)>) -> Self {
        weighted.sort_unstable_by_key(|item| item.0);
        Self(
            weighted
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|item| item.1).sum()))
                .collect(),
        )
    }

    fn has(&self, term: Term) -> bool {
        self.0.binary_search_by_key(&term, |item| item.0).is_ok()
    }
}

struct Passage {
    part: Part,
    is_title: bool,
    text: String,
    line: usize,
    words: Vec<(Term, Range<usize>)>,
    bag: Bag,
}

#[derive(Default)]
pub struct Index {
    /// Each word as the records spell it, so that most of a proposal's need no stemming.
    spellings: HashMap<String, Option<Term>>,
    stems: HashMap<String, Term>,
    phrases: HashMap<(Term, Term), Term>,
    /// For each term, the records that have it, and what it scores there.
    postings: Vec<Vec<(usize, f32)>>,
    rarity: Vec<f32>,
    passages: Vec<Vec<Passage>>,
}

impl Index {
    pub fn new(records: &[(Record, Option<&RuleSet>)]) -> Self {
        let mut index = Self::default();
        let mut lengths = Vec::new();
        for (at, (record, rules)) in records.iter().enumerate() {
            let (bag, length) = index.add(record, *rules);
            bag.0
                .into_iter()
                .for_each(|(term, count)| index.postings[term as usize].push((at, count)));
            lengths.push(length);
        }

        let total = records.len() as f32;
        let mean = lengths.iter().sum::<f32>() / lengths.len().max(1) as f32;
        index.rarity = index
            .postings
            .iter()
            .map(|found| ((total + 1.0) / (found.len() as f32 + 0.5)).ln())
            .collect();

        for (found, rarity) in index.postings.iter_mut().zip(&index.rarity) {
            for (at, score) in found {
                let damping =
                    SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * lengths[*at] / mean);
                *score = rarity * *score * (SATURATION + 1.0) / (*score + damping);
            }
        }
        index
    }

    /// Returns the record's weighted terms, and its length.
    fn add(&mut self, record: &Record, rules: Option<&RuleSet>) -> (Bag, f32) {
        let title_line = record.title.as_ref().map_or(1, |title| title.line);
        let title = record
            .title
            .as_ref()
            .map_or(record.id.replace(['-', '_'], " "), |title| title.text.clone());
        let mut passages = vec![self.passage(Part::Summary, &title, title_line, true)];
        passages.extend(
            record
                .passages
                .iter()
                .map(|own| self.passage(own.part, &own.text, own.line, false))
                .collect::<Vec<_>>(),
        );

        if record.parts(Part::CarveOut).next().is_none() {
            for open in rules.iter().flat_map(|rules| &rules.sidecar.carve_out) {
                passages.push(self.passage(Part::CarveOut, &open.text, title_line, false));
            }
        }

        let aliases = rules.iter().flat_map(|rules| &rules.sidecar.aliases);
        let mut names: Vec<_> =
            aliases.map(|alias| self.passage(Part::Summary, alias, title_line, true)).collect();

        // The file name often says in other words what the title says.
        let mut stem = self.passage(Part::Summary, &record.id, title_line, true);
        stem.words.retain(|word| !passages[0].bag.has(word.0));
        names.push(stem);

        let mut weighted = Vec::new();
        let mut length = 0.0;
        for passage in passages.iter().chain(&names) {
            let weight = if passage.is_title { TITLE_WEIGHT } else { weight(passage.part) };
            weighted.extend(passage.words.iter().map(|word| (word.0, weight)));
            for pair in passage.words.windows(2) {
                let next = self.postings.len() as Term;
                let phrase = *self.phrases.entry((pair[0].0, pair[1].0)).or_insert(next);
                self.postings.resize(self.postings.len().max(phrase as usize + 1), Vec::new());
                weighted.push((phrase, weight));
            }
            length += weight * passage.words.len() as f32;
        }

        self.passages.push(passages);
        (Bag::of(weighted), length)
    }

    fn passage(&mut self, part: Part, text: &str, line: usize, is_title: bool) -> Passage {
        let words: Vec<_> = terms::words(text)
            .into_iter()
            .filter_map(|range| Some((self.intern(&text[range.clone()])?, range)))
            .collect();
        let bag = Bag::of(words.iter().map(|word| (word.0, 1.0)).collect());
        Passage { part, is_title, text: text.to_owned(), line, words, bag }
    }

    fn intern(&mut self, word: &str) -> Option<Term> {
        if let Some(known) = self.spellings.get(word) {
            return *known;
        }
        let next = self.postings.len() as Term;
        let term = terms::term(word).map(|stem| *self.stems.entry(stem).or_insert(next));
        self.postings.extend((term == Some(next)).then(Vec::new));
        self.spellings.insert(word.to_owned(), term);
        term
    }

    /// The terms of a proposal's texts that any record has.
    pub fn query<'t>(&self, texts: impl Iterator<Item = &'t String>) -> Bag {
        let mut weighted = Vec::new();
        for text in texts {
            let mut previous = None;
            for word in terms::words(text).into_iter().map(|range| &text[range]) {
                let known = self.spellings.get(word).map(|term| term.map(Some));
                let Some(term) = known.unwrap_or_else(|| {
                    terms::term(word).map(|stem| self.stems.get(&stem).copied())
                }) else {
                    continue;
                };
                weighted.extend(term.map(|term| (term, 1.0)));
                weighted.extend(
                    previous
                        .zip(term)
                        .and_then(|pair| self.phrases.get(&pair))
                        .map(|phrase| (*phrase, PHRASE_WEIGHT)),
                );
                previous = term;
            }
        }

        Bag::of(weighted)
    }

    pub fn scores(&self, query: &Bag) -> Vec<f32> {
        let mut scores = vec![0.0; self.passages.len()];
        for &(term, count) in &query.0 {
            let emphasis = count * (SATURATION + 1.0) / (count + SATURATION);
            self.postings[term as usize]
                .iter()
                .for_each(|&(at, score)| scores[at] += emphasis * score);
        }
        scores
    }

    /// How much of a passage the proposal covers, with rare words counting for more.
    fn likeness(&self, passage: &Passage, query: &Bag) -> f32 {
        let shared = passage.bag.0.iter().filter(|item| query.has(item.0));
        shared.map(|item| self.rarity[item.0 as usize]).sum::<f32>()
            / (passage.bag.0.len() as f32 + 8.0).sqrt()
    }

    fn best(
        &self,
        at: usize,
        query: &Bag,
        fits: impl Fn(&Passage) -> bool,
    ) -> Option<(f32, &Passage)> {
        let passages = self.passages[at].iter().rev().filter(|passage| fits(passage));
        passages
            .map(|passage| (self.likeness(passage, query), passage))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Whether the proposal is closer to something that the record leaves open than to what it rejects.
    pub fn relation(&self, at: usize, query: &Bag) -> Relation {
        let Some((open, passage)) = self.best(at, query, |passage| passage.part == Part::CarveOut)
        else {
            return Relation::Rejected;
        };

        let rejected = self
            .best(at, query, |passage| passage.part == Part::Summary)
            .map_or(0.0, |best| best.0);
        let shared = passage.bag.0.iter().filter(|item| query.has(item.0)).count();
        if open > CARVE_OUT_MARGIN * rejected && shared >= 2 {
            Relation::CarveOut
        } else {
            Relation::Rejected
        }
    }

    pub fn excerpt(&self, at: usize, query: &Bag, relation: Relation) -> Excerpt {
        let is_open = relation == Relation::CarveOut;
        let in_body = self.best(at, query, |passage| {
            !passage.is_title && (passage.part == Part::CarveOut) == is_open
        });
        let best = in_body
            .filter(|best| best.0 > 0.0 || is_open)
            .or_else(|| self.best(at, query, |_| true));

        let Some((_, Passage { text, line, words, .. })) = best else { return Excerpt::default() };
        let shared: Vec<_> =
            words.iter().filter(|word| query.has(word.0)).map(|word| word.1.clone()).collect();
        let window = densest(text, &shared);
        let lead = if window.start > 0 { "…" } else { "" };
        let shift = |at: usize| at - window.start + lead.len();
        let inside =
            shared.iter().filter(|word| window.start <= word.start && word.end <= window.end);
        let shared = inside.map(|word| shift(word.start)..shift(word.end)).collect();
        let text = format!(
            "{lead}{}{}",
            &text[window.clone()],
            if window.end < text.len() { "…" } else { "" }
        );

        Excerpt { text, line: *line, shared }
    }
}

/// The stretch of a long text that has the most shared words, cut at spaces.
fn densest(text: &str, shared: &[Range<usize>]) -> Range<usize> {
    let within = |index: usize| {
        shared[index..].partition_point(|word| word.end <= shared[index].start + EXCERPT - 40)
    };
    let first = (0..shared.len())
        .rev()
        .max_by_key(|&index| within(index))
        .map_or(0, |index| shared[index].start);
    let start =
        text.floor_char_boundary(first.saturating_sub(40).min(text.len().saturating_sub(EXCERPT)));
    let start = if start == 0 {
        0
    } else {
        text[start..first].find(' ').map_or(start, |space| start + space + 1)
    };

    let end = text.floor_char_boundary(start + EXCERPT);
    let space =
        text[start..end].rfind(' ').filter(|&space| end < text.len() && space > EXCERPT / 2);
    start..space.map_or(end, |space| start + space)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Files;
    use crate::records::{self, Folder, RecordKind};

    const RECORDS: &[(&str, &str)] = &[
        (
            "r/a.md",
            "# Plug-ins\n\nThe tool would load plug-ins.\n\n## Still welcome\n\n- Documenting the output format\n",
        ),
        ("r/b.md", "# Telemetry\n\nThe tool would send counts, even of plug-ins.\n"),
        ("r/c.md", "# Themes\n\nThe tool would have colours.\n"),
    ];

    fn index() -> Index {
        let folder = Folder {
            path: crate::base::repo_path::RepoPath::new("r"),
            kind: RecordKind::OutOfScope,
        };
        let (records, _) = records::read_all(&Files::embedded(RECORDS), &[folder]).unwrap();
        Index::new(&records.into_iter().map(|record| (record, None)).collect::<Vec<_>>())
    }

    fn ask(index: &Index, text: &str) -> Bag {
        index.query([text.to_owned()].iter())
    }

    #[test]
    fn a_word_in_the_title_outranks_one_in_the_body() {
        let index = index();
        let scores = index.scores(&ask(&index, "a plug-in"));
        assert!(scores[0] > scores[1] && scores[1] > 0.0 && scores[2] == 0.0, "{scores:?}");
    }

    #[test]
    fn a_rare_word_outweighs_one_that_every_record_has() {
        let index = index();
        assert!(
            index.scores(&ask(&index, "colour"))[2] > 2.0 * index.scores(&ask(&index, "tool"))[2]
        );
    }

    #[test]
    fn a_proposal_that_matches_the_carve_out_is_left_open() {
        let index = index();
        assert_eq!(
            index.relation(0, &ask(&index, "document the output format")),
            Relation::CarveOut
        );
        assert_eq!(index.relation(0, &ask(&index, "load plug-ins")), Relation::Rejected);
    }
}
