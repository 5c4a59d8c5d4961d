//! What a command prints: passed on line by line, and kept in a log. Both have a limit, and the
//! end is never lost.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use crate::base::limits::OUTPUT_BYTES;
use crate::base::{disk, process, relocate, wording};
use crate::finding::{Context, Result};
use crate::git::Repo;
use crate::task::store::layout;

const FOLDER: &str = "logs";
const MOST_LOGS: usize = 200;
const RELAYED_BYTES: usize = 2 << 20;
/// How much of the end is at hand, and how long a line may grow before it is passed on.
const END_BYTES: usize = 16 << 10;
const QUOTED_LINES: usize = 6;

pub struct Transcript {
    path: PathBuf,
    log: File,
    /// The start of a line that has not ended yet.
    unfinished: Vec<u8>,
    relayed: usize,
    end: Vec<u8>,
}

impl Transcript {
    /// Replaces the last log of this name.
    pub fn begin(repo: &Repo, name: &str, what: &str) -> Result<Self> {
        let folder = layout::path(repo, FOLDER);
        let mut logs = disk::children(&folder)?;
        logs.sort_by_cached_key(|log| std::cmp::Reverse(disk::modified(log)));
        for old in logs.iter().skip(MOST_LOGS) {
            relocate::remove(old)?;
        }

        let path = log_file(repo, name, what);
        let context = || format!("cannot write {}", path.display());
        fs::create_dir_all(&folder).with_context(context)?;
        repo.keep_private(&folder);
        let log = File::create(&path).with_context(context)?;
        repo.keep_private(&path);
        Ok(Self { path, log, unfinished: Vec::new(), relayed: 0, end: Vec::new() })
    }

    pub fn add(&mut self, output: &[u8]) {
        // A full disk costs the log, and not the run.
        let _ = self.write(output);
        self.end.extend(output);
        self.end.drain(..self.end.len().saturating_sub(END_BYTES));

        if self.relayed < RELAYED_BYTES {
            self.unfinished.extend(output);
            let whole = match self.unfinished.iter().rposition(|&byte| byte == b'\n') {
                Some(at) => at + 1,
                None if self.unfinished.len() > END_BYTES => self.unfinished.len(),
                None => 0,
            };
            self.relay(whole);
        }
    }

    fn write(&mut self, output: &[u8]) -> std::io::Result<()> {
        if self.log.stream_position()? > OUTPUT_BYTES {
            self.log.set_len(0)?;
            self.log.rewind()?;
            self.log.write_all(b"[earlier output was dropped]\n")?;
            self.log.write_all(&self.end)?;
        }
        self.log.write_all(output)
    }

    fn relay(&mut self, length: usize) {
        process::relay(self.unfinished.drain(..length).as_slice());
        self.relayed += length;
        if self.relayed >= RELAYED_BYTES {
            self.unfinished.clear();
            process::relay(format!("[the rest is in {}]", self.path.display()).as_bytes());
        }
    }

    /// Gives the log a number of its own, so that the next run does not replace what a failure names.
    pub fn keep(&mut self) {
        let numbered = (1..).map(|number| self.path.with_extension(format!("{number}.log")));
        let taken = numbered.clone().take(MOST_LOGS).enumerate().filter(|(_, path)| path.exists());
        let next = taken.last().map_or(0, |(place, _)| place + 1);
        if let Some(copy) = numbered.skip(next).find(|path| !path.exists())
            && fs::copy(&self.path, &copy).is_ok()
        {
            self.path = copy;
        }
    }

    /// The program of which a shell has last said that it cannot find it.
    pub fn missing_program(&self) -> Option<String> {
        process::printed_lines(&self.end).iter().rev().find_map(|line| {
            let endings = [": not found", ": command not found", ": No such file or directory"];
            let rest = endings.iter().find_map(|ending| line.trim_end().strip_suffix(ending))?;
            rest.rsplit(": ").next().map(String::from)
        })
    }

    /// The last lines and the place of the log, as the end of a sentence about the command.
    pub fn finish(mut self) -> String {
        if !self.unfinished.is_empty() {
            self.relay(self.unfinished.len());
        }

        let mut lines = process::printed_lines(&self.end);
        lines.retain(|line| line.contains(char::is_alphanumeric));
        let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].iter();
        let last: Vec<_> = last.map(|line| wording::shorten(line, 200)).collect();
        if last.is_empty() {
            return format!(", and printed nothing; the log is {}", self.path.display());
        }
        wording::with_output(&last, &format!("the log is {}", self.path.display()))
    }
}

fn log_file(repo: &Repo, name: &str, what: &str) -> PathBuf {
    layout::path(repo, FOLDER).join(format!("{}-{what}.log", name.replace(['/', '\\'], "-")))
}

/// The end of a log, as much of it as a worker needs to see what has failed.
pub fn last_lines(repo: &Repo, name: &str, what: &str) -> Vec<String> {
    const MOST: usize = 60;
    const WIDEST: usize = 300;

    let log = fs::read(log_file(repo, name, what)).unwrap_or_default();
    let mut lines = process::printed_lines(&log[log.len().saturating_sub(END_BYTES)..]);
    lines.retain(|line| !line.trim().is_empty());
    lines.drain(..lines.len().saturating_sub(MOST));
    lines.iter().map(|line| line.chars().take(WIDEST).collect()).collect()
}
