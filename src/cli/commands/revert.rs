//! `git msd revert`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{Flags, GateFlags};
use crate::cli::prose;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::revert;

/// Back a worktree's last landing out, and give the work back to its worker
///
/// The new commit goes through the gate. A worktree that was reaped is made again. Once its worker
/// has mended the work and reported, it lands like any other.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd revert api-client -m 'Retries for ever on a 404'")]
pub struct Args {
    /// An assignment's name, also of one that was reaped
    name: PathBuf,

    /// Why, for the commit and for its worker
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose::reason)]
    message: Option<String>,

    /// Do not run the project's `setup` in a worktree that is made again
    #[arg(long)]
    no_setup: bool,

    #[command(flatten)]
    gate: GateFlags,

    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let verification = self.gate.verification();
        self.flags.run(invocation, |transaction| {
            revert::run(
                transaction,
                &self.name,
                self.message.as_deref(),
                &verification,
                !self.no_setup,
            )
        })
    }
}
