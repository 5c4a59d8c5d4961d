//! The summary, with a line for each task.

use serde_json::json;

use super::Output;
use super::table::{Cell, Table};
use crate::base::wording;
use crate::work::commands::summary::{TaskOutcome, TaskSummary};

const CAUSE_WIDTH: usize = 100;

pub fn summary(tasks: &[TaskSummary]) -> Output {
    let output = Output::of_report(&json!({ "tasks": tasks }), &[]);
    if tasks.is_empty() {
        return output;
    }
    Output { text: table(tasks).text(None), markdown: table(tasks).markdown(), ..output }
}

/// It is never cut to fit a terminal, since its commands are there to be pasted.
pub fn table(tasks: &[TaskSummary]) -> Table {
    let row = |task: &TaskSummary| {
        let change = |added: usize, removed: usize| {
            if added + removed == 0 { String::new() } else { format!("+{added} -{removed}") }
        };
        let cells = [
            task.name.to_string(),
            task.outcome.to_string(),
            task.attempts.to_string(),
            change(task.added, task.removed),
            change(task.new_files.len(), task.deleted_files.len()),
            note(task),
        ];
        cells.map(Cell::plain).into()
    };
    Table::new(["NAME", "OUTCOME", "ATTEMPTS", "LINES", "FILES", "NOTE"], tasks.iter().map(row))
}

/// What the owner should know or do.
fn note(task: &TaskSummary) -> String {
    if let Some(obstacle) = &task.obstacle {
        let cause = wording::shorten(&wording::split_output(&obstacle.message).0, CAUSE_WIDTH);
        return obstacle.hint.iter().fold(cause, |cause, hint| format!("{cause} → {hint}"));
    }
    match (&task.pull_request, task.warnings.as_slice()) {
        (Some(command), []) if task.outcome == TaskOutcome::Published => format!("→ `{command}`"),
        (_, []) => String::new(),
        (_, [only]) => wording::shorten(only, CAUSE_WIDTH),
        (_, [first, rest @ ..]) => format!(
            "{}; and {}",
            wording::shorten(first, CAUSE_WIDTH),
            wording::count(rest.len(), "more warning")
        ),
    }
}
