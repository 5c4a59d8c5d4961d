//! What the task, plan and feature files say of the worktrees.

use std::collections::{BTreeMap, BTreeSet};

use super::Row;
use crate::base::escape::shell;
use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Result, hint};
use crate::git::{Branch, Files, Repo};
use crate::policy::task_files::{self, BranchState, StateFile, TaskProgress};
use crate::policy::{Policy, StateKind};
use crate::task::session::Session;
use crate::work::worktree::{Judgement, State, Worktree, state};

/// Reads only the task files that the worktree has changed: the rest it merely inherited.
pub fn read(row: &mut Row, files: &Files, policy: &Policy) -> Result<()> {
    for item in task_files::among(files, &policy.state, row.touched())? {
        let file = match StateFile::read(files, &item) {
            Ok(file) => file,
            Err(error) => {
                row.findings.extend(error.findings());
                continue;
            }
        };

        let status = file.status();
        let unknown = task_files::unknown_status(
            &policy.state,
            StateKind::Tasks,
            status.as_ref(),
            file.source("status"),
        );
        row.findings.extend(unknown.map(Finding::into_warning));
        row.tasks.push(TaskProgress::of(file, &policy.state));
    }
    Ok(())
}

/// The files of an activity that may not be delegated, which exist only in this worktree.
pub fn trapped(
    repo: &Repo,
    files: &Files,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (activity, globs) in judged.policy.worktrees.undelegable() {
        for glob in globs.iter().filter(|glob| !glob.is_negated()) {
            let paths = only_here(repo, files, glob, judged)?;
            for path in paths.into_iter().filter(|path| globs.covers(path)) {
                let message =
                    format!("{path} exists only here, where the next step cannot read it");
                let finding = Finding::warning(Code::TrappedArtifact, message)
                    .in_file(path)
                    .citing(judged.policy.record_against_delegating(activity))
                    .hint(hint!("commit it there, then `{}`", judged.land_command(worktree)));
                findings.push(finding);
            }
        }
    }

    Ok(findings)
}

fn only_here(
    repo: &Repo,
    files: &Files,
    glob: &PathGlob,
    judged: &Judgement,
) -> Result<BTreeSet<RepoPath>> {
    let mut paths: BTreeSet<_> = files.matching(glob)?.into_iter().map(|item| item.path).collect();
    for commit in judged.work.fork.into_iter().chain([judged.base, judged.target_tip]) {
        if paths.is_empty() {
            return Ok(paths);
        }
        for inherited in Files::of_commit(repo, commit)?.matching(glob)? {
            paths.remove(&inherited.path);
        }
    }

    if let Some(primary) = repo.primary() {
        paths.retain(|path| !disk::exists(&path.on_disk(&primary.root)));
    }
    Ok(paths)
}

pub fn double_claims(rows: &[Row]) -> Vec<Finding> {
    let mut claims: BTreeMap<&RepoPath, Vec<&str>> = BTreeMap::new();
    for row in rows {
        for task in row.tasks.iter().filter(|task| task.is_started()) {
            claims.entry(&task.path).or_default().push(&row.name);
        }
    }

    let mut findings = Vec::new();
    for (path, names) in claims {
        let Some(second) = names.get(1) else { continue };
        let hint = format!(
            "keep one; `git msd reap --abandon {}` moves the other to the trash",
            shell(second)
        );
        let message = format!("{} have each started {path}", wording::list(&names));
        findings.push(Finding::warning(Code::DoubleClaim, message).in_file(path).hint(hint));
    }
    findings
}

/// Flips are read from the default branch: from the primary checkout's files while it is on it.
pub fn flips(session: &Session, policy: &Policy, rows: &[Row]) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let Some(default) = session.default_branch()? else { return Ok(Vec::new()) };
    let committed = Files::of_commit(repo, repo.require_tip(default)?)?;

    let is_whole = repo.config_flag("core.sparseCheckout") != Some(true);
    let primary = repo.primary().filter(|primary| {
        is_whole
            && repo.head(&primary.git_dir).is_ok_and(|head| head.branch.as_ref() == Some(default))
    });
    let files = primary.map_or(committed.clone(), |primary| Files::on_disk(&primary.root));

    task_files::flips(policy, &files, &committed, |branch| work_on(session, rows, branch, default))
}

fn work_on(
    session: &Session,
    rows: &[Row],
    branch: &Branch,
    default: &Branch,
) -> Result<BranchState> {
    let repo = &session.repo;
    if branch == default || repo.tip(branch)?.is_none() {
        return Ok(BranchState::Absent);
    }

    // A row has the answer already, unless it was judged against another target or is blocked.
    let row = rows
        .iter()
        .find(|row| row.branch.as_ref() == Some(branch) && row.target.as_ref() == Some(default));
    let state = match row.and_then(|row| row.state).filter(|state| *state != State::Blocked) {
        Some(state) => state,
        None => state::judge(session, &Worktree::of_branch(repo, branch), None)?.work.state,
    };
    Ok(match state {
        State::Landed => BranchState::Landed,
        State::Empty => BranchState::Absent,
        State::Unlanded | State::Blocked => BranchState::Unlanded,
    })
}
