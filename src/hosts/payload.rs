//! What a host sends its hooks. Hosts run each other's settings, so they are told apart
//! by the shape of the payload.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::any_hosts;
use crate::base::decode;
use crate::base::disk::native_path;
use crate::base::escape::shell;
use crate::base::limits::PAYLOAD_BYTES;
use crate::finding::{Code, Context, Error, Finding, Result, bail, ensure};

#[derive(Clone)]
pub enum Tool {
    Shell(String),
    PowerShell(String),
    Edit(Vec<PathBuf>),
    /// An edit of this file or, if there is none, of whichever one the host finds that ends so.
    EditFound(PathBuf),
    /// One that makes or enters a worktree of the host's own.
    Worktree(String),
    /// One that only reads, or that is none of ours to judge.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Also what our own OpenCode plugin sends.
    Claude,
    Codex,
    Copilot,
    Cursor,
    Gemini,
}

/// Who a hook is called for.
pub struct Agent {
    pub dialect: Dialect,
    pub event: Option<String>,
    /// Where it stands. Codex gives a call's own folder instead.
    pub folder: Option<PathBuf>,
    /// Set for a subagent.
    pub id: Option<String>,
    pub kind: Option<String>,
    /// Whether a stop hook has sent it back already.
    pub was_sent_back: bool,
    /// Whether it stops since a person has told it to, or it has failed.
    pub was_interrupted: bool,
    /// The folder that its editor has open.
    pub workspace: Option<PathBuf>,
    session: Option<String>,
}

pub struct Payload {
    pub agent: Agent,
    /// Where this one call runs, if the host says so.
    pub call_folder: Option<PathBuf>,
    pub tool: Tool,
}

impl Dialect {
    /// Two hosts have a tool for each shell. The others use the system's own.
    fn runs_in_powershell(self, tool: Option<&str>) -> bool {
        let names_its_shell = matches!(self, Self::Claude | Self::Copilot) && tool == Some("bash");
        tool == Some("powershell") || cfg!(windows) && !names_its_shell
    }
    pub fn of(payload: &Value) -> Self {
        let has = |key: &str| payload.get(key).is_some();
        let event = string(payload, &["hook_event_name"]).unwrap_or_default();
        if has("workspace_roots") || event == "beforeShellExecution" {
            Self::Cursor
        } else if has("turn_id") {
            Self::Codex
        } else if event == "BeforeTool"
            || has("timestamp") && has("transcript_path") && !event.contains("ToolUse")
        {
            Self::Gemini
        } else if has("toolName") || has("timestamp") {
            Self::Copilot
        } else {
            Self::Claude
        }
    }
}

impl Agent {
    pub fn of(payload: &Value) -> Self {
        let text = |keys| string(payload, keys).map(String::from);
        let first_root = payload.pointer("/workspace_roots/0").and_then(Value::as_str);
        Self {
            dialect: Dialect::of(payload),
            event: text(&["hook_event_name"]),
            folder: string(payload, &["cwd"]).or(first_root).map(native_path),
            id: text(&["agent_id", "agentId", "subagent_id"]),
            kind: text(&["agent_type", "agentType", "subagent_type"]),
            was_interrupted: string(payload, &["status"])
                .is_some_and(|status| status != "completed"),
            workspace: first_root.map(native_path),
            session: text(&["session_id", "sessionId", "conversation_id"]),
            was_sent_back: payload["stop_hook_active"] == true
                || payload["loop_count"].as_u64() > Some(0),
        }
    }

    /// Stands for this agent in this conversation.
    pub fn listener(&self) -> String {
        format!(
            "{} {}",
            self.session.as_deref().unwrap_or_default(),
            self.id.as_deref().unwrap_or_default()
        )
    }

    pub fn is_subagent(&self) -> bool {
        self.id.is_some() || self.kind.is_some()
    }

    /// Whether this is the worktree that Claude Code made for this very subagent.
    pub fn is_isolated_in(&self, root: &Path) -> bool {
        self.id.as_ref().is_some_and(|id| root.ends_with(format!("agent-{id}")))
    }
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
        let agent = Agent::of(payload);
        let tool = match tool(name.as_deref(), input).map_err(unreadable)? {
            Tool::Shell(line) if agent.dialect.runs_in_powershell(name.as_deref()) => {
                Tool::PowerShell(line)
            }
            tool => tool,
        };
        let call_folder = string(input, &any_hosts(|host| host.folder_keys)).map(native_path);
        Ok(Self { agent, call_folder, tool })
    }
}

fn tool(name: Option<&str>, input: &Value) -> Result<Tool> {
    let text = string(input, &["command", "cmd", "input", "patch", "patchText"]).or(input.as_str());
    let path = string(input, &any_hosts(|host| host.path_keys));
    // Gemini drops a leading `@`, after the hook has run.
    let as_gemini = path.map(|path| native_path(path.strip_prefix('@').unwrap_or(path)));

    match name {
        Some("enterworktree") => Ok(Tool::Worktree("EnterWorktree".into())),
        Some("replace") if let Some(path) = as_gemini => Ok(Tool::EditFound(path)),
        Some("write_file") if let Some(path) = as_gemini => Ok(Tool::Edit(vec![path])),
        Some(name) if any_hosts(|host| host.edit_tools).contains(&name) => {
            if text == Some("view") {
                return Ok(Tool::Other);
            }
            let patched = crate::shell::patched_paths(text.unwrap_or_default());
            let paths: Vec<_> = path.into_iter().chain(patched).map(native_path).collect();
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
