//! What the commands have refused, so that each is asked again only when something has changed.
//! Forgetting it costs only time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::decide::{Refusal, Stage};
use super::job::{Job, JobKind};
use super::task::{Revision, Task};
use crate::finding::{Code, Finding, Party};
use crate::git::Oid;
use crate::task::store::Name;
use crate::work::steps::Action;
use crate::work::transaction::Outcome;
use crate::work::transaction::TaskResult;

/// With `--watch`, a refusal is tried again after this long, since a person may have mended its cause.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Refusals(HashMap<Name, Refused>);

struct Refused {
    kind: Refusal,
    findings: Vec<Finding>,
    revision: Revision,
    target_tip: Option<Oid>,
    time: Instant,
}

impl Refusal {
    fn of_sync(result: TaskResult) -> Self {
        match result {
            TaskResult::Refused(Party::Owner | Party::Machine) => Self::SyncRefused,
            _ => Self::SyncFailed,
        }
    }

    fn of_delivery(result: TaskResult) -> Self {
        match result {
            TaskResult::Refused(Party::Worker) => Self::Mendable,
            TaskResult::Conflict => Self::Conflict,
            _ => Self::Other,
        }
    }
}

impl Refusals {
    /// Takes in what a job has come to for each of its tasks.
    pub fn learn(&mut self, job: &Job, outcome: &Outcome) {
        for task in &job.tasks {
            let name = &task.worktree.name;
            let result = outcome.result_for(name);
            let findings: Vec<_> = outcome.findings_about(name).cloned().collect();
            let was_not_reached =
                result == TaskResult::Untouched && findings.is_empty() && job.has_paused();
            let kind = match (job.kind, task.facts.stage) {
                _ if was_not_reached || outcome.has_done(name, Action::Reaped) => continue,
                (JobKind::Prepare, _) if job.has_prepared(task, outcome) => continue,
                (JobKind::Prepare, _) => Refusal::SyncRefused,
                (JobKind::Sync, _) => Refusal::of_sync(result),
                (JobKind::Deliver, Stage::Done) if !outcome.has_changed(name) => {
                    Refusal::of_delivery(result)
                }
                _ => Refusal::Other,
            };
            self.add(task, kind, findings);
        }

        // Other work may have been waiting for work that is published now.
        if outcome.done.iter().any(|done| done.kind.action() == Action::Published) {
            self.0.retain(|_, refused| {
                refused.findings.iter().all(|finding| finding.code != Code::Unlanded)
            });
        }
    }

    /// `task` is as it was before the command, so the entry lapses if that has changed it.
    fn add(&mut self, task: &Task, kind: Refusal, mut findings: Vec<Finding>) {
        // A sync that has done nothing leaves the cause for which it was tried.
        if kind == Refusal::SyncFailed && findings.is_empty() {
            findings = self.findings(task);
        }
        let (revision, target_tip) = (task.revision(), task.target_tip);
        let refused = Refused { kind, findings, revision, target_tip, time: Instant::now() };
        self.0.insert(task.name().clone(), refused);
    }

    /// What its worker is told.
    pub fn to_mend(&self, task: &Task) -> String {
        let causes = self
            .findings(task)
            .into_iter()
            .filter(|finding| finding.is_error() && finding.party == Party::Worker);
        causes.map(|cause| cause.message).collect::<Vec<_>>().join("\n")
    }

    fn of(&self, task: &Task) -> Option<&Refused> {
        self.0.get(task.name()).filter(|refused| refused.revision == task.revision())
    }

    /// A target that has moved may take what it refused, but is no reason to delay work on its way back.
    pub fn standing(&self, task: &Task, expires: bool) -> Option<Refusal> {
        let refused = self.of(task)?;
        let has_lapsed = expires && refused.time.elapsed() > MEMORY
            || matches!(refused.kind, Refusal::Other | Refusal::SyncRefused)
                && task.target_tip != refused.target_tip;
        (!has_lapsed).then_some(refused.kind)
    }

    /// Whether a command has been given the task as it is now.
    pub fn has_seen(&self, task: &Task) -> bool {
        self.of(task).is_some()
    }

    pub fn findings(&self, task: &Task) -> Vec<Finding> {
        self.of(task).map(|refused| refused.findings.clone()).unwrap_or_default()
    }
}
