//! The coding-agent hosts, in one table: where each keeps its hooks, and what it calls its tools.

pub mod answer;
pub mod payload;
pub mod settings;

pub use payload::{Agent, Dialect, Payload, Tool};

pub struct Host {
    /// As `git msd install` takes it.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// Its settings, from the root of a checkout.
    pub file: &'static str,
    /// A variable that moves the user's own folder, that folder from home, and the settings in it.
    pub user_file: (Option<&'static str>, &'static str, &'static str),
    layout: Layout,
    /// The events that the guard hooks, each with the tools that it is for.
    guarded: &'static [(&'static str, Option<&'static str>)],
    /// The events at which an agent starts, and those at which it stops.
    starts: &'static [&'static str],
    stops: &'static [&'static str],
    /// The events that follow a tool call.
    after_tools: &'static [&'static str],
    /// A second, in the unit of its timeouts.
    second: u32,
    /// Its tools that run a shell line, and that write files; in lower case.
    shell_tools: &'static [&'static str],
    edit_tools: &'static [&'static str],
    /// The keys of a tool's input that name a file, and the folder that it runs in.
    path_keys: &'static [&'static str],
    folder_keys: &'static [&'static str],
    /// Whether it can have hooks make and remove its worktrees.
    pub has_worktree_hooks: bool,
    /// What a user has to do before the host runs a project's hook.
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
    /// No hooks: the file is a plugin of ours.
    Plugin,
}

pub const HOSTS: &[Host] = &[
    Host {
        name: "claude",
        aliases: &["claude-code"],
        file: ".claude/settings.json",
        user_file: (Some("CLAUDE_CONFIG_DIR"), ".claude", "settings.json"),
        layout: Layout::Grouped,
        guarded: &[(
            "PreToolUse",
            Some("Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit|EnterWorktree"),
        )],
        starts: &["SessionStart", "SubagentStart"],
        stops: &["Stop", "SubagentStop"],
        after_tools: &["PostToolUse", "PostToolUseFailure"],
        second: 1,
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
        user_file: (Some("CODEX_HOME"), ".codex", "hooks.json"),
        layout: Layout::Grouped,
        guarded: &[("PreToolUse", Some("Bash|apply_patch|Edit|Write"))],
        starts: &["SessionStart", "SubagentStart"],
        stops: &["Stop", "SubagentStop"],
        after_tools: &["PostToolUse"],
        second: 1,
        shell_tools: &["bash", "shell", "exec_command", "shell_command", "local_shell"],
        edit_tools: &["apply_patch"],
        path_keys: &[],
        folder_keys: &["workdir"],
        has_worktree_hooks: false,
        trust: Some("Codex skips a new or changed hook until you trust it in /hooks"),
    },
    Host {
        name: "gemini",
        aliases: &[],
        file: ".gemini/settings.json",
        user_file: (None, ".gemini", "settings.json"),
        layout: Layout::Grouped,
        guarded: &[("BeforeTool", Some("run_shell_command|write_file|replace"))],
        // Text from `SessionStart` goes in front of the first prompt, which a resumed session then drops.
        starts: &["BeforeAgent"],
        stops: &["AfterAgent"],
        after_tools: &["AfterTool"],
        second: 1000,
        shell_tools: &["run_shell_command"],
        edit_tools: &["write_file", "replace"],
        path_keys: &["file_path", "absolute_path"],
        folder_keys: &["dir_path", "directory"],
        has_worktree_hooks: false,
        trust: Some(
            "Gemini runs a project's hooks only in a folder that you trust: trust the one that holds the worktrees",
        ),
    },
    Host {
        name: "cursor",
        aliases: &[],
        file: ".cursor/hooks.json",
        user_file: (None, ".cursor", "hooks.json"),
        layout: Layout::Flat,
        guarded: &[("beforeShellExecution", None), ("preToolUse", Some("Write|Delete"))],
        starts: &["sessionStart"],
        stops: &["stop", "subagentStop"],
        after_tools: &["postToolUse"],
        second: 1,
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
        user_file: (Some("COPILOT_HOME"), ".copilot", "hooks/git-msd.json"),
        layout: Layout::PerShell,
        guarded: &[(
            "preToolUse",
            Some("bash|powershell|create|edit|str_replace_editor|apply_patch"),
        )],
        starts: &["sessionStart", "subagentStart"],
        // This one fires for subagents too.
        stops: &["agentStop"],
        after_tools: &["postToolUse"],
        second: 1,
        shell_tools: &["bash", "powershell", "run_in_terminal"],
        edit_tools: &["create", "edit", "str_replace_editor", "apply_patch", "create_file"],
        path_keys: &["path", "filePath"],
        folder_keys: &[],
        has_worktree_hooks: false,
        trust: Some("Copilot runs a project's hooks only once you trust the primary checkout"),
    },
    Host {
        name: "opencode",
        aliases: &[],
        file: ".opencode/plugins/git-msd.js",
        user_file: (Some("XDG_CONFIG_HOME"), ".config", "opencode/plugins/git-msd.js"),
        layout: Layout::Plugin,
        guarded: &[],
        starts: &[],
        stops: &[],
        after_tools: &[],
        second: 1000,
        shell_tools: &["bash"],
        edit_tools: &["edit", "write", "multiedit", "patch", "apply_patch"],
        path_keys: &["filePath"],
        folder_keys: &["workdir"],
        has_worktree_hooks: false,
        trust: None,
    },
];

impl Host {
    pub fn has_stop_hook(&self) -> bool {
        !self.stops.is_empty()
    }
}

/// The words of one column, over all hosts. Hosts run each other's settings, so a payload cannot
/// be tied to the host whose file called the guard.
fn any_hosts(column: fn(&Host) -> &'static [&'static str]) -> Vec<&'static str> {
    HOSTS.iter().flat_map(column).copied().collect()
}
