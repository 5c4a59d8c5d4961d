//! `git msd restore`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::owner::Flags;
use super::status::age;
use super::{Context, Output, context};
use crate::limits::size_in_words;
use crate::report::human::{Cell, table};
use crate::worktree::{restore::restore, trash};
use crate::{disk, text};

/// List the trash, or bring a worktree back with its commits and files
///
/// It displaces nothing: a name, branch or path that is taken gets the suffix -restored.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd restore api-client\n  git msd restore --expire 30d")]
pub struct Args {
    /// An entry's id, or the name, branch or path that its worktree had; the newest wins
    name: Option<PathBuf>,
    /// Where to put it [default: where it was]
    #[arg(long, requires = "name")]
    path: Option<PathBuf>,
    /// Delete for good the entries of this age or more, such as 12h, 30d or 8w
    #[arg(long, value_name = "AGE", conflicts_with = "name", value_parser = parse_age)]
    expire: Option<Duration>,
    #[command(flatten)]
    flags: Flags,
}

fn parse_age(age: &str) -> Result<Duration, String> {
    let age = age.trim().to_lowercase();
    let (number, unit) = age.split_at(age.find(|c: char| !c.is_ascii_digit()).unwrap_or(age.len()));
    let seconds = match unit.trim_start_matches([' ', '.']) {
        _ if age == "now" || age == "0" => return Ok(Duration::ZERO),
        "s" | "second" | "seconds" => Some(1),
        "m" | "minute" | "minutes" => Some(60),
        "h" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(86_400),
        "w" | "week" | "weeks" => Some(604_800),
        _ => None,
    };
    let total = seconds.and_then(|seconds| number.parse::<u64>().ok()?.checked_mul(seconds));
    total
        .map(Duration::from_secs)
        .ok_or("write a number and one of s, m, h, d and w, as in 30d".into())
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        match (&self.name, self.expire) {
            (Some(name), _) => {
                self.flags.run(context, |owner| restore(owner, name, self.path.as_deref()))
            }
            (_, Some(age)) => self.flags.run(context, |owner| trash::expire(owner, age)),
            _ => list(context),
        }
    }
}

fn list(context: &Context) -> Result<Output> {
    let repo = context.session()?.repo;
    let (entries, unreadable) = trash::entries(&repo)?;
    let (mut rows, mut items, mut total) = (Vec::new(), Vec::new(), 0);
    for entry in &entries {
        let (size, files) = (
            disk::size_below(&entry.folder(&repo))?,
            disk::files_below(&entry.files(&repo))?.len(),
        );
        let branch = entry.branch.as_ref().map(|(branch, _)| branch.to_string());
        let cells = [
            entry.name.clone(),
            entry.id.clone(),
            entry.cause.to_string(),
            age(context, entry.time),
            files.to_string(),
            size_in_words(size),
        ];
        rows.push(cells.into_iter().map(Cell::plain).collect());
        items.push(json!({
            "id": entry.id, "name": entry.name, "cause": entry.cause, "time": entry.time, "path": entry.path.to_string_lossy(),
            "branch": branch, "head": entry.head.commit, "files": files, "bytes": size,
        }));
        total += size;
    }
    let text = match rows.len() {
        0 => "the trash is empty\n".into(),
        count => {
            table(&["NAME", "ID", "WHY", "AGE", "FILES", "SIZE"], rows, context::width())
                + &format!("{}, {}\n", text::count(count, "item"), size_in_words(total))
        }
    };
    Ok(Output {
        text,
        fields: json!({"trash": items, "trash_bytes": total}),
        ..Output::of(unreadable)
    })
}
