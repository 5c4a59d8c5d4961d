//! One verdict for a person at a terminal.

use std::collections::BTreeMap;
use std::ops::Range;

use owo_colors::OwoColorize;

use super::words::{meaning, shown, style};
use crate::base::escape::terminal;
use crate::base::wording::{self, shorten};
use crate::cli::render::human;
use crate::decisions::rules::governed::Governed;
use crate::decisions::triage::{CriterionStanding, Excerpt, Judged, Match, Relation};
use crate::finding::{Finding, Source};
use crate::policy::sidecar::Verdict;

const MOST_GOVERNING: usize = 10;

pub fn page(judged: &Judged<'_>, width: Option<usize>) -> String {
    let name = if judged.title.is_empty() { &judged.id } else { &judged.title };
    let verdict = judged.verdict.style(style(judged.verdict));
    let mut text = format!(
        "{verdict}: {}\n{}\n",
        terminal(shorten(name, 100)),
        meaning(judged, &shown(judged))
    );

    if !judged.findings.is_empty() {
        text += &format!("\n{}", grouped(&judged.findings));
    }
    for found in shown(judged) {
        let details = details(judged, found);
        if details.is_empty() {
            continue;
        }

        let place = Source::new(&found.record.path, found.excerpt.line);
        text += &format!(
            "\n{}  {}\n",
            terminal(shorten(found.record.heading(), 100)).bold(),
            terminal(place).blue()
        );
        text.extend(details.iter().map(|(label, words)| human::labelled(label, words, width)));
    }
    text + &governing(&super::words::listed(judged))
}

/// Each with its label, and escaped.
fn details(judged: &Judged<'_>, found: &Match<'_>) -> Vec<(&'static str, String)> {
    if found.relation == Relation::CarveOut {
        return vec![("left open:", marked(&found.excerpt))];
    }

    let mut lines = Vec::new();
    let reason = found.reason();
    let start = found.excerpt.text.trim_matches('…');
    let is_repeat =
        reason.as_ref().is_some_and(|reason| reason.contains(start) || start.contains(reason));
    if !is_repeat && (judged.governed.is_none() || judged.judge.is_some()) {
        lines.push(("matches:", marked(&found.excerpt)));
    }

    let label = if found.record.rejects() { "why not:" } else { "decided:" };
    lines.extend(reason.map(|reason| (label, terminal(reason))));

    for (index, criterion) in
        found.criteria.iter().enumerate().filter(|_| judged.verdict != Verdict::NoRule)
    {
        let label = match criterion.id {
            _ if index == 0 => "re-open:",
            Some(_) if found.needs_all => "and:",
            Some(_) => "or:",
            None => "",
        };
        lines.push((label, terminal(standing(criterion))));
    }
    lines
}

fn standing(criterion: &CriterionStanding) -> String {
    let text = &criterion.text;
    match (&criterion.id, &criterion.evidence) {
        (_, Some(evidence)) => format!("{text} (offered: {})", shorten(evidence, 200)),
        (Some(id), None) if criterion.takes_evidence => {
            format!("{text} (as `{id}` under [evidence] in an msd block)")
        }
        _ => text.clone(),
    }
}

/// The shared words are in guillemets as well as bold, so that they show without colour.
fn marked(excerpt: &Excerpt) -> String {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for word in &excerpt.shared {
        match runs.last_mut() {
            Some(run) if word.start <= run.end + 1 => run.end = word.end,
            _ => runs.push(word.clone()),
        }
    }

    let mut text = String::new();
    let mut end = 0;
    for run in runs {
        let [before, shared] =
            [end..run.start, run.clone()].map(|range| terminal(&excerpt.text[range]));
        text += &format!("{before}«{}»", shared.bold());
        end = run.end;
    }
    text + &terminal(&excerpt.text[end..])
}

fn governing(all: &[&Governed<'_>]) -> String {
    if all.is_empty() {
        return String::new();
    }

    let mut text = String::from("\nDecisions that bear on these files:\n");
    for own in all.iter().take(MOST_GOVERNING) {
        let title = terminal(shorten(own.record.heading(), 80));
        text += &format!("  {}  {}\n", title.bold(), terminal(&own.record.path).blue());
        text += &format!(
            "    {}\n",
            terminal(format!("{}: {}", own.because.name(), wording::few(&own.paths, 3)))
        );
    }
    text.extend(
        (all.len() > MOST_GOVERNING)
            .then(|| format!("  and {} more\n", all.len() - MOST_GOVERNING)),
    );
    text
}

/// How many hits of one rule are shown in full.
const MOST_HITS: usize = 10;

/// The rest of a rule's hits are counted in one line.
fn grouped(findings: &[Finding]) -> String {
    let mut counts = BTreeMap::new();
    let mut shown = findings.to_vec();
    shown.retain(|finding| {
        finding.rule.clone().is_none_or(|rule| {
            *counts.entry(rule).and_modify(|count| *count += 1).or_insert(1) <= MOST_HITS
        })
    });
    let rest = counts.iter().filter(|(_, count)| **count > MOST_HITS).map(|(rule, count)| {
        format!(
            "The rule `{}` has {} more; `--format json` lists them.\n",
            terminal(rule),
            count - MOST_HITS
        )
    });
    human::findings(&shown) + &rest.collect::<String>()
}
