//! `queue --on-event`: the user's command, run once for each event, in their order.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::{process, wording};
use crate::finding::{Code, Finding};
use crate::shell::script;
use crate::work::commands::log::Entry;

const TIMEOUT: Duration = Duration::from_secs(60);
/// How long the end of the queue waits for the events that the command has yet to get.
const LAST_WAIT: Duration = Duration::from_secs(60);
/// Only so much of its output is kept, for the warning.
const KEPT_BYTES: usize = 4096;

/// It has a thread of its own, so that a slow command holds up no agent.
pub struct Notifier {
    events: Sender<String>,
    failures: Receiver<Finding>,
}

impl Notifier {
    pub fn start(line: String, folder: PathBuf) -> Self {
        let (events, inbox) = mpsc::channel::<String>();
        let (outbox, failures) = mpsc::channel();
        std::thread::spawn(move || {
            let failures = inbox.into_iter().filter_map(|event| {
                run(&line, &folder, &event)
                    .unwrap_or_else(|cause| Some(format!("cannot run: {cause}")))
            });
            let mut last = None;
            for how in failures.filter(|how| last.replace(how.clone()).as_ref() != Some(how)) {
                let _ = outbox.send(Finding::warning(
                    Code::CommandFailed,
                    format!("the command of `--on-event` {how}"),
                ));
            }
        });
        Self { events, failures }
    }

    /// Returns the warnings that have come up since the last call.
    pub fn tell(&self, events: &[Entry]) -> Vec<Finding> {
        for event in events.iter().filter_map(|event| serde_json::to_string(event).ok()) {
            let _ = self.events.send(event);
        }
        self.failures.try_iter().collect()
    }

    /// Waits a while for the command to have had every event.
    pub fn finish(self) -> Vec<Finding> {
        drop(self.events);
        let (began, mut warnings) = (Instant::now(), Vec::new());
        loop {
            match self.failures.recv_timeout(LAST_WAIT.saturating_sub(began.elapsed())) {
                Ok(warning) => warnings.push(warning),
                Err(RecvTimeoutError::Disconnected) => return warnings,
                Err(RecvTimeoutError::Timeout) => {
                    warnings.push(Finding::warning(
                        Code::CommandFailed,
                        "the command of `--on-event` is too slow, and has not had the last events",
                    ));
                    return warnings;
                }
            }
        }
    }
}

/// Returns how it has failed, if it has.
fn run(line: &str, folder: &Path, event: &str) -> io::Result<Option<String>> {
    let input = process::input_file(format!("{event}\n").as_bytes())?;
    let mut command = script::command_as_typed(line);
    command.current_dir(folder);

    let mut output = Vec::new();
    let listen = &mut |chunk: &[u8]| {
        output.extend(chunk.iter().take(KEPT_BYTES - output.len()));
        ControlFlow::Continue(())
    };
    let streams = ChildStreams { input: Some(input), ..ChildStreams::default() };
    let how = match process_group::run(command, streams, TIMEOUT, Leftovers::Stay, listen)? {
        Ending::Exited(status) if status.success() => return Ok(None),
        Ending::Exited(status) => format!("failed ({status})"),
        Ending::TimedOut | Ending::CutOff => "timed out after a minute".into(),
    };
    let words = process::printed_lines(&output).into_iter().rfind(|line| !line.trim().is_empty());
    Ok(Some(
        words.iter().fold(how, |how, words| format!("{how}: {}", wording::shorten(words, 200))),
    ))
}
