//! The table of `status`. A narrow terminal gets the columns that matter most.

use std::collections::BTreeSet;

use owo_colors::Style;

use super::table::{self, Cell, Table};
use super::{Output, Placement, View};
use crate::base::wording;
use crate::finding::Answer;
use crate::policy::task_files::TaskProgress;
use crate::task::store::ReportKind;
use crate::work::commands::status::{self, ReviewKind, Row};
use crate::work::worktree::State;

/// A column of prose is worth showing from this width on.
const PROSE_WIDTH: usize = 22;

/// In a pipe, nothing else would keep one long task from widening every row.
const WIDEST_PROSE: usize = 60;

struct Column {
    title: &'static str,
    /// Where there is no room for all, the highest go first.
    rank: u8,
    is_prose: bool,
    cell: fn(&Row, &View) -> Cell,
}

const fn column(title: &'static str, rank: u8, cell: fn(&Row, &View) -> Cell) -> Column {
    Column { title, rank, is_prose: false, cell }
}

const fn prose(title: &'static str, rank: u8, cell: fn(&Row, &View) -> Cell) -> Column {
    Column { title, rank, is_prose: true, cell }
}

const COLUMNS: &[Column] = &[
    column("NAME", 0, |row, _| Cell::styled(&row.name, Style::new().bold())),
    column("ROLE", 8, role),
    column("STATE", 0, state),
    column("NOW", 0, now),
    column("CHANGE", 3, change),
    column("AHEAD", 9, |row, _| Cell::plain(known(&row.ahead))),
    column("BEHIND", 6, |row, _| Cell::plain(known(&row.behind))),
    column("AGE", 4, |row, view| {
        Cell::plain(row.time.map(|time| view.age(time)).unwrap_or_default())
    }),
    column("TASKS", 1, |row, view| Cell::styled(progress(&row.tasks, view), Style::new().cyan())),
    prose("WORK", 2, work),
    prose("LAST COMMIT", 7, last_commit),
    prose("BRANCH", 10, branch),
    prose("TASK FILES", 11, task_files),
];

pub fn overview(report: &status::Report, view: &View) -> Output {
    let rows = &report.worktrees;
    let mut output = Output::of_report(report, &report.findings);
    if rows.is_empty() {
        output.text = "no worktrees in flight\n".into();
    } else {
        let (table, has_roles) = lay_out(rows, view, view.width);
        output.text = table.text(view.width);
        output.markdown = lay_out(rows, view, None).0.markdown();
        if has_roles && rows.iter().any(|row| !row.is_assigned) {
            output.text += "* not assigned, so its base and target are the default branch\n";
        }
    }

    if !report.findings.is_empty() {
        output.text.push('\n');
    }
    Output { placement: Placement::Stdout, answer: Some(Answer::Yes), ..output }
}

/// The table, and whether it has the roles.
fn lay_out(rows: &[Row], view: &View, width: Option<usize>) -> (Table, bool) {
    let filled = |column: &'static Column| {
        let most = if column.is_prose && width.is_none() { WIDEST_PROSE } else { usize::MAX };
        let cells: Vec<_> = rows.iter().map(|row| (column.cell)(row, view).clipped(most)).collect();
        cells.iter().any(|cell| cell.width() > 0).then_some((column, cells))
    };
    let mut columns: Vec<_> = COLUMNS.iter().filter_map(filled).collect();

    while width.is_some_and(|width| least_width(&columns, width) > width)
        && let Some(last) =
            columns.iter().map(|(column, _)| column.rank).max().filter(|rank| *rank > 0)
    {
        columns.retain(|(column, _)| column.rank != last);
    }

    let header = columns.iter().map(|(column, _)| column.title);
    let lines =
        (0..rows.len()).map(|row| columns.iter().map(|(_, cells)| cells[row].clone()).collect());
    (Table::new(header.clone(), lines), header.into_iter().any(|title| title == "ROLE"))
}

fn least_width(columns: &[(&Column, Vec<Cell>)], width: usize) -> usize {
    let own = |(index, (column, cells)): (usize, &(&Column, Vec<Cell>))| {
        let widest = cells.iter().map(Cell::width).max().unwrap_or(0);
        let needed = match index {
            0 => table::first_width(cells.iter(), width),
            _ if column.is_prose => widest.min(PROSE_WIDTH),
            _ => widest,
        };
        needed.max(column.title.len()) + table::GAP
    };
    columns.iter().enumerate().map(own).sum::<usize>() - table::GAP
}

fn known(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or("?".into(), ToString::to_string)
}

fn role(row: &Row, _: &View) -> Cell {
    Cell::plain(known(&row.role) + if row.is_assigned { "" } else { "*" })
}

fn state(row: &Row, _: &View) -> Cell {
    let style = match row.state {
        Some(State::Landed) => Style::new().green(),
        Some(State::Unlanded) => Style::new(),
        Some(State::Empty) => Style::new().dimmed(),
        Some(State::Blocked) | None => Style::new().red().bold(),
    };
    Cell::styled(known(&row.state), style)
}

/// The one thing that the owner most needs to know of it.
fn now(row: &Row, _: &View) -> Cell {
    let alarm = Style::new().red().bold();
    let busy = Style::new().yellow();
    let good = Style::new().green().bold();
    let edits = row.edits.as_ref().map(BTreeSet::len);
    let is_approved = row.review.as_ref().is_some_and(|review| review.kind == ReviewKind::Approved);

    let words = [
        (row.is_missing, "missing", alarm),
        (row.has_reported(ReportKind::Stuck), "stuck", alarm),
        (row.is_running, "running", busy),
        (row.is_merging, "merging", busy),
        (!row.conflicts.is_empty(), "conflict", alarm),
        (edits.is_none(), "?", busy),
        (edits > Some(0), "editing", busy),
        (row.is_sent_back(), "returned", alarm),
        (row.state == Some(State::Landed), "", Style::new()),
        (!row.held.is_empty(), "held", alarm),
        (row.has_failed, "failed", alarm),
        (
            row.published.is_some(),
            row.published.map_or("", |published| published.word()),
            Style::new().cyan(),
        ),
        (is_approved, "approved", good),
        (row.has_reported(ReportKind::Done), "done", good),
    ];
    words
        .iter()
        .find(|(applies, ..)| *applies)
        .map_or(Cell::plain(""), |(_, word, style)| Cell::styled(word, *style))
}

/// The lines of its commits, and `~` with the number of its uncommitted paths.
fn change(row: &Row, _: &View) -> Cell {
    let lines = row.added.zip(row.removed).filter(|lines| *lines != (0, 0));
    let lines = lines.map(|(added, removed)| format!("+{added} -{removed}"));
    let edits = row.edits.as_ref().filter(|edits| !edits.is_empty());
    let parts: Vec<_> =
        lines.into_iter().chain(edits.map(|edits| format!("~{}", edits.len()))).collect();
    Cell::plain(parts.join(" "))
}

/// Its task, or else its last subject, after what it is stacked on.
fn work(row: &Row, _: &View) -> Cell {
    let on = row.on.as_ref().map(|parent| format!("(on {parent}) ")).unwrap_or_default();
    let what = row.task.as_ref().or(row.subject.as_ref()).map(|text| wording::one_line(text));
    Cell::plain(on + &what.unwrap_or_default())
}

/// Its note if it is done, or else the last subject where `work` has the task.
fn last_commit(row: &Row, _: &View) -> Cell {
    let note = row.report.as_ref().filter(|report| report.kind == ReportKind::Done);
    let note = note
        .and_then(|report| report.note.as_ref())
        .map(|note| format!("(note: {})", wording::one_line(note)));
    let parts: Vec<_> =
        row.subject.clone().filter(|_| row.task.is_some()).into_iter().chain(note).collect();
    Cell::styled(parts.join(" "), Style::new().dimmed())
}

fn branch(row: &Row, _: &View) -> Cell {
    let branch = row.branch.as_ref().map_or("(detached)".into(), ToString::to_string);
    Cell::plain(format!("{branch} → {}", known(&row.target)))
}

fn task_files(row: &Row, _: &View) -> Cell {
    let files =
        row.tasks.iter().map(|file| format!("{} {}", file.path.stem(), known(&file.status)));
    Cell::plain(files.collect::<Vec<_>>().join(", "))
}

/// A bar for the boxes that are ticked.
fn progress(tasks: &[TaskProgress], view: &View) -> String {
    let length = if view.width.is_some_and(|width| width < 120) { 5 } else { 10 };
    let live: Vec<_> = tasks.iter().filter(|file| !file.is_abandoned()).collect();
    if live.is_empty() {
        return tasks.first().map(|dropped| known(&dropped.status)).unwrap_or_default();
    }

    let done: usize = live.iter().map(|file| file.done).sum();
    let total: usize = live.iter().map(|file| file.total).sum();
    let filled = (done * length).checked_div(total).unwrap_or(0);
    format!("{}{} {done}/{total}", "█".repeat(filled), "░".repeat(length - filled))
}
