//! The titles of the requests that records have turned down.

use std::collections::{BTreeSet, HashMap};

use super::rank::terms;
use crate::policy::RuleSet;
use crate::policy::records::{IssueRef, Part, Record};

/// What people put around the subject in a title.
pub(super) const TITLE_FILLER: &[&str] =
    &["add", "enhancement", "feat", "feature", "idea", "proposal", "request", "rfc", "support"];

/// The titles that the records list among their prior requests, each with its record's place.
pub struct PriorTitles(pub HashMap<BTreeSet<String>, (usize, String)>);

impl PriorTitles {
    pub fn of(records: &[(Record, Option<&RuleSet>)]) -> Self {
        let mut titles = HashMap::new();

        for (at, (record, _)) in
            records.iter().enumerate().filter(|(_, (record, _))| record.rejects())
        {
            titles.extend(
                subject(record.heading())
                    .map(|subject| (subject, (at, record.heading().to_owned()))),
            );
            for text in record.texts(Part::Request) {
                // The title is the whole entry, or stands apart from the remarks in it.
                let pieces = text
                    .split(['"', '“', '”', '(', ')', '—', '–'])
                    .flat_map(|piece| piece.split(" - "));
                let pieces: Vec<_> = pieces.collect();
                let quoted = text.split(['"', '“', '”']).nth(1);
                let first = pieces.into_iter().find(|piece| subject(piece).is_some());
                for title in quoted.into_iter().chain(first).chain([text]) {
                    titles.extend(subject(title).map(|subject| (subject, (at, text.to_owned()))));
                }
            }
        }
        Self(titles)
    }
}

/// The terms of a title; `None` if they are too few to tell it from others.
pub(super) fn subject(title: &str) -> Option<BTreeSet<String>> {
    let plain: Vec<_> =
        title.split_whitespace().filter(|word| IssueRef::all_in(word).is_empty()).collect();
    let plain = plain.join(" ");

    let words = terms::words(&plain).into_iter().map(|word| plain[word].to_lowercase());
    let words = words.filter(|word| !TITLE_FILLER.contains(&word.as_str()));

    // A denial is a stop word for ranking, but it turns a title round.
    let term = |word: String| {
        if ["no", "not", "don"].contains(&&*word) { Some(word) } else { terms::term(&word) }
    };
    Some(words.filter_map(term).collect::<BTreeSet<_>>()).filter(|terms| terms.len() >= 2)
}
