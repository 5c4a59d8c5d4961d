//! `git msd log`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::age;
use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Format, Output};
use crate::finding::Result;
use crate::task::store::event_log::{self, Cursor};
use crate::work::commands::{log, summary};

/// Show what has happened, oldest first, also to worktrees that are gone
///
/// Each task, report, run of the gate, landing and `--accept` is an event. With `--format json`, the
/// answer has a cursor, from which a later call goes on with no event missed or given twice.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd log --since 12h")]
pub struct Args {
    /// Only this worktree's events
    name: Option<PathBuf>,
    /// Only those of this age or less, such as 30m, 12h or 2d
    #[arg(long, value_name = "AGE", value_parser = age::parse)]
    since: Option<Duration>,
    /// Only those that came after an earlier answer
    #[arg(long, value_name = "CURSOR")]
    after: Option<Cursor>,
    /// If there is none, wait up to this long for one
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u64,
    /// Give one line for each task, with those that need you first
    #[arg(long, conflicts_with_all = ["after", "wait"])]
    summary: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?;
        if self.summary {
            let names = self.name.as_deref().map(|typed| log::names_for(&session, typed));
            let scope = summary::Scope {
                since: self.since.and_then(|age| session.environment.now.checked_sub(age).ok()),
                has_name: &|name| {
                    names.as_ref().is_none_or(|names| names.contains(&name.to_string()))
                },
            };
            return Ok(render::summary::summary(&summary::of(&session, &scope, &[])?)
                .or_say("there is no such task"));
        }
        let is_glance = invocation.format == Format::Human
            && (&self.name, self.since, &self.after) == (&None, None, &None);
        let near_end = if is_glance { event_log::near_end(&session.repo)? } else { None };

        let filter = log::Filter {
            name: self.name.clone(),
            since: self.since,
            after: self.after.or(near_end),
        };
        let report = log::run(&session, &filter, Duration::from_secs(self.wait))?;
        let mut output =
            render::log::events(report, &invocation.view(), &jiff::tz::TimeZone::system())?;
        if near_end.is_some() {
            output.commentary +=
                "these are the newest events; NAME or `--since AGE` shows older ones\n";
        }
        if invocation.format == Format::Human {
            return Ok(output.or_say("the log has no such event"));
        }
        Ok(output)
    }
}
