//! A job object, which holds all that a command starts.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use crate::base::processes::Launch;

pub struct Group {
    child: Box<dyn ChildWrapper>,
    pub launch: Launch,
}

impl Group {
    pub fn start(command: Command) -> io::Result<Self> {
        let place = Launch::place_of(&command);
        let child = CommandWrap::from(command).wrap(JobObject).spawn()?;
        Ok(Self { launch: Launch::new(child.id(), place), child })
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }

    /// Lets what still runs go on.
    pub fn leave(&mut self) -> io::Result<()> {
        Ok(())
    }

    pub fn stop(&mut self) -> io::Result<()> {
        self.child.start_kill()?;
        self.child.inner_mut().wait().map(drop)
    }
}
