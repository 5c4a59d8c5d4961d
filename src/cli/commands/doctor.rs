//! `git msd doctor`

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::Flags;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::doctor;

/// Find damage that all worktrees share, and show where they really fork from
///
/// It runs even where `git status` does not, and exits 1 if it finds an error.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd doctor --fix --dry-run")]
pub struct Args {
    /// Mend what is certain, and say what was changed
    #[arg(long)]
    fix: bool,
    /// Run the project's `setup` and `verify` on your branch in the gate, and say whether they work
    #[arg(long, conflicts_with = "fix")]
    gate: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if self.gate {
            return self.flags.run(invocation, doctor::try_gate);
        }
        let report = self.flags.with_options(invocation, |options| {
            doctor::run(&invocation.environment, options, self.fix)
        })?;
        Ok(render::outcome::diagnosis(&report))
    }
}
