//! `git msd reap`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{FetchFlag, Flags};
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::reap;
use crate::work::lifecycle::removable::Asked;

/// Remove landed worktrees and their branches, and say why each other one stays
///
/// Whatever removal would destroy goes to the trash, and `git msd restore` brings it back. Only
/// ignored paths that the policy calls disposable are deleted.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd reap --dry-run")]
pub struct Args {
    /// Only these; an empty worktree, or a person's own, goes only when named
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// Move the named worktrees to the trash, whatever their state
    #[arg(long, requires = "names")]
    abandon: bool,
    /// Remove the worktree in which `verify` runs, with its caches, and no other
    #[arg(long, conflicts_with = "names")]
    gate: bool,
    #[command(flatten)]
    fetch: FetchFlag,
    /// Do not run the project's `teardown`
    #[arg(long)]
    no_teardown: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let asked = match (self.abandon, self.names.is_empty()) {
            (true, _) => Asked::Abandon,
            (_, true) => Asked::Sweep,
            _ => Asked::Named,
        };
        let request = reap::Request {
            names: self.names.clone(),
            asked,
            tears_down: !self.no_teardown,
            fetch: self.fetch.is_set,
        };
        let output = self.flags.run(invocation, |transaction| {
            if self.gate {
                return reap::run_on_gate(transaction, request.tears_down);
            }
            reap::run(transaction, &request)
        })?;
        Ok(output.or_say("there is no worktree to remove"))
    }
}
