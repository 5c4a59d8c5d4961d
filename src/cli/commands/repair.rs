//! `git msd repair`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::Flags;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::repair::{self, RepairMethod};

/// Put a worktree back on its branch and its base
///
/// One that has commits of its own needs --rebase or --recreate. After either, `git msd restore
/// NAME` brings the old commits back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd repair api-client --base main --rebase")]
pub struct Args {
    /// An assignment's name, a worktree's path, or its branch
    name: PathBuf,
    /// Give it this base from now on
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Replay its commits on the base, or change nothing
    #[arg(long, conflicts_with = "recreate")]
    rebase: bool,
    /// Move it to the trash, and make it afresh at the base
    #[arg(long)]
    recreate: bool,
    /// With --recreate, run neither the project's `teardown` nor its `setup`
    #[arg(long, requires = "recreate")]
    no_setup: bool,
    /// Only run the project's `setup` there again
    #[arg(long, conflicts_with_all = ["base", "rebase", "recreate"])]
    setup: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if self.setup {
            return self
                .flags
                .run(invocation, |transaction| repair::set_up(transaction, &self.name));
        }
        let method = match (self.rebase, self.recreate) {
            (true, _) => RepairMethod::Rebase,
            (_, true) => RepairMethod::Recreate { runs_commands: !self.no_setup },
            _ => RepairMethod::Plain,
        };
        self.flags.run(invocation, |transaction| {
            repair::run(transaction, &self.name, self.base.as_deref(), method)
        })
    }
}
