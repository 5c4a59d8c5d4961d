//! Running a command so that nothing that it starts outlives a timeout, or us.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::processes;

/// Leads the group, and stops it when its input ends without a line. The system ends that input
/// however we die, so Ctrl-C and even `kill -9` need no handler.
const WATCHDOG: &str = "trap '' TERM; read -r _ || { kill -TERM 0; sleep 1; kill -KILL 0; }";
const POLL: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// How long output is still read after the command has ended, if a child keeps the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(300);

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The listener had heard enough.
    CutOff,
}

/// The ties to a command, besides its output.
#[derive(Default)]
pub struct ChildStreams<'a> {
    /// Told the id of its process.
    pub on_start: Option<&'a dyn Fn(u32)>,
    /// Without one, it has no input.
    pub input: Option<File>,
    /// Without one, its errors are a part of its output.
    pub errors: Option<io::PipeWriter>,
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
    let mut watchdog = Command::new("sh");
    watchdog.args(["-c", WATCHDOG]).current_dir("/");
    watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = spawn_in_group(watchdog, 0)?;

    let (reader, writer) = io::pipe()?;
    command.stdin(streams.input.map_or(Stdio::null(), Stdio::from)).stdout(writer.try_clone()?);
    command.stderr(streams.errors.unwrap_or(writer));
    let mut child = spawn_in_group(command, watchdog.id())?;
    streams.on_start.inspect(|tell| tell(child.id()));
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
            None => {}
        }
    };

    let has_succeeded = matches!(&ending, Ending::Exited(status) if status.success());
    if has_succeeded && leftovers == Leftovers::Stay {
        dismiss(watchdog)?;
    } else {
        stop_group(watchdog, &mut child)?;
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

/// Has the watchdog end without stopping anything.
fn dismiss(mut watchdog: Child) -> io::Result<()> {
    if let Some(mut input) = watchdog.stdin.take() {
        // The command may have killed its whole group.
        let _ = input.write_all(b"\n");
    }
    watchdog.wait().map(drop)
}

/// Returns once the group's processes have ended, so that none of them writes a file afterwards.
#[cfg(unix)]
fn stop_group(watchdog: Child, child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    let group = Pid::from_child(&watchdog);
    dismiss(watchdog)?;
    for signal in [Signal::TERM, Signal::KILL] {
        // It fails only if there is nobody left to hear it.
        let _ = kill_process_group(group, signal);
        let start = Instant::now();
        while start.elapsed() < processes::GRACE {
            child.try_wait()?;
            if test_kill_process_group(group).is_err() {
                return child.kill().and_then(|()| child.wait()).map(drop);
            }
            std::thread::sleep(POLL);
        }
    }
    child.kill().and_then(|()| child.wait()).map(drop)
}

#[cfg(not(unix))]
fn stop_group(watchdog: Child, child: &mut Child) -> io::Result<()> {
    dismiss(watchdog)?;
    child.kill().and_then(|()| child.wait()).map(drop)
}

/// In the group that `leader` leads, or for 0 in a new one.
fn spawn_in_group(mut command: Command, leader: u32) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, leader.cast_signed());
    #[cfg(not(unix))]
    let _ = leader;
    command.spawn()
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
