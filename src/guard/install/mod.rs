//! `install`: man pages, shell completion, a host's hooks, the skill, and git hooks.

use std::path::{Path, PathBuf};

pub mod git_hooks;
mod manuals;

use crate::base::capability::Capability;
use crate::base::disk;
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::decisions::authoring::{self, Advice, Edit, Edits, Written};
use crate::finding::{Code, Context, Finding, Result};
use crate::hosts::Host;
use crate::hosts::settings::{self, Extras};
use crate::task::Mode;
use crate::task::session::{Environment, Session};

const SKILL: &str = include_str!("SKILL.md");
/// Between them, every host reads these.
const SKILL_FILES: [&str; 2] =
    [".agents/skills/git-msd/SKILL.md", ".claude/skills/git-msd/SKILL.md"];

#[derive(Clone, Copy)]
pub enum Target {
    Man,
    Completion,
    Host(&'static Host),
    Skill,
    GitHooks,
}

pub struct Request {
    pub targets: Vec<Target>,
    pub extras: Extras,
    /// Whether hooks and the skill go into the user's own folders, for every project.
    pub for_user: bool,
    pub undo: bool,
    /// `man` looks in `<prefix>/share/man` for each `<prefix>/bin` on the PATH.
    pub man_share: PathBuf,
    pub completion_share: PathBuf,
    /// The command line, which the manuals describe.
    pub command: clap::Command,
}

struct Installer<'a> {
    environment: &'a Environment,
    request: &'a Request,
    mode: Mode,
    plan: Edits,
}

pub fn run(environment: &Environment, request: &Request, mode: Mode) -> Result<Written> {
    let any_host = |fits: fn(&Host) -> bool| {
        request.targets.iter().any(|target| matches!(target, Target::Host(host) if fits(host)))
    };
    if request.extras.worktree_hooks && !any_host(|host| host.has_worktree_hooks) {
        let finding = Finding::error(Code::Usage, "--worktree-hooks goes with claude");
        return Err(finding.hint("`git msd install claude --worktree-hooks`").into());
    }
    if request.extras.stop_hook && !any_host(Host::has_stop_hook) {
        let finding =
            Finding::error(Code::Usage, "--stop-hook goes with a host, and opencode has none");
        return Err(finding.hint("`git msd install claude --stop-hook`").into());
    }

    let mut installer = Installer { environment, request, mode, plan: Edits::default() };
    for target in &request.targets {
        installer.add(*target)?;
    }
    if request.undo {
        installer.plan.advice.clear();
    }
    installer.plan.carry_out(mode)
}

impl Installer<'_> {
    fn add(&mut self, target: Target) -> Result<()> {
        let request = self.request;
        let whole_files = match target {
            Target::Man => manuals::man_pages(&request.command, &request.man_share)?,
            Target::Completion => {
                self.plan
                    .advice
                    .push(Advice::ZshPath(manuals::zsh_folder(&request.completion_share)));
                manuals::completions(&request.command, &request.completion_share)
            }
            Target::Skill => {
                let place = |file| Ok((self.place(file, |home| home.join(file))?, SKILL.into()));
                let files: Vec<(PathBuf, _)> =
                    SKILL_FILES.into_iter().map(place).collect::<Result<_>>()?;
                for (path, _) in &files {
                    self.plan.edits.extend(self.backup(path, SKILL)?);
                }
                files
            }
            Target::Host(host) => return self.add_host(host),
            Target::GitHooks => {
                let session = Session::open(self.environment)?;
                authoring::permit(&session, Capability::Config, self.mode)?;

                let (edits, refusals) = git_hooks::plan(&session.repo, request.undo);
                self.plan.edits.extend(edits);
                self.plan.findings.extend(refusals);
                return Ok(());
            }
        };

        for (path, content) in whole_files {
            let edit = if request.undo { Edit::remove(path) } else { Edit::write(path, content) };
            self.plan.edits.push(edit);
        }
        Ok(())
    }

    /// A copy of a file that is about to be replaced, unless it is `ours` or is committed as it is.
    /// People add their own notes to a skill.
    fn backup(&self, path: &Path, ours: &str) -> Result<Option<Edit>> {
        let Some(content) = disk::unless_absent(std::fs::read(path))? else { return Ok(None) };
        let is_committed = || {
            let repo = Session::open(self.environment).ok()?.repo;
            let inside = RepoPath::inside(repo.here.root.as_ref()?, &disk::real_path(path))?;
            let head = repo.head(&repo.here.git_dir).ok()?.commit?;
            Some(
                repo.entry_at(head, &inside).ok()??.id
                    == repo.hash_file(&disk::real_path(path)).ok()?,
            )
        };
        if content == ours.as_bytes() || is_committed() == Some(true) {
            return Ok(None);
        }

        let mut copies = (1..).map(|number| path.with_added_extension(format!("{number}.orig")));
        Ok(copies.find(|copy| !disk::exists(copy)).map(|copy| Edit::write(copy, content)))
    }

    fn add_host(&mut self, host: &'static Host) -> Result<()> {
        let Self { request, environment, .. } = *self;
        let path = self.place(host.file, |home| environment.user_settings(host.user_file, home))?;
        let name = if request.for_user { path.display().to_string() } else { host.file.to_owned() };
        let content = if request.undo {
            settings::uninstall(&path, &name, host)?
        } else {
            settings::install(&path, &name, host, request.extras)?
        };

        self.plan.edits.push(Edit { path, content, is_executable: false });
        self.plan.advice.extend(host.trust.map(|_| Advice::Trust(host)));
        Ok(())
    }

    /// Where a file goes: at `file` in the checkout, or for the user wherever `in_home` says.
    fn place(&mut self, file: &'static str, in_home: impl Fn(&Path) -> PathBuf) -> Result<PathBuf> {
        let session = Session::open(self.environment);
        if self.request.for_user {
            // A worker may not switch its own guard off from here.
            if let Ok(session) = &session {
                authoring::permit(session, Capability::Config, self.mode)?;
            }
            return Ok(in_home(self.environment.home.as_ref().context("HOME is not set")?));
        }

        let session = session?;
        let path = authoring::writable_root(&session, Capability::Config, self.mode)?.join(file);
        let checkout = session.repo.here.checkout().context("there is no checkout")?;
        // git answers for no path that goes through a link, as to one folder of skills for all hosts.
        let real = RepoPath::inside(&checkout.root, &disk::real_path(&path));
        if session.repo.ignored_among(&checkout, real.as_slice())?.is_empty() {
            self.plan.advice.push(Advice::Commit(file));
        } else if !self.request.undo {
            let message = format!("git ignores {file}, so no worktree will have it");
            let hint = format!(
                "`git add --force {}` and commit it, name it in .worktreeinclude, or install with `--user`",
                shell(file)
            );
            self.plan
                .findings
                .push(Finding::warning(Code::Unguarded, message).in_file(file).hint(hint));
        }
        Ok(path)
    }
}
