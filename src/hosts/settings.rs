//! Putting `git-msd guard` into a coding-agent host's settings, beside whatever is there.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Host, Layout};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::{decode, disk};
use crate::finding::{Code, Finding, Result, Source};

// Not `git msd`, which would start git first and nearly double the time.
const GUARD: &str = "git-msd guard";
const CREATE: &str = "git-msd hook worktree-create";
const REMOVE: &str = "git-msd hook worktree-remove";

/// Making a worktree may run the project's set-up.
const WORKTREE_HOOK_SECONDS: u32 = 600;

/// What a host's settings file should hold; `None` if it should not exist.
pub type Content = Option<Vec<u8>>;

/// Each event, with the entry that goes into its list.
fn entries(host: &Host, worktree_hooks: bool) -> Vec<(&'static str, Value)> {
    let mut entries: Vec<_> =
        host.events.iter().map(|&(event, matcher)| (event, guard_entry(host, matcher))).collect();
    if worktree_hooks && host.has_worktree_hooks {
        for (event, command) in [("WorktreeCreate", CREATE), ("WorktreeRemove", REMOVE)] {
            entries.push((event, json!({"hooks": [hook(command, WORKTREE_HOOK_SECONDS)]})));
        }
    }
    entries
}

fn guard_entry(host: &Host, matcher: Option<&str>) -> Value {
    let timeout = host.timeout;
    match (host.layout, matcher) {
        (Layout::Grouped, _) => json!({"matcher": matcher, "hooks": [hook(GUARD, timeout)]}),
        (Layout::Flat, None) => json!({"command": GUARD, "timeout": timeout}),
        (Layout::Flat, Some(_)) => {
            json!({"command": GUARD, "matcher": matcher, "timeout": timeout})
        }
        (Layout::PerShell, _) => {
            json!({"type": "command", "matcher": matcher, "bash": GUARD, "powershell": GUARD, "timeoutSec": timeout})
        }
    }
}

fn hook(command: &str, timeout: u32) -> Value {
    json!({"type": "command", "command": command, "timeout": timeout})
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
    fn read(root: &Path, host: &Host) -> Result<Self> {
        let name = host.file;
        let path = root.join(host.file);
        let mut settings = Self { name, text: None, before: Map::new() };
        let Some(file) = disk::unless_absent(std::fs::File::open(path))? else {
            return Ok(settings);
        };

        let bytes = decode::read_bytes(file, SETTINGS_BYTES)
            .map_err(|cause| settings.refuse(cause, None))?;
        let text = decode::text(&bytes).map_err(|cause| settings.refuse(cause, None))?;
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
    fn content(self, after: Map<String, Value>) -> Content {
        if after == self.before {
            return self.text;
        }
        Some(format!("{:#}\n", Value::Object(after)).into())
    }
}

pub fn install(root: &Path, host: &Host, worktree_hooks: bool) -> Result<Content> {
    let settings = Settings::read(root, host)?;
    let mut after = settings.before.clone();
    if host.layout != Layout::Grouped {
        after.entry("version").or_insert(json!(1));
    }

    let events = after
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()
        .ok_or_else(|| settings.refuse("`hooks` is no object", None))?;
    for (event, entry) in entries(host, worktree_hooks) {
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

    Ok(settings.content(after))
}

/// Takes out our hooks, and whatever was there only to hold them.
pub fn uninstall(root: &Path, host: &Host) -> Result<Content> {
    let settings = Settings::read(root, host)?;
    let mut after = settings.before.clone();
    let Some(events) = after.get_mut("hooks").and_then(Value::as_object_mut) else {
        return Ok(settings.content(after));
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
            return Ok(None);
        }
    }
    Ok(settings.content(after))
}
