//! `git msd guard`

use anyhow::Result;

use super::{Context, Output, context};
use crate::guard::payload::{self, Payload};

/// A coding-agent host's pre-tool hook: deny what the caller's role forbids
///
/// It reads the host's payload on standard input. To deny, it prints the reason on standard error
/// and exits 2; to pass, it prints nothing. `git msd install HOST` sets it up.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo '{\"command\": \"git reset --hard\"}' | git-msd guard --role executor"
)]
pub struct Args {}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let payload = Payload::parse(&payload::read(context::piped_input("a host's payload")?)?)?;
        crate::guard::guard(&payload, &context.around).map(|()| Output::default())
    }
}
