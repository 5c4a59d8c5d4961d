//! `git msd review`

use std::path::PathBuf;

use crate::cli::invocation::{self, Invocation};
use crate::cli::owner_flags::Flags;
use crate::cli::prose;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::project_commands::ID_MARK;
use crate::work::commands::review;

/// Send a worktree's work back to its worker, or approve one commit of it
///
/// Work that is sent back is passed over by `land --ready` until its worker reports again. A later
/// commit withdraws an approval, and a clean `sync` does not.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd review api-client --changes 'Retry only on 5xx'\n  git msd review api-client --approve"
)]
#[command(group = clap::ArgGroup::new("verdict").required(true).args(["changes", "approve"]))]
pub struct Args {
    /// An assignment's name, a worktree's path, or its branch
    name: PathBuf,

    /// What its worker is to change; `-` reads that from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose::reason)]
    changes: Option<String>,

    /// Approve it, as `review = true` in worktrees.toml asks
    #[arg(long)]
    approve: bool,

    /// The commit that you have read [default: the reported one, or else its HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "changes")]
    commit: Option<String>,

    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let decision = match self.changes.as_deref() {
            Some("-") => review::Decision::Changes(prose::from_file("-".as_ref())?),
            Some(text) => review::Decision::Changes(text.to_owned()),
            None => review::Decision::Approve {
                commit: self.commit.clone(),
                started_for: invocation::text_variable(ID_MARK),
            },
        };
        self.flags.run(invocation, |transaction| review::run(transaction, &self.name, &decision))
    }
}
