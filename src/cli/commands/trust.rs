//! `git msd trust`

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::Flags;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::trust;

/// Show the project's commands, and approve exactly them
///
/// They are `setup`, `verify` and `teardown` in the policy's commands.toml, and they run with your
/// rights. `verify` runs a worker's code. After any change to them, they need approving again.
#[derive(clap::Args)]
#[command(after_help = "Example, to read them first:\n  git msd trust --dry-run")]
pub struct Args {
    /// The branch that they are committed on [default: your branch]
    branch: Option<String>,
    /// Withdraw every approval
    #[arg(long, conflicts_with = "branch")]
    revoke: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        self.flags.run(invocation, |transaction| {
            if self.revoke {
                return trust::revoke(transaction);
            }
            trust::run(transaction, self.branch.as_deref())
        })
    }
}
