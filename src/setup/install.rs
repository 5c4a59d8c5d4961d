//! `install`: man pages, shell completion, a host's guard hook, and git hooks.

use std::path::PathBuf;

use super::{Advice, Edit, Edits, Written, git_hooks, manuals};
use crate::base::capability::Capability;
use crate::finding::{Code, Finding, Result};
use crate::hosts::{Host, settings};
use crate::session::{Environment, Session};
use crate::transaction::Mode;

#[derive(Clone, Copy)]
pub enum Target {
    Man,
    Completion,
    Host(&'static Host),
    GitHooks,
}

pub struct Request {
    pub targets: Vec<Target>,
    pub worktree_hooks: bool,
    pub undo: bool,
    /// `man` looks in `<prefix>/share/man` for each `<prefix>/bin` on the PATH.
    pub man_share: PathBuf,
    pub completion_share: PathBuf,
    /// The command line, which the manuals describe.
    pub command: clap::Command,
}

pub fn run(environment: &Environment, request: &Request, mode: Mode) -> Result<Written> {
    let has_worktrees =
        |target: &Target| matches!(target, Target::Host(host) if host.has_worktree_hooks);
    if request.worktree_hooks && !request.targets.iter().any(has_worktrees) {
        let finding = Finding::error(Code::Usage, "--worktree-hooks goes with claude");
        return Err(finding.hint("`git msd install claude --worktree-hooks`").into());
    }

    let mut plan = Edits::default();
    for target in &request.targets {
        add(&mut plan, environment, request, *target, mode)?;
    }
    if request.undo {
        plan.advice.clear();
    }
    plan.carry_out(mode)
}

fn add(
    plan: &mut Edits,
    environment: &Environment,
    request: &Request,
    target: Target,
    mode: Mode,
) -> Result<()> {
    let whole_files = match target {
        Target::Man => manuals::man_pages(&request.command, &request.man_share)?,
        Target::Completion => {
            plan.advice.push(Advice::ZshPath(manuals::zsh_folder(&request.completion_share)));
            manuals::completions(&request.command, &request.completion_share)
        }
        Target::Host(host) => {
            let session = Session::open(environment)?;
            let root = super::writable_root(&session, Capability::Config, mode)?;
            let content = if request.undo {
                settings::uninstall(root, host)?
            } else {
                settings::install(root, host, request.worktree_hooks)?
            };

            plan.edits.push(Edit { path: root.join(host.file), content, is_executable: false });
            plan.advice.extend(host.trust.map(|_| Advice::Trust(host)));
            return Ok(());
        }
        Target::GitHooks => {
            let session = Session::open(environment)?;
            super::permit(&session, Capability::Config, mode)?;

            let (edits, refusals) = git_hooks::plan(&session.repo, request.undo);
            plan.edits.extend(edits);
            plan.findings.extend(refusals);
            return Ok(());
        }
    };

    for (path, content) in whole_files {
        plan.edits.push(if request.undo { Edit::remove(path) } else { Edit::write(path, content) });
    }
    Ok(())
}
