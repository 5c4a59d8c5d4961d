//! Features whose status disagrees with where their work is.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Feature, ProjectState, StateFile, file_key};
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Files};
use crate::policy::{Lesson, Policy, Stage, StateKind};

/// What git says of the branch that a task file names.
#[derive(Clone, Copy, PartialEq)]
pub enum BranchState {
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
    work_on: impl Fn(&Branch) -> Result<BranchState>,
) -> Result<Vec<Finding>> {
    let mut state = ProjectState::features_only(files, &policy.state)?;
    let is = |feature: &Feature, status: &str| feature.status == Some(Stage::new(status));
    state.features.retain(|feature| is(feature, "tasked") || is(feature, "implemented"));
    if !state.features.is_empty() {
        state.read_work(files, &policy.state)?;
    }

    let mut findings = std::mem::take(&mut state.unreadable);
    let mut reported = HashSet::new();
    let index = FeatureIndex::of(&state.features);
    for tasks in state.tasks.iter().filter(|tasks| !tasks.is("abandoned")) {
        let plan = state.plan_of(tasks);
        let features = index.belonging_to(tasks, plan);
        if features.is_empty() {
            continue;
        }
        let legacy = policy.state.legacy_fields(StateKind::Tasks).iter().map(String::as_str);
        let legacy = legacy
            .chain(["worktree_branch"])
            .filter(|key| key.contains("branch"))
            .find_map(|key| tasks.branch(key));
        let branch = legacy.or_else(|| plan?.branch("branch"));
        let work = branch.as_ref().map_or(Ok(BranchState::Absent), &work_on)?;
        for feature in features.into_iter().map(|at| &state.features[at]) {
            let landed = || {
                work == BranchState::Landed
                    || work == BranchState::Absent && is_completed_in(committed, &tasks.path)
            };
            let finding = match &branch {
                Some(branch) if is(feature, "implemented") && work == BranchState::Unlanded => {
                    premature(feature, branch).citing(policy.lesson(Lesson::AskGit))
                }
                _ if is(feature, "tasked") && tasks.is("completed") && landed() => {
                    orphaned(feature, tasks).citing(policy.lesson(Lesson::StateRidesTheBranch))
                }
                _ => continue,
            };
            if reported.insert((finding.code.name(), feature.source.to_string())) {
                findings.push(finding);
            }
        }
    }

    Ok(findings)
}

/// The places of the features, by slug and by the files that they name.
#[derive(Default)]
struct FeatureIndex {
    by_slug: HashMap<String, Vec<usize>>,
    by_link: HashMap<String, Vec<usize>>,
}

impl FeatureIndex {
    fn of(features: &[Feature]) -> Self {
        let mut index = Self::default();
        for (at, feature) in features.iter().enumerate() {
            index.by_slug.entry(feature.slug.clone()).or_default().push(at);
            for link in &feature.links {
                index.by_link.entry(file_key(link)).or_default().push(at);
            }
        }
        index
    }

    fn belonging_to(&self, tasks: &StateFile, plan: Option<&StateFile>) -> BTreeSet<usize> {
        let listed = plan.and_then(|plan| plan.front.get("features")).unwrap_or_default();
        let slugs = listed
            .split(',')
            .map(|slug| slug.trim_matches(|c: char| c.is_whitespace() || "[]\"'".contains(c)));

        let by_slug = slugs.filter_map(|slug| self.by_slug.get(&slug.to_lowercase()));
        let by_link =
            [tasks].into_iter().chain(plan).filter_map(|file| self.by_link.get(&file.key()));
        by_slug.chain(by_link).flatten().copied().collect()
    }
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
