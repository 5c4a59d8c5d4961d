//! `git msd land`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{FetchFlag, Flags, GateFlags};
use crate::cli::render::Output;
use crate::finding::Result;
use crate::policy::Strategy;
use crate::work::commands::land;
use crate::work::landing::selection::Ready;
use crate::work::landing::{self, Selection};

/// Verify a worktree's work, and merge it into its target
///
/// Calls queue behind each other. Conflicts and files that would be overwritten are found before
/// anything is touched, and one refused worktree does not stop the others. If the project has a
/// `verify`, the target moves only to a commit on which that has passed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd land --ready --batch --reap")]
#[command(group = clap::ArgGroup::new("which").required(true).args(["names", "all", "ready"]))]
pub struct Args {
    /// Assignments' names, worktrees' paths, or their branches
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// Land every assigned worktree that has work, unless it is stuck or in the middle of a task file
    #[arg(long)]
    all: bool,
    /// Land those whose workers have reported that they are done
    #[arg(long)]
    ready: bool,
    /// The target, which a worktree without an assignment needs
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    fetch: FetchFlag,
    /// Verify them all together, and bisect on a failure
    #[arg(long)]
    batch: bool,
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
        let (selection, nothing) = match (self.ready, self.all) {
            (true, _) => {
                (Selection::Ready(Ready::default()), "no worker has reported that it is done")
            }
            (_, true) => (Selection::All, "no worktree has work to land"),
            _ => (Selection::Named(self.names.clone()), "no worktree has work to land"),
        };
        let request = land::Request {
            landing: landing::Request {
                selection,
                into: self.into.clone(),
                accept: self.gate.accept.clone(),
                strategy: self.strategy,
                message: self.message.clone(),
                batch: self.batch,
                caller: landing::Caller::Land,
                reviewer: None,
            },
            verification: self.gate.verification(),
            fetch: self.fetch.is_set,
            reap: self.reap,
        };
        let output = self.flags.run(invocation, |transaction| land::run(transaction, &request))?;
        Ok(output.or_say(nothing))
    }
}
