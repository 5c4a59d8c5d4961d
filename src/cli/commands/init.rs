//! `git msd init`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::decisions::authoring::init;
use crate::finding::Result;
use crate::task::Mode;
use crate::task::session::AtHand;

/// Write a starting policy, and take up the records that exist
///
/// It overwrites nothing, and can be run twice.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd init --minimal")]
pub struct Args {
    /// Write only msd.toml, and a commands.toml that is guessed from the project's own files
    #[arg(long, conflicts_with_all = ["draft_sidecars", "no_records"])]
    minimal: bool,
    /// Give each rejecting record a sidecar with the carve-outs and re-open criteria of its Markdown
    #[arg(long)]
    draft_sidecars: bool,
    /// Leave out the starter records, which say why the built-in rules are as they are
    #[arg(long)]
    no_records: bool,
    /// The folder of your decision records; may be repeated [default: those that are found]
    #[arg(long, value_name = "DIR")]
    decisions: Vec<PathBuf>,
    /// Say what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        let at_hand = AtHand::find(environment)?;
        let decisions = self.decisions.iter().map(|path| at_hand.locate(environment, path));
        let request = init::Request {
            is_minimal: self.minimal,
            draft_sidecars: self.draft_sidecars,
            has_records: !self.no_records,
            decisions: decisions.collect::<Result<_>>()?,
        };

        let written = init::run(&invocation.session()?, &request, Mode::new(self.dry_run))?;
        Ok(render::files::written(&written, &invocation.environment.folder))
    }
}
