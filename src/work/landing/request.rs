//! What the owner asks of a landing.

use super::Selection;
use crate::finding::{Code, Finding, Severity};
use crate::policy::Strategy;
use crate::task::store::{Event, EventKind};
use crate::work::worktree::Worktree;

use super::refusal;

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
    StrayChange,
    Returned,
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
            Self::StrayChange => Code::StrayChange,
            Self::Returned => Code::Returned,
            Self::Unreviewed => Code::Unreviewed,
            Self::Unverified => Code::Unverified,
        }
    }

    fn is_among(accept: &[Self], code: Code) -> bool {
        accept.iter().any(|accepted| accepted.code() == code)
    }

    /// A refusal that is accepted only warns.
    pub fn apply(accept: &[Self], finding: Finding) -> Finding {
        if !Self::is_among(accept, finding.code) {
            return finding;
        }
        Finding { hint: None, ..finding.into_warning() }
    }

    /// An event for each warning with which work has been delivered. The gate logs `flaky` itself.
    pub fn events(accept: &[Self], worktree: &Worktree, findings: &[Finding]) -> Vec<Event> {
        let warnings = findings.iter().filter(|finding| {
            finding.severity == Severity::Warning && finding.code != Code::Flaky
                || finding.code == Code::Squashed
        });
        let event = |warning: &Finding| {
            let kind = if Self::is_among(accept, warning.code) {
                EventKind::Accepted
            } else {
                EventKind::Warned
            };
            refusal::event(kind, worktree, warning)
        };
        warnings.map(event).collect()
    }
}
