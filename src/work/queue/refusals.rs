//! What the commands have refused, so that each is asked again only when something has changed.
//! Forgetting it costs only time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::decide::Refusal;
use super::task::{Revision, Task};
use crate::finding::{Code, Finding, Party};
use crate::git::Oid;
use crate::task::store::Name;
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
    pub fn of_sync(result: TaskResult) -> Self {
        match result {
            TaskResult::Refused(Party::Owner | Party::Machine) => Self::SyncRefused,
            _ => Self::SyncFailed,
        }
    }

    pub fn of_delivery(result: TaskResult) -> Self {
        match result {
            TaskResult::Refused(Party::Worker) => Self::Mendable,
            TaskResult::Conflict => Self::Conflict,
            _ => Self::Other,
        }
    }
}

impl Refusals {
    /// `task` is as it was before the command, so the entry lapses if that has changed it.
    pub fn add(&mut self, task: &Task, kind: Refusal, mut findings: Vec<Finding>) {
        // A sync that has done nothing leaves the cause for which it was tried.
        if kind == Refusal::SyncFailed && findings.is_empty() {
            findings = self.findings(task);
        }
        let (revision, target_tip) = (task.revision(), task.target_tip);
        let refused = Refused { kind, findings, revision, target_tip, time: Instant::now() };
        self.0.insert(task.name().clone(), refused);
    }

    /// For when work has been published, which other work may have been waiting for.
    pub fn forget_waiting(&mut self) {
        self.0.retain(|_, refused| {
            refused.findings.iter().all(|finding| finding.code != Code::Unlanded)
        });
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
