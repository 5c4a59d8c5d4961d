//! The table of `status`.

use crate::commands::status;
use std::collections::BTreeSet;

use owo_colors::Style;

use super::table::{Cell, table};
use super::{Output, Placement, View};
use crate::base::wording;
use crate::commands::status::Row;
use crate::finding::Answer;
use crate::tasks::TaskProgress;
use crate::worktree::State;

/// From this width on, the table also has each worktree's branch, target and task files.
const WIDE: usize = 120;

pub fn overview(report: &status::Report, view: &View) -> Output {
    let rows = &report.worktrees;
    let mut text =
        if rows.is_empty() { "no worktrees in flight\n".into() } else { lay_out(rows, view) };
    if rows.iter().any(|row| !row.is_assigned) {
        text += "* not assigned, so its base and target are the default branch\n";
    }
    if !report.findings.is_empty() {
        text.push('\n');
    }

    let output = Output::of_report(report, &report.findings);
    Output { text, placement: Placement::Stdout, answer: Some(Answer::Yes), ..output }
}

fn lay_out(rows: &[Row], view: &View) -> String {
    let is_wide = view.width.is_none_or(|width| width >= WIDE);
    let is_narrow = view.width.is_some_and(|width| width < 80);
    let [ahead, behind] = if is_narrow { ["↑", "↓"] } else { ["AHEAD", "BEHIND"] };

    let mut header = vec!["NAME", "ROLE", "STATE", ahead, behind, "DIRT", "AGE", "TASKS"];
    if is_wide {
        header.push("BRANCH");
    }
    if is_wide && rows.iter().any(|row| !row.tasks.is_empty()) {
        header.push("TASK FILES");
    }

    let cells =
        rows.iter().map(|row| cells(row, view, is_wide).into_iter().take(header.len()).collect());
    table(&header, cells.collect(), view.width)
}

fn cells(row: &Row, view: &View, is_wide: bool) -> Vec<Cell> {
    let state_style = match row.state {
        Some(State::Landed) => Style::new().green(),
        Some(State::Unlanded) => Style::new().yellow(),
        Some(State::Empty) => Style::new().dimmed(),
        Some(State::Blocked) | None => Style::new().red().bold(),
    };
    let branch = row.branch.as_ref().map_or("(detached)".into(), ToString::to_string);
    let files =
        row.tasks.iter().map(|file| format!("{} {}", file.path.stem(), known(&file.status)));

    vec![
        Cell::styled(&row.name, Style::new().bold()),
        Cell::plain(known(&row.role) + if row.is_assigned { "" } else { "*" }),
        Cell::styled(known(&row.state), state_style),
        Cell::plain(known(&row.ahead)),
        Cell::plain(known(&row.behind)),
        dirt(row),
        Cell::plain(row.time.map(|time| view.age(time)).unwrap_or_default()),
        Cell::styled(progress(&row.tasks, if is_wide { 10 } else { 5 }), Style::new().cyan()),
        Cell::plain(format!("{branch} → {}", known(&row.target))),
        Cell::plain(files.collect::<Vec<_>>().join(", ")),
    ]
}

fn known(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or("?".into(), ToString::to_string)
}

fn dirt(row: &Row) -> Cell {
    match row.edits.as_ref().map(BTreeSet::len) {
        _ if row.is_missing => Cell::styled("missing", Style::new().red()),
        Some(0) => Cell::styled("clean", Style::new().dimmed()),
        Some(count) => Cell::styled(wording::count(count, "path"), Style::new().yellow()),
        None => Cell::styled("?", Style::new().yellow()),
    }
}

/// A bar of `length` for the boxes that are ticked.
fn progress(tasks: &[TaskProgress], length: usize) -> String {
    let live: Vec<_> = tasks.iter().filter(|file| !file.is_abandoned()).collect();
    if live.is_empty() {
        return if tasks.is_empty() { String::new() } else { "abandoned".into() };
    }

    let done: usize = live.iter().map(|file| file.done).sum();
    let total: usize = live.iter().map(|file| file.total).sum();
    let filled = (done * length).checked_div(total).unwrap_or(0);
    format!("{}{} {done}/{total}", "█".repeat(filled), "░".repeat(length - filled))
}
