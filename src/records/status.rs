//! A record's status, from the words that people use for it.

use std::fmt;

use serde::Serialize;

use crate::base::repo_path::RepoPath;
use crate::base::wording;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Accepted,
    Proposed,
    Rejected,
    Deprecated,
    Superseded,
    /// Any other word, as written.
    #[serde(untagged)]
    Other(String),
}

/// What says that only some of a record was replaced.
const PARTLY: &[&str] =
    &["partial", "partially", "partly", "part", "parts", "section", "sections", "portion", "some"];

const CLAUSE_ENDS: [char; 8] = ['.', ';', ',', ':', '(', '\n', '—', '–'];

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect()
}

impl Status {
    fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "accepted" | "approved" | "implemented" => Self::Accepted,
            "proposed" | "draft" => Self::Proposed,
            "rejected" => Self::Rejected,
            "deprecated" => Self::Deprecated,
            "superseded" | "superceded" | "replaced" => Self::Superseded,
            _ => return None,
        })
    }

    /// Reads a whole statement, such as "Implemented. Superseded by 12".
    pub fn parse(statement: &str) -> Option<Self> {
        // A template's `{a | b}` states nothing, and `a → b` states the last.
        if statement.trim_start().starts_with(['{', '[']) && statement.contains('|') {
            return None;
        }

        let latest = statement.rsplit(['→', '>']).next().filter(|last| {
            words(&last.to_lowercase()).first().is_some_and(|word| Self::of_word(word).is_some())
        });
        let statement =
            latest.unwrap_or(statement).trim_start_matches(|c: char| !c.is_alphanumeric());
        let lower = statement.to_lowercase();
        let clauses: Vec<Vec<_>> = lower.split(CLAUSE_ENDS).map(words).collect();
        let first = Self::of_word(clauses.iter().flatten().next()?);
        let retirements: Vec<_> =
            clauses.iter().filter_map(|clause| Self::retirement(clause)).collect();
        let is_partial = |clause: &Vec<&str>| {
            let mut own_words = clause.iter().take_while(|word| **word != "by");
            own_words.any(|word| PARTLY.contains(word)) || clause.ends_with(&["in", "part"])
        };
        let mentions_retiring = words(&lower)
            .iter()
            .filter_map(|word| Self::of_word(word))
            .any(|status| status.retires());

        // Partial supersession leaves a record in force.
        if mentions_retiring && clauses.iter().any(is_partial) {
            return Some(first.filter(|status| !status.retires()).unwrap_or(Self::Accepted));
        }

        let rejected = first.clone().filter(|first| *first == Self::Rejected);
        rejected.or(retirements.into_iter().next()).or(first).or_else(|| {
            let word = statement.split(CLAUSE_ENDS).next()?.split(" - ").next()?;
            Some(Self::Other(wording::shorten(word.trim().trim_matches('`'), 60)))
        })
    }

    /// A clause retires the record only where it is the subject: not "the flag is deprecated".
    fn retirement(clause: &[&str]) -> Option<Self> {
        const LEAD_INS: &[&str] =
            &["accepted", "now", "later", "then", "since", "but", "and", "fully"];
        Self::of_word(clause.iter().find(|word| !LEAD_INS.contains(word))?).filter(Self::retires)
    }

    fn retires(&self) -> bool {
        matches!(self, Self::Superseded | Self::Deprecated)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Accepted => "accepted",
            Self::Proposed => "proposed",
            Self::Rejected => "rejected",
            Self::Deprecated => "deprecated",
            Self::Superseded => "superseded",
            Self::Other(word) => word,
        })
    }
}

/// What follows "superseded by": the stem of a linked file, or else the words themselves.
pub fn successor(statement: &str, links: &[String]) -> Option<String> {
    let lower = statement.to_ascii_lowercase();
    let phrases = ["superseded by", "superceded by", "replaced by", "deprecated by"];
    let end = phrases.iter().find_map(|phrase| Some(lower.find(phrase)? + phrase.len()))?;
    successor_name(&statement[end..], links)
}

pub fn successor_name(text: &str, links: &[String]) -> Option<String> {
    let is_file = |target: &&str| target.to_lowercase().ends_with(".md");
    let written =
        text.split([' ', '(', ')', '`', '\n']).map(|word| word.trim_end_matches(['.', ',', ';']));
    let linked = links.iter().rev().filter_map(|link| link.split('#').next());
    if let Some(file) = written.chain(linked).find(is_file) {
        return Some(RepoPath::new(file).stem());
    }

    let name = text.trim_start_matches([':', ' ']).split([';', ',', '(', '\n', ':', '—']).next()?;
    let name = name.split(". ").next()?.trim().trim_matches(['.', '`', '[', ']']);
    let first = name.split(' ').next().filter(|first| super::number_of(first).is_some());
    (!name.is_empty()).then(|| first.unwrap_or(name).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_gives_its_latest_status() {
        for (statement, status) in [
            ("Accepted", Some(Status::Accepted)),
            ("Implemented. Superseded by 12", Some(Status::Superseded)),
            ("proposed → rejected", Some(Status::Rejected)),
            ("Accepted; partially superseded by 7", Some(Status::Accepted)),
            ("Accepted, though the flag is deprecated", Some(Status::Accepted)),
            ("On hold", Some(Status::Other("On hold".into()))),
            ("{proposed | accepted}", None),
        ] {
            assert_eq!(Status::parse(statement), status, "{statement}");
        }
    }

    #[test]
    fn a_link_names_the_successor_before_the_words_do() {
        let links = ["../0012-use-toml.md#status".to_owned()];
        assert_eq!(successor("Superseded by the TOML one", &links).unwrap(), "0012-use-toml");
        assert_eq!(successor("Superseded by ADR-12, in May", &[]).unwrap(), "ADR-12");
    }
}
