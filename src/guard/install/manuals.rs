//! The man pages and the shells' completion, generated from the command line's own description.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap_complete::Shell;

use crate::finding::Result;

/// The commands whose operands are worktrees.
const TAKE_NAMES: &[&str] = &[
    "adopt", "diff", "land", "log", "path", "publish", "queue", "reap", "repair", "revert",
    "review", "run", "sync",
];
const LIST_NAMES: &str = "git-msd path --list 2>/dev/null";

/// Offers the worktrees where an operand may come. A name is quoted, and never expanded.
const BASH_NAMES: &str = r#"
_git_msd_all() {
    _git_msd_words "$@"
    [[ " @COMMANDS@ " == *" ${COMP_WORDS[1]} "* && $COMP_CWORD -gt 1 && $2 != -* || $3 == --on ]] || return 0
    [[ " @VALUED@ " != *" $3 "* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
    local name
    COMPREPLY=()
    while IFS= read -r name; do
        if [[ $name == "$2"* ]]; then COMPREPLY+=("$(printf %q "$name")"); fi
    done < <(@LIST@)
}
complete -F _git_msd_all -o bashdefault -o default git-msd
"#;

/// git's bash completion calls `_git_msd` with nothing, and counts `git msd` as two words.
const BASH_SHIM: &str = r#"
_git_msd() {
    local skip="${__git_cmd_idx:-1}"
    local COMP_WORDS=(git-msd "${COMP_WORDS[@]:skip+1}") COMP_CWORD=$((COMP_CWORD - skip))
    _git_msd_all git-msd "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD-1]}"
    # git completes with `-o nospace`.
    if [[ ${#COMPREPLY[@]} -eq 1 && ! -d ${COMPREPLY[0]} ]]; then COMPREPLY[0]+=' '; fi
}
"#;

/// Not every fish hands `git msd` on to the completion of `git-msd`.
const FISH_SHIM: &str = r#"function __git_msd_complete
    set -l words (commandline -opc)
    set -e words[1..(contains -i msd $words)]
    complete -C "git-msd $words "(commandline -ct)
end
complete -c git -f -n '__fish_seen_subcommand_from msd' -a '(__git_msd_complete)'
"#;

/// Paths with their content.
type Manuals = Vec<(PathBuf, Vec<u8>)>;

pub fn man_pages(command: &clap::Command, share: &Path) -> Result<Manuals> {
    let mut top = command.clone().disable_help_subcommand(true);
    top.build();

    let mut pages = Vec::new();
    let mut pending = vec![&top];
    while let Some(command) = pending.pop() {
        let man = clap_mangen::Man::new(command.clone()).manual("Git Manual");
        let mut page = Vec::new();
        man.render(&mut page)?;
        pages.push((share.join("man/man1").join(man.get_filename()), page));
        pending.extend(command.get_subcommands());
    }

    pages.sort();
    Ok(pages)
}

pub fn zsh_folder(share: &Path) -> PathBuf {
    share.join("zsh/site-functions")
}

pub fn completions(command: &clap::Command, share: &Path) -> Manuals {
    // clap_complete's bash script loses its subcommands under a name that has a hyphen.
    let bash =
        script(command, Shell::Bash, "git_msd_words").replace(" git_msd_words\n", " git-msd\n");
    // zsh's own completion of git lists an extension with this description.
    let description = "\n#description keep worktrees safe and past decisions in force\n";
    let zsh = script(&with_names_marked(command), Shell::Zsh, "git-msd")
        .replacen('\n', description, 1)
        .replace(":_users'", &format!(":{{compadd -- ${{(f)\"$({LIST_NAMES})\"}}}}'"));
    let fish_names = format!(
        "complete -c git-msd -n '__fish_seen_subcommand_from {}' -f -a '({LIST_NAMES})'\n",
        TAKE_NAMES.join(" ")
    );

    let files = [
        (
            share.join("bash-completion/completions/git-msd"),
            bash + &bash_names(command) + BASH_SHIM,
        ),
        (zsh_folder(share).join("_git-msd"), zsh),
        (share.join("fish/vendor_conf.d/git-msd.fish"), FISH_SHIM.to_owned()),
        (
            share.join("fish/vendor_completions.d/git-msd.fish"),
            script(command, Shell::Fish, "git-msd") + &fish_names,
        ),
    ];
    files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect()
}

fn bash_names(command: &clap::Command) -> String {
    let mut built = command.clone();
    built.build();
    let args = built.get_subcommands().flat_map(clap::Command::get_arguments);
    let valued = args.filter(|arg| arg.get_action().takes_values()).filter_map(clap::Arg::get_long);
    let valued: BTreeSet<_> =
        valued.filter(|long| *long != "on").map(|long| format!("--{long}")).collect();

    BASH_NAMES
        .replace("@COMMANDS@", &TAKE_NAMES.join(" "))
        .replace("@VALUED@", &Vec::from_iter(valued).join(" "))
        .replace("@LIST@", LIST_NAMES)
}

/// clap has no hint for "what a command prints", so that for users marks the places.
fn with_names_marked(command: &clap::Command) -> clap::Command {
    let mut built = command.clone();
    built.build();
    let mark = |arg: clap::Arg| {
        let is_operand = arg.is_positional() && !arg.is_last_set();
        if is_operand { arg.value_hint(clap::ValueHint::Username) } else { arg }
    };
    TAKE_NAMES
        .iter()
        .fold(built, |all, name| all.mut_subcommand(name, |command| command.mut_args(mark)))
}

fn script(command: &clap::Command, shell: Shell, name: &str) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command.clone(), name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
