//! Running a command so that nothing that it starts outlives a timeout, or us.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use system::Group;

use crate::base::processes;
use crate::base::processes::Launch;

const POLL: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// How long output is still read after the command has ended, if a child keeps the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// By this variable, a watchdog has the program stop what a command had started when git msd died.
const ORPHANED_LAUNCH: &str = "MSD_ORPHANED_LAUNCH";

/// Does that, if this process was started for it, and says whether it was.
pub fn serve_watchdog() -> bool {
    let launch = std::env::var(ORPHANED_LAUNCH)
        .ok()
        .and_then(|text| serde_json::from_str::<Launch>(&text).ok());
    launch.map(|launch| processes::stop(|| launch.processes())).is_some()
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The listener had heard enough, or the caller has stopped it.
    CutOff,
}

/// The ties to a command, besides its output.
#[derive(Default)]
pub struct ChildStreams<'a> {
    pub on_start: Option<&'a dyn Fn(&Launch)>,
    /// Without one, it has no input.
    pub input: Option<File>,
    /// Without one, its errors are a part of its output.
    pub errors: Option<io::PipeWriter>,
    /// Asked a few times a second whether to stop it.
    pub should_stop: Option<&'a dyn Fn() -> bool>,
}

/// What becomes of the children that a command leaves running when it succeeds.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftovers {
    Stay,
    AreStopped,
}

/// Runs `command`, and hands all that it prints to `listen` as it comes.
pub fn run(
    mut command: Command,
    streams: ChildStreams<'_>,
    timeout: Duration,
    leftovers: Leftovers,
    listen: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<Ending> {
    let (reader, writer) = io::pipe()?;
    command.stdin(streams.input.map_or(Stdio::null(), Stdio::from)).stdout(writer.try_clone()?);
    command.stderr(streams.errors.unwrap_or(writer));
    let program = command.get_program().to_owned();
    let mut child = Group::start(command).map_err(|cause| {
        io::Error::new(cause.kind(), format!("`{}` does not start: {cause}", program.display()))
    })?;
    streams.on_start.inspect(|tell| tell(&child.launch));
    let output = read_in_background(reader);

    let start = Instant::now();
    let ending = loop {
        // The end of its output wakes this at once, so a long command need not be asked often.
        let pause = (start.elapsed() / 20).clamp(POLL, LONGEST_PAUSE);
        match output.recv_timeout(pause) {
            Ok(chunk) if listen(&chunk).is_break() => break Ending::CutOff,
            Ok(_) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) if child.try_wait()?.is_none() => {
                std::thread::sleep(pause)
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => {}
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        match child.try_wait()? {
            Some(status) => break Ending::Exited(status),
            None if start.elapsed() >= timeout => break Ending::TimedOut,
            None if streams.should_stop.is_some_and(|should_stop| should_stop()) => {
                break Ending::CutOff;
            }
            None => {}
        }
    };

    let has_succeeded = matches!(&ending, Ending::Exited(status) if status.success());
    if has_succeeded && leftovers == Leftovers::Stay {
        child.leave()?;
    } else {
        child.stop()?;
    }

    let deadline = Instant::now() + LAST_WORDS;
    while let Some(left) = deadline.checked_duration_since(Instant::now())
        && let Ok(chunk) = output.recv_timeout(left)
    {
        if listen(&chunk).is_break() {
            return Ok(Ending::CutOff);
        }
    }
    Ok(ending)
}

fn read_in_background(mut reader: io::PipeReader) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            // What a child prints once nobody listens is dropped, so that it is not blocked.
            let _ = sender.send(buffer[..length].to_vec());
        }
    });
    receiver
}
