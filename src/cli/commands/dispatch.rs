//! `git msd dispatch`

use std::ffi::OsString;
use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{Flags, TermFlags};
use crate::commands::dispatch;
use crate::finding::Result;
use crate::render::Output;

/// Create and assign a worktree on the branch agent-NAME, and print its path
///
/// Ignored files that .worktreeinclude names are copied into it, and the project's `setup` runs
/// there. If it cannot be made, nothing is left behind; if `setup` fails, it is kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cd \"$(git msd dispatch api-client --as delegate)\"")]
pub struct Args {
    /// The assignment's name
    #[arg(allow_hyphen_values = true)]
    name: OsString,
    #[command(flatten)]
    terms: TermFlags,
    /// Where to put it [default: the policy's `path`]
    #[arg(long)]
    path: Option<PathBuf>,
    /// Start on another assignment's work, and land after it
    #[arg(long, value_name = "OTHER", conflicts_with_all = ["base", "into"])]
    on: Option<PathBuf>,
    /// Do not run the project's `setup`
    #[arg(long)]
    no_setup: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = dispatch::Request {
            name: self.name.to_string_lossy().into_owned(),
            terms: self.terms.terms(),
            path: self.path.clone(),
            on: self.on.clone(),
            sets_up: !self.no_setup,
        };
        self.flags.run(invocation, |transaction| dispatch::run(transaction, &request))
    }
}
