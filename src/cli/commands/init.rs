//! `git msd init`

use crate::cli::invocation::Invocation;
use crate::finding::Result;
use crate::render::{self, Output};
use crate::setup::init;
use crate::transaction::Mode;

/// Write a starting policy, and take up the records that exist
///
/// It overwrites nothing, and can be run twice.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd init && git msd lint")]
pub struct Args {
    /// Give each rejecting record a sidecar with the carve-outs and re-open criteria of its Markdown
    #[arg(long)]
    draft_sidecars: bool,
    /// Say what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let written =
            init::run(&invocation.session()?, self.draft_sidecars, Mode::new(self.dry_run))?;
        Ok(render::files::written(&written, &invocation.environment.folder))
    }
}
