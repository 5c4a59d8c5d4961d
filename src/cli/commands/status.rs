//! `git msd status`

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::cli::watch;
use crate::finding::Result;
use crate::work::commands::status;

/// Show who is working, who is stuck, what is ready, and what conflicts
///
/// It gives the same answer from any worktree, changes nothing, and exits 0 whatever it finds. A
/// wider terminal gets more columns.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd status --watch")]
pub struct Args {
    /// Draw it again every two seconds, until Ctrl-C
    #[arg(long)]
    watch: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if !self.watch {
            return draw(invocation);
        }

        invocation.require_human_format("`status --watch`")?;
        invocation.session()?;
        watch::run(invocation, draw)
    }
}

fn draw(invocation: &Invocation) -> Result<Output> {
    let report = status::run(&invocation.session()?)?;
    Ok(render::status::overview(&report, &invocation.view()))
}
