//! Drawing a result again and again.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use super::exit::Printer;
use super::invocation::Invocation;
use crate::cli::render::{Format, Output};
use crate::finding::Result;

const PAUSE: Duration = Duration::from_secs(2);
const CLEAR: &str = "\x1b[H\x1b[2J";
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// Goes on until it is interrupted, or nobody reads it.
pub fn run(
    invocation: &Invocation,
    draw: impl Fn(&Invocation) -> Result<Output>,
) -> Result<Output> {
    let mut invocation = invocation.clone();
    loop {
        invocation.environment.now = jiff::Timestamp::now();
        // What fails while someone is changing the repository is likely to pass.
        let output = draw(&invocation).unwrap_or_else(|error| Output::of(error.findings()));
        let streams = output.into_streams(Format::Human);

        let pieces: Vec<_> = streams.stdout.collect::<Result<_>>()?;
        match show(Printer::of(&invocation), &(pieces.concat().concat() + &streams.stderr)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Output::default()),
            shown => shown?,
        }
        std::thread::sleep(PAUSE);
    }
}

/// In a terminal it takes the place of the last, and is cut to fit, so that its top stays in sight.
fn show(printer: Printer, text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    let Some((_, height)) =
        terminal_size::terminal_size_of(&stdout).filter(|_| stdout.is_terminal())
    else {
        return printer.write(Output { text: format!("{text}\n"), ..Output::default() });
    };

    let room = usize::from(height.0).saturating_sub(1);
    let text = text.split_inclusive('\n').take(room).collect();
    write!(stdout, "{CLEAR}{NO_WRAP}")?;
    printer.write(Output { text, ..Output::default() })?;
    write!(stdout, "{WRAP}")?;
    stdout.flush()
}
