//! The log, with a line for each event.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use owo_colors::{OwoColorize, Style};
use serde_json::json;

use super::table::{Cell, Table};
use super::{Format, Output, View, json};
use crate::base::escape::terminal;
use crate::base::wording;
use crate::finding::Result;
use crate::task::store::EventKind;
use crate::work::commands::log::{Entry, Report};

/// A longer name pushes only its own line to the right.
const NAME_WIDTH: usize = 24;
const TASK_WIDTH: usize = 200;

pub fn events(report: Report, view: &View, zone: &TimeZone) -> Result<Output> {
    let mut output =
        Output::of_report(&json!({"cursor": report.cursor.to_string()}), &report.findings);
    if view.format == Format::Json {
        let items = report.events.map(|event| Ok(vec![json::line(&event?).into()]));
        output.list = Some(("events", Box::new(items)));
        return Ok(output);
    }
    let mut events: Vec<_> = report.events.collect::<Result<_>>()?;
    events.retain(Entry::is_news);

    if view.format == Format::Markdown && !events.is_empty() {
        let row = |event: &Entry| {
            [time(event, zone), event.name.clone(), event.kind.to_string(), words(event)]
                .map(Cell::plain)
                .into()
        };
        output.markdown =
            Table::new(["TIME", "NAME", "EVENT", "DETAIL"], events.iter().map(row)).markdown();
    } else {
        let width = events
            .iter()
            .map(|event| event.name.chars().count())
            .max()
            .unwrap_or(0)
            .min(NAME_WIDTH);
        output.text = events.iter().map(|event| line(event, width, zone)).collect();
    }
    Ok(output)
}

pub fn line(event: &Entry, name_width: usize, zone: &TimeZone) -> String {
    let style = match event.kind {
        EventKind::Landed | EventKind::Published => Style::new().green().bold(),
        EventKind::Failed | EventKind::Refused => Style::new().red().bold(),
        EventKind::Accepted | EventKind::Warned => Style::new().yellow(),
        _ => Style::new(),
    };
    let name = format!("{:name_width$}", terminal(&event.name));
    let kind = format!("{:10}", event.kind.to_string());
    format!(
        "{}  {}  {}  {}\n",
        time(event, zone).dimmed(),
        name.bold(),
        kind.style(style),
        terminal(words(event))
    )
}

fn time(event: &Entry, zone: &TimeZone) -> String {
    let time = Timestamp::from_second(event.time).unwrap_or_default();
    zone.to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The task is said where it is given out.
fn words(event: &Entry) -> String {
    match (&event.task, event.kind) {
        (Some(task), EventKind::Dispatched | EventKind::Adopted) => {
            format!("{}: {}", event.detail, wording::shorten(task, TASK_WIDTH))
        }
        _ => event.detail.clone(),
    }
}
