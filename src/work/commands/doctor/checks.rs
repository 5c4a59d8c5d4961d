//! The checks for damage: settings, links, hooks, locks, stashes and work in the wrong place.

use std::time::Duration;

use super::examination::Doctor;
use crate::base::escape::shell;
use crate::base::{disk, parallel, wording};
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Link, LogEntry, Repo, Scope};
use crate::task::store::Assignment;
use crate::task::store::lock::Lock;
use crate::work::worktree::{State, Worktree, edits, other_gits, problems, state};

/// A lock that is younger than this, while a git runs in the repository, is probably in use.
const YOUNG_LOCK: Duration = Duration::from_secs(600);

pub(super) fn layout(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let mut findings: Vec<Finding> = Vec::new();
    for checkout in repo.checkouts()? {
        for finding in problems::misdirection(repo, &checkout, doctor.policy) {
            // One setting misleads every checkout, and is said once.
            if findings.iter().all(|known| known.code != finding.code) {
                findings.push(finding);
            }
        }
    }

    if let Some(primary) = repo.primary()
        && let Err(error) = repo.dirt(&primary, Scope::Quick)
    {
        let finding = Finding::error(Code::BrokenRepo, format!("in the primary checkout, {error}"));
        findings.push(finding.hint("`git fsck` may tell more"));
    }
    Ok(findings)
}

pub(super) fn links(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let found = parallel::map(doctor.worktrees, |worktree| {
        let findings = worktree.problems.iter().cloned().chain(bad_link(doctor.repo, worktree));
        findings.map(|finding| finding.about(&worktree.name)).collect::<Vec<_>>()
    });
    Ok(found.concat())
}

fn bad_link(repo: &Repo, worktree: &Worktree) -> Option<Finding> {
    let checkout = worktree.checkout.as_ref()?;
    match &worktree.link {
        Link::Broken(cause) => Some(problems::broken(checkout, cause)),
        Link::FolderGone => {
            let message = format!("its folder {} is gone", checkout.root.display());
            let reap = worktree.command("reap");
            let hint = format!("if it was moved, `git worktree repair NEW-PATH`; else `{reap}`");
            Some(Finding::warning(Code::Missing, message).hint(hint))
        }
        // A damaged HEAD is among its problems already.
        Link::Sound if worktree.head.commit.is_none() => None,
        Link::Sound => {
            let error = repo.dirt(checkout, Scope::Quick).err()?;
            let abandon = worktree.command("reap --abandon");
            let hint =
                format!("`{abandon}` moves it to the trash, and restoring it writes a new index");
            Some(Finding::error(Code::BrokenWorktree, error.to_string()).hint(hint))
        }
    }
}

pub(super) fn hooks(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let mut findings = Vec::new();

    let root = repo.primary().map(|primary| primary.root).or(repo.here.root.clone());
    let root = root.unwrap_or(repo.common_dir().to_owned());
    if let Some(path) = repo.config_path("core.hooksPath").filter(|path| !root.join(path).is_dir())
    {
        let message =
            format!("core.hooksPath is {}, which is no folder, so no hook runs", path.display());
        let hint = "`git config --show-origin core.hooksPath` shows where it is set";
        findings.push(Finding::error(Code::HooksPath, message).hint(hint));
    }

    for worktree in doctor.worktrees {
        let absent = worktree.sound().and_then(|checkout| problems::absent_hooks(repo, checkout));
        findings.extend(absent.map(|finding| finding.about(&worktree.name)));
    }

    let now = repo.config("core.hooksPath");
    let mut assignments =
        doctor.worktrees.iter().filter_map(|worktree| worktree.assignment.as_ref());
    if let Some(assignment) = assignments.find(|assignment| assignment.seen.hooks_path != now) {
        findings.push(changed_hooks_path(assignment, now.as_deref()));
    }
    Ok(findings)
}

fn changed_hooks_path(assignment: &Assignment, now: Option<&str>) -> Finding {
    let then = assignment.seen.hooks_path.as_deref();
    let message = format!(
        "core.hooksPath was {} when {} was handed over, and is now {}",
        then.unwrap_or("unset"),
        assignment.name,
        now.unwrap_or("unset")
    );

    let undo = match then {
        Some(old) => format!("core.hooksPath {}", shell(old)),
        None => "--unset core.hooksPath".into(),
    };
    Finding::warning(Code::HooksPath, message)
        .hint(format!("unless you changed it, `git config {undo}`"))
}

pub(super) fn locks(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let mut locks = repo.all_locks()?;

    if !locks.is_empty()
        && (Lock::Owner.holder(repo).is_some() || other_gits::any_runs_in(&repo.checkouts()?))
    {
        locks.retain(|lock| {
            disk::modified(lock)
                .is_some_and(|made| made.elapsed().unwrap_or_default() >= YOUNG_LOCK)
        });
    }
    Ok(locks
        .iter()
        .map(|lock| Finding { code: Code::StaleLock, ..problems::lock_file(lock) })
        .collect())
}

pub(super) fn stashes(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (index, entry) in doctor.repo.stash_log()?.iter().rev().enumerate() {
        if let Some(name) = worker_behind(doctor, entry)? {
            let stash = format!("stash@{{{index}}}");
            let message =
                format!("it made {stash}, which `git stash pop` in any other checkout would take");
            let hint = format!("`git stash show -p '{stash}'`");
            findings.push(Finding::warning(Code::SharedStash, message).about(name).hint(hint));
        }
    }
    Ok(findings)
}

/// The worker that made a stash, by the branch in its message or else by its parent commit.
fn worker_behind(doctor: &Doctor<'_>, stash: &LogEntry) -> Result<Option<String>> {
    let place = stash.message.trim_start_matches("WIP on ").trim_start_matches("On ");
    let branch = place.split(':').next().and_then(Branch::new);
    let parent = doctor.repo.commit(stash.new)?.parents.first().copied();

    let maker = doctor.workers().find(|worker| {
        worker.head.branch == branch && (branch.is_some() || worker.head.commit == parent)
    });
    if let Some(maker) = maker {
        return Ok(Some(maker.name.clone()));
    }
    let agents = branch.filter(|branch| doctor.policy.worktrees.is_agent_branch(branch));
    Ok(agents.map(|branch| branch.to_string()))
}

/// A worker that stays idle while the primary checkout gains edits may be working there by mistake.
pub(super) fn leaks(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let mut findings = Vec::new();
    let Some(primary) = repo.primary() else { return Ok(findings) };

    let mut edited = Vec::new();
    for path in edits::list(repo, &primary).unwrap_or_default() {
        edited.push((edits::digest(&primary, &path)?, path));
    }

    for worktree in doctor.worktrees {
        let Some(before) = worktree
            .assignment
            .as_ref()
            .and_then(|assignment| assignment.seen.primary_edits.as_ref())
        else {
            continue;
        };
        let gained = edited.iter().filter(|(digest, _)| !before.contains(digest));
        let gained: Vec<_> = gained.map(|(_, path)| path).collect();

        if !gained.is_empty() && is_idle(doctor, worktree) {
            let message = format!(
                "it has stayed empty, while the primary checkout gained edits: {}",
                wording::list(gained)
            );
            let hint =
                format!("its worker may have worked there: `{} diff`", problems::git_in(&primary));
            findings.push(
                Finding::warning(Code::PossibleLeak, message).about(&worktree.name).hint(hint),
            );
        }
    }
    Ok(findings)
}

fn is_idle(doctor: &Doctor<'_>, worktree: &Worktree) -> bool {
    let judged = state::judge(doctor.session, worktree, None);
    judged.is_ok_and(|judged| judged.work.state == State::Empty)
        && worktree.sound().is_none_or(|checkout| {
            doctor.repo.dirt(checkout, Scope::Quick).is_ok_and(|dirt| dirt.paths().is_empty())
        })
}
