//! `git msd explain`

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::guard;

/// Show your role and why you have it, or what a shell line needs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd explain --role executor --command 'git -C . reset --hard'"
)]
pub struct Args {
    /// Judge this shell line as `guard` would, without running it; exit 1 if it is denied
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// Answer as for a host's agent of this type
    #[arg(long, value_name = "TYPE")]
    agent_type: Option<String>,
    /// List every finding code with its meaning
    #[arg(long, conflicts_with_all = ["command", "agent_type"])]
    codes: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if self.codes {
            return Ok(render::explain::codes());
        }

        let mut session = invocation.session()?;
        session.environment.narrowing.agent_type = self.agent_type.clone();
        Ok(render::explain::role(&guard::explain(&session, self.command.as_deref())?))
    }
}
