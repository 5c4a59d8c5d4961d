//! One verdict as a reply that a maintainer can paste.

use super::links::Links;
use super::reopen;
use super::words::{meaning, shown};
use crate::base::escape::{markdown, markdown_with_code};
use crate::base::wording::{self, first_sentences, shorten};
use crate::decisions::triage::{CriterionStanding, Judged, Match, Relation};
use crate::finding::{Code, Finding};
use crate::policy::sidecar::Verdict;

const MOST_WELCOME: usize = 4;
const MOST_GOVERNING: usize = 10;

pub fn page(judged: &Judged<'_>, links: &Links) -> String {
    let mut records = shown(judged);
    records.retain(|found| is_for_the_author(judged, found));
    let mut paragraphs =
        vec![format!("**Verdict: {}.** {}", judged.verdict, meaning(judged, &records))];

    let findings: Vec<_> =
        judged.findings.iter().map(|finding| item(judged, finding, links)).collect();
    paragraphs.extend((!findings.is_empty()).then(|| findings.join("\n")));
    if let Some(found) = records.first() {
        paragraphs.extend(record(judged, found, links));
    }
    paragraphs.extend(governing(judged, links));

    paragraphs.join("\n\n") + "\n"
}

/// A bug report shares its words with each record on its subject, and asks for none of their ideas.
fn is_for_the_author(judged: &Judged<'_>, found: &Match<'_>) -> bool {
    judged.verdict != Verdict::NoRule
        || !judged.is_upkeep
        || found.relation == Relation::CarveOut && found.is_open_by_title
}

/// A finding as a sentence. Its hint is for someone at a terminal, unless it is about their own slip.
fn item(judged: &Judged<'_>, finding: &Finding, links: &Links) -> String {
    let mut letters = finding.message.chars();
    let is_sentence = finding.message.starts_with("it ")
        || finding.message.starts_with("its ")
        || finding.message.starts_with("the ");
    let first =
        letters.next().map(|first| if is_sentence { first.to_ascii_uppercase() } else { first });
    let sentence: String = first.into_iter().chain(letters).collect();

    // A judge's words are its own, backticks and all.
    let is_judges = finding.message.starts_with("the judge");
    let mut text = if is_judges { markdown(&sentence) } else { markdown_with_code(&sentence) };
    if !text.ends_with(['.', '!', '?']) {
        text.push('.');
    }
    if let Some(hint) = finding.hint.as_ref().filter(|_| finding.code == Code::BadProposal) {
        text += &format!(" ({})", markdown_with_code(hint));
    }

    let cited = |found: &&Match<'_>| {
        finding.record.as_ref().is_some_and(|cited| cited.id == found.record.id)
    };
    if let Some(other) = shown(judged).into_iter().skip(1).find(cited) {
        text += &format!(" See {}.", links.record(other.record));
    }

    match finding.source.as_ref().filter(|_| judged.governed.is_some() && !is_judges) {
        Some(source) => format!("- {}: {text}", markdown(source)),
        None => format!("- {text}"),
    }
}

fn record(judged: &Judged<'_>, found: &Match<'_>, links: &Links) -> Vec<String> {
    let link = links.record(found.record);
    let quote = |text: &str| format!("> {}", markdown_with_code(text));

    if found.relation == Relation::CarveOut {
        let welcome = found.welcome();
        let start = found.excerpt.text.trim_matches('…');
        let open = welcome
            .iter()
            .find(|text| text.contains(start))
            .copied()
            .unwrap_or(&found.excerpt.text);
        return vec![format!("{link} leaves this open:"), quote(open)];
    }

    let lead = match found.relation {
        Relation::Related => "It touches on the decision",
        _ if judged.verdict == Verdict::NoRule => "The closest record is",
        _ => "The decision is",
    };
    let mut paragraphs = match found.reason() {
        Some(reason) => vec![format!("{lead} {link}:"), quote(&reason)],
        None => vec![format!("{lead} {link}.")],
    };
    if found.relation == Relation::Related {
        return paragraphs;
    }

    let welcome = found.welcome().into_iter().take(MOST_WELCOME);
    let welcome: Vec<_> = welcome
        .map(|open| format!("- {}", markdown_with_code(first_sentences(open, 200))))
        .collect();
    if !welcome.is_empty() {
        paragraphs.extend(["**Still welcome:**".into(), welcome.join("\n")]);
    }

    // Similarity alone is no ground for asking anyone to prove something.
    if judged.verdict != Verdict::NoRule {
        paragraphs.extend(reopening(judged, found));
    }
    paragraphs
}

fn reopening(judged: &Judged<'_>, found: &Match<'_>) -> Vec<String> {
    let how_many = match found.criteria[..] {
        [] => return Vec::new(),
        [_, _, ..] if found.needs_all => ", all of these must hold",
        [CriterionStanding { id: Some(_), .. }, _, ..] => ", one of these must hold",
        _ => "",
    };
    let checklist: Vec<_> = found.criteria.iter().map(criterion).collect();
    let mut paragraphs = vec![format!("**To re-open{how_many}:**"), checklist.join("\n")];

    if let Some(lines) = reopen::block(judged, found).filter(|_| judged.verdict != Verdict::Reopen)
    {
        paragraphs.push("If so, add this to the description, with your evidence:".into());
        paragraphs.push(format!("```msd\n{}\n```", lines.join("\n")));
    }
    paragraphs
}

fn criterion(standing: &CriterionStanding) -> String {
    let tick = if standing.met { 'x' } else { ' ' };
    let key = standing
        .id
        .as_ref()
        .filter(|_| standing.takes_evidence)
        .map(|id| format!("{}: ", markdown(id)));
    let offered = standing
        .evidence
        .as_ref()
        .map(|text| format!(" Offered: {}", markdown(shorten(text, 200))));
    format!(
        "- [{tick}] {}{}{}",
        key.unwrap_or_default(),
        markdown_with_code(&standing.text),
        offered.unwrap_or_default()
    )
}

fn governing(judged: &Judged<'_>, links: &Links) -> Vec<String> {
    let all = super::words::listed(judged);
    let items = all.iter().take(MOST_GOVERNING).map(|own| {
        format!("- {}: {}", links.record(own.record), markdown(wording::few(&own.paths, 3)))
    });
    let more =
        (all.len() > MOST_GOVERNING).then(|| format!("- and {} more", all.len() - MOST_GOVERNING));

    let items: Vec<_> = items.chain(more).collect();
    if items.is_empty() {
        items
    } else {
        vec!["**Decisions that bear on these files:**".into(), items.join("\n")]
    }
}
