//! A job object, which holds all that a command starts.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

pub struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub fn start(command: Command) -> io::Result<Self> {
        CommandWrap::from(command).wrap(JobObject).spawn().map(Self)
    }

    /// That of the command's own process.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.inner_mut().try_wait()
    }

    /// Lets what still runs go on.
    pub fn leave(&mut self) -> io::Result<()> {
        Ok(())
    }

    pub fn stop(&mut self) -> io::Result<()> {
        self.0.start_kill()?;
        self.0.inner_mut().wait().map(drop)
    }
}
