//! `git msd guard`

use std::time::Duration;

use crate::cli::exit::{ExitStyle, Printer};
use crate::cli::invocation::{self, Invocation};
use crate::cli::render::{self, Output};
use crate::finding::{Code, Finding, Result};
use crate::guard;
use crate::hosts::{Dialect, Payload, payload};

/// A host lets the call through when its hook takes ten seconds.
const DEADLINE: Duration = Duration::from_secs(4);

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
        let sent = payload::read(invocation::piped_input("a host's payload")?)?;
        let dialect = Dialect::of(&sent);
        deny_at_deadline(Printer { style: ExitStyle::Guard, ..Printer::of(invocation) }, dialect)?;

        let judged =
            Payload::parse(&sent).and_then(|call| guard::guard(&call, &invocation.environment));
        Ok(judged.map_or_else(
            |error| render::agent::denial(dialect, error.findings()),
            |()| Output::default(),
        ))
    }
}

fn deny_at_deadline(printer: Printer, dialect: Dialect) -> Result<()> {
    let deny = move || {
        std::thread::sleep(DEADLINE);
        let finding = Finding::error(Code::TooComplex, "the call takes too long to judge")
            .hint("split it into shorter commands that name fewer files");
        std::process::exit(printer.finish(render::agent::denial(dialect, vec![finding])).into())
    };
    Ok(std::thread::Builder::new().stack_size(256 << 10).spawn(deny).map(drop)?)
}
