//! Reading what a record says of its status. A misread one switches rules off, so what is unclear
//! gives no status at all.

use super::status::words;
use super::{Number, Status, Vocabulary, id_of, is_document, iso_date};
use crate::base::repo_path::RepoPath;
use crate::base::wording;

/// What says that only some of a record was replaced.
const PARTLY: &[&str] =
    &["partial", "partially", "partly", "part", "parts", "section", "sections", "portion", "some"];

const CLAUSE_ENDS: [char; 9] = ['.', ';', ',', ':', '(', '\n', '—', '–', '。'];

/// What may follow a status that is said of the record itself: not "replaced the old parser".
const AFTER_A_STATUS: &[&str] =
    &["by", "in", "on", "as", "since", "see", "with", "durch", "par", "por"];

pub const TICK: &str = "[x]";
pub const NO_TICK: &str = "[ ]";

/// The text under a status label.
#[derive(Default)]
pub struct StatusText {
    /// Paragraphs, list items and table rows, each on one line.
    pub entries: Vec<String>,
    pub bold: Vec<String>,
}

impl StatusText {
    pub fn text(&self) -> String {
        self.entries.join("\n")
    }

    pub fn status(&self, vocabulary: &Vocabulary) -> Option<Status> {
        let text = self.text().replace("[X]", TICK).replace(['☑', '☒'], TICK).replace('☐', NO_TICK);
        if text.contains(TICK) || text.contains(NO_TICK) {
            let ticked = text.split(TICK).skip(1).filter_map(|rest| rest.split(['[', '\n']).next());
            if let Some(status) = ticked.filter_map(|option| leading(option, vocabulary)).last() {
                return Some(status);
            }
            if text.starts_with(NO_TICK) {
                return None;
            }
        }

        if let Some(latest) = self.latest_dated(vocabulary) {
            return of_sentences(latest, vocabulary);
        }
        if self.lists_options(vocabulary) {
            let bold: Vec<_> =
                self.bold.iter().filter_map(|phrase| leading(phrase, vocabulary)).collect();
            return if let [only] = &bold[..] { Some(only.clone()) } else { None };
        }

        // Later entries count where they state a status, as adr-tools appends them.
        let (first, rest) = self.entries.split_first()?;
        let later = rest.iter().filter(|entry| states_status(entry, vocabulary));
        let said: Vec<_> = [first].into_iter().chain(later).map(String::as_str).collect();
        of_sentences(&said.join("\n"), vocabulary)
    }

    /// The newest entry of a history, in which each has a date.
    fn latest_dated(&self, vocabulary: &Vocabulary) -> Option<&str> {
        let stating = self.entries.iter().filter(|entry| states_status(entry, vocabulary));
        let dated: Option<Vec<_>> = stating.map(|entry| Some((iso_date(entry)?, entry))).collect();
        let dated = dated.filter(|dated| dated.len() > 1)?;
        dated.into_iter().max_by_key(|(date, _)| *date).map(|(_, entry)| entry.as_str())
    }

    fn lists_options(&self, vocabulary: &Vocabulary) -> bool {
        let text = self.text().replace(" or ", "|");
        let text = without_remarks(&text, vocabulary);
        let distinct = |separators: &[char]| {
            let mut pieces = text.split(separators).filter(|piece| !words(piece).is_empty());
            let mut statuses = Vec::new();
            while let Some(status) = pieces.next().and_then(|piece| as_option(piece, vocabulary)) {
                if !statuses.contains(&status) {
                    statuses.push(status);
                }
            }
            statuses
        };

        // "Accepted, superseded by 5" is a history of two steps.
        let loose = distinct(&['|', '/', ',', '\n']);
        let is_history = loose.len() == 2 && loose[1].retires() && !text.contains(['|', '/']);
        let is_template = text.starts_with(['{', '[', '<']) && text.contains('|');
        is_template || loose.len() > 1 && !is_history && (loose.len() > 2 || !text.contains(','))
    }
}

/// Without a remark in brackets after a status, as in "Accepted (was: proposed / draft)".
fn without_remarks<'t>(text: &'t str, vocabulary: &Vocabulary) -> &'t str {
    match text.split_once('(') {
        Some((before, _)) if leading(before, vocabulary).is_some() && words(before).len() == 1 => {
            before
        }
        _ => text.trim_start(),
    }
}

/// The status of a piece that is little more than the word.
fn as_option(piece: &str, vocabulary: &Vocabulary) -> Option<Status> {
    let words = words(piece);
    let (status, rest) = vocabulary.leading(&words)?;
    (rest.is_empty() || status.retires() && rest[0] == "by" && rest.len() <= 3).then_some(status)
}

fn leading(text: &str, vocabulary: &Vocabulary) -> Option<Status> {
    Some(vocabulary.leading(&words(text))?.0)
}

/// Whether the text opens with a status that is said of the record.
pub fn states_status(text: &str, vocabulary: &Vocabulary) -> bool {
    let clause = text
        .split([CLAUSE_ENDS.as_slice(), &['|']].concat().as_slice())
        .map(words)
        .find(|piece| !piece.is_empty());
    clause.is_some_and(|clause| as_predicate(&clause, vocabulary).is_some())
}

fn as_predicate(clause: &[String], vocabulary: &Vocabulary) -> Option<Status> {
    let (status, rest) = vocabulary.leading(clause)?;
    rest.first().is_none_or(|next| AFTER_A_STATUS.contains(&next.as_str())).then_some(status)
}

/// Reads a whole statement, such as "Implemented. Superseded by 12".
fn of_sentences(text: &str, vocabulary: &Vocabulary) -> Option<Status> {
    // `a → b` states the last.
    let latest = text.rsplit(['→', '>']).next().filter(|last| states_status(last, vocabulary));
    let text = latest.unwrap_or(text).trim_start_matches(|c: char| !c.is_alphanumeric());

    let clauses: Vec<_> =
        text.split(CLAUSE_ENDS).map(words).filter(|clause| !clause.is_empty()).collect();
    let first = vocabulary.leading(clauses.first()?).map(|(status, _)| status);

    // Partial supersession leaves a record in force.
    let mut all_words = clauses.iter().flatten();
    let mentions_retiring =
        all_words.any(|word| Status::of_word(word).is_some_and(|status| status.retires()));
    // A remark in brackets after a plain "superseded by" tells of an earlier state.
    let own = text.split(" (").next().unwrap_or_default();
    let is_plain = first == Some(Status::Superseded)
        && words(own).contains(&"by".into())
        && !own.split(CLAUSE_ENDS).any(|clause| is_partial(&words(clause)));
    let is_history = is_plain && text[own.len()..].to_lowercase().contains("amended");
    if mentions_retiring && !is_history && clauses.iter().any(|clause| is_partial(clause)) {
        return Some(first.filter(|status| !status.retires()).unwrap_or(Status::Accepted));
    }

    let retirements: Vec<_> =
        clauses.iter().filter_map(|clause| retirement(clause, vocabulary)).collect();
    let later = retirements
        .iter()
        .find(|status| **status == Status::Superseded)
        .or(retirements.first())
        .cloned();
    match first {
        Some(Status::Deprecated) => later.or(first),
        // As in "Draft, accepted 2024-01-01".
        Some(Status::Proposed) => later
            .or(clauses.iter().rev().find_map(|clause| as_predicate(clause, vocabulary)))
            .or(first),
        Some(first) if first == Status::Rejected || first.retires() => Some(first),
        _ => later.or(first).or_else(|| {
            let word = text.split(CLAUSE_ENDS).next()?.split(" - ").next()?;
            Some(Status::Other(wording::shorten(word.trim().trim_matches('`'), 60)))
        }),
    }
}

fn is_partial(clause: &[String]) -> bool {
    let mut own_words = clause.iter().take_while(|word| *word != "by");
    own_words.any(|word| PARTLY.contains(&word.as_str()))
        || clause.ends_with(&["in".into(), "part".into()])
}

/// A clause retires the record only where that is its subject: not "the flag is deprecated".
fn retirement(clause: &[String], vocabulary: &Vocabulary) -> Option<Status> {
    const LEAD_INS: &[&str] = &["accepted", "now", "later", "then", "since", "but", "and", "fully"];

    let start = clause.iter().position(|word| !LEAD_INS.contains(&word.as_str()))?;
    as_predicate(&clause[start..], vocabulary).filter(Status::retires)
}

/// What follows "superseded by": the id of a linked file, or else the words themselves.
pub fn successor(statement: &str, links: &[String]) -> Option<String> {
    const PHRASES: &[&str] = &[
        "superseded by",
        "superseded-by",
        "superseded_by",
        "superceded by",
        "replaced by",
        "deprecated by",
        "ersetzt durch",
        "remplacé par",
        "reemplazado por",
    ];

    let lower = statement.to_ascii_lowercase();
    let end = PHRASES.iter().find_map(|phrase| Some(lower.find(phrase)? + phrase.len()))?;
    record_name(&statement[end..], links)
}

/// The record that a text starts by naming.
pub fn record_name(text: &str, links: &[String]) -> Option<String> {
    let written =
        text.split([' ', '(', ')', '`', '\n']).map(|word| word.trim_end_matches(['.', ',', ';']));
    let linked = links.iter().rev().filter_map(|link| link.split('#').next());
    if let Some(file) = written.chain(linked).map(RepoPath::new).find(is_document) {
        return Some(id_of(&file));
    }

    let name = text.trim_start_matches([':', ' ']).split([';', ',', '(', '\n', ':', '—']).next()?;
    let name = name.split(". ").next()?.trim().trim_matches(['.', '`', '[', ']', '"', '\'']);
    let first = name.split(' ').next().filter(|first| Number::in_name(first).is_some());

    let is_absent = ["", "none", "n/a", "na", "null", "nothing", "-", "–", "~"]
        .contains(&&*name.to_lowercase());
    (!is_absent).then(|| first.unwrap_or(name).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(text: &str) -> Option<String> {
        let statement =
            StatusText { entries: text.lines().map(String::from).collect(), bold: Vec::new() };
        statement.status(&Vocabulary::default()).map(|status| status.to_string())
    }

    #[test]
    fn a_statement_gives_its_latest_status() {
        for (statement, expected) in [
            ("Implemented. Superseded by 12", "superseded"),
            ("Accepted, superseded by ADR-5", "superseded"),
            ("Accepted\nSuperseded by 5", "superseded"),
            ("proposed → rejected", "rejected"),
            ("2021-01-01 Proposed\n2021-03-01: Accepted", "accepted"),
            ("2022-05-01 | Withdrawn | by the author\n2021-03-01 | Accepted", "withdrawn"),
            ("[ ] Proposed [x] Rejected", "rejected"),
            ("Abgelehnt", "rejected"),
            ("Draft, accepted 2024-01-01", "accepted"),
            ("Obsolete\nSuperseded by 9", "superseded"),
            ("On hold", "On hold"),
        ] {
            assert_eq!(status(statement).as_deref(), Some(expected), "{statement}");
        }
    }

    #[test]
    fn prose_about_something_else_retires_nothing() {
        for statement in [
            "Accepted; partially superseded by 7",
            "Accepted, though the flag is deprecated",
            "Accepted. Replaced the old parser.",
            "Accepted\nDeprecated flags stay for a year.",
            "Accepted (was: proposed / draft)",
        ] {
            assert_eq!(status(statement).as_deref(), Some("accepted"), "{statement}");
        }
    }

    #[test]
    fn options_of_which_none_is_picked_state_nothing() {
        for statement in [
            "{proposed | accepted}",
            "Proposed / Accepted / Superseded by ADR-x",
            "Deprecated, accepted or rejected",
            "Proposed\nAccepted\nRejected",
            "[ ] Proposed\n[ ] Accepted",
        ] {
            assert_eq!(status(statement), None, "{statement}");
        }
    }

    #[test]
    fn a_link_names_the_successor_before_the_words_do() {
        let links = ["../0012-use-toml.md#status".to_owned()];
        assert_eq!(successor("Superseded by the TOML one", &links).unwrap(), "0012-use-toml");
        assert_eq!(successor("Superseded by ADR-12, in May", &[]).unwrap(), "ADR-12");
    }
}
