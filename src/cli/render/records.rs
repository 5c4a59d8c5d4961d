//! The records as a table, an index or their text, and the summary of `lint`.

use owo_colors::OwoColorize;

use super::table::{Cell, Table};
use super::{Output, Placement, View};
use crate::base::escape::{self, terminal};
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::commands::code_owners::{CodeOwners, OwnedPath};
use crate::decisions::commands::records::{Report, Summary};
use crate::decisions::commands::triage::replay::{Replay, RuleHits};
use crate::decisions::lint::Linted;
use crate::finding::Severity;
use crate::policy::records::RecordKind;
use crate::policy::sidecar::{FileAction, RuleSeverity};
use crate::policy::{Rule, RuleKind};

/// `here` is the folder from which an index's links lead.
pub fn listed(report: &Report, here: &RepoPath, view: &View) -> Output {
    let mut output = Output::of_report(report, &report.findings);

    if let Some(text) = &report.text {
        output.text =
            text.lines().map(|line| terminal(line.replace('\t', "    ")) + "\n").collect();
        output.text.extend(report.records.iter().map(enforcement));
    } else if !report.paths.is_empty() && report.records.is_empty() {
        output.commentary =
            terminal(format!("no record bears on {}", wording::list(&report.paths))) + "\n";
    } else if !report.paths.is_empty() {
        output.text = report.records.iter().map(|record| bearing(record, &report.paths)).collect();
        output.markdown = index(&report.records, here);
    } else if report.records.is_empty() {
        output.commentary = "no records found; `--dir DIR` reads a folder of your own, and `git msd init` writes starter records\n".into();
    } else {
        let header = ["ID", "KIND", "STATUS", "DATE", "TITLE"];
        output.text = Table::new(header, report.records.iter().map(cells)).text(view.width);
        output.markdown = index(&report.records, here);
    }
    output
}

fn status(record: &Summary) -> String {
    record.status.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn cells(record: &Summary) -> Vec<Cell> {
    vec![
        Cell::plain(&record.id),
        Cell::plain(record.kind.name()),
        Cell::plain(wording::shorten(&status(record), 20)),
        Cell::plain(wording::shorten(record.date.as_deref().unwrap_or_default(), 20)),
        Cell::plain(record.title.as_deref().unwrap_or_default()),
    ]
}

/// A table for each kind, with each title as a link.
fn index(records: &[Summary], here: &RepoPath) -> String {
    let mut page = String::new();

    for (kind, heading) in
        [(RecordKind::Decision, "Decisions"), (RecordKind::OutOfScope, "Out of scope")]
    {
        let row = |record: &Summary| {
            let title = escape::markdown(record.title.as_ref().unwrap_or(&record.id));
            let successor = record.superseded_by.as_ref().map(|name| format!(" by {name}"));
            let status = status(record)
                + &successor
                    .filter(|_| record.status.as_ref().is_some_and(|status| status.retires()))
                    .unwrap_or_default();
            let [id, status, date] =
                [&record.id, &status, record.date.as_deref().unwrap_or_default()]
                    .map(escape::markdown);
            format!(
                "| {id} | [{title}]({}) | {status} | {date} |\n",
                escape::uri(&record.path.seen_from(here))
            )
        };

        let rows: String = records.iter().filter(|record| record.kind == kind).map(row).collect();
        if !rows.is_empty() {
            page += &format!(
                "## {heading}\n\n| Id | Title | Status | Date |\n|---|---|---|---|\n{rows}\n"
            );
        }
    }
    page
}

/// A record, why it bears on the paths, and those of its rules that do.
fn bearing(record: &Summary, paths: &[RepoPath]) -> String {
    let because = record.because.map_or("", |because| because.name());
    let title = terminal(record.title.as_ref().unwrap_or(&record.id));
    let mut text = format!("{because:<8}  {}  {}\n", title.bold(), terminal(&record.path).blue());

    for stated in record.enforcement.iter().flat_map(|enforcement| &enforcement.rules) {
        if stated
            .rule
            .watched()
            .is_some_and(|watched| paths.iter().any(|path| watched.reaches_into(path)))
        {
            text += &format!("{:10}{}\n", "", terminal(meaning(&stated.rule)));
        }
    }
    text
}

fn enforcement(record: &Summary) -> String {
    let Some(own) =
        record.enforcement.as_ref().filter(|own| !own.rules.is_empty() || !own.governs.is_empty())
    else {
        return String::new();
    };

    let mut lines = vec![format!("From {}:", own.sidecar.as_deref().unwrap_or_default())];
    lines.extend(
        (!own.governs.is_empty()).then(|| format!("- It governs {}.", own.governs.join(", "))),
    );
    lines.extend(own.rules.iter().map(|stated| format!("- {}", meaning(&stated.rule))));
    lines.iter().fold("\n".to_owned(), |text, line| text + &terminal(line) + "\n")
}

/// A rule in a sentence or two.
pub(super) fn meaning(rule: &Rule) -> String {
    let globs =
        |globs: &[PathGlob]| globs.iter().map(PathGlob::as_str).collect::<Vec<_>>().join(", ");
    let mut files = rule.watched().map(|watched| globs(&watched.paths)).unwrap_or_default();
    if let Some(watched) = rule.watched().filter(|watched| !watched.except.is_empty()) {
        files += &format!(" (except {})", globs(&watched.except));
    }

    let mut text = match &rule.kind {
        RuleKind::Grant { role, capabilities } => {
            format!("the role {role} may not be given {capabilities}")
        }
        RuleKind::Delegate(activity) => format!("the activity {activity} may not be delegated"),
        RuleKind::Freeze { on, .. } => format!("do not {} {files}", verbs(on)),
        RuleKind::Contains { pattern, .. } => format!("{files} must contain `{pattern}`"),
        RuleKind::With { companions, .. } => {
            format!("a change to {files} needs one to {}", globs(companions))
        }
        RuleKind::Check { name, .. } => format!("a change to {files} must pass the check {name}"),
        RuleKind::Lines { lines, on, .. } => {
            let adds = lines.adds.iter().map(|pattern| format!("lines that match `{pattern}`"));
            let adds = adds.chain(
                lines.contains.iter().map(|pattern| format!("text that matches `{pattern}`")),
            );
            let commands =
                lines.commands.iter().map(|needs| format!("git commands that need {needs}"));
            let what = adds.chain(commands).collect::<Vec<_>>().join(" or ");
            let only = if on.contains(&FileAction::Modify) { "" } else { "new files in " };
            let unless =
                lines.unless.as_ref().map(|pattern| format!(", unless they match `{pattern}`"));
            let adding = (!what.is_empty()).then(|| format!("add no {what} to {only}{files}"));
            let removing = lines
                .removes
                .iter()
                .map(|pattern| format!("remove no lines that match `{pattern}` from {files}"));
            adding.into_iter().chain(removing).collect::<Vec<_>>().join(", and ")
                + &unless.unwrap_or_default()
        }
    };

    text += if rule.severity == RuleSeverity::Warning { " (a warning)." } else { "." };
    text.extend(rule.message.as_ref().map(|message| format!(" {message}")));
    format!("{}: {text}", rule.id)
}

fn verbs(actions: &[FileAction]) -> String {
    let verb = |action: &FileAction| match action {
        FileAction::Add => "add",
        FileAction::Modify => "change",
        FileAction::Delete => "delete",
    };
    actions.iter().map(verb).collect::<Vec<_>>().join(" or ")
}

pub fn code_owners(report: &CodeOwners) -> Output {
    let line = |line: &OwnedPath| {
        format!("{} {}\n", terminal(&line.pattern), terminal(line.owners.join(" ")))
    };
    let output = Output {
        text: report.codeowners.iter().map(line).collect(),
        ..Output::of_report(report, &report.findings)
    };
    output.or_say("no sidecar has `owners`")
}

pub fn replayed(report: &Replay, view: &View) -> Output {
    let row = |rule: &RuleHits| {
        let hits = if rule.is_replayed { rule.commits.len().to_string() } else { "-".into() };
        let newest = wording::few(rule.commits.iter().map(|commit| commit.short()), 3);
        [hits, rule.rule.clone(), rule.record.clone(), newest].map(Cell::plain).into()
    };
    let table = Table::new(["HITS", "RULE", "RECORD", "NEWEST"], report.rules.iter().map(row));
    let commentary =
        format!("replayed {} by today's rules\n", wording::count(report.commits, "commit"));
    Output {
        text: table.text(view.width),
        markdown: table.markdown(),
        commentary,
        ..Output::of_report(report, &report.findings)
    }
}

pub fn linted(report: &Linted) -> Output {
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| {
        let found = report.findings.iter().filter(|finding| finding.severity == severity);
        wording::count(found.count(), severity.name())
    });
    let records = wording::count(report.records, "record");
    let sidecars = wording::count(report.sidecars, "sidecar");

    Output {
        commentary: format!("checked {records} and {sidecars}: {errors}, {warnings}\n"),
        answer: Some(report.answer()),
        placement: Placement::Stdout,
        ..Output::of_report(report, &report.findings)
    }
}
