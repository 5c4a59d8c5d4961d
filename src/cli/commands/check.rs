//! `git msd check`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::check;

/// Verify that this is a sound worktree, on its branch and its base
///
/// It changes nothing. It exits 0, or prints `FATAL:` and exits 42 for whatever it cannot verify.
/// Commits and edits are fine, unless --fresh or --base is given.
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  git msd check --fresh || exit 42")]
pub struct Args {
    /// As a worker's first act: HEAD must be the base, and the tree clean
    #[arg(long)]
    fresh: bool,
    /// As --fresh, against this revision; repeat it to allow alternatives
    #[arg(long, value_name = "REV")]
    base: Vec<String>,
    /// The caller must stand in this worktree and no other
    #[arg(long, value_name = "NAME|PATH")]
    worktree: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let is_strict = self.fresh || !self.base.is_empty();
        let session = invocation.session()?.for_worker();
        let report = check::run(&session, is_strict, &self.base, self.worktree.as_deref())?;
        Ok(render::worker::checked(&report))
    }
}
