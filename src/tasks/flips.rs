//! Features whose status disagrees with where their work is.

use super::{Feature, ProjectState, StateFile};
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Files};
use crate::policy::{Lesson, Policy, Stage, StateKind};

/// What git says of the branch that a task file names.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Landed,
    Unlanded,
    /// The branch is gone, or holds no work.
    Absent,
}

/// The orphaned and premature flips in `files`. `committed` is the default branch.
pub fn flips(
    policy: &Policy,
    files: &Files,
    committed: &Files,
    work_on: impl Fn(&Branch) -> Result<Work>,
) -> Result<Vec<Finding>> {
    let mut state = ProjectState::features_only(files, &policy.state)?;
    let is = |feature: &Feature, status: &str| feature.status == Some(Stage::new(status));
    state.features.retain(|feature| is(feature, "tasked") || is(feature, "implemented"));
    if !state.features.is_empty() {
        state.read_work(files, &policy.state)?;
    }

    let mut findings = std::mem::take(&mut state.unreadable);
    for tasks in state.tasks.iter().filter(|tasks| !tasks.is("abandoned")) {
        let plan = state.plan_of(tasks);
        let mut features =
            state.features.iter().filter(|feature| belongs(feature, tasks, plan)).peekable();
        if features.peek().is_none() {
            continue;
        }
        let legacy = policy.state.legacy_fields(StateKind::Tasks).iter().map(String::as_str);
        let legacy = legacy
            .chain(["worktree_branch"])
            .filter(|key| key.contains("branch"))
            .find_map(|key| tasks.branch(key));
        let branch = legacy.or_else(|| plan?.branch("branch"));
        let work = branch.as_ref().map_or(Ok(Work::Absent), &work_on)?;
        for feature in features {
            let landed = || {
                work == Work::Landed
                    || work == Work::Absent && is_completed_in(committed, &tasks.path)
            };
            let finding = match &branch {
                Some(branch) if is(feature, "implemented") && work == Work::Unlanded => {
                    premature(feature, branch).citing(policy.lesson(Lesson::AskGit))
                }
                _ if is(feature, "tasked") && tasks.is("completed") && landed() => {
                    orphaned(feature, tasks).citing(policy.lesson(Lesson::StateRidesTheBranch))
                }
                _ => continue,
            };
            if !findings
                .iter()
                .any(|known| known.code == finding.code && known.source == finding.source)
            {
                findings.push(finding);
            }
        }
    }

    Ok(findings)
}

fn belongs(feature: &Feature, tasks: &StateFile, plan: Option<&StateFile>) -> bool {
    let listed = plan.and_then(|plan| plan.front.get("features")).unwrap_or_default();
    let mut slugs = listed
        .split(',')
        .map(|slug| slug.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c)));
    slugs.any(|slug| slug.eq_ignore_ascii_case(&feature.slug))
        || feature
            .links
            .iter()
            .any(|name| tasks.is_named(name) || plan.is_some_and(|plan| plan.is_named(name)))
}

fn is_completed_in(files: &Files, path: &RepoPath) -> bool {
    let file = files.find(path).ok().flatten().and_then(|item| StateFile::read(files, &item).ok());
    file.is_some_and(|file| file.is("completed"))
}

fn orphaned(feature: &Feature, tasks: &StateFile) -> Finding {
    let message = format!(
        "{} is completed and has landed, but the feature {} is still tasked",
        tasks.path, feature.slug
    );
    Finding::warning(Code::OrphanedFlip, message).at(feature.source.clone()).hint(format!(
        "set its status to implemented, then `git commit {}`",
        shell(&feature.source.path)
    ))
}

fn premature(feature: &Feature, branch: &Branch) -> Finding {
    let message = format!(
        "the feature {} is implemented, but its work on {branch} has not landed",
        feature.slug
    );
    Finding::warning(Code::PrematureFlip, message)
        .at(feature.source.clone())
        .hint(format!("see what is missing with `git log HEAD..{}`, and land it", shell(branch)))
}
