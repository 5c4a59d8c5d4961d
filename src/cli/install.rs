//! `git msd install`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Context, Output, context, init};
use crate::capability::Capability;
use crate::report::{Code, Finding};
use crate::setup::hosts::{self, Host};
use crate::setup::{Edit, git_hooks};

/// git's bash completion calls `_git_msd` with nothing, and counts `git msd` as two words.
const BASH_SHIM: &str = r#"
_git_msd() {
    local skip="${__git_cmd_idx:-1}"
    local COMP_WORDS=(git-msd "${COMP_WORDS[@]:skip+1}") COMP_CWORD=$((COMP_CWORD - skip))
    _git_msd_words git-msd "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD-1]}"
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

/// Install man pages, shell completion, a host's guard hook, or git hooks
///
/// It can be run twice. Host settings are merged into, and no hook of another tool is displaced.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd install\n  git msd install claude --worktree-hooks")]
pub struct Args {
    /// What to install
    #[arg(value_enum, value_name = "WHAT", ignore_case = true, default_values = ["man", "completion"])]
    targets: Vec<Target>,
    /// With claude: also make and remove its worktrees, at your HEAD and safely
    #[arg(long)]
    worktree_hooks: bool,
    /// Put man pages and completion under DIR/share [default: beside the binary, and your own folders]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Take out what was installed, and nothing else
    #[arg(long)]
    undo: bool,
    /// Say what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    Man,
    Completion,
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
    GitHooks,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        if self.worktree_hooks && !self.targets.contains(&Target::Claude) {
            return Err(Finding::error(Code::Usage, "--worktree-hooks goes with claude")
                .hint("`git msd install claude --worktree-hooks`")
                .into());
        }
        let (mut edits, mut refusals, mut advice) = (Vec::new(), Vec::new(), String::new());
        for target in &self.targets {
            match target {
                Target::Man => {
                    edits.extend(self.man_pages(&self.share(context)?.join("man/man1"))?)
                }
                Target::Completion => edits.extend(self.completions(context, &mut advice)?),
                Target::Claude => edits.push(self.host(context, Host::Claude)?),
                Target::Codex => edits.push(self.host(context, Host::Codex)?),
                Target::Gemini => edits.push(self.host(context, Host::Gemini)?),
                Target::Cursor => edits.push(self.host(context, Host::Cursor)?),
                Target::Copilot => edits.push(self.host(context, Host::Copilot)?),
                Target::GitHooks => {
                    let session = context.session()?;
                    if !self.dry_run {
                        session.caller()?.require(Capability::Config)?;
                    }
                    let (own, refused) = git_hooks::plan(&session.repo, self.undo);
                    edits.extend(own);
                    refusals = refused;
                }
            }
        }
        if self.targets.contains(&Target::Codex) {
            advice += "Codex skips a new hook until you trust it in /hooks\n";
        }
        let commentary = if self.undo { String::new() } else { advice };
        Ok(Output { findings: refusals, commentary, ..init::apply(context, &edits, self.dry_run)? })
    }

    fn host(&self, context: &Context, host: Host) -> Result<Edit> {
        let root = context.for_writing(Capability::Config, self.dry_run)?.root;
        if self.undo {
            hosts::uninstall(&root, host)
        } else {
            hosts::install(&root, host, self.worktree_hooks)
        }
    }

    /// `man` looks in `<prefix>/share/man` for each `<prefix>/bin` on the PATH.
    fn share(&self, context: &Context) -> Result<PathBuf> {
        let binary = std::env::current_exe().context("cannot find this program's own path")?;
        let prefix = self.prefix.as_ref().map(|prefix| context.around.real_path(prefix));
        Ok(prefix
            .or_else(|| Some(binary.parent()?.parent()?.to_owned()))
            .context("give a --prefix")?
            .join("share"))
    }

    fn completions(&self, context: &Context, advice: &mut String) -> Result<Vec<Edit>> {
        let own = || {
            context::variable("XDG_DATA_HOME")
                .map(PathBuf::from)
                .or_else(|| Some(context.around.home.as_ref()?.join(".local/share")))
        };
        let share =
            own().filter(|_| self.prefix.is_none()).map_or_else(|| self.share(context), Ok)?;
        let zsh = share.join("zsh/site-functions");
        *advice += &format!(
            "zsh needs `fpath+=({})` before compinit\n",
            crate::report::escape::shell(zsh.display())
        );
        let script = |shell, name| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
            String::from_utf8_lossy(&script).into_owned()
        };
        // clap_complete's bash script loses its subcommands under a name that has a hyphen.
        let bash = script(Shell::Bash, "git_msd_words").replace(" git_msd_words\n", " git-msd\n");
        let files = [
            (share.join("bash-completion/completions/git-msd"), bash + BASH_SHIM),
            (
                zsh.join("_git-msd"),
                script(Shell::Zsh, "git-msd").replacen(
                    '\n',
                    "\n#description keep worktrees safe and past decisions in force\n",
                    1,
                ),
            ),
            (share.join("fish/vendor_conf.d/git-msd.fish"), FISH_SHIM.to_owned()),
            (share.join("fish/vendor_completions.d/git-msd.fish"), script(Shell::Fish, "git-msd")),
        ];
        Ok(files.into_iter().map(|(path, text)| self.file(path, text.into())).collect())
    }

    fn file(&self, path: PathBuf, content: Vec<u8>) -> Edit {
        if self.undo { Edit::remove(path) } else { Edit::write(path, content) }
    }

    fn man_pages(&self, folder: &Path) -> Result<Vec<Edit>> {
        let mut top = Cli::command().disable_help_subcommand(true);
        top.build();
        let (mut pages, mut pending) = (Vec::new(), vec![&top]);
        while let Some(command) = pending.pop() {
            let (man, mut page) =
                (clap_mangen::Man::new(command.clone()).manual("Git Manual"), Vec::new());
            man.render(&mut page)?;
            pages.push(self.file(folder.join(man.get_filename()), page));
            pending.extend(command.get_subcommands());
        }
        pages.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(pages)
    }
}
