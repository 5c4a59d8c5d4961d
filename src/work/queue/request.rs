//! What the owner asks of the queue, what it shows meanwhile, and its report.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::agent::AgentCommand;
use crate::decisions::triage::judge::Judge;
use crate::finding::Finding;
use crate::task::store::Name;
use crate::work::commands::log::Entry;
use crate::work::commands::summary::TaskSummary;
use crate::work::steps::Action;
use crate::work::transaction::Outcome;

pub struct Request {
    /// With none, every assignment, also those that are made while it runs.
    pub names: Vec<PathBuf>,
    pub agent: Option<AgentCommand>,
    pub reviewer: Option<Judge>,
    pub jobs: usize,
    pub attempts: u32,
    pub watches: bool,
    /// How long an outage of the agents is waited out.
    pub patience: Duration,
    /// Whether the tasks that a queue has given up on get new attempts.
    pub retries: bool,
    pub fetches: bool,
}

/// Told what happens, as it happens.
pub trait Audience {
    fn events(&self, events: &[Entry]);

    /// Returns whether it has shown them.
    fn remarks(&self, findings: &[Finding]) -> bool;

    fn scene(&self, scene: &Scene);
}

/// What is going on now.
#[derive(Default)]
pub struct Scene {
    /// Each with the number of its attempt, and how long that has run.
    pub running: Vec<(Name, u32, Duration)>,
    pub in_gate: Vec<Name>,
    pub delivered: usize,
    pub waiting: usize,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub landed: Vec<String>,
    pub published: Vec<String>,
    /// The findings say why.
    pub left: Vec<String>,
    pub tasks: Vec<TaskSummary>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// How many of the first findings the user has seen already.
    #[serde(skip)]
    pub shown: usize,
}

impl Report {
    pub(super) fn add(&mut self, outcome: &Outcome) {
        for done in &outcome.done {
            match done.kind.action() {
                Action::Landed => self.landed.push(done.name.clone()),
                Action::Published => self.published.push(done.name.clone()),
                _ => {}
            }
        }
    }
}
