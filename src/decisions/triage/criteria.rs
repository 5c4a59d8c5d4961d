//! How a proposal stands to a record's re-open criteria.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::wording;
use crate::decisions::rules::{Claim, Hit};
use crate::finding::{Code, Severity};
use crate::policy::RuleSet;
use crate::policy::records::Record;
use crate::policy::sidecar::{Criterion, Need, Verdict};

/// What a reply has where the author is to put evidence.
pub const PLACEHOLDER: &str = "Say how this is met, or link to the proof.";

/// What forms and their users leave in a field that has no answer yet.
const NO_ANSWERS: &[&str] =
    &["", "evidence", "link", "n/a", "na", "no", "no response", "none", "not yet", "url", "xxx"];
const PROMISES: &[&str] = &["coming soon", "fixme", "tba", "tbd", "to do", "todo", "wip"];

fn is_evidence(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let is_promise = PROMISES.iter().any(|promise| {
        word.strip_prefix(promise).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    });
    !is_promise
        && !NO_ANSWERS.contains(&word.as_str())
        && !PLACEHOLDER.to_lowercase().starts_with(&format!("{word}."))
}

/// Whether `records reopen` has written this very evidence into the record.
pub fn is_on_record(record: &Record, evidence: &BTreeMap<String, String>) -> bool {
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    let written = record
        .passages
        .iter()
        .filter_map(|passage| passage.text.strip_prefix("Evidence: "))
        .map(letters);
    written.into_iter().any(|written| evidence.values().any(|given| letters(given) == written))
}

impl Hit {
    /// Turns a conflict into a re-open if enough criteria are met; else says what is lacking.
    /// `has_written` says whether the record itself has criteria, which its sidecar may lack.
    pub fn settle(&mut self, rules: &RuleSet, standings: &[CriterionStanding], has_written: bool) {
        let (met, unmet): (Vec<_>, Vec<_>) =
            standings.iter().partition(|standing| standing.lacks.is_none());
        let ids = |all: Vec<&CriterionStanding>| {
            wording::list(all.into_iter().filter_map(|standing| standing.id.as_ref()))
        };
        let need = rules.sidecar.reopen.need;
        let place = if rules.is_imported() { "msd.toml".into() } else { rules.path.to_string() };
        let waiver = format!(
            "add a [[waiver]] with `rule`, `paths`, `reason` and `until` to {place}, which a maintainer then accepts"
        );
        let or_waiver = if self.claim.is_none() {
            format!("; for an exception, {waiver}")
        } else {
            String::new()
        };

        let hint = match (met.is_empty(), unmet.is_empty()) {
            (true, true) if has_written => {
                format!("if the record's re-open criteria are met, {waiver}")
            }
            (true, true) => format!("for an exception, {waiver}"),
            (false, all) if all || need == Need::Any => {
                self.verdict = Verdict::Reopen;
                self.finding.code = Code::Reopen;
                self.finding.severity = Severity::Error;
                format!(
                    "it offers what {} asks for, so a maintainer decides; `--accept-reopen` accepts it",
                    ids(met)
                )
            }
            _ => format!(
                "to re-open the decision, meet {} of its criteria: {}{or_waiver}",
                if need == Need::All { "the rest" } else { "one" },
                ids(unmet)
            ),
        };
        self.finding.hint = Some(hint.into());
    }
}

/// How a proposal stands to one re-open criterion.
#[derive(Clone, Debug, Serialize)]
pub struct CriterionStanding {
    /// `None` where the criterion is only prose in the record.
    pub id: Option<String>,
    pub text: String,
    pub met: bool,
    pub evidence: Option<String>,
    pub lacks: Option<String>,
    /// Whether evidence under the criterion's id meets the criterion.
    #[serde(skip)]
    pub takes_evidence: bool,
}

impl CriterionStanding {
    pub fn as_written(text: &str) -> Self {
        Self {
            id: None,
            text: wording::first_sentences(text, 280),
            met: false,
            evidence: None,
            lacks: None,
            takes_evidence: false,
        }
    }
}

pub fn standings(
    rules: &RuleSet,
    asked: &[Claim],
    evidence: &BTreeMap<String, String>,
) -> Vec<CriterionStanding> {
    let standing = |criterion: &Criterion| {
        let open = rules
            .sidecar
            .carve_out
            .iter()
            .find(|open| Some(&open.id) == criterion.carve_out.as_ref());
        let given = evidence
            .iter()
            .find(|(id, text)| id.eq_ignore_ascii_case(&criterion.id) && is_evidence(text));
        let evidence = if open.is_none() { given.map(|(_, text)| text.clone()) } else { None };
        let lacks = match open {
            Some(open)
                if !asked.is_empty() && asked.iter().all(|claim| claim.falls_under(open)) =>
            {
                None
            }
            Some(open) => {
                Some(format!("a proposal that falls wholly under the carve-out {}", open.id))
            }
            None => evidence
                .is_none()
                .then(|| format!("evidence, as {} under [evidence] in an msd block", criterion.id)),
        };
        CriterionStanding {
            id: Some(criterion.id.clone()),
            text: criterion.text.clone(),
            met: lacks.is_none(),
            evidence,
            lacks,
            takes_evidence: open.is_none(),
        }
    };

    rules.sidecar.reopen.criteria.iter().map(standing).collect()
}
