//! Putting our hooks into a coding-agent host's settings, beside whatever is there.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Host, Layout};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::{decode, disk};
use crate::finding::{Code, Finding, Result, Source};

const PLUGIN: &str = include_str!("opencode.js");

/// What a host's settings file should hold; `None` if it should not exist.
pub type Content = Option<Vec<u8>>;

/// The hooks that are installed only when asked for. Once there, they stay.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub worktree_hooks: bool,
    pub stop_hook: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Hook {
    Guard,
    Start,
    AfterTool,
    Stop,
    WorktreeCreate,
    WorktreeRemove,
    WorktreeIdle,
}

impl Hook {
    const ALL: [Self; 7] = [
        Self::Guard,
        Self::Start,
        Self::AfterTool,
        Self::Stop,
        Self::WorktreeCreate,
        Self::WorktreeRemove,
        Self::WorktreeIdle,
    ];

    /// The bare command, which is the whole line that the first release wrote. Not `git msd`, which
    /// would start git first and nearly double the time.
    fn command(self) -> &'static str {
        match self {
            Self::Guard => "git-msd guard",
            Self::Start => "git-msd hook agent-start",
            Self::AfterTool => "git-msd hook after-tool",
            Self::Stop => "git-msd hook agent-stop",
            Self::WorktreeCreate => "git-msd hook worktree-create",
            Self::WorktreeRemove => "git-msd hook worktree-remove",
            Self::WorktreeIdle => "git-msd hook worktree-idle",
        }
    }

    /// Hosts deny only on 2, and some block everything when a program is not found.
    fn exit_on_failure(self) -> Option<u8> {
        match self {
            Self::Guard => Some(2),
            Self::Start | Self::AfterTool | Self::Stop | Self::WorktreeIdle => Some(0),
            Self::WorktreeCreate | Self::WorktreeRemove => None,
        }
    }

    /// For a host that has one line for both `sh` and PowerShell. To `sh` the backticks hold a
    /// comment, and `#>` starts another; to PowerShell, all from `<#` to `#>` is one.
    fn line(self) -> String {
        let (sh, powershell) = (self.sh_line(), self.powershell_line());
        match self.exit_on_failure() {
            Some(_) => format!("echo `# <#` >/dev/null; {sh}; exit #> >$null; {powershell}"),
            None => sh,
        }
    }

    fn sh_line(self) -> String {
        let command = self.command();
        self.exit_on_failure().map_or(command.into(), |code| {
            format!("command -v git-msd >/dev/null || exit 0; {command} || exit {code}")
        })
    }

    fn powershell_line(self) -> String {
        let command = self.command();
        let code = self.exit_on_failure().unwrap_or(1);
        format!(
            "if (-not (Get-Command git-msd -ErrorAction Ignore)) {{ exit 0 }}; {command}; if ($LASTEXITCODE) {{ exit {code} }}"
        )
    }

    /// Making or removing a worktree may run the project's commands.
    fn seconds(self) -> u32 {
        match self {
            Self::Guard | Self::Start | Self::AfterTool => 10,
            Self::Stop => 60,
            Self::WorktreeCreate | Self::WorktreeRemove | Self::WorktreeIdle => 600,
        }
    }

    fn entry(self, host: &Host, matcher: Option<&str>) -> Value {
        let line = self.line();
        let timeout = self.seconds() * host.second;
        let mut entry = match host.layout {
            Layout::Flat => json!({"command": line, "timeout": timeout}),
            Layout::PerShell => {
                json!({"type": "command", "bash": self.sh_line(), "powershell": self.powershell_line(), "timeoutSec": timeout})
            }
            _ => json!({"hooks": [{"type": "command", "command": line, "timeout": timeout}]}),
        };
        if let Some(matcher) = matcher {
            entry["matcher"] = matcher.into();
        }
        entry
    }

    fn is(self, hook: &Value) -> bool {
        let mut lines = ["command", "bash"].into_iter().filter_map(|key| hook.get(key)?.as_str());
        lines.any(|line| line == self.command() || line == self.sh_line() || line == self.line())
    }

    fn is_in(self, entry: &Value) -> bool {
        let group = entry.get("hooks").and_then(Value::as_array);
        self.is(entry) || group.is_some_and(|hooks| hooks.iter().any(|hook| self.is(hook)))
    }

    /// Takes it out of an event's list, with any group that held nothing else.
    fn remove_from(self, list: &mut Vec<Value>) {
        list.retain_mut(|entry| match entry.get_mut("hooks").and_then(Value::as_array_mut) {
            Some(hooks) if hooks.iter().any(|hook| self.is(hook)) => {
                hooks.retain(|hook| !self.is(hook));
                !hooks.is_empty()
            }
            _ => !self.is(entry),
        });
    }
}

/// Each event, with a hook for it and the tools that that is for.
fn wanted(host: &Host, extras: Extras) -> Vec<(&'static str, Hook, Option<&'static str>)> {
    let mut hooks: Vec<_> =
        host.guarded.iter().map(|&(event, tools)| (event, Hook::Guard, tools)).collect();
    hooks.extend(host.starts.iter().map(|&event| (event, Hook::Start, None)));
    hooks.extend(host.after_tools.iter().map(|&event| (event, Hook::AfterTool, None)));
    if extras.stop_hook {
        hooks.extend(host.stops.iter().map(|&event| (event, Hook::Stop, None)));
    }
    if extras.worktree_hooks && host.has_worktree_hooks {
        hooks.push(("WorktreeCreate", Hook::WorktreeCreate, None));
        hooks.push(("WorktreeRemove", Hook::WorktreeRemove, None));
        // Claude Code sends no WorktreeRemove for a subagent.
        hooks.push(("SubagentStop", Hook::WorktreeIdle, None));
    }
    hooks
}

struct Settings<'n> {
    name: &'n str,
    text: Option<Vec<u8>>,
    before: Map<String, Value>,
}

impl<'n> Settings<'n> {
    fn read(path: &Path, name: &'n str) -> Result<Self> {
        let mut settings = Self { name, text: None, before: Map::new() };
        let Some(file) = disk::unless_absent(std::fs::File::open(path))? else {
            return Ok(settings);
        };

        let bytes = decode::read_bytes(file, SETTINGS_BYTES)
            .map_err(|cause| settings.refuse(cause, None))?;
        let text = decode::text(&bytes).map_err(|cause| settings.refuse(cause, None))?;
        if !text.trim().is_empty() {
            settings.before =
                serde_json::from_str(&text).map_err(|error| settings.unparsed(&text, &error))?;
        }
        Ok(Self { text: Some(bytes), ..settings })
    }

    fn unparsed(&self, text: &str, error: &serde_json::Error) -> Finding {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        if !rest.starts_with("//") && !rest.starts_with("/*") {
            return self.refuse(error, Some(error.line()));
        }
        self.refuse("it has a comment, which would be lost", Some(error.line()))
            .hint("nothing was changed; take the comments out, install, and put them back")
    }

    fn refuse(&self, cause: impl std::fmt::Display, line: Option<usize>) -> Finding {
        Finding::error(Code::Unreadable, format!("cannot merge into {}: {cause}", self.name))
            .at(Source::new(self.name, line))
            .hint(format!(
                "nothing was changed; mend the file, or add the hook `{}` by hand",
                Hook::Guard.sh_line()
            ))
    }

    fn has(&self, hook: Hook) -> bool {
        let events = self.before.get("hooks").and_then(Value::as_object).into_iter().flatten();
        events.filter_map(|(_, list)| list.as_array()).flatten().any(|entry| hook.is_in(entry))
    }

    /// Settings that are the same keep their bytes.
    fn content(self, after: Map<String, Value>) -> Content {
        if after == self.before {
            return self.text;
        }
        Some(format!("{:#}\n", Value::Object(after)).into())
    }
}

/// Whether the file calls the guard, in our words or in any others.
pub fn has_guard(path: &Path) -> bool {
    let text = decode::read_file(path, SETTINGS_BYTES).unwrap_or_default();
    text.contains("msd guard") || is_our_plugin(&text)
}

fn is_our_plugin(text: &str) -> bool {
    text.lines().next() == PLUGIN.lines().next()
}

/// What the plugin's file holds, if it is there; a refusal if that is someone else's.
fn read_plugin(path: &Path, name: &str) -> Result<Option<String>> {
    if !disk::exists(path) {
        return Ok(None);
    }
    let text = decode::read_file(path, SETTINGS_BYTES)?;
    if !is_our_plugin(&text) {
        let finding = Finding::error(Code::Exists, format!("{name} was not written by git msd"));
        return Err(finding.in_file(name).hint("move it away first").into());
    }
    Ok(Some(text))
}

/// `name` is what a message calls the file at `path`. Lines of an earlier release are replaced.
pub fn install(path: &Path, name: &str, host: &Host, mut extras: Extras) -> Result<Content> {
    if host.layout == Layout::Plugin {
        return read_plugin(path, name).map(|_| Some(PLUGIN.into()));
    }

    let settings = Settings::read(path, name)?;
    extras.worktree_hooks |= settings.has(Hook::WorktreeCreate);
    extras.stop_hook |= settings.has(Hook::Stop);
    let mut after = settings.before.clone();
    if host.layout != Layout::Grouped {
        after.entry("version").or_insert(json!(1));
    }

    let events = after.entry("hooks").or_insert(json!({})).as_object_mut();
    let events = events.ok_or_else(|| settings.refuse("`hooks` is no object", None))?;
    // An earlier release may have had it at another event.
    events.retain(|event, list| {
        let Some(list) = list
            .as_array_mut()
            .filter(|list| !list.is_empty() && !host.starts.contains(&event.as_str()))
        else {
            return true;
        };
        Hook::Start.remove_from(list);
        !list.is_empty()
    });

    for (event, hook, tools) in wanted(host, extras) {
        let list = events.entry(event).or_insert(json!([])).as_array_mut();
        let list =
            list.ok_or_else(|| settings.refuse(format!("`hooks.{event}` is no list"), None))?;
        let entry = hook.entry(host, tools);
        if list.contains(&entry) {
            continue;
        }

        hook.remove_from(list);
        if hook == Hook::WorktreeCreate && !list.is_empty() {
            let message =
                "another WorktreeCreate hook is installed, and two would each make a worktree";
            let finding = Finding::error(Code::Exists, message).in_file(name);
            return Err(finding.hint("leave out --worktree-hooks").into());
        }
        list.push(entry);
    }
    Ok(settings.content(after))
}

/// Takes out our hooks, and whatever was there only to hold them.
pub fn uninstall(path: &Path, name: &str, host: &Host) -> Result<Content> {
    if host.layout == Layout::Plugin {
        return read_plugin(path, name).map(|_| None);
    }

    let settings = Settings::read(path, name)?;
    let mut after = settings.before.clone();
    let Some(events) = after.get_mut("hooks").and_then(Value::as_object_mut) else {
        return Ok(settings.content(after));
    };

    let count = events.len();
    events.retain(|_, list| {
        let Some(list) = list.as_array_mut().filter(|list| !list.is_empty()) else { return true };
        Hook::ALL.iter().for_each(|hook| hook.remove_from(list));
        !list.is_empty()
    });

    if events.is_empty() && count > 0 {
        after.shift_remove("hooks");
        if after.keys().all(|key| key == "version") && !path.is_symlink() {
            return Ok(None);
        }
    }
    Ok(settings.content(after))
}
