//! `git msd land`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::Flags;
use crate::commands::land::{self, Override};
use crate::finding::Result;
use crate::git::Strategy;
use crate::render::Output;

/// Verify a worktree's work, and merge it into its target
///
/// Calls queue behind each other. Conflicts and files that would be overwritten are found before
/// anything is touched, and one refused worktree does not stop the others.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd land --all --reap")]
pub struct Args {
    /// Assignments' names, worktrees' paths, or their branches
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    names: Vec<PathBuf>,
    /// Land every assigned worktree that has work
    #[arg(long)]
    all: bool,
    /// The target, which a worktree without an assignment needs
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Land in spite of this finding
    #[arg(long, value_enum, value_name = "CODE", value_delimiter = ',')]
    accept: Vec<Override>,
    /// How to land [default: the policy's `land`]
    #[arg(long, value_enum)]
    strategy: Option<Strategy>,
    /// The message of the merge or squash commit [default: from the work]
    #[arg(long, short, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    message: Option<String>,
    /// Remove each worktree once it has landed
    #[arg(long)]
    reap: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = land::Request {
            names: self.names.clone(),
            into: self.into.clone(),
            accept: self.accept.clone(),
            strategy: self.strategy,
            message: self.message.clone(),
            reap: self.reap,
        };
        let output = self.flags.run(invocation, |transaction| land::run(transaction, &request))?;
        Ok(output.or_say("no worktree has work to land"))
    }
}
