//! `git msd adopt`

use std::path::PathBuf;

use anyhow::Result;

use super::owner::{Flags, Terms};
use super::{Context, Output};
use crate::worktree::adopt::adopt;

/// Assign a worktree that something else made
///
/// One that is off its base is assigned and reported blocked, with exit 1. One that already has
/// work, adopted without --base, gets its merge-base with the target.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd adopt .claude/worktrees/agent-7 --as delegate --repair"
)]
pub struct Args {
    /// The worktree's path or branch
    path: PathBuf,
    #[command(flatten)]
    terms: Terms,
    /// The assignment's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Put it on its base at once
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        self.flags.run(context, |owner| {
            adopt(owner, &self.path, self.name.as_deref(), &self.terms.settle(), self.repair)
        })
    }
}
