//! `git msd lint`

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::decisions::lint;
use crate::finding::Result;
use crate::task::session::AtHand;

/// Validate the policy, the records and the task state, all in one run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd lint --strict --format github")]
pub struct Args {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        let report =
            lint::lint(AtHand::find(environment)?.files, environment.today(), self.strict)?;
        Ok(render::records::linted(&report))
    }
}
