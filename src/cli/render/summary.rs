//! The summary, with a line for each task.

use serde_json::json;

use super::Output;
use super::table::{Cell, Table};
use crate::base::wording;
use crate::finding::{Finding, Hint};
use crate::work::commands::summary::{TaskOutcome, TaskSummary};

const CAUSE_WIDTH: usize = 100;

pub fn summary(tasks: &[TaskSummary]) -> Output {
    let output = Output::of_report(&json!({ "tasks": tasks }), &[]);
    if tasks.is_empty() {
        return output;
    }
    Output { text: text(tasks), markdown: table(tasks).markdown(), ..output }
}

/// It is never cut to fit a terminal, since its commands are there to be pasted.
pub fn text(tasks: &[TaskSummary]) -> String {
    let mut text = table(tasks).text(None);
    if tasks.iter().any(|task| task.outcome == TaskOutcome::Held) {
        text += "Read held work with `git msd diff NAME` before you approve it. `git msd review NAME --changes TEXT` sends it back.\n";
    }
    text
}

fn table(tasks: &[TaskSummary]) -> Table {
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
        return match &obstacle.hint {
            Some(hint) => format!("{} → {}", cause(obstacle), first_way_out(hint)),
            None => cause(obstacle),
        };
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

/// `status` has the whole of it.
fn cause(obstacle: &Finding) -> String {
    let message = wording::split_output(&obstacle.message).0;
    if let Some(question) = message.strip_prefix("it is stuck: ") {
        return wording::shorten(question, 2 * CAUSE_WIDTH);
    }
    let ends = [" (", ". ", "; "].iter().filter_map(|end| message.find(end));
    let end = ends.min().filter(|_| message.len() > CAUSE_WIDTH).unwrap_or(message.len());
    wording::shorten(&message[..end], CAUSE_WIDTH)
}

fn first_way_out(hint: &Hint) -> String {
    let text = hint.to_string();
    match hint.steps() {
        [] => text.split(", and ").next().unwrap_or_default().to_owned(),
        steps => steps.iter().map(|step| format!("`{step}`")).collect::<Vec<_>>().join(", then "),
    }
}
