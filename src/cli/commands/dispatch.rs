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
/// Ignored files that .worktreeinclude names are copied into it. If it fails, nothing is left behind.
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
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let request = dispatch::Request {
            name: self.name.to_string_lossy().into_owned(),
            terms: self.terms.terms(),
            path: self.path.clone(),
        };
        self.flags.run(invocation, |transaction| dispatch::run(transaction, &request))
    }
}
