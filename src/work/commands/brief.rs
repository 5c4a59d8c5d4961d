//! `brief`: what an agent needs to know at its start.

use std::collections::BTreeSet;

use serde::Serialize;

use super::news::Decision;
use crate::base::capability::{Capabilities, Capability};
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::decisions::rules::governed::{self, GoverningReason};
use crate::finding::Result;
use crate::git::{Branch, Files, Oid};
use crate::policy::{Phase, RoleName};
use crate::project_commands;
use crate::task::session::Session;
use crate::task::store::{Assignment, Told};
use crate::work::worktree::Worktree;
use crate::work::worktree::returns::{self, Return};

#[derive(Serialize)]
pub struct Brief {
    pub role: RoleName,
    pub capabilities: Capabilities,
    pub deny_paths: Vec<String>,
    pub task: Option<String>,
    pub only: Vec<PathGlob>,
    /// Why the work has come back, oldest first.
    pub returned: Vec<Return>,
    #[serde(serialize_with = "serialize::optional_text")]
    pub branch: Option<Branch>,
    pub base: Option<Oid>,
    #[serde(serialize_with = "serialize::optional_text")]
    pub target: Option<Branch>,
    pub verify: Option<String>,
    pub rejected: Vec<Rejected>,
    /// The one of those that the task is closest to.
    pub closest_rejected: Option<Rejected>,
    /// Those that bear on the task's paths, the firmest first.
    pub decisions: Vec<Decision>,
    /// For an agent that the queue starts, how the last one ended if it gave no report.
    #[serde(skip)]
    pub earlier_attempt: Option<String>,
    /// What the owner has said in reviews that have been answered, and that still holds.
    #[serde(skip)]
    pub owners_words: Vec<String>,
    #[serde(skip)]
    pub is_in_worktree: bool,
    #[serde(skip)]
    pub is_merging: bool,
    #[serde(skip)]
    pub has_records: bool,
    /// Whether the target has commits that the worktree lacks.
    #[serde(skip)]
    pub is_behind: bool,
    #[serde(skip)]
    pub needs_review: bool,
    /// Whether there is any sign that git msd is used here: a policy, or a role that binds.
    #[serde(skip)]
    pub is_relevant: bool,
}

#[derive(Serialize)]
pub struct Rejected {
    pub id: String,
    pub title: String,
}

pub fn run(session: &Session) -> Result<Brief> {
    let repo = &session.repo;
    let caller = session.caller()?;
    let policy = &caller.policy;
    let assignment = caller.assignment.as_ref();
    let is_in_worktree = repo.here.is_linked();

    let target = match (assignment, &caller.head.branch) {
        (Some(assignment), _) => Some(assignment.target.clone()),
        (None, Some(branch)) if !is_in_worktree => Some(branch.clone()),
        (None, _) => session.default_branch()?.cloned(),
    };
    let tip = target.as_ref().map(|target| repo.tip(target)).transpose()?.flatten();
    let verify =
        target.as_ref().map(|target| project_commands::find(session, target, Phase::Verify, None));

    // A record that cannot be read is for `lint` to report.
    let (records, _) = policy.records()?.read_all()?;
    let rejected = records.iter().filter(|record| record.rejects() && record.is_in_force());
    let roles = caller.authority.roles.iter().filter_map(|(name, _)| policy.roles.all().get(name));
    let deny_paths: BTreeSet<_> =
        roles.flat_map(|role| &role.deny_paths).map(ToString::to_string).collect();

    let checkout = repo.here.checkout().filter(|_| is_in_worktree);
    let (mut returned, mut owners_words) = (Vec::new(), Vec::new());
    if let Some(worktree) = checkout.map(|checkout| Worktree::of_checkout(repo, checkout)) {
        returned = returns::of(repo, &worktree)?;
        owners_words = returns::owners_words(repo, &worktree)?;
        owners_words.retain(|words| {
            !returned.is_empty() && !returned.iter().any(|cause| words.ends_with(&cause.text))
        });
    }
    let is_behind = match (tip, caller.head.commit) {
        (Some(tip), Some(head)) if !returned.is_empty() => !repo.contains(head, tip)?,
        _ => false,
    };

    let paths =
        assignment.map(|assignment| paths_of(assignment, &policy.files)).unwrap_or_default();
    let book = policy.rulebook()?;
    let bearing =
        governed::by(records.iter().map(|record| (record, book.of_record(&record.path))), &paths)
            .into_iter();
    let bearing = bearing.filter(|found| found.is_listed || found.because == GoverningReason::Rule);

    Ok(Brief {
        decisions: bearing
            .map(|found| Decision::of(found.record, book.of_record(&found.record.path), &paths))
            .collect(),
        closest_rejected: assignment
            .and_then(|assignment| {
                super::rejection::closest_to(session, policy, assignment.task.as_deref()?)
            })
            .map(|closest| Rejected { id: closest.record.id, title: closest.title }),
        only: caller.authority.only.clone(),
        returned,
        is_behind,
        owners_words,
        earlier_attempt: None,
        needs_review: policy.worktrees.needs_review(),
        role: caller.authority.role.clone(),
        capabilities: caller.authority.capabilities,
        deny_paths: deny_paths.into_iter().collect(),
        task: assignment.and_then(|assignment| assignment.task.clone()),
        branch: caller.head.branch.clone(),
        base: assignment.map(|assignment| assignment.basis.base).or(tip),
        target,
        verify: verify.transpose()?.flatten().map(|configured| configured.line().to_owned()),
        rejected: rejected
            .map(|record| Rejected { id: record.id.clone(), title: record.heading().to_owned() })
            .collect(),
        has_records: !records.is_empty(),
        is_in_worktree,
        is_merging: assignment
            .zip(repo.here.checkout())
            .is_some_and(|(assignment, here)| assignment.is_finishing_merge(&here)),
        is_relevant: policy.home.is_some()
            || !caller.authority.capabilities.has(Capability::Worktree),
    })
}

/// Notes that an agent in this worktree has read the brief, so that `report done` tells it of whatever
/// comes later. The brief is worth giving even where that cannot be written.
pub fn note_told(session: &Session, brief: &Brief) {
    let git_dir = &session.repo.here.git_dir;
    if brief.is_in_worktree && Told::note_listener(git_dir).is_ok() {
        brief.returned.iter().for_each(|cause| drop(Told::anyone(git_dir).mark(&cause.id)));
    }
}

/// The places that its scope names, and the paths among the words of its task.
fn paths_of(assignment: &Assignment, files: &Files) -> Vec<RepoPath> {
    let scope = assignment.only.iter().filter(|glob| !glob.is_negated()).map(PathGlob::fixed_part);
    let words = assignment
        .task
        .iter()
        .flat_map(|task| task.split(|c: char| c.is_whitespace() || "`'\"(),;:".contains(c)));
    let named = words
        .map(|word| word.trim_end_matches(['.', '!', '?']))
        .filter(|word| word.contains(['/', '.']))
        .filter_map(RepoPath::normal);

    // The file may be one that the task is to make.
    let is_real = |path: &RepoPath| {
        path.ancestors()
            .filter(|above| !above.bytes().is_empty())
            .any(|above| matches!(files.exactly(&above), Ok(Some(_))))
    };
    let paths: BTreeSet<_> =
        scope.chain(named.filter(is_real)).filter(|path| !path.bytes().is_empty()).collect();
    paths.into_iter().collect()
}
