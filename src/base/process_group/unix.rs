//! A session of its own for a command, so that it has no terminal to wait on, and a watchdog that ends
//! it with us.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::{ORPHANED_LAUNCH, POLL};
use crate::base::processes::{self, Launch};

pub struct Group {
    watchdog: Child,
    child: Box<dyn ChildWrapper>,
    pub launch: Launch,
}

fn tell(watchdog: &mut Child, launch: &Launch) -> io::Result<()> {
    let line = format!("{} {}\n", launch.leader, serde_json::to_string(launch)?);
    watchdog.stdin.as_mut().map_or(Ok(()), |input| input.write_all(line.as_bytes()))
}

impl Group {
    pub fn start(command: Command) -> io::Result<Self> {
        // The watchdog has this program stop the last launch that it was told of, unless an empty line
        // comes. The system ends its input however we die, so Ctrl-C and even `kill -9` need no handler.
        let script = format!(
            "trap '' TERM HUP
            while read -r id launch; do [ \"$id\" ] || exit; group=$id last=$launch; done
            [ \"$group\" ] && {{ {ORPHANED_LAUNCH}=$last \"$0\" || kill -KILL -$group; }}"
        );
        let mut watchdog = Command::new("sh");
        watchdog.arg("-c").arg(script).arg(std::env::current_exe().unwrap_or_default());
        watchdog.current_dir("/").process_group(0).stdin(Stdio::piped());
        let mut watchdog = watchdog.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

        // We may die before we learn the command's id. Until then it is known by its place, as a
        // process that is younger than the watchdog.
        let place = Launch::place_of(&command);
        let so_far = Launch::new(watchdog.id(), place.clone());
        tell(&mut watchdog, &so_far)?;
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        let launch = Launch::new(child.id(), place);
        tell(&mut watchdog, &launch)?;
        Ok(Self { watchdog, child, launch })
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }

    /// Lets what still runs go on.
    pub fn leave(&mut self) -> io::Result<()> {
        if let Some(mut input) = self.watchdog.stdin.take() {
            // The command may have killed every process that it could find.
            let _ = input.write_all(b"\n");
        }
        self.watchdog.wait().map(drop)
    }

    /// Returns once the command's processes have ended, so that none of them writes a file afterwards.
    pub fn stop(&mut self) -> io::Result<()> {
        let group =
            Pid::from_raw(self.launch.leader.cast_signed()).ok_or(io::ErrorKind::NotFound)?;
        for signal in [Signal::TERM, Signal::KILL] {
            // It fails only if there is nobody left to hear it.
            let _ = kill_process_group(group, signal);
            if self.ends_in_time(group)? {
                break;
            }
        }
        processes::stop(|| self.launch.processes());
        self.child.inner_mut().wait()?;
        self.leave()
    }

    fn ends_in_time(&mut self, group: Pid) -> io::Result<bool> {
        let start = Instant::now();
        while start.elapsed() < processes::GRACE {
            self.try_wait()?;
            if test_kill_process_group(group).is_err() {
                return Ok(true);
            }
            std::thread::sleep(POLL);
        }
        Ok(false)
    }
}
