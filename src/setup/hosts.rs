//! Putting `git-msd guard` into a coding-agent host's settings, beside whatever is there.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Edit;
use crate::limits::SETTINGS_BYTES;
use crate::report::{Code, Finding, Source};
use crate::{disk, text};

// Not `git msd`, which would start git first and nearly double the time.
const GUARD: &str = "git-msd guard";
const CREATE: &str = "git-msd hook worktree-create";
const REMOVE: &str = "git-msd hook worktree-remove";

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

impl Host {
    fn file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/git-msd.json",
        }
    }

    /// Each event, with the entry that goes into its list.
    fn entries(self, worktree_hooks: bool) -> Vec<(&'static str, Value)> {
        let hook = |command: &str, timeout: u32| json!([{"type": "command", "command": command, "timeout": timeout}]);
        let group =
            |matcher: &str, timeout| json!({"matcher": matcher, "hooks": hook(GUARD, timeout)});
        match self {
            Self::Claude => {
                let own = [("WorktreeCreate", CREATE), ("WorktreeRemove", REMOVE)]
                    .into_iter()
                    .filter(|_| worktree_hooks);
                let own = own.map(|(event, command)| (event, json!({"hooks": hook(command, 600)})));
                [("PreToolUse", group("Bash|Edit|Write|MultiEdit|NotebookEdit", 10))]
                    .into_iter()
                    .chain(own)
                    .collect()
            }
            Self::Codex => vec![("PreToolUse", group("Bash|apply_patch|Edit|Write", 10))],
            Self::Gemini => {
                vec![("BeforeTool", group("run_shell_command|write_file|replace", 10_000))]
            }
            Self::Cursor => vec![
                ("beforeShellExecution", json!({"command": GUARD, "timeout": 10})),
                ("preToolUse", json!({"command": GUARD, "matcher": "Write|Delete", "timeout": 10})),
            ],
            Self::Copilot => {
                let matcher = "bash|powershell|create|edit|str_replace_editor|apply_patch";
                vec![(
                    "preToolUse",
                    json!({"type": "command", "matcher": matcher, "bash": GUARD, "powershell": GUARD, "timeoutSec": 10}),
                )]
            }
        }
    }
}

fn is_ours(hook: &Value) -> bool {
    ["command", "bash"]
        .iter()
        .filter_map(|key| hook.get(key)?.as_str())
        .any(|command| [GUARD, CREATE, REMOVE].contains(&command))
}

fn holds_ours(entry: &Value) -> bool {
    is_ours(entry)
        || entry
            .get("hooks")
            .and_then(Value::as_array)
            .is_some_and(|hooks| hooks.iter().any(is_ours))
}

struct Settings {
    name: &'static str,
    text: Option<Vec<u8>>,
    before: Map<String, Value>,
}

impl Settings {
    fn read(root: &Path, host: Host) -> Result<Self> {
        let (name, path) = (host.file(), root.join(host.file()));
        let mut settings = Self { name, text: None, before: Map::new() };
        let Some(file) = disk::unless_absent(std::fs::File::open(path))? else {
            return Ok(settings);
        };
        let bytes =
            text::read_bytes(file, SETTINGS_BYTES).map_err(|cause| settings.refuse(cause, None))?;
        let text = text::decode(&bytes).map_err(|cause| settings.refuse(cause, None))?;
        if !text.trim().is_empty() {
            settings.before = serde_json::from_str(&text)
                .map_err(|error| settings.refuse(&error, Some(error.line())))?;
        }
        Ok(Self { text: Some(bytes), ..settings })
    }

    fn refuse(&self, cause: impl std::fmt::Display, line: Option<usize>) -> Finding {
        Finding::error(Code::Unreadable, format!("cannot merge into {}: {cause}", self.name))
            .at(Source::new(self.name, line))
            .hint(format!("nothing was changed; mend the file, or add the hook `{GUARD}` by hand"))
    }

    /// Settings that are the same keep their bytes.
    fn edit(self, root: &Path, after: Map<String, Value>) -> Edit {
        let content = if after == self.before {
            self.text
        } else {
            Some(format!("{:#}\n", Value::Object(after)).into())
        };
        Edit { content, ..Edit::remove(root.join(self.name)) }
    }
}

pub fn install(root: &Path, host: Host, worktree_hooks: bool) -> Result<Edit> {
    let settings = Settings::read(root, host)?;
    let mut after = settings.before.clone();
    if matches!(host, Host::Cursor | Host::Copilot) {
        after.entry("version").or_insert(json!(1));
    }
    let events = after
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()
        .ok_or_else(|| settings.refuse("`hooks` is no object", None))?;
    for (event, entry) in host.entries(worktree_hooks) {
        let list = events.entry(event).or_insert(json!([])).as_array_mut();
        let list =
            list.ok_or_else(|| settings.refuse(format!("`hooks.{event}` is no list"), None))?;
        if list.iter().any(|own| {
            holds_ours(own)
                && own.get("matcher").is_none_or(|matcher| Some(matcher) == entry.get("matcher"))
        }) {
            continue;
        }
        if event == "WorktreeCreate" && !list.is_empty() {
            let finding = Finding::error(
                Code::Exists,
                "another WorktreeCreate hook is installed, and two would each make a worktree",
            );
            return Err(finding.in_file(settings.name).hint("leave out --worktree-hooks").into());
        }
        list.push(entry);
    }
    Ok(settings.edit(root, after))
}

/// Takes out our hooks, and whatever was there only to hold them.
pub fn uninstall(root: &Path, host: Host) -> Result<Edit> {
    let settings = Settings::read(root, host)?;
    let mut after = settings.before.clone();
    let Some(events) = after.get_mut("hooks").and_then(Value::as_object_mut) else {
        return Ok(settings.edit(root, after));
    };
    let count = events.len();
    events.retain(|_, list| {
        let Some(list) = list.as_array_mut().filter(|list| list.iter().any(holds_ours)) else {
            return true;
        };
        list.retain_mut(|entry| match entry.get_mut("hooks").and_then(Value::as_array_mut) {
            Some(hooks) if hooks.iter().any(is_ours) => {
                hooks.retain(|hook| !is_ours(hook));
                !hooks.is_empty()
            }
            _ => !is_ours(entry),
        });
        !list.is_empty()
    });
    if events.is_empty() && count > 0 {
        after.shift_remove("hooks");
        if after.keys().all(|key| key == "version") && !root.join(settings.name).is_symlink() {
            return Ok(Edit::remove(root.join(settings.name)));
        }
    }
    Ok(settings.edit(root, after))
}
