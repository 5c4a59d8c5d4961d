//! What the owner asks of a landing.

use super::Selection;
use crate::finding::{Code, Finding};
use crate::git::Strategy;
use crate::task::store::{Event, EventKind};
use crate::work::worktree::Worktree;

pub struct Request {
    pub selection: Selection,
    pub into: Option<String>,
    pub accept: Vec<Override>,
    pub strategy: Option<Strategy>,
    /// For the merge or squash commit.
    pub message: Option<String>,
    /// Whether several may share a run of the gate.
    pub batch: bool,
}

/// The refusals that an owner may overrule.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Override {
    RoleExceeded,
    DeniedPath,
    BreaksRule,
    Reverted,
    MassDeletion,
    UnpushedSubmodule,
    ConflictMarkers,
    PrivateFile,
    Unreviewed,
    Unverified,
}

impl Override {
    pub fn code(self) -> Code {
        match self {
            Self::RoleExceeded => Code::RoleExceeded,
            Self::DeniedPath => Code::DeniedPath,
            Self::BreaksRule => Code::BreaksRule,
            Self::Reverted => Code::Reverted,
            Self::MassDeletion => Code::MassDeletion,
            Self::UnpushedSubmodule => Code::UnpushedSubmodule,
            Self::ConflictMarkers => Code::ConflictMarkers,
            Self::PrivateFile => Code::PrivateFile,
            Self::Unreviewed => Code::Unreviewed,
            Self::Unverified => Code::Unverified,
        }
    }

    /// An event for each of the `warnings` that is a refusal which was overruled.
    pub fn events(accept: &[Self], worktree: &Worktree, warnings: &[Finding]) -> Vec<Event> {
        let accepted =
            warnings.iter().filter(|warning| accept.iter().any(|it| it.code() == warning.code));
        let event = |warning: &Finding| {
            let detail = format!("{}: {}", warning.code.name(), warning.message);
            Event::new(EventKind::Accepted, &worktree.name, worktree.head.commit, &detail)
        };
        accepted.map(event).collect()
    }
}
