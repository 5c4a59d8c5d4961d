//! `git msd status`

use crate::cli::invocation::Invocation;
use crate::commands::status;
use crate::finding::Result;
use crate::render::{self, Output};

/// Show what every worktree is doing, what is ready, and what is wrong
///
/// It gives the same answer from any worktree, changes nothing, and exits 0 whatever it finds.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd status --format json")]
pub struct Args {}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let report = status::run(&invocation.session()?)?;
        Ok(render::status::overview(&report, &invocation.view()))
    }
}
