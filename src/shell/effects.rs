//! Where a line runs, what it would do there, and the refusals of one that cannot be told.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::capability::Capabilities;
use crate::base::limits::COMMAND_DEPTH;
use crate::finding::{Code, Error, Finding};
use crate::git::{Branch, Repo};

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
    /// The folder that the command acts in; `None` if that is known only when it runs.
    pub folder: Option<PathBuf>,
    /// Whether the command makes a commit on the branch that is checked out in `folder`.
    pub commits: bool,
}

#[derive(Clone, Debug)]
pub struct ForcedAdd {
    pub folder: PathBuf,
    /// With none, it may take any file of the checkout.
    pub pathspecs: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub steps: Vec<Demand>,
    /// The paths that redirections and common file tools would change. One may end in a glob.
    pub writes: BTreeSet<PathBuf>,
    /// The written paths that the command line would delete, or take from a commit.
    pub undoings: BTreeSet<PathBuf>,
    /// The calls that would stage files although git ignores them.
    pub forced_adds: Vec<ForcedAdd>,
    /// The remote branches that it would push to.
    pub pushes: Vec<Branch>,
}

impl Effects {
    pub fn needs(&self) -> Capabilities {
        self.steps.iter().map(|step| step.needs).collect()
    }
}

pub(super) fn too_deep() -> Error {
    too_complex(&format!("nests more than {COMMAND_DEPTH} deep"))
}

pub(super) fn too_complex(how: &str) -> Error {
    Finding::error(Code::TooComplex, format!("the line {how}, so what it needs cannot be told"))
        .hint("split it into shorter commands, and write large files with a file tool")
        .into()
}
