//! A command line in, capabilities out. Nothing is run.

mod call;
mod expand;
mod forges;
mod git_line;
mod options;
mod printed;
mod programs;
mod pushes;
mod scratch;
mod stack;
mod subcommands;
mod table;
mod unknowable;
mod walk;
mod word;
mod wrappers;
mod writers;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::base::capability::Capabilities;
use crate::base::limits::{COMMAND_BYTES, COMMAND_DEPTH, size_in_words};
use crate::finding::{Code, Context, Error, Finding, Result, bail};
use crate::git::{Branch, Repo};

pub use table::is_subcommand;
pub use writers::{glob_matches, patched_paths};

/// Hosts let a command run when its hook times out, so the answer has to come before that.
const DEADLINE: Duration = Duration::from_secs(3);

/// Where a line would run.
#[derive(Clone, Default)]
pub struct ShellContext {
    /// Asked about aliases, and whether a word is a branch or a path.
    pub repo: Option<Repo>,
    pub folder: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// Whether the checkout is in a merge that the owner has handed over.
    pub finishes_merge: bool,
}

/// One command of a line that needs something.
#[derive(Clone, Debug)]
pub struct Demand {
    pub command: String,
    pub needs: Capabilities,
    /// Where it acts; `None` if that is known only when it runs.
    pub folder: Option<PathBuf>,
    /// Whether it makes a commit on the branch that is checked out there.
    pub commits: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub steps: Vec<Demand>,
    /// The paths that redirections and common file tools would change. One may end in a glob.
    pub writes: BTreeSet<PathBuf>,
    /// The remote branches that it would push to.
    pub pushes: Vec<Branch>,
}

impl Effects {
    pub fn needs(&self) -> Capabilities {
        self.steps.iter().map(|step| step.needs).collect()
    }
}

/// What a line would do. One past a limit is a `too-complex` refusal.
pub fn analyse(line: &str, context: &ShellContext) -> Result<Effects> {
    if line.len() > COMMAND_BYTES {
        return Err(too_complex(&format!(
            "is longer than {}",
            size_in_words(COMMAND_BYTES as u64)
        )));
    }

    let stack = match stack::needed_for(line) {
        stack::StackNeed::Little => return walk::run(line, context),
        stack::StackNeed::Bytes(bytes) => bytes,
        stack::StackNeed::TooMuch => return Err(too_deep()),
    };

    let (line, context, (sender, receiver)) = (line.to_owned(), context.clone(), mpsc::channel());
    std::thread::Builder::new()
        .stack_size(stack)
        .spawn(move || sender.send(walk::run(&line, &context)).is_ok())
        .context("there is no memory to parse the line in")?;

    match receiver.recv_timeout(DEADLINE) {
        Ok(effects) => effects,
        Err(mpsc::RecvTimeoutError::Timeout) => Err(too_complex("takes too long to parse")),
        Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the shell parser failed"),
    }
}

fn too_deep() -> Error {
    too_complex(&format!("nests more than {COMMAND_DEPTH} deep"))
}

fn too_complex(how: &str) -> Error {
    Finding::error(Code::TooComplex, format!("the line {how}, so what it needs cannot be told"))
        .hint("split it into shorter commands, and write large files with a file tool")
        .into()
}
