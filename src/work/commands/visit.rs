//! `path`, `diff` and `run`: getting at a worktree by its name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde::Serialize;

use crate::base::{process, relocate, serialize};
use crate::finding::{Code, Context, Finding, Result, refuse_on_error};
use crate::git::{Link, Repo};
use crate::project_commands::Variables;
use crate::task::session::Session;
use crate::task::store::{Landing, Name, TaskRecord, running};
use crate::work::worktree::{Worktree, problems, state};

#[derive(Serialize)]
pub struct Place {
    pub name: String,
    #[serde(serialize_with = "serialize::optional_path")]
    pub path: Option<PathBuf>,
}

pub fn place(session: &Session, name: &Path) -> Result<Place> {
    let worktree = Worktree::find(session, name)?;
    Ok(Place { path: Some(folder(&worktree)?.to_owned()), name: worktree.name })
}

pub fn names(session: &Session) -> Result<Vec<String>> {
    Ok(Worktree::all(session)?.into_iter().map(|worktree| worktree.name).collect())
}

fn folder(worktree: &Worktree) -> Result<&Path> {
    match worktree.path().filter(|_| worktree.link != Link::FolderGone) {
        Some(path) => Ok(path),
        None => {
            let hint = worktree.way_back().unwrap_or(worktree.command("reap").into());
            Err(Finding::error(Code::Missing, "its folder is gone")
                .about(&worktree.name)
                .hint(hint)
                .into())
        }
    }
}

/// Has git show the worktree's own changes, or what a task that has been reaped has landed.
pub fn diff(session: &Session, name: &Path, options: &[OsString]) -> Result<ExitStatus> {
    let repo = &session.repo;
    let worktree = match Worktree::find(session, name) {
        Ok(worktree) => worktree,
        Err(unknown) => {
            let landing = last_landing_of(repo, name).ok_or(unknown)?;
            return repo.show_committed_diff(landing.from, landing.to, options);
        }
    };
    let judged = state::judge(session, &worktree, None)?;
    let tip = worktree.head.commit.context("its HEAD names no commit")?;
    let start = judged.work.start.ok_or_else(|| problems::unrelated(repo, &judged.target))?;

    match worktree.sound() {
        Some(checkout) => repo.show_diff(checkout, start, options),
        None => {
            refuse_on_error(worktree.unfit())?;
            repo.show_committed_diff(start, tip, options)
        }
    }
}

fn last_landing_of(repo: &Repo, typed: &Path) -> Option<Landing> {
    let name = Name::of_typed(typed.to_str()?).ok()?;
    let mut record =
        TaskRecord::named(repo, &name).ok()?.next()?.ok().filter(|record| record.is_reaped)?;
    record.history.landings.pop().filter(|landing| landing.has_change(repo))
}

/// The program with its arguments, set to run in the worktree.
pub fn command(session: &Session, worktree: &Worktree, words: &[OsString]) -> Result<Command> {
    let (program, args) = words.split_first().context("there is no command to run")?;
    let folder = folder(worktree)?;
    let target = worktree.assigned_target().map_or_else(|| session.require_default_branch(), Ok)?;

    // Windows itself finds only `.exe`, and so not `npm.cmd`.
    #[cfg(windows)]
    let program =
        which::which_in(program, std::env::var_os("PATH"), folder).unwrap_or(program.into());
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).env("PWD", folder);
    Variables::new(&session.repo, &worktree.name, target)?.set_for(&mut command);
    Ok(command)
}

/// Has `status` show this process as running in the worktree. Returns the file that says so.
pub fn announce(session: &Session, worktree: &Worktree) -> Result<PathBuf> {
    let checkout = worktree.checkout.as_ref().context("it has no checkout")?;
    let notes = worktree.standing(&session.repo).map_or(0, |standing| standing.count);
    running::announce(&session.repo, &checkout.git_dir, std::process::id(), notes)
}

pub fn unstartable(command: &Command, cause: &std::io::Error) -> Finding {
    let message = format!("cannot start `{}`: {cause}", command.get_program().display());
    Finding::error(Code::CommandFailed, message)
}

/// Runs it in each worker's worktree in turn. `show` is told each name first.
pub fn run_in_all(
    session: &Session,
    words: &[OsString],
    show: impl Fn(&str),
) -> Result<Vec<Finding>> {
    let policy = session.policy_on(None)?;
    let mut findings = Vec::new();
    for worktree in Worktree::all(session)? {
        if worktree.link == Link::FolderGone || worktree.is_personal(&policy) {
            continue;
        }

        show(&worktree.name);
        let mut command = command(session, &worktree, words)?;
        let mark = announce(session, &worktree)?;
        let ending = process::status(&mut command);
        relocate::remove(&mark)?;

        let failure = match ending {
            Ok(status) if status.success() => continue,
            Ok(status) => {
                Finding::error(Code::CommandFailed, format!("the command failed ({status})"))
            }
            Err(cause) => unstartable(&command, &cause),
        };
        findings.push(failure.about(&worktree.name));
    }
    Ok(findings)
}
