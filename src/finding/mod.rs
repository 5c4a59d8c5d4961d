//! What a command finds, with its stable code, and the error that carries findings.

mod code;
mod error;
mod found;
mod hint;

pub use code::{Answer, Code};
pub use error::{Context, Error, Result, refuse_on_error};
pub(crate) use error::{bail, ensure};
pub use found::{Citation, Finding, Party, Severity, Source};
pub(crate) use hint::hint;
pub use hint::{Hint, Next, Who};
