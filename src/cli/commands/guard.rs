//! `git msd guard`

use crate::cli::invocation::{self, Invocation};
use crate::finding::Result;
use crate::guard;
use crate::hosts::{Payload, payload};
use crate::render::Output;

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
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let payload =
            Payload::parse(&payload::read(invocation::piped_input("a host's payload")?)?)?;
        guard::guard(&payload, &invocation.environment)?;
        Ok(Output::default())
    }
}
