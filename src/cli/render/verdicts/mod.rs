//! Triage's verdicts for a terminal, as a reply in Markdown, and as JSON.

mod links;
mod reopen;
mod reply;
mod terminal;
mod words;

use serde_json::{Value, json};

use super::table::{Cell, Table};
use super::{Format, Output, View, human, json, markdown};
use crate::base::escape;
use crate::base::wording::shorten;
use crate::decisions::commands::triage::{PrintedPrompt, Report};
use crate::decisions::triage::{Judged, Match, Relation};
use crate::finding::Finding;
use crate::git::Repo;
use crate::policy::sidecar::Verdict;
use links::Links;
use words::style;

/// Marks a row whose verdict is `no-rule`, and that still looks like a repeat.
const LOOK: &str = "*";

pub struct Renderer {
    view: View,
    links: Links,
    items: json::Items,
}

/// What is kept of one verdict: only the form that was asked for.
pub struct Entry {
    id: String,
    findings: Vec<Finding>,
    form: Form,
    governed: Option<Box<Value>>,
}

enum Form {
    Json(json::Pieces),
    /// The whole answer, for a proposal that stands alone.
    Page(String),
    VerdictRow(VerdictRow),
}

struct VerdictRow {
    verdict: Verdict,
    priority: f64,
    is_worth_a_look: bool,
    closest: String,
    title: String,
}

impl Renderer {
    pub fn new(view: View, repo: Option<&Repo>) -> Self {
        let links = Links::to(
            view.files_on_the_web.as_deref(),
            repo.and_then(|repo| repo.remote_url("origin")).as_deref(),
        );
        Self { view, links, items: json::Items::default() }
    }

    pub fn entry(&self, judged: Judged<'_>, is_alone: bool) -> Entry {
        let form = match self.view.format {
            Format::Json => Form::Json(self.items.render(&judged, "passage", "record")),
            Format::Human if is_alone => Form::Page(terminal::page(&judged, self.view.width)),
            Format::Markdown | Format::Github if is_alone => {
                Form::Page(reply::page(&judged, &self.links))
            }
            _ => Form::VerdictRow(VerdictRow::of(&judged)),
        };
        let governed = judged.governed.as_ref().map(|governed| Box::new(json!(governed)));
        Entry { id: judged.id, findings: judged.findings, form, governed }
    }

    pub fn output(&self, report: Report<Entry>) -> Output {
        let is_batch = report.proposals.len() > 1;
        let mut output = Output { answer: Some(report.answer), ..Output::default() };
        let mut items = Vec::new();
        let mut rows = Vec::new();

        for Entry { id, findings, form, governed } in report.proposals {
            let lead = if is_batch { format!("{id}: ") } else { String::new() };
            output.findings.extend(findings.into_iter().map(|finding| finding.prefixed(&lead)));
            if let Some(governed) = governed {
                output.fields = json!({"governed": governed});
            }

            match form {
                Form::Json(item) => items.push(item),
                Form::Page(page) if self.view.format == Format::Human => output.text = page,
                Form::Page(page) => output.markdown = page,
                Form::VerdictRow(row) => rows.push((id, row)),
            }
        }

        match self.view.format {
            Format::Json => output.list = Some(("proposals", Box::new(items.into_iter().map(Ok)))),
            Format::Human if is_batch => {
                output.text = backlog(rows, &output.findings, self.view.width)
            }
            Format::Markdown | Format::Github if is_batch => {
                output.markdown = backlog_page(rows, &output.findings)
            }
            _ => {}
        }
        output.shown = output.findings.len();
        output.findings.extend(report.problems);
        output
    }
}

pub fn prompts(report: Report<PrintedPrompt>) -> Output {
    let is_batch = report.proposals.len() > 1;
    let text = |own: &PrintedPrompt| match is_batch {
        true => format!("======== {} ========\n\n{}\n", escape::terminal(&own.id), own.prompt),
        false => own.prompt.clone(),
    };

    Output {
        text: report.proposals.iter().map(text).collect(),
        fields: json!({"prompts": report.proposals}),
        ..Output::of(report.problems)
    }
}

impl VerdictRow {
    fn of(judged: &Judged<'_>) -> Self {
        // A marked row always says which record it is like.
        let is_worth_a_look = judged.is_worth_a_look();
        let is_shown = |found: &&Match<'_>| {
            found.is_close || is_worth_a_look && found.relation != Relation::Related
        };
        let closest = judged.matches.iter().find(is_shown).map(|found| match found.relation {
            Relation::Rejected => found.record.id.clone(),
            Relation::CarveOut => format!("{} (left open)", found.record.id),
            Relation::Related => format!("{} (related)", found.record.id),
        });

        Self {
            verdict: judged.verdict,
            priority: judged.priority,
            is_worth_a_look,
            closest: closest.unwrap_or_default(),
            title: shorten(&judged.title, 100),
        }
    }
}

/// By verdict, and then by priority. With the note on the marked rows.
fn table(mut rows: Vec<(String, VerdictRow)>, header: [&str; 5]) -> (Table, String) {
    rows.sort_by(|(_, a), (_, b)| {
        a.verdict.cmp(&b.verdict).then(b.priority.total_cmp(&a.priority))
    });
    let has_marks = rows.iter().any(|(_, row)| row.is_worth_a_look);
    let note = if has_marks {
        format!("{LOOK} worth a look: it reads like a request for something that was turned down\n")
    } else {
        String::new()
    };

    let cells = |(id, row): (String, VerdictRow)| {
        let mark = if row.is_worth_a_look { LOOK } else { "" };
        vec![
            Cell::styled(row.verdict, style(row.verdict)),
            Cell::plain(shorten(&id, 60)),
            Cell::plain(format!("{:.2}{mark}", row.priority)),
            Cell::plain(row.closest),
            Cell::plain(row.title),
        ]
    };
    (Table::new(header, rows.into_iter().map(cells)), note)
}

fn backlog(rows: Vec<(String, VerdictRow)>, findings: &[Finding], width: Option<usize>) -> String {
    let (table, note) = table(rows, ["VERDICT", "ID", "PRIORITY", "CLOSEST RECORD", "TITLE"]);
    let details = if findings.is_empty() {
        String::new()
    } else {
        format!("\n{}", human::findings(findings))
    };
    table.text(width) + &note + &details
}

fn backlog_page(rows: Vec<(String, VerdictRow)>, findings: &[Finding]) -> String {
    let (table, note) = table(rows, ["Verdict", "Id", "Priority", "Closest record", "Title"]);
    let note = if note.is_empty() { note } else { format!("{}\n\n", escape::markdown(note)) };
    table.markdown() + &note + &markdown::findings(findings)
}
