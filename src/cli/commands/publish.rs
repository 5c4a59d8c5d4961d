//! `git msd publish`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{FetchFlag, Flags, GateFlags};
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::publish;
use crate::work::landing::Selection;
use crate::work::landing::selection::Ready;

/// Verify a worktree's work as `land` does, and push its branch for a pull request
///
/// After a rebase, the push replaces only what was last published, and never a reviewer's commit.
/// Once the pull request is merged, `git msd reap --fetch` removes the worktree.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd publish api-client")]
pub struct Args {
    /// Assignments' names, worktrees' paths, or their branches
    #[arg(value_name = "NAME", required_unless_present = "ready", conflicts_with = "ready")]
    names: Vec<PathBuf>,
    /// Publish those whose workers have reported that they are done
    #[arg(long)]
    ready: bool,
    /// The remote [default: where git would push, or the target's]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    fetch: FetchFlag,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = publish::Request {
            selection: if self.ready {
                Selection::Ready(Ready::default())
            } else {
                Selection::Named(self.names.clone())
            },
            remote: self.remote.clone(),
            accept: self.gate.accept.clone(),
            verification: self.gate.verification(),
            fetch: self.fetch.is_set,
            reviewer: None,
        };
        let output =
            self.flags.run(invocation, |transaction| publish::run(transaction, &request))?;
        Ok(output.or_say("no worker is done with work that has yet to be published"))
    }
}
