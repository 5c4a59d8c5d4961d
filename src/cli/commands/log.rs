//! `git msd log`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::age;
use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Format, Output};
use crate::finding::Result;
use crate::task::store::event_log::{self, Cursor};
use crate::work::commands::log;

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
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?;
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
            render::log::events(&report, &invocation.view(), &jiff::tz::TimeZone::system());
        if near_end.is_some() {
            output.commentary +=
                "these are the newest events; NAME or `--since AGE` shows older ones\n";
        }
        if report.events.is_empty() && invocation.format == Format::Human {
            return Ok(output.or_say("the log has no such event"));
        }
        Ok(output)
    }
}
