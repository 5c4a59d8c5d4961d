//! `git msd align`

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::task::Mode;
use crate::work::commands::align;

/// Fast-forward this worktree to its base
///
/// It prints `aligned=true` and `head=<sha>`. Otherwise it prints `aligned=false` and
/// `reason=<code>`, exits 1, and leaves HEAD, the index and the files as they were.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd align main && git msd check --base main")]
pub struct Args {
    /// Where to go; by default the assigned base, or else the local default branch
    rev: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let mode = Mode::new(self.dry_run);
        let report = align::run(&mode.open(&invocation.environment)?, self.rev.as_deref(), mode)?;
        Ok(render::worker::aligned(&report))
    }
}
