//! A process group, led by a watchdog so that it ends with us.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::POLL;
use crate::base::processes;

/// Leads the group, and stops it when its input ends without a line. The system ends that input
/// however we die, so Ctrl-C and even `kill -9` need no handler.
const WATCHDOG: &str = "trap '' TERM; read -r _ || { kill -TERM 0; sleep 1; kill -KILL 0; }";

pub struct Group {
    watchdog: Child,
    child: Child,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", WATCHDOG]).current_dir("/").process_group(0);
        let watchdog =
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let child = command.process_group(watchdog.id().cast_signed()).spawn()?;
        Ok(Self { watchdog, child })
    }

    /// That of the command's own process.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    /// Lets what still runs go on.
    pub fn leave(&mut self) -> io::Result<()> {
        if let Some(mut input) = self.watchdog.stdin.take() {
            // The command may have killed its whole group.
            let _ = input.write_all(b"\n");
        }
        self.watchdog.wait().map(drop)
    }

    /// Returns once the group's processes have ended, so that none of them writes a file afterwards.
    pub fn stop(&mut self) -> io::Result<()> {
        let group = Pid::from_child(&self.watchdog);
        self.leave()?;
        for signal in [Signal::TERM, Signal::KILL] {
            // It fails only if there is nobody left to hear it.
            let _ = kill_process_group(group, signal);
            if self.ends_in_time(group)? {
                break;
            }
        }
        self.child.kill().and_then(|()| self.child.wait()).map(drop)
    }

    fn ends_in_time(&mut self, group: Pid) -> io::Result<bool> {
        let start = Instant::now();
        while start.elapsed() < processes::GRACE {
            self.child.try_wait()?;
            if test_kill_process_group(group).is_err() {
                return Ok(true);
            }
            std::thread::sleep(POLL);
        }
        Ok(false)
    }
}
