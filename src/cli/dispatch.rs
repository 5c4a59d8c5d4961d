//! `git msd dispatch`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::owner::{Flags, Terms};
use super::{Context, Output};
use crate::worktree::dispatch::dispatch;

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
    terms: Terms,
    /// Where to put it [default: the policy's `path`]
    #[arg(long)]
    path: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        self.flags.run(context, |owner| {
            dispatch(
                owner,
                &self.name.to_string_lossy(),
                &self.terms.settle(),
                self.path.as_deref(),
            )
        })
    }
}
