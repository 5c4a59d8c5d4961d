//! The one place where results are written and exit codes are chosen.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anstream::AutoStream;
use clap::ColorChoice;

use super::invocation::{self, Invocation};
use crate::base::escape::terminal;
use crate::cli::render::json::{Pieces, Stream};
use crate::cli::render::{Format, Output, Streams, worker};
use crate::finding::Answer;

/// GitHub drops a step's whole summary above 1 MiB.
const STEP_SUMMARY_BYTES: u64 = 1_000_000;

/// The commands whose exit codes and refusals differ from the rest.
#[derive(Clone, Copy, PartialEq)]
pub enum ExitStyle {
    Usual,
    Check,
    Align,
    Guard,
}

#[derive(Clone, Copy)]
pub struct Printer {
    pub style: ExitStyle,
    pub format: Format,
    pub color: ColorChoice,
}

impl Printer {
    /// For a command that prints before it ends.
    pub fn of(invocation: &Invocation) -> Self {
        Self { style: ExitStyle::Usual, format: invocation.format, color: invocation.color }
    }

    /// Prints the result, and returns the exit code.
    pub fn finish(self, mut output: Output) -> u8 {
        match self.style {
            ExitStyle::Check => worker::mark_failed_check(&mut output),
            ExitStyle::Align => worker::mark_failed_align(&mut output),
            ExitStyle::Usual | ExitStyle::Guard => {}
        }

        // A reader that has gone away changes no answer; a full disk means that none was given.
        let mut answer = output.answer();
        let passed_on = output.exit;
        if let Err(error) = self.write(output)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            say(&format!("error[failure]: cannot write the output: {error}"));
            answer = Answer::CouldNotTell;
        }

        match (answer, self.style) {
            _ if let Some(code) = passed_on => code,
            (Answer::Yes, _) => 0,
            (_, ExitStyle::Check) => 42,
            (Answer::No, ExitStyle::Usual) | (_, ExitStyle::Align) => 1,
            (Answer::CouldNotTell, _) | (_, ExitStyle::Guard) => 2,
        }
    }

    pub fn write(self, output: Output) -> io::Result<()> {
        // A host shows the guard's stderr to its model, whatever the format.
        let format = if self.style == ExitStyle::Guard { Format::Human } else { self.format };
        if format == Format::Github
            && let Err(error) = write_step_summary(&output)
        {
            say(&format!("warning[failure]: cannot write the step summary: {error}"));
        }

        let path = output.path.clone().filter(|_| format == Format::Human);
        let Streams { stdout, stderr } = output.into_streams(format);
        let written =
            self.write_stdout(stdout).and_then(|()| path.map_or(Ok(()), |path| write_path(&path)));

        // Commentary is still worth trying when the results cannot be written.
        if !stderr.is_empty() {
            let _ = emit(AutoStream::new(io::stderr().lock(), self.color_choice()), &stderr);
        }
        written
    }

    fn write_stdout(self, texts: Stream<Pieces>) -> io::Result<()> {
        let stream = AutoStream::new(io::stdout().lock(), self.color_choice());
        // Stripped here, the text takes few writes, and not one for each line.
        let is_plain = stream.current_choice() == anstream::ColorChoice::Never;
        let stream: Box<dyn Write> =
            if is_plain { Box::new(stream.into_inner()) } else { Box::new(stream) };
        let mut stream = io::BufWriter::with_capacity(64 << 10, stream);

        for pieces in texts {
            for piece in pieces.map_err(|error| io::Error::other(error.to_string()))? {
                if is_plain {
                    anstream::adapter::strip_str(&piece)
                        .try_for_each(|text| stream.write_all(text.as_bytes()))?;
                } else {
                    stream.write_all(piece.as_bytes())?;
                }
            }
        }
        stream.flush()
    }

    fn color_choice(self) -> anstream::ColorChoice {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}

/// Writes one line to stderr at once. If nobody reads it, the command goes on.
pub fn say(line: &str) {
    let _ = emit(io::stderr(), &(terminal(line) + "\n"));
}

fn emit(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

/// A program gets the path's very bytes, and a terminal gets them as text.
fn write_path(path: &Path) -> io::Result<()> {
    let mut stream = io::stdout();
    if stream.is_terminal() {
        return writeln!(stream, "{}", terminal(path.display()));
    }
    stream.write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

/// GitHub shows only ten annotations of a level, so the step summary has them all.
fn write_step_summary(output: &Output) -> io::Result<()> {
    let Some(path) = invocation::variable("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let mut file = fs::File::options().create(true).append(true).open(path)?;
    let mut page = format!("## git msd\n\n{}\n", output.page());

    // Other commands of the same step write to this file too.
    let room = STEP_SUMMARY_BYTES.saturating_sub(file.metadata()?.len()) as usize;
    if page.len() > room {
        const CUT: &str = "\nThe rest is too long for a step summary; the log has it.\n";
        let Some(room) = room.checked_sub(CUT.len()) else { return Ok(()) };
        let end = page[..page.floor_char_boundary(room)].rfind('\n').map_or(0, |end| end + 1);
        page.replace_range(end.., CUT);
    }
    file.write_all(page.as_bytes())
}
