//! What every form of a verdict says and shows.

use owo_colors::Style;

use crate::decisions::rules::governed::Governed;
use crate::decisions::triage::{Judged, Match, Relation};
use crate::finding::Code;
use crate::policy::sidecar::Verdict;

pub(super) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Conflict => Style::new().red().bold(),
        Verdict::Reopen => Style::new().magenta().bold(),
        Verdict::LikelyConflict => Style::new().yellow().bold(),
        Verdict::CarveOut => Style::new().green().bold(),
        Verdict::NoRule => Style::new().bold(),
    }
}

/// `shown` are the records that follow it.
pub(super) fn meaning(judged: &Judged<'_>, shown: &[&Match<'_>]) -> &'static str {
    let is_change = judged.governed.is_some();
    let has_no_answer = judged.findings.iter().any(|finding| finding.code == Code::JudgeFailed);
    let is_close = shown.first().is_some_and(|found| found.relation == Relation::Rejected);
    match judged.verdict {
        Verdict::Conflict => "This breaks a rule that the project has decided on.",
        Verdict::Reopen => "This would re-open a decision, which is for a maintainer to accept.",
        Verdict::LikelyConflict if is_change => {
            "This may go against something that the project has decided."
        }
        Verdict::LikelyConflict => {
            "This seems to ask for something that the project has turned down."
        }
        Verdict::CarveOut => {
            "A record leaves this open. It is not denied, and needs its own review."
        }
        Verdict::NoRule if has_no_answer && is_close => {
            "This is close to something that the project has turned down, and the judge gave no answer."
        }
        Verdict::NoRule if has_no_answer => "No rule applies, but the judge gave no answer.",
        Verdict::NoRule
            if is_change
                && judged.findings.iter().any(|finding| {
                    matches!(finding.code, Code::CheckNotRun | Code::Unreadable)
                }) =>
        {
            "This breaks none of the rules that were applied, but not all were."
        }
        Verdict::NoRule if is_change => "This breaks no rule.",
        Verdict::NoRule if is_close => {
            "No rule decides this, but it is close to something that the project has turned down."
        }
        Verdict::NoRule => "No rule applies. That is no approval.",
    }
}

/// The records that a person is shown: those that a finding cites, or else the closest.
pub(super) fn shown<'j, 'b>(judged: &'j Judged<'b>) -> Vec<&'j Match<'b>> {
    let is_cited = |found: &&Match<'_>| {
        let path = found.record.path.text();
        judged.findings.iter().any(|finding| {
            finding.record.as_ref().is_some_and(|cited| cited.path.as_deref() == Some(&*path))
        })
    };

    // What is worth a look always says which record it is like.
    let closest = judged
        .matches
        .iter()
        .position(|found| found.relation != Relation::Related)
        .filter(|_| judged.is_worth_a_look());
    let close = judged
        .matches
        .iter()
        .enumerate()
        .filter(|(at, found)| found.is_close || Some(*at) == closest)
        .map(|(_, found)| found);
    let cited: Vec<_> = close.clone().filter(is_cited).collect();

    // What a change is close to, its paths say better than its commit subjects.
    if cited.is_empty() && judged.governed.is_none() { close.take(2).collect() } else { cited }
}

/// The records that a person is told bear on a change.
pub(super) fn listed<'j, 'b>(judged: &'j Judged<'b>) -> Vec<&'j Governed<'b>> {
    judged.governed.iter().flatten().filter(|governed| governed.is_listed).collect()
}
