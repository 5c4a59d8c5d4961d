//! The one error type: a command is refused, or it fails.

use std::fmt::{self, Display};

use super::{Code, Finding, Hint, Party};
use crate::base::wording;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    /// The product says no, for these reasons.
    Refused(Vec<Finding>),
    /// git or the system went wrong, so there is no answer.
    Failed(anyhow::Error),
}

impl Error {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }

    /// Whether it is a refusal with this code among its findings.
    pub fn has(&self, code: Code) -> bool {
        match self {
            Self::Refused(findings) => findings.iter().any(|finding| finding.code == code),
            Self::Failed(_) => false,
        }
    }

    /// What the user is shown. A failure becomes one finding that gives its causes.
    pub fn findings(&self) -> Vec<Finding> {
        match self {
            Self::Refused(findings) => findings.clone(),
            Self::Failed(_) => {
                vec![Finding::error(Code::Failure, self.to_string()).for_party(Party::Machine)]
            }
        }
    }

    /// Gives the findings of one code a hint that only the caller knows.
    pub fn with_hint_for(mut self, code: Code, hint: impl Into<Hint>) -> Self {
        let hint = hint.into();
        if let Self::Refused(findings) = &mut self {
            for finding in findings.iter_mut().filter(|finding| finding.code == code) {
                finding.hint = Some(hint.clone());
            }
        }
        self
    }

    /// Says whose the findings of one code are, where only the caller knows.
    pub fn blaming(mut self, code: Code, party: Party) -> Self {
        if let Self::Refused(findings) = &mut self {
            findings
                .iter_mut()
                .filter(|finding| finding.code == code)
                .for_each(|finding| finding.party = party);
        }
        self
    }

    /// Leaves a refusal as it is, and turns a failure's causes into the finding that `refuse` makes.
    pub fn or_refusal(self, refuse: impl FnOnce(String) -> Finding) -> Self {
        match self {
            Self::Refused(_) => self,
            Self::Failed(_) => refuse(self.to_string()).into(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(findings) => {
                f.write_str(&wording::list(findings.iter().map(|finding| &finding.message)))
            }
            Self::Failed(causes) => write!(f, "{causes:#}"),
        }
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::Refused(vec![finding])
    }
}

impl<E: Into<anyhow::Error>> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::Failed(cause.into())
    }
}

/// Says what was being done when something failed. A refusal already says all, and passes unchanged.
pub trait Context<T>: Sized {
    fn with_context<M: Display>(self, doing: impl FnOnce() -> M) -> Result<T>;

    fn context(self, doing: impl Display) -> Result<T> {
        self.with_context(|| doing)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<M: Display>(self, doing: impl FnOnce() -> M) -> Result<T> {
        self.map_err(|error| match error.into() {
            Error::Failed(causes) => Error::Failed(causes.context(doing().to_string())),
            refusal => refusal,
        })
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<M: Display>(self, doing: impl FnOnce() -> M) -> Result<T> {
        self.ok_or_else(|| Error::Failed(anyhow::Error::msg(doing().to_string())))
    }
}

/// Returns a failure with this message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::finding::Error::Failed(anyhow::anyhow!($($message)*)))
    };
}

/// Returns a failure with this message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        match $condition {
            true => {}
            false => $crate::finding::bail!($($message)*),
        }
    };
}

pub(crate) use {bail, ensure};

/// Refuses with all the findings if one is an error; else hands them back.
pub fn refuse_on_error(findings: impl IntoIterator<Item = Finding>) -> Result<Vec<Finding>> {
    let findings = Vec::from_iter(findings);
    if findings.iter().any(Finding::is_error) {
        return Err(Error::Refused(findings));
    }
    Ok(findings)
}
