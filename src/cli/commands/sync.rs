//! `git msd sync`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{FetchFlag, Flags};
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::sync;
use crate::work::landing::Selection;

/// Bring a worktree's target into it, and make that its base
///
/// Uncommitted edits that are not in the way stay. On a conflict nothing changes, unless you hand
/// it over. A stacked worktree gets the work that it stands on, and is restacked if that was
/// squashed or rebased.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd sync --all")]
pub struct Args {
    /// Assignments' names, worktrees' paths, or their branches
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    names: Vec<PathBuf>,
    /// Sync every assigned worktree that has not landed
    #[arg(long)]
    all: bool,
    /// Replay its commits on the target, instead of merging
    #[arg(long)]
    rebase: bool,
    /// On a conflict, leave the merge with its markers for the worker to finish
    #[arg(long)]
    hand_over: bool,
    #[command(flatten)]
    fetch: FetchFlag,
    /// Instead of the target, fetch and merge what others have pushed to its published branch
    #[arg(long, conflicts_with_all = ["rebase", "all"])]
    pull: bool,
    /// Do not run the project's `setup`, though a manifest or lock file has changed
    #[arg(long)]
    no_setup: bool,

    /// The message of the merge commit
    #[arg(long, short, conflicts_with = "rebase", value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    message: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = sync::Request {
            selection: if self.all { Selection::All } else { Selection::Named(self.names.clone()) },
            rebase: self.rebase,
            hand_over: self.hand_over,
            is_answer: !self.all,
            fetch: self.fetch.is_set,
            pull: self.pull,
            sets_up: !self.no_setup,
            message: self.message.clone(),
        };
        let output = self.flags.run(invocation, |transaction| sync::run(transaction, &request))?;
        Ok(output.or_say("no worktree needs syncing"))
    }
}
