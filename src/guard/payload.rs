//! What a host sends its pre-tool hook. Hosts run each other's settings, so they are told apart
//! by the shape of the payload.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::report::escape::shell;
use crate::report::{Code, Finding};

const SHELL_TOOLS: &[&str] = &[
    "bash",
    "shell",
    "powershell",
    "run_shell_command",
    "exec_command",
    "shell_command",
    "local_shell",
    "run_in_terminal",
];
const EDIT_TOOLS: &[&str] = &[
    "edit",
    "write",
    "multiedit",
    "notebookedit",
    "apply_patch",
    "write_file",
    "replace",
    "create",
    "str_replace_editor",
    "strreplace",
    "delete",
    "edit_file",
    "create_file",
];
const PATH_KEYS: &[&str] =
    &["file_path", "notebook_path", "path", "filePath", "absolute_path", "target_file"];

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
    let parse = || {
        Ok(serde_json::from_str(&crate::text::decode(&crate::text::read_bytes(
            input,
            crate::limits::PAYLOAD_BYTES,
        )?)?)?)
    };
    parse().map_err(unreadable)
}

pub fn unreadable(cause: anyhow::Error) -> anyhow::Error {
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
            call_folder: string(input, &["dir_path", "directory", "workdir", "working_directory"])
                .map(PathBuf::from),
            agent_type: string(payload, &["agent_type"]).map(String::from),
            tool: tool(name.as_deref(), input).map_err(unreadable)?,
        })
    }
}

fn tool(name: Option<&str>, input: &Value) -> Result<Tool> {
    let text = string(input, &["command", "cmd", "input", "patch"]).or(input.as_str());
    match name {
        Some(name) if EDIT_TOOLS.contains(&name) => {
            if text == Some("view") {
                return Ok(Tool::Other);
            }
            let patched = crate::shell::patched_paths(text.unwrap_or_default());
            let paths: Vec<_> =
                string(input, PATH_KEYS).into_iter().chain(patched).map(PathBuf::from).collect();
            anyhow::ensure!(!paths.is_empty(), "the tool {name} names no file");
            Ok(Tool::Edit(paths))
        }
        Some(name) if !SHELL_TOOLS.contains(&name) => Ok(Tool::Other),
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
