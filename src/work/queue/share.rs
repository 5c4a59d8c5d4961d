//! One task's share of what a job has come to.

use super::task::Task;
use crate::finding::Finding;
use crate::work::steps::Action;
use crate::work::transaction::Outcome;

const PROGRESS: [Action; 5] =
    [Action::Landed, Action::Published, Action::Reaped, Action::Synced, Action::HandedOver];

pub struct Share {
    actions: Vec<Action>,
    /// With the errors that are about no task, since those have stopped all of them.
    pub findings: Vec<Finding>,
}

impl Share {
    pub fn of(task: &Task, outcome: &Outcome) -> Self {
        let name = &task.worktree.name;
        let done = outcome.done.iter().filter(|done| done.name == *name);
        let is_about_it = |finding: &&Finding| {
            finding.worktree.as_ref().map_or(finding.is_error(), |about| about == name)
        };
        Self {
            actions: done.map(|done| done.kind.action()).collect(),
            findings: outcome.findings.iter().filter(is_about_it).cloned().collect(),
        }
    }

    pub fn has(&self, action: Action) -> bool {
        self.actions.contains(&action)
    }

    /// Whether the job ended before it came to the task.
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.findings.is_empty()
    }

    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    pub fn has_moved(&self) -> bool {
        PROGRESS.into_iter().any(|action| self.has(action))
    }

    /// The findings, as they are said of a task that goes on in spite of them.
    pub fn remarks(&self) -> impl Iterator<Item = Finding> {
        let soften =
            |finding: Finding| if finding.is_error() { finding.into_warning() } else { finding };
        self.findings.iter().cloned().map(soften)
    }
}
