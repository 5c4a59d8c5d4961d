//! The refusals that an owner may overrule.

use crate::finding::{Code, Finding, Severity};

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
    ChangesTests,
    DropsLandedWork,
    Returned,
    Stuck,
    ForeignPath,
    Unreviewed,
    Unverified,
}

impl Override {
    /// Those for which work is held, and which the owner's approval releases.
    pub const HOLDS: [Self; 4] =
        [Self::ChangesTests, Self::DropsLandedWork, Self::Returned, Self::Stuck];
    /// Those that the approval of a reviewer's command releases too.
    pub const FOR_A_REVIEWER: [Self; 2] = [Self::ChangesTests, Self::DropsLandedWork];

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
            Self::ChangesTests => Code::ChangesTests,
            Self::DropsLandedWork => Code::DropsLandedWork,
            Self::Returned => Code::Returned,
            Self::Stuck => Code::Stuck,
            Self::ForeignPath => Code::ForeignPath,
            Self::Unreviewed => Code::Unreviewed,
            Self::Unverified => Code::Unverified,
        }
    }

    pub fn is_among(accept: &[Self], code: Code) -> bool {
        accept.iter().any(|accepted| accepted.code() == code)
    }

    /// A refusal that is accepted only warns.
    pub fn apply(accept: &[Self], finding: Finding) -> Finding {
        if !Self::is_among(accept, finding.code) {
            return finding;
        }
        Finding { hint: None, ..finding.with_severity(Severity::Warning) }
    }
}
