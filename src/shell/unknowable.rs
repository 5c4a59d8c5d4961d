//! Programs and code that are known only when the line runs. Like a script in a file they need
//! nothing, unless there is a sign that they are git.

use rable::ast::NodeKind;

use super::word::Word;

/// What a variable that holds git is called.
const NAMES_FOR_GIT: &[&str] = &["git", "vcs", "scm"];

/// Subcommands that no other everyday tool has.
const ONLY_GITS: &[&str] = &[
    "checkout",
    "cherry-pick",
    "filter-branch",
    "rebase",
    "reflog",
    "stash",
    "symbolic-ref",
    "update-ref",
    "worktree",
];
/// Subcommands that other programs have too, each with the arguments that show git is meant.
const SHARED_WITH_OTHERS: &[(&str, &[&str])] = &[
    ("reset", &["--hard", "--soft", "--keep", "--merge", "HEAD~", "HEAD^", "origin/"]),
    ("clean", &["-f", "-df", "-xf", "-xdf", "-dxf"]),
    ("push", &["origin", "--force-with-lease", "HEAD"]),
    ("pull", &["origin", "--rebase"]),
    ("merge", &["--ff-only", "--no-ff", "origin/"]),
    ("commit", &["--amend", "--no-verify"]),
    ("branch", &["-D", "-f"]),
];

const ENVIRONMENT_VERBS: &[&str] = &[
    "activate",
    "completion",
    "completions",
    "export",
    "hook",
    "init",
    "shell-hook",
    "print-dev-env",
];
const ENVIRONMENT_PROGRAMS: &[&str] = &[
    "ssh-agent",
    "dircolors",
    "lesspipe",
    "keychain",
    "dbus-launch",
    "luarocks",
    "zoxide",
    "path_helper",
];

/// Whether the last part of a path, as it was typed, has the word: `$GIT_BIN`, or `$(which git)`.
pub fn mentions_git(written: &str) -> bool {
    let is_lookup = written.contains("which git") || written.contains("-v git");
    let last = written.rsplit('/').next().unwrap_or_default();
    let is_call = last.contains("(git ") || last.contains("`git ");
    is_lookup
        || !is_call
            && last
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| NAMES_FOR_GIT.iter().any(|name| word.eq_ignore_ascii_case(name)))
}

/// Whether a subcommand and its arguments could only be git's.
pub fn reads_like_git(words: &[Word]) -> bool {
    let Some((verb, args)) = words.split_first() else { return false };
    let gives_away =
        |signs: &[&str]| args.iter().any(|arg| signs.iter().any(|sign| arg.text.starts_with(sign)));
    ONLY_GITS.contains(&verb.text.as_str())
        || SHARED_WITH_OTHERS.iter().any(|(name, signs)| *name == verb.text && gives_away(signs))
}

/// Whether the part is a substitution such as `$(pyenv init -)` or `<(direnv hook bash)`.
pub fn prints_environment(part: &NodeKind) -> bool {
    let (NodeKind::CommandSubstitution { command, .. }
    | NodeKind::ProcessSubstitution { command, .. }) = part
    else {
        return false;
    };
    let mut first = &**command;
    let words = loop {
        first = match &first.kind {
            NodeKind::Command { words, .. } => break words,
            NodeKind::List { items } if !items.is_empty() => &items[0].command,
            NodeKind::Pipeline { commands, .. } if !commands.is_empty() => &commands[0],
            _ => return false,
        };
    };

    let words: Vec<_> = words
        .iter()
        .filter_map(
            |word| if let NodeKind::Word { value, .. } = &word.kind { Some(value) } else { None },
        )
        .map(|word| word.trim_matches(['"', '\'']).rsplit('/').next().unwrap_or_default())
        .collect();
    let loads = |word: &&str| {
        word.ends_with("env")
            || word.contains("local::lib")
            || ENVIRONMENT_VERBS.contains(word)
            || ENVIRONMENT_PROGRAMS.contains(word)
    };
    !matches!(words.first(), Some(&("echo" | "printf" | "cat" | "curl" | "wget")))
        && words.iter().any(loads)
        && !words.iter().any(|word| mentions_git(word))
}
