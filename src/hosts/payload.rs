//! What a host sends its pre-tool hook. Hosts run each other's settings, so they are told apart
//! by the shape of the payload.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;

use super::any_hosts;
use crate::base::decode;
use crate::base::escape::shell;
use crate::base::limits::PAYLOAD_BYTES;
use crate::finding::{Code, Context, Error, Finding, Result, bail, ensure};

#[derive(Clone)]
pub enum Tool {
    Shell(String),
    Edit(Vec<PathBuf>),
    /// One that only reads, or that is none of ours to judge.
    Other,
}

pub struct Payload {
    /// Where the agent stands.
    pub folder: Option<PathBuf>,
    /// Where this one call runs, if the host says so.
    pub call_folder: Option<PathBuf>,
    pub agent_type: Option<String>,
    pub tool: Tool,
}

/// The first of `keys` that holds a string.
pub fn string<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| object.get(key)?.as_str().filter(|text| !text.is_empty()))
}

/// A hook's standard input as JSON.
pub fn read(input: impl std::io::Read) -> Result<Value> {
    let bytes = decode::read_bytes(input, PAYLOAD_BYTES).map_err(unreadable)?;
    let text = decode::json(&bytes).map_err(unreadable)?;
    serde_json::from_str(&text).map_err(unreadable)
}

/// The string under `key`, without which the payload makes no sense.
pub fn required<'v>(payload: &'v Value, key: &str) -> Result<&'v str> {
    string(payload, &[key]).ok_or_else(|| unreadable(format!("it has no `{key}`")))
}

fn unreadable(cause: impl fmt::Display) -> Error {
    Finding::error(Code::BadPayload, format!("the host's payload cannot be read: {cause:#}"))
        .hint("tell the user; `git msd install HOST` writes the hook's settings")
        .into()
}

impl Payload {
    pub fn parse(payload: &Value) -> Result<Self> {
        let input = match payload.get("tool_input").or(payload.get("toolArgs")) {
            // Copilot sends the arguments as a string of JSON, and a patch as plain text.
            Some(Value::String(text)) => {
                &serde_json::from_str(text).unwrap_or_else(|_| Value::String(text.clone()))
            }
            Some(input) => input,
            None => payload,
        };

        let name = string(payload, &["tool_name", "toolName"]).map(str::to_lowercase);
        Ok(Self {
            folder: string(payload, &["cwd"])
                .or(payload.pointer("/workspace_roots/0").and_then(Value::as_str))
                .map(PathBuf::from),
            call_folder: string(input, &any_hosts(|host| host.folder_keys)).map(PathBuf::from),
            agent_type: string(payload, &["agent_type"]).map(String::from),
            tool: tool(name.as_deref(), input).map_err(unreadable)?,
        })
    }
}

fn tool(name: Option<&str>, input: &Value) -> Result<Tool> {
    let text = string(input, &["command", "cmd", "input", "patch"]).or(input.as_str());
    match name {
        Some(name) if any_hosts(|host| host.edit_tools).contains(&name) => {
            if text == Some("view") {
                return Ok(Tool::Other);
            }
            let patched = crate::shell::patched_paths(text.unwrap_or_default());
            let paths: Vec<_> = string(input, &any_hosts(|host| host.path_keys))
                .into_iter()
                .chain(patched)
                .map(PathBuf::from)
                .collect();
            ensure!(!paths.is_empty(), "the tool {name} names no file");
            Ok(Tool::Edit(paths))
        }
        Some(name) if !any_hosts(|host| host.shell_tools).contains(&name) => Ok(Tool::Other),
        _ => match input.get("command").or(input.get("cmd")) {
            Some(Value::String(line)) => Ok(Tool::Shell(line.clone())),
            Some(Value::Array(words)) => {
                let words: Option<Vec<_>> =
                    words.iter().map(|word| word.as_str().map(shell)).collect();
                Ok(Tool::Shell(
                    words
                        .context("the command is a list of something other than strings")?
                        .join(" "),
                ))
            }
            _ => bail!("it has no command"),
        },
    }
}
