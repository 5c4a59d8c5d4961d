//! A command line in, capabilities out. Nothing is run.

mod call;
mod effects;
mod expand;
mod forges;
mod git_line;
mod options;
mod powershell;
mod printed;
mod programs;
mod pushes;
mod scratch;
pub mod script;
mod stack;
mod stack_tools;
mod subcommands;
mod table;
mod unknowable;
mod walk;
mod word;
mod wrappers;
mod writers;

use std::sync::mpsc;
use std::time::Duration;

use crate::base::limits::{COMMAND_BYTES, size_in_words};
use crate::finding::{Context, Result, bail};
use effects::{too_complex, too_deep};

pub use effects::{Demand, Effects, ShellContext};
pub use table::is_subcommand;
pub use writers::{glob_matches, patched_paths};

/// Hosts let a command run when its hook times out, so the answer has to come before that.
const DEADLINE: Duration = Duration::from_secs(3);

fn require_within_limit(line: &str) -> Result<()> {
    if line.len() > COMMAND_BYTES {
        let limit = size_in_words(COMMAND_BYTES as u64);
        return Err(too_complex(&format!("is longer than {limit}")));
    }
    Ok(())
}

/// As [`analyse`], for a line of PowerShell.
pub fn analyse_powershell(line: &str, context: &ShellContext) -> Result<Effects> {
    require_within_limit(line)?;
    analyse(&powershell::as_posix(line)?, context)
}

/// What a line would do. One past a limit is a `too-complex` refusal.
pub fn analyse(line: &str, context: &ShellContext) -> Result<Effects> {
    require_within_limit(line)?;
    let stack = match stack::needed_for(line) {
        stack::StackNeed::Little => return walk::run(line, context),
        stack::StackNeed::Bytes(bytes) => bytes,
        stack::StackNeed::TooMuch => return Err(too_deep()),
    };

    let (line, context, (sender, receiver)) = (line.to_owned(), context.clone(), mpsc::channel());
    std::thread::Builder::new()
        .stack_size(stack)
        .spawn(move || sender.send(walk::run(&line, &context)).is_ok())
        .context("there is no memory to parse the line in")?;

    match receiver.recv_timeout(DEADLINE) {
        Ok(effects) => effects,
        Err(mpsc::RecvTimeoutError::Timeout) => Err(too_complex("takes too long to parse")),
        Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the shell parser failed"),
    }
}
