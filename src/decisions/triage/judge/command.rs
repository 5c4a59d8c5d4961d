//! Running the judge's command.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::base::limits::{ANSWER_BYTES, size_in_words};
use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::{process, wording};
use crate::policy::Timeout;

/// How much of the end of its errors is quoted.
const QUOTED_BYTES: usize = 400;

#[derive(Clone)]
pub struct Judge {
    /// A shell line.
    pub command: String,
    pub timeout: Timeout,
}

impl Judge {
    /// What the judge printed. An error completes "the judge …".
    pub fn ask(&self, prompt: &str) -> Result<String, String> {
        self.ask_with(prompt, &[])
    }

    /// As [`Self::ask`], with these variables set.
    pub fn ask_with(&self, prompt: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        self.run(prompt, variables)
            .unwrap_or_else(|cause| Err(format!("could not be run: {cause}")))
    }

    fn run(&self, prompt: &str, variables: &[(&str, &str)]) -> io::Result<Result<String, String>> {
        let input = process::input_file(prompt.as_bytes())?;
        let (mut errors, error_writer) = io::pipe()?;

        let mut command = Command::new("sh");
        command.args(["-c", &self.command]).envs(variables.iter().copied());
        let mut printed = Vec::new();
        let listen = &mut |output: &[u8]| {
            printed.extend(output);
            if printed.len() as u64 > ANSWER_BYTES {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };

        let (sender, last_errors) = mpsc::channel();
        std::thread::spawn(move || sender.send(end_of(&mut errors)));
        let streams = ChildStreams {
            input: Some(input),
            errors: Some(error_writer),
            ..ChildStreams::default()
        };
        let ending = process_group::run(
            command,
            streams,
            self.timeout.duration(),
            Leftovers::AreStopped,
            listen,
        )?;

        Ok(match ending {
            Ending::Exited(status) if status.success() => {
                Ok(String::from_utf8_lossy(&printed).into_owned())
            }
            Ending::Exited(status) => {
                let errors = last_errors.recv_timeout(Duration::from_secs(2)).unwrap_or_default();
                let said =
                    process::printed_lines(if errors.is_empty() { &printed } else { &errors })
                        .join(" ");
                let said =
                    Some(wording::shorten(&said, QUOTED_BYTES)).filter(|said| !said.is_empty());
                Err(format!(
                    "failed ({status}){}",
                    said.map(|said| format!(": {said}")).unwrap_or_default()
                ))
            }
            Ending::TimedOut => Err(format!(
                "gave no answer in {}; `--judge-timeout` gives it longer",
                self.timeout
            )),
            Ending::CutOff => Err(format!("printed more than {}", size_in_words(ANSWER_BYTES))),
        })
    }
}

/// Reads all that comes, and keeps the last of it.
fn end_of(stream: &mut impl Read) -> Vec<u8> {
    let mut end = Vec::new();
    let mut buffer = [0; 8192];
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        end.extend(&buffer[..length]);
        end.drain(..end.len().saturating_sub(QUOTED_BYTES));
    }
    end
}
