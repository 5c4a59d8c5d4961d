//! Starting a child process and waiting for it, or signalling one.

use std::io;
use std::io::{Seek, Write};
use std::process::{Command, ExitStatus, Output};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::escape::shell;

/// Told of each child that has ended: its command line, and how long it ran.
type Tracer = fn(&str, Duration);

static TRACER: OnceLock<Tracer> = OnceLock::new();

/// Has every later child reported, as `-v` asks.
pub fn trace_with(tracer: Tracer) {
    TRACER.get_or_init(|| tracer);
}

/// Shown each line that a hook or one of the project's commands prints.
static LISTENER: Mutex<Option<fn(&str)>> = Mutex::new(None);

pub fn relay_to(listener: Option<fn(&str)>) {
    *LISTENER.lock().unwrap_or_else(PoisonError::into_inner) = listener;
}

/// Passes on what a child has printed, line by line and without its colours.
pub fn relay(output: &[u8]) {
    let listener = *LISTENER.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(listener) = listener {
        printed_lines(output).iter().for_each(|line| listener(line));
    }
}

/// The lines as a terminal would leave them: of one that was redrawn, only the last form.
pub fn printed_lines(output: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(output);
    let lines = text.lines().map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default());
    lines.map(|line| anstream::adapter::strip_str(line).to_string().replace('\t', "    ")).collect()
}

/// Runs a command to its end, and collects what it prints.
pub fn output(command: &mut Command) -> io::Result<Output> {
    traced(command, Command::output)
}

/// Runs a command to its end, with the streams that it was given.
pub fn status(command: &mut Command) -> io::Result<ExitStatus> {
    traced(command, Command::status)
}

/// Becomes the command, so that the terminal's signals are its own. Where the system cannot do
/// that, it runs the command and returns how that ended.
pub fn become_command(command: &mut Command) -> io::Result<ExitStatus> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    status(command)
}

/// The exit code that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

fn traced<T>(command: &mut Command, run: impl FnOnce(&mut Command) -> T) -> T {
    let start = Instant::now();
    let result = run(command);

    if let Some(tracer) = TRACER.get() {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|word| shell(word.to_string_lossy())).collect();
        tracer(&words.join(" "), start.elapsed());
    }
    result
}

/// A command's input. It is a file, and not a pipe, so that a command which never reads it blocks nothing.
pub fn input_file(bytes: &[u8]) -> std::io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
