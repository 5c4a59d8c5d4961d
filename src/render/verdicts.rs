//! Triage's verdicts for a terminal, as a reply in Markdown, and as JSON.

use owo_colors::{OwoColorize, Style};

use super::table::{Cell, Table};
use super::{Format, Output, View, human, json, markdown};
use crate::base::escape::{self, terminal};
use crate::base::parallel;
use crate::base::wording::shorten;
use crate::commands;
use crate::finding::Source;
use crate::policy::sidecar::Verdict;
use crate::triage::{Excerpt, Judged, Match, Relation, Standing};

/// Only the form that was asked for is built, since a batch may hold many thousands.
pub fn triaged(report: &commands::triage::Report<'_>, view: &View) -> Output {
    let judged = &report.proposals;
    let mut output = Output { answer: Some(report.answer()), ..Output::default() };
    for one in judged {
        let lead = if judged.len() > 1 { format!("{}: ", one.id) } else { String::new() };
        output.findings.extend(one.findings.iter().map(|finding| finding.clone().prefixed(&lead)));
    }
    output.shown = output.findings.len();
    output.findings.extend(report.problems.iter().cloned());

    match view.format {
        Format::Json => output.list = Some(("proposals", parallel::map(judged, json::item))),
        Format::Human => output.text = for_a_person(judged, view.width),
        Format::Markdown | Format::Github => output.markdown = reply(judged),
        Format::Sarif => {}
    }
    output
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Conflict => Style::new().red().bold(),
        Verdict::Reopen => Style::new().magenta().bold(),
        Verdict::LikelyConflict => Style::new().yellow().bold(),
        Verdict::CarveOut => Style::new().green().bold(),
        Verdict::NoRule => Style::new().bold(),
    }
}

fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Conflict => "This breaks a rule that the project has decided on.",
        Verdict::Reopen => "This would re-open a decision, which is for a maintainer to accept.",
        Verdict::LikelyConflict => {
            "This seems to ask for something that the project has turned down."
        }
        Verdict::CarveOut => {
            "A record leaves this open. It is not denied, and needs its own review."
        }
        Verdict::NoRule => "No rule applies. That is no approval.",
    }
}

/// By verdict, and then by how close the closest record is.
fn most_pressing_first<'a, 'b>(judged: &'a [Judged<'b>]) -> Vec<&'a Judged<'b>> {
    let closeness = |one: &Judged<'_>| one.matches.first().map_or(0.0, |best| best.score);
    let mut sorted: Vec<_> = judged.iter().collect();
    sorted.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(closeness(b).total_cmp(&closeness(a))));
    sorted
}

fn closest(one: &Judged<'_>) -> String {
    let name = |best: &Match<'_>| {
        best.record.id.clone()
            + if best.relation == Relation::CarveOut { " (left open)" } else { "" }
    };
    one.matches.first().map(name).unwrap_or_default()
}

fn place(found: &Match<'_>) -> Source {
    Source::new(&found.record.path, found.excerpt.line)
}

fn for_a_person(judged: &[Judged<'_>], width: Option<usize>) -> String {
    let [one] = judged else { return backlog(judged, width) };
    let mut text = format!(
        "{}: {}\n{}\n",
        one.verdict.style(style(one.verdict)),
        terminal(shorten(if one.title.is_empty() { &one.id } else { &one.title }, 100)),
        meaning(one.verdict)
    );

    if !one.findings.is_empty() {
        text += &format!("\n{}", human::findings(&one.findings));
    }

    for found in &one.matches {
        text += &format!(
            "\n{}  {}\n",
            terminal(shorten(found.record.heading(), 100)).bold(),
            terminal(place(found)).blue()
        );
        let mut say = |label: &str, words: String| text += &human::labelled(label, &words, width);
        say(
            if found.relation == Relation::CarveOut { "left open:" } else { "matches:" },
            marked(&found.excerpt),
        );
        if let Some(reason) = found.reason() {
            let shown = &found.excerpt.text;
            let is_repeat = shown.len() > 100 && reason.starts_with(shown.trim_end_matches('…'));
            say("why not:", if is_repeat { "the same passage".into() } else { terminal(reason) });
        }
        let several = found.criteria.len() > 1;
        for (index, criterion) in found.criteria.iter().enumerate() {
            let joint = if found.needs_all || criterion.id.is_none() { "" } else { "or:" };
            say(
                if index == 0 { "re-open:" } else { joint },
                format!(
                    "{}{}",
                    if several && joint.is_empty() { "- " } else { "" },
                    terminal(standing(criterion))
                ),
            );
        }
    }

    text
}

fn standing(criterion: &Standing) -> String {
    match (&criterion.id, &criterion.lacks, &criterion.evidence) {
        (None, ..) => criterion.text.clone(),
        (Some(id), Some(lacks), _) => format!("{id}: {} (lacks {lacks})", criterion.text),
        (Some(id), None, evidence) => format!(
            "{id}: {} (offered: {})",
            criterion.text,
            shorten(evidence.as_deref().unwrap_or("the proposal itself"), 200)
        ),
    }
}

/// The shared words are in guillemets as well as bold, so that they show without colour.
fn marked(excerpt: &Excerpt) -> String {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for word in &excerpt.shared {
        match runs.last_mut() {
            Some(run) if word.start <= run.end + 1 => run.end = word.end,
            _ => runs.push(word.clone()),
        }
    }

    let mut text = String::new();
    let mut end = 0;
    for run in runs {
        text += &format!(
            "{}«{}»",
            terminal(&excerpt.text[end..run.start]),
            terminal(&excerpt.text[run.clone()]).bold()
        );
        end = run.end;
    }
    text + &terminal(&excerpt.text[end..])
}

fn backlog(judged: &[Judged<'_>], width: Option<usize>) -> String {
    if judged.is_empty() {
        return String::new();
    }

    let row = |one: &Judged<'_>| {
        vec![
            Cell::styled(one.verdict, style(one.verdict)),
            Cell::plain(shorten(&one.id, 60)),
            Cell::plain(closest(one)),
            Cell::plain(shorten(&one.title, 100)),
        ]
    };

    let sorted = most_pressing_first(judged);
    let findings = sorted
        .iter()
        .flat_map(|one| one.findings.iter().map(|finding| finding.clone().about(&one.id)));
    let details = human::findings(&findings.collect::<Vec<_>>());
    let header = ["VERDICT", "ID", "CLOSEST RECORD", "TITLE"];
    let table = Table::new(header, sorted.into_iter().map(row)).text(width);
    if details.is_empty() { table } else { format!("{table}\n{details}") }
}

fn reply(judged: &[Judged<'_>]) -> String {
    let [one] = judged else {
        let row = |one: &Judged<'_>| {
            let cells = [shorten(&one.id, 60), closest(one), shorten(&one.title, 100)]
                .map(escape::markdown);
            format!("| {} | {} |\n", one.verdict, cells.join(" | "))
        };
        let rows: String = most_pressing_first(judged).into_iter().map(row).collect();
        return format!("| Verdict | Id | Closest record | Title |\n|---|---|---|---|\n{rows}\n");
    };

    let mut text = format!(
        "**Verdict: {}.** {}\n\n{}",
        one.verdict,
        meaning(one.verdict),
        markdown::findings(&one.findings)
    );

    for found in &one.matches {
        let lead =
            if found.relation == Relation::CarveOut { "Left open" } else { "Closest passage" };
        text += &format!(
            "\n### {}\n\n{lead}, in {}:\n\n> {}\n",
            escape::markdown(found.record.heading()),
            escape::markdown(place(found)),
            escape::markdown(&found.excerpt.text)
        );
        text.extend(
            found.reason().map(|reason| format!("\n**Why not:** {}\n", escape::markdown(reason))),
        );
        let welcome: String = found
            .welcome()
            .iter()
            .map(|open| format!("- {}\n", escape::markdown(shorten(open, 280))))
            .collect();
        if !welcome.is_empty() {
            text += &format!("\n**Still welcome:**\n\n{welcome}");
        }
        let item = |criterion: &Standing| {
            format!(
                "- [{}] {}\n",
                if criterion.met { 'x' } else { ' ' },
                escape::markdown(standing(criterion))
            )
        };
        let checklist: String = found.criteria.iter().map(item).collect();
        let how_many = if found.needs_all { ", all of these" } else { "" };
        if !checklist.is_empty() {
            text += &format!("\n**To re-open{how_many}:**\n\n{checklist}");
        }
    }

    text + "\n"
}
