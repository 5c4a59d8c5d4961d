//! `git msd adopt`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{Flags, TermFlags};
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::adopt;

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
    terms: TermFlags,
    /// The assignment's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Put it on its base at once
    #[arg(long)]
    repair: bool,
    /// If it is assigned already, change the terms that are given and keep the others
    #[arg(long, conflicts_with = "name")]
    update: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = adopt::Request {
            path: self.path.clone(),
            name: self.name.clone(),
            terms: self.terms.terms()?,
            repair: self.repair,
            update: self.update,
        };
        self.flags.run(invocation, |transaction| adopt::run(transaction, &request))
    }
}
