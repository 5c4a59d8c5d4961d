//! `git msd shelve`

use std::ffi::OsString;

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::shelve;

/// Put uncommitted edits aside, in a place that only this worktree sees
///
/// Untracked files go too, and ignored ones stay. Unlike `git stash`, it needs only `commit`. What
/// is shelved comes back with a worktree that is restored.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd shelve && npm test; git msd shelve --back")]
pub struct Args {
    /// Only these paths
    #[arg(value_name = "PATH", conflicts_with = "back")]
    paths: Vec<OsString>,
    /// Bring back the edits that were shelved last
    #[arg(long)]
    back: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?.writing();
        if self.back {
            return Ok(render::worker::unshelved(&shelve::bring_back(&session)?));
        }
        Ok(render::worker::shelved(&shelve::put_aside(&session, &self.paths)?))
    }
}
