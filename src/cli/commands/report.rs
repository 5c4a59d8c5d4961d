//! `git msd report`

use crate::cli::invocation::Invocation;
use crate::cli::prose;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::task::store::ReportKind;
use crate::work::commands::report;

/// Tell the owner that this worktree's work is done, or stuck
///
/// `git msd status` shows the report, and a later commit withdraws it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd report stuck 'needs the new client from main'")]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Check what `land` would, short of the gate, and mark the work as ready
    #[command(after_help = "Example:\n  git msd report done 'adds the client and its tests'")]
    Done {
        /// What the owner should know
        #[arg(allow_hyphen_values = true, value_parser = prose::not_a_flag)]
        note: Option<String>,
    },
    /// Say that the work cannot go on without the owner
    #[command(after_help = "Example:\n  git msd report stuck 'conflicts with main'")]
    Stuck {
        /// What is in the way
        #[arg(allow_hyphen_values = true, value_parser = prose::reason)]
        why: String,
    },
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let (kind, note) = match &self.kind {
            Kind::Done { note } => (ReportKind::Done, note.clone()),
            Kind::Stuck { why } => (ReportKind::Stuck, Some(why.clone())),
        };
        Ok(render::worker::reported(&report::run(&invocation.environment, kind, note)?))
    }
}
