//! One thing that a command found: how grave it is, where it is, and the record behind it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Answer, Code, Hint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Who can mend what a finding says of a task. Only the worker's part starts an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Worker,
    /// It takes a person: an edit of theirs is in the way, or the work needs their word.
    Owner,
    /// It is nobody's doing, and may pass: a full disk, or a target that fails by itself.
    Machine,
}

/// The record behind a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub id: String,
    /// `None` for a record that is built in.
    pub path: Option<String>,
}

/// A file, and perhaps a line of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub path: String,
    pub line: Option<usize>,
}

impl Source {
    pub fn new(path: impl fmt::Display, line: impl Into<Option<usize>>) -> Self {
        Self { path: path.to_string(), line: line.into() }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// One thing that a command found. Returned as an error, it is a refusal.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub hint: Option<Hint>,
    pub record: Option<Citation>,
    /// The id of that record's rule.
    pub rule: Option<String>,
    pub source: Option<Source>,
    /// The name of the worktree that it is about.
    pub worktree: Option<String>,
    pub party: Party,
}

impl Finding {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            message: message.into(),
            hint: None,
            record: None,
            rule: None,
            source: None,
            worktree: None,
            party: Party::Owner,
        }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::error(code, message).with_severity(Severity::Warning)
    }

    pub fn note(code: Code, message: impl Into<String>) -> Self {
        Self::error(code, message).with_severity(Severity::Note)
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn into_warning(self) -> Self {
        self.with_severity(Severity::Warning)
    }

    pub fn hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn citing(self, record: impl Into<Option<Citation>>) -> Self {
        Self { record: record.into(), ..self }
    }

    pub fn at(self, source: impl Into<Option<Source>>) -> Self {
        Self { source: source.into(), ..self }
    }

    pub fn in_file(self, path: impl fmt::Display) -> Self {
        self.at(Source::new(path, None))
    }

    pub fn about(self, worktree: impl fmt::Display) -> Self {
        Self { worktree: Some(worktree.to_string()), ..self }
    }

    pub fn for_party(self, party: Party) -> Self {
        Self { party, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Puts words in front of the message.
    pub fn prefixed(self, prefix: impl fmt::Display) -> Self {
        Self { message: format!("{prefix}{}", self.message), ..self }
    }

    /// Puts words after the message.
    pub fn suffixed(self, suffix: impl fmt::Display) -> Self {
        Self { message: format!("{}{suffix}", self.message), ..self }
    }
}

impl Answer {
    pub fn of(findings: &[Finding]) -> Self {
        let errors = findings.iter().filter(|finding| finding.is_error());
        errors.map(|finding| finding.code.answer()).max().unwrap_or(Self::Yes)
    }
}
