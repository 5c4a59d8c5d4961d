//! The coding-agent hosts, in one table: where each keeps its hooks, and what it calls its tools.

pub mod payload;
pub mod settings;

pub use payload::{Payload, Tool};

pub struct Host {
    /// As `git msd install` takes it.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// Its settings, from the root of a checkout.
    pub file: &'static str,
    layout: Layout,
    /// The events that the guard hooks, each with the tools that it is for.
    events: &'static [(&'static str, Option<&'static str>)],
    /// Ten seconds, in the host's own unit.
    timeout: u32,
    /// Its tools that run a shell line, and that write files; in lower case.
    shell_tools: &'static [&'static str],
    edit_tools: &'static [&'static str],
    /// The keys of a tool's input that name a file, and the folder that it runs in.
    path_keys: &'static [&'static str],
    folder_keys: &'static [&'static str],
    /// Whether it can have hooks make and remove its worktrees.
    pub has_worktree_hooks: bool,
    /// What a user has to do before the host runs a new hook.
    pub trust: Option<&'static str>,
}

/// How a host's settings spell one hook.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// A matcher with a list of hooks.
    Grouped,
    /// A flat entry with a `command`.
    Flat,
    /// A flat entry with a line for each shell.
    PerShell,
}

pub const HOSTS: &[Host] = &[
    Host {
        name: "claude",
        aliases: &["claude-code"],
        file: ".claude/settings.json",
        layout: Layout::Grouped,
        events: &[("PreToolUse", Some("Bash|Edit|Write|MultiEdit|NotebookEdit"))],
        timeout: 10,
        shell_tools: &["bash", "powershell"],
        edit_tools: &["edit", "write", "multiedit", "notebookedit"],
        path_keys: &["file_path", "notebook_path"],
        folder_keys: &[],
        has_worktree_hooks: true,
        trust: None,
    },
    Host {
        name: "codex",
        aliases: &[],
        file: ".codex/hooks.json",
        layout: Layout::Grouped,
        events: &[("PreToolUse", Some("Bash|apply_patch|Edit|Write"))],
        timeout: 10,
        shell_tools: &["bash", "shell", "exec_command", "shell_command", "local_shell"],
        edit_tools: &["apply_patch"],
        path_keys: &[],
        folder_keys: &["workdir"],
        has_worktree_hooks: false,
        trust: Some("Codex skips a new hook until you trust it in /hooks"),
    },
    Host {
        name: "gemini",
        aliases: &[],
        file: ".gemini/settings.json",
        layout: Layout::Grouped,
        events: &[("BeforeTool", Some("run_shell_command|write_file|replace"))],
        timeout: 10_000,
        shell_tools: &["run_shell_command"],
        edit_tools: &["write_file", "replace"],
        path_keys: &["file_path", "absolute_path"],
        folder_keys: &["dir_path", "directory"],
        has_worktree_hooks: false,
        trust: None,
    },
    Host {
        name: "cursor",
        aliases: &[],
        file: ".cursor/hooks.json",
        layout: Layout::Flat,
        events: &[("beforeShellExecution", None), ("preToolUse", Some("Write|Delete"))],
        timeout: 10,
        shell_tools: &["shell"],
        edit_tools: &["write", "strreplace", "delete", "edit_file"],
        path_keys: &["path", "target_file"],
        folder_keys: &["working_directory"],
        has_worktree_hooks: false,
        trust: None,
    },
    Host {
        name: "copilot",
        aliases: &[],
        file: ".github/hooks/git-msd.json",
        layout: Layout::PerShell,
        events: &[(
            "preToolUse",
            Some("bash|powershell|create|edit|str_replace_editor|apply_patch"),
        )],
        timeout: 10,
        shell_tools: &["bash", "powershell", "run_in_terminal"],
        edit_tools: &["create", "edit", "str_replace_editor", "apply_patch", "create_file"],
        path_keys: &["path", "filePath"],
        folder_keys: &[],
        has_worktree_hooks: false,
        trust: None,
    },
];

/// The words of one column, over all hosts. Hosts run each other's settings, so a payload cannot
/// be tied to the host whose file called the guard.
fn any_hosts(column: fn(&Host) -> &'static [&'static str]) -> Vec<&'static str> {
    HOSTS.iter().flat_map(column).copied().collect()
}
