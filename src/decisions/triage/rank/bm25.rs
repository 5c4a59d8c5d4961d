//! Ranking records by the words that they share with a proposal: BM25 over weighted fields.

use std::collections::HashMap;

use super::passages::{Bag, Passages, Term, WeightedPassage};
use super::terms;
use crate::policy::RuleSet;
use crate::policy::records::{Part, Record};

const SATURATION: f32 = 2.0;
const LENGTH_EFFECT: f32 = 0.75;
const TITLE_WEIGHT: f32 = 4.0;

/// What two words in a row count for, beside each on its own.
const PHRASE_WEIGHT: f32 = 0.5;

/// Added to a proposal's length, so that a very short one is not close on the strength of a word.
const SHORTEST: f32 = 10.0;

fn weight(passage: &WeightedPassage) -> f32 {
    if passage.is_title {
        return TITLE_WEIGHT;
    }
    match passage.part {
        Part::Summary | Part::Request => 2.0,
        Part::Reason => 1.0,
        // These parts speak of things beside what was rejected.
        Part::CarveOut | Part::Reopen | Part::Other => 0.5,
    }
}

/// What a term counts for that occurs this often in a proposal.
fn emphasis(count: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION)
}

pub struct Query {
    pub terms: Bag,
    /// The length in all words, whether or not any record has them.
    length: f32,
}

pub struct Ranked {
    /// The record's number, as it was given to the index.
    pub at: usize,
    pub score: f32,
    /// The score as a share of the highest that a proposal of this length could get.
    pub closeness: f32,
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
    /// In the order of their numbers. The aliases and the file name come last in each.
    records: Vec<(usize, Vec<WeightedPassage>)>,
}

impl Index {
    pub fn new(records: &[(usize, &Record, Option<&RuleSet>)]) -> Self {
        let mut index = Self::default();
        let mut lengths = Vec::new();

        for (place, (at, record, rules)) in records.iter().enumerate() {
            let passages = index.split(record, *rules);
            for (term, count) in index.weighted_terms(&passages).0 {
                index.postings[term as usize].push((place, count));
            }
            lengths.push(
                passages
                    .iter()
                    .map(|passage| weight(passage) * passage.words.len() as f32)
                    .sum::<f32>(),
            );
            index.records.push((*at, passages));
        }

        index.rarity = index.postings.iter().map(|found| index.rarity_among(found.len())).collect();
        let mean = lengths.iter().sum::<f32>() / lengths.len().max(1) as f32;
        for (found, rarity) in index.postings.iter_mut().zip(&index.rarity) {
            for (place, score) in found {
                let damping =
                    SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * lengths[*place] / mean);
                *score = rarity * *score * (SATURATION + 1.0) / (*score + damping);
            }
        }
        index
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The rarity of a term that this many records have.
    fn rarity_among(&self, count: usize) -> f32 {
        ((self.records.len() as f32 + 1.0) / (count as f32 + 0.5)).ln()
    }

    fn split(&mut self, record: &Record, rules: Option<&RuleSet>) -> Vec<WeightedPassage> {
        let line = record.title.as_ref().map_or(1, |title| title.line);
        let title = record
            .title
            .as_ref()
            .map_or(record.id.replace(['-', '_'], " "), |title| title.text.clone());

        let mut passages = vec![self.passage(Part::Summary, &title, line, true)];
        for passage in &record.passages {
            passages.push(self.passage(passage.part, &passage.text, passage.line, false));
        }
        if record.parts(Part::CarveOut).next().is_none() {
            for open in rules.iter().flat_map(|rules| &rules.sidecar.carve_out) {
                passages.push(self.passage(Part::CarveOut, &open.text, line, false));
            }
        }
        for alias in rules.iter().flat_map(|rules| &rules.sidecar.aliases) {
            passages.push(self.passage(Part::Summary, alias, line, true));
        }

        for title in rules.iter().flat_map(|rules| &rules.sidecar.asked_as) {
            passages.push(WeightedPassage {
                is_quotable: false,
                ..self.passage(Part::Request, title, line, false)
            });
        }

        // The file name often says in other words what the title says.
        let mut name = self.passage(Part::Summary, &record.id, line, true);
        name.words.retain(|word| !passages[0].bag.has(word.0));
        passages.push(name);
        passages
    }

    fn weighted_terms(&mut self, passages: &[WeightedPassage]) -> Bag {
        let mut weighted = Vec::new();

        for passage in passages {
            weighted.extend(passage.words.iter().map(|word| (word.0, weight(passage))));
            for pair in passage.words.windows(2) {
                let next = self.postings.len() as Term;
                let phrase = *self.phrases.entry((pair[0].0, pair[1].0)).or_insert(next);
                self.postings.extend((phrase == next).then(Vec::new));
                weighted.push((phrase, weight(passage)));
            }
        }
        Bag::of(weighted)
    }

    fn passage(&mut self, part: Part, text: &str, line: usize, is_title: bool) -> WeightedPassage {
        let words = terms::words(text).into_iter();
        let words: Vec<_> =
            words.filter_map(|range| Some((self.intern(&text[range.clone()])?, range))).collect();
        let bag = Bag::of(words.iter().map(|word| (word.0, 1.0)).collect());
        WeightedPassage {
            part,
            is_title,
            is_quotable: !is_title,
            text: text.to_owned(),
            line,
            words,
            bag,
        }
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

    pub fn query<'t>(&self, texts: impl Iterator<Item = &'t str>) -> Query {
        let mut words = Vec::new();
        let mut phrases = Vec::new();
        let mut unknown: HashMap<String, f32> = HashMap::new();

        for text in texts {
            let mut previous = None;
            for word in terms::words(text).into_iter().map(|range| &text[range]) {
                let term = match self.spellings.get(word) {
                    Some(None) => continue,
                    Some(known) => *known,
                    None => {
                        let Some(stem) = terms::term(word) else { continue };
                        let known = self.stems.get(&stem).copied();
                        if known.is_none() {
                            *unknown.entry(stem).or_default() += 1.0;
                        }
                        known
                    }
                };

                words.extend(term.map(|term| (term, 1.0)));
                let phrase = previous.zip(term).and_then(|pair| self.phrases.get(&pair));
                phrases.extend(phrase.map(|phrase| (*phrase, PHRASE_WEIGHT)));
                previous = term;
            }
        }

        // In a fixed order, so that the sum is the same in every run.
        let Bag(mut known) = Bag::of(words);
        let mut counts: Vec<_> =
            known.iter().map(|(_, weight)| *weight).chain(unknown.into_values()).collect();
        counts.sort_by(f32::total_cmp);

        known.extend(phrases);
        Query { terms: Bag::of(known), length: counts.into_iter().map(emphasis).sum() }
    }

    /// The records that share a term with the query, the best first.
    pub fn ranked(&self, query: &Query) -> Vec<Ranked> {
        let mut scores = vec![0.0; self.records.len()];
        for &(term, count) in &query.terms.0 {
            for &(place, score) in &self.postings[term as usize] {
                scores[place] += emphasis(count) * score;
            }
        }

        let highest = (SATURATION + 1.0) * self.rarity_among(1) * (SHORTEST + query.length);
        let scored = self.records.iter().zip(scores).filter(|(_, score)| *score > 0.0);
        let mut ranked: Vec<_> = scored
            .map(|((at, _), score)| Ranked { at: *at, score, closeness: score / highest })
            .collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked
    }

    /// `None` for a record that is not in this index.
    pub fn passages(&self, at: usize) -> Option<Passages<'_>> {
        let place = self.records.binary_search_by_key(&at, |entry| entry.0).ok()?;
        Some(Passages { all: &self.records[place].1, rarity: &self.rarity })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::repo_path::RepoPath;
    use crate::decisions::triage::Relation;
    use crate::git::Files;
    use crate::policy::records::{Collection, Folder, RecordKind};

    const RECORDS: &[(&str, &str)] = &[
        (
            "r/a.md",
            "# Plug-ins\n\nThe tool would load plug-ins.\n\n## Still welcome\n\n- Documenting the output format\n",
        ),
        ("r/b.md", "# Telemetry\n\nThe tool would send counts, even of plug-ins.\n"),
        ("r/c.md", "# Themes\n\nThe tool would have colours.\n"),
    ];

    fn index() -> Index {
        let folders = vec![Folder { path: RepoPath::new("r"), kind: RecordKind::OutOfScope }];
        let collection = Collection::new(Files::embedded(RECORDS), folders);
        let (records, _) = collection.read_all().unwrap();
        Index::new(
            &records.iter().enumerate().map(|(at, record)| (at, record, None)).collect::<Vec<_>>(),
        )
    }

    fn ranked(text: &str) -> Vec<Ranked> {
        let index = index();
        index.ranked(&index.query([text].into_iter()))
    }

    #[test]
    fn a_word_in_the_title_outranks_one_in_the_body() {
        assert_eq!(ranked("a plug-in").iter().map(|found| found.at).collect::<Vec<_>>(), [0, 1]);
    }

    #[test]
    fn a_rare_word_outweighs_one_that_every_record_has() {
        assert!(ranked("colour")[0].score > 2.0 * ranked("tool")[0].score);
    }

    #[test]
    fn other_words_leave_the_score_and_lower_the_closeness() {
        let [short, long] = ["colours", "colours for an entirely different purpose"].map(ranked);
        assert!(short[0].score == long[0].score && short[0].closeness > long[0].closeness);
    }

    #[test]
    fn a_proposal_that_matches_the_carve_out_is_left_open() {
        let index = index();
        let relation =
            |text| index.passages(0).unwrap().relation(&index.query([text].into_iter()).terms);
        assert_eq!(relation("document the output format"), Relation::CarveOut);
        assert_eq!(relation("load plug-ins"), Relation::Rejected);
    }
}
