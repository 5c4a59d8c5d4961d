//! `git msd status`

use anyhow::Result;
use owo_colors::Style;
use serde_json::{Value, json};

use super::output::Placement;
use super::{Context, Output, context};
use crate::report::Answer;
use crate::report::human::{Cell, table};
use crate::state::StateFile;
use crate::worktree::State;
use crate::worktree::survey::{Row, survey};

/// From this width on, the table also has each worktree's branch, target and task files.
const WIDE: usize = 120;

/// Show what every worktree is doing, what is ready, and what is wrong
///
/// It gives the same answer from any worktree, changes nothing, and exits 0 whatever it finds.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd status --format json")]
pub struct Args {}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let (rows, findings) = survey(&context.session()?)?;
        let width = context::width();
        let is_wide = width.is_none_or(|width| width >= WIDE);
        let [ahead, behind] = if width.is_some_and(|width| width < 80) {
            ["↑", "↓"]
        } else {
            ["AHEAD", "BEHIND"]
        };
        let header = [
            "NAME",
            "ROLE",
            "STATE",
            ahead,
            behind,
            "DIRT",
            "AGE",
            "TASKS",
            "BRANCH",
            "TASK FILES",
        ];
        let columns = if !is_wide {
            8
        } else if rows.iter().all(|row| row.tasks.is_empty()) {
            9
        } else {
            10
        };
        let cells = rows
            .iter()
            .map(|row| cells(context, row, is_wide).into_iter().take(columns).collect())
            .collect();
        let mut text = if rows.is_empty() {
            "no worktrees in flight\n".into()
        } else {
            table(&header[..columns], cells, width)
        };
        if rows.iter().any(|row| !row.is_assigned) {
            text += "* not assigned, so its base and target are the default branch\n";
        }
        text += if findings.is_empty() { "" } else { "\n" };
        let fields = json!({"worktrees": rows.iter().map(as_json).collect::<Vec<_>>()});
        Ok(Output {
            text,
            fields,
            placement: Placement::Stdout,
            answer: Some(Answer::Yes),
            ..Output::of(findings)
        })
    }
}

fn cells(context: &Context, row: &Row, is_wide: bool) -> Vec<Cell> {
    let known = |value: Option<String>| value.unwrap_or("?".into());
    let state = match row.state {
        Some(State::Landed) => Style::new().green(),
        Some(State::Unlanded) => Style::new().yellow(),
        Some(State::Empty) => Style::new().dimmed(),
        Some(State::Blocked) | None => Style::new().red().bold(),
    };
    let dirt = match row.edits.as_ref().map(|edits| edits.len()) {
        _ if row.is_missing => Cell::styled("missing", Style::new().red()),
        Some(0) => Cell::styled("clean", Style::new().dimmed()),
        count => Cell::styled(
            known(count.map(|count| crate::text::count(count, "path"))),
            Style::new().yellow(),
        ),
    };
    let branch = row.branch.as_ref().map_or("(detached)".into(), ToString::to_string);
    let files = row.tasks.iter().map(|file| {
        format!("{} {}", file.path.stem(), known(file.status().map(|status| status.to_string())))
    });
    vec![
        Cell::styled(&row.name, Style::new().bold()),
        Cell::plain(
            known(row.role.as_ref().map(ToString::to_string))
                + if row.is_assigned { "" } else { "*" },
        ),
        Cell::styled(known(row.state.map(|state| state.to_string())), state),
        Cell::plain(known(row.drift.map(|drift| drift.0.to_string()))),
        Cell::plain(known(row.drift.map(|drift| drift.1.to_string()))),
        dirt,
        Cell::plain(row.time.map(|time| age(context, time)).unwrap_or_default()),
        Cell::styled(progress(&row.tasks, if is_wide { 10 } else { 5 }), Style::new().cyan()),
        Cell::plain(format!("{branch} → {}", known(row.target.as_ref().map(ToString::to_string)))),
        Cell::plain(files.collect::<Vec<_>>().join(", ")),
    ]
}

fn progress(tasks: &[StateFile], length: usize) -> String {
    let live = || tasks.iter().filter(|file| !file.is("abandoned"));
    let (done, total) = live().fold((0, 0), |sum, file| (sum.0 + file.done, sum.1 + file.total));
    match (tasks.len(), live().count()) {
        (0, _) => String::new(),
        (_, 0) => "abandoned".into(),
        _ => {
            let filled = (done * length).checked_div(total).unwrap_or(0);
            format!("{}{} {done}/{total}", "█".repeat(filled), "░".repeat(length - filled))
        }
    }
}

/// How long ago `time` was, in one unit.
pub fn age(context: &Context, time: i64) -> String {
    let seconds = context.around.now.as_second().saturating_sub(time);
    let units = [(31_536_000, 'y'), (86_400, 'd'), (3600, 'h'), (60, 'm')];
    units
        .iter()
        .find(|unit| seconds >= unit.0)
        .map_or("now".into(), |(size, letter)| format!("{}{letter}", seconds / size))
}

fn as_json(row: &Row) -> Value {
    let task = |file: &StateFile| json!({"path": file.path.text(), "status": file.status(), "done": file.done, "total": file.total});
    json!({
        "name": row.name,
        "path": row.path.as_ref().map(|path| path.to_string_lossy()),
        "branch": row.branch.as_ref().map(ToString::to_string),
        "head": row.head,
        "assigned": row.is_assigned,
        "role": row.role,
        "base": row.base,
        "target": row.target.as_ref().map(ToString::to_string),
        "state": row.state,
        "dirty": row.edits.as_ref().map(|edits| !edits.is_empty()),
        "missing": row.is_missing,
        "ahead": row.drift.map(|drift| drift.0),
        "behind": row.drift.map(|drift| drift.1),
        "tasks": row.tasks.iter().map(task).collect::<Vec<_>>(),
    })
}
