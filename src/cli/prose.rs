//! A task, a report or a review as the command line gives it.

use std::io;
use std::path::Path;

use super::invocation;
use crate::base::decode;
use crate::base::limits::TEXT_BYTES;
use crate::finding::{Code, Finding, Result};

pub fn within_limit(text: &str) -> Result<String, String> {
    decode::within(text.len() as u64, TEXT_BYTES).map_err(|cause| cause.to_string())?;
    Ok(text.to_owned())
}

/// A text may start with a dash, as a list does. One that is all a flag is a slip, and must not be filed.
pub fn not_a_flag(text: &str) -> Result<String, String> {
    let is_flag = text.starts_with('-')
        && !text.contains(char::is_whitespace)
        && text.contains(char::is_alphabetic);
    if is_flag {
        return Err("there is no such option, and nothing was noted".into());
    }
    within_limit(text)
}

pub fn reason(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("it is empty; say why".into());
    }
    not_a_flag(text)
}

/// The text of a file, or for `-` of standard input.
pub fn from_file(file: &Path) -> Result<String> {
    let (name, read) = if file == Path::new("-") {
        let input: io::Stdin = invocation::piped_input("the text")?;
        (
            "stdin".into(),
            decode::read_bytes(input, TEXT_BYTES).and_then(|bytes| decode::text(&bytes)),
        )
    } else {
        (file.display().to_string(), decode::read_file(file, TEXT_BYTES))
    };

    let cause = match read {
        Ok(text) if !text.trim().is_empty() => {
            return Ok(text.trim_start_matches('\n').trim_end().to_owned());
        }
        Ok(_) => "it is empty".into(),
        Err(cause) => format!("{cause:#}"),
    };
    Err(Finding::error(Code::Unreadable, format!("cannot read {name}: {cause}"))
        .in_file(name)
        .into())
}
