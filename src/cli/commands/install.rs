//! `git msd install`

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::cli::invocation::{self, Invocation};
use crate::cli::render::{self, Output};
use crate::finding::{Context, Result};
use crate::guard::install::{self, Target};
use crate::hosts::HOSTS;
use crate::hosts::settings::Extras;
use crate::task::Mode;
use crate::task::session::Environment;

/// Install man pages, shell completion, a host's hooks, a skill for agents, or git hooks
///
/// It can be run twice. Host settings are merged into, and no hook of another tool is displaced.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd install\n  git msd install claude --worktree-hooks")]
pub struct Args {
    /// What to install
    #[arg(value_parser = target_parser(), value_name = "WHAT", ignore_case = true, default_values = ["man", "completion"])]
    targets: Vec<Target>,
    /// With claude: also make and remove its worktrees, at your HEAD and safely
    #[arg(long)]
    worktree_hooks: bool,
    /// With a host: send a worker that stops back once, with what `report done` would refuse
    #[arg(long)]
    stop_hook: bool,
    /// Put a host's hooks or the skill into your own settings, for every project and worktree
    #[arg(long)]
    user: bool,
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

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        let man_share = self.share(environment)?;
        let own_share = user_share(environment).filter(|_| self.prefix.is_none());
        let request = install::Request {
            targets: self.targets.clone(),
            extras: Extras { worktree_hooks: self.worktree_hooks, stop_hook: self.stop_hook },
            for_user: self.user,
            undo: self.undo,
            completion_share: own_share.unwrap_or(man_share.clone()),
            man_share,
            command: (invocation.grammar)(),
        };

        let written = install::run(environment, &request, Mode::new(self.dry_run))?;
        Ok(render::files::written(&written, &environment.folder))
    }

    /// The `share` folder of `--prefix`, or else the one beside this program's `bin`.
    fn share(&self, environment: &Environment) -> Result<PathBuf> {
        if let Some(prefix) = &self.prefix {
            return Ok(environment.real_path(prefix).join("share"));
        }

        let binary = std::env::current_exe().context("cannot find this program's own path")?;
        Ok(binary.parent().and_then(Path::parent).context("give a --prefix")?.join("share"))
    }
}

fn user_share(environment: &Environment) -> Option<PathBuf> {
    let stated = invocation::variable("XDG_DATA_HOME").map(PathBuf::from);
    stated.or_else(|| Some(environment.home.as_ref()?.join(".local/share")))
}

/// Each target, with the names that it goes by.
fn targets() -> Vec<(PossibleValue, Target)> {
    let mut targets = vec![("man".into(), Target::Man), ("completion".into(), Target::Completion)];
    for host in HOSTS {
        targets.push((PossibleValue::new(host.name).aliases(host.aliases), Target::Host(host)));
    }
    targets.push(("skill".into(), Target::Skill));
    targets.push(("git-hooks".into(), Target::GitHooks));
    targets
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(targets().into_iter().map(|(name, _)| name)).try_map(|typed| {
        let found = targets().into_iter().find(|(name, _)| name.matches(&typed, true));
        found.map(|(_, target)| target).ok_or("there is no such thing to install")
    })
}
