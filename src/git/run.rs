//! The one wrapper around git child processes.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::anyhow;

use crate::base::limits::OUTPUT_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{process, wording};
use crate::finding::{Context, Error, Result};

/// Set, to this process's id, for each git that changes something, and so for its hooks.
pub const OWNER_MARK: &str = "MSD_OWNER";

/// What a hook or a calling git exports, and would aim our git at something else.
const INHERITED: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_REFLOG_ACTION",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// How many of a failed git's last lines its error quotes.
const QUOTED_LINES: usize = 10;
/// A longer complaint is also passed on as lines.
const SHORT_COMPLAINT: usize = 4;

/// Lets the gits that a command starts find their repository by its folder.
pub fn clear_aim(command: &mut Command) {
    for name in INHERITED {
        command.env_remove(name);
    }
}

pub(super) struct Git {
    command: Command,
    /// What a message calls it.
    name: String,
    input: Option<Vec<u8>>,
}

impl Git {
    pub fn new(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).stdin(Stdio::null());
        clear_aim(&mut command);
        Self { command, name: String::new(), input: None }
    }

    /// Adds a subcommand and its fixed options, separated by spaces.
    pub fn run(mut self, words: &'static str) -> Self {
        self.name = format!("`git {}`", words.split(' ').next().unwrap_or_default());
        self.args(words.split(' '))
    }

    /// Runs one of the user's hooks, if there is one.
    pub fn hook(mut self, name: &str) -> Self {
        self.name = format!("the {name} hook");
        self.args(["hook", "run", "--ignore-missing", name, "--"])
    }

    /// Sets config for this git and its children. It must come before the subcommand.
    pub fn config(self, settings: &[&str]) -> Self {
        self.args(settings.iter().flat_map(|setting| ["-c", setting]))
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args<T: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = T>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input: Some(input), ..self }
    }

    /// What git printed, if it succeeded.
    pub fn stdout(self) -> Result<Vec<u8>> {
        Ok(self.exits(&[0])?.stdout)
    }

    /// What git printed, or `None` where it answered "no" with exit 1.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        let output = self.exits(&[0, 1])?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// The whole output, if git exited with one of `codes`.
    pub fn exits(mut self, codes: &[i32]) -> Result<Output> {
        self.attach_input()?;
        let output = process::output(&mut self.command).context("cannot start git")?;
        match output.status.code() {
            Some(code) if codes.contains(&code) => Ok(output),
            _ => Err(self.failure(&output.stderr, output.status)),
        }
    }

    /// Runs a command that changes something, and may run hooks. What they print reaches the user.
    pub fn change(mut self) -> Result<()> {
        self.attach_input()?;
        // Not a pipe: a hook's background job would hold it open, and git dies if we are killed.
        let mut log = tempfile::tempfile().context("cannot create a temporary file")?;
        self.command.stdout(log.try_clone()?).stderr(log.try_clone()?);
        self.command.env(OWNER_MARK, std::process::id().to_string());
        let status = process::status(&mut self.command).context("cannot start git")?;

        let mut said = Vec::new();
        log.rewind()?;
        log.take(OUTPUT_BYTES).read_to_end(&mut said)?;
        // A short complaint is given whole in the error.
        if status.success() || lines(&said).count() > SHORT_COMPLAINT {
            process::relay(&said);
        }
        if status.success() { Ok(()) } else { Err(self.failure(&said, status)) }
    }

    /// The start of what git prints, after which it is stopped.
    pub fn first_bytes(mut self, count: usize) -> Result<Vec<u8>> {
        let mut git = self
            .command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start git")?;
        let mut bytes = Vec::new();
        git.stdout
            .take()
            .context("git has no output")?
            .take(count as u64)
            .read_to_end(&mut bytes)?;
        git.kill()?;
        git.wait()?;
        Ok(bytes)
    }

    /// Runs it on the user's own streams, and so with their pager and colours.
    pub fn attended(mut self) -> Result<std::process::ExitStatus> {
        process::status(self.command.stdin(Stdio::inherit())).context("cannot start git")
    }

    fn attach_input(&mut self) -> Result<()> {
        if let Some(input) = self.input.take() {
            self.command
                .stdin(process::input_file(&input).context("cannot create a temporary file")?);
        }
        Ok(())
    }

    fn failure(&self, said: &[u8], status: std::process::ExitStatus) -> Error {
        // git's advice is about a state that the caller is going to undo.
        let mut lines = process::printed_lines(said);
        lines.retain(|line| !line.trim().is_empty() && !line.starts_with("hint:"));
        let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].iter();
        let last: Vec<_> = last.map(|line| wording::shorten(line.trim(), 300)).collect();

        let failure = match last.join(" ") {
            said if said.is_empty() => anyhow!("{} failed ({status})", self.name),
            said => anyhow!("{} failed: {said}", self.name),
        };
        failure.into()
    }
}

/// The fields of output that `-z` asked for.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn lines(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

/// Paths as input for `-z --stdin`.
pub(super) fn joined<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.bytes().iter().copied().chain([0])).collect()
}

/// A path as one line in git's own quoting, for what reads paths a line at a time.
pub(super) fn quoted(path: &[u8]) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in path {
        match byte {
            b'"' | b'\\' | ..0x20 => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
    line
}
