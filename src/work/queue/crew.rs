//! The agents of one queue: how many may start, and what the end of each means.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::agent::{Attempt, Footprint};
use super::decide::Agents;
use super::guard::Guard;
use super::health::{Blame, Health, Starts};
use super::request::Request;
use super::task::Task;
use crate::finding::{Code, Finding, Hint, Next, Result, hint};
use crate::git::Repo;
use crate::task::store::Name;
use crate::task::store::notes::AgentExit;

pub struct Crew<'a> {
    request: &'a Request,
    pub running: BTreeMap<Name, RunningAgent>,
    pub health: Health,
    /// How the last miss ended.
    last_words: String,
    /// Why no more agents start, whatever their health.
    halt: Option<Finding>,
}

pub struct RunningAgent {
    pub task: Task,
    pub began: Instant,
    /// For a probe, its worktree at the start. Any change there ends the outage.
    footprint: Option<Footprint>,
}

impl<'a> Crew<'a> {
    pub fn new(request: &'a Request) -> Self {
        let health = Health::new(request.patience);
        Self { request, running: BTreeMap::new(), health, last_words: String::new(), halt: None }
    }

    pub fn agents(&self) -> Agents {
        match self.request.agent {
            None => Agents::None,
            Some(_) if self.halt().is_some() => Agents::Halted,
            Some(_) => Agents::Ready,
        }
    }

    /// Why a task that needs an agent gets none.
    pub fn halt(&self) -> Option<Finding> {
        let gave_out = || {
            let message = format!(
                "it was not started, since every agent has failed without doing any work; the last one {}",
                self.last_words
            );
            Finding::error(Code::Outage, message).hint(again())
        };
        self.halt
            .clone()
            .or_else(|| (self.health.starts(Instant::now()) == Starts::NoMore).then(gave_out))
    }

    /// How many may start `now`, and how soon that may change although none has ended.
    pub fn slots(&self, now: Instant) -> (usize, Option<Duration>) {
        let free = self.request.jobs.saturating_sub(self.running.len());
        match self.health.starts(now) {
            Starts::Any => (free, None),
            Starts::NoMore => (0, None),
            Starts::NoneFor(pause) => (0, Some(pause)),
            Starts::Probe(due) if self.running.values().any(|agent| agent.began >= due) => {
                (0, Some(PROBE_LOOK))
            }
            Starts::Probe(_) => (free.min(1), None),
        }
    }

    pub fn add(&mut self, repo: &Repo, task: Task, began: Instant) {
        let footprint =
            (self.health.starts(began) != Starts::Any).then(|| Footprint::of(repo, &task.worktree));
        self.running.insert(task.name().clone(), RunningAgent { task, began, footprint });
    }

    /// So that the other slots need not idle until a probe that works has ended.
    pub fn look_at_probes(&mut self, repo: &Repo) {
        for (name, agent) in &mut self.running {
            let has_changed = |before: &mut Footprint| {
                *before != Footprint::of(repo, &agent.task.worktree.refreshed(repo))
            };
            if agent.footprint.take_if(has_changed).is_some() {
                self.health.note_work(name, agent.began);
            }
        }
    }

    /// Puts the end of an attempt on its task's record, and returns the warnings about it.
    pub fn conclude(
        &mut self,
        repo: &Repo,
        name: &Name,
        attempt: Result<Attempt>,
    ) -> Result<Vec<Finding>> {
        let Some(RunningAgent { task, began, .. }) = self.running.remove(name) else {
            return Ok(Vec::new());
        };
        let attempt = attempt?;
        let mut warnings = Vec::new();

        let mut exit =
            if attempt.has_reported { AgentExit::Reported } else { AgentExit::Unreported };
        if attempt.has_acted {
            self.health.note_work(name, began);
        } else if attempt.has_failed
            && let Blame::Outage(pause) = self.health.note_miss(name, began, Instant::now())
        {
            exit = AgentExit::Outage;
            self.last_words.clone_from(&attempt.ending);
            if attempt.is_not_found && !self.health.has_seen_work() && self.running.is_empty() {
                let message =
                    format!("it was not started, since the agent's command {}", attempt.ending);
                self.halt = Some(
                    Finding::error(Code::Waiting, message)
                        .hint("mend the command that `--agent` or git's msd.agent gives"),
                );
            } else {
                warnings.extend(pause.map(|pause| self.paused(pause)));
            }
        }

        match attempt.guard {
            Guard::Sound => {}
            Guard::Unused(finding) => warnings.push(finding.into_warning().about(name)),
            Guard::Bypassed(finding) => {
                warnings.push(finding.clone().into_warning().about(name));
                self.halt = Some(finding.prefixed("no more agents start, since "));
            }
        }
        Task { worktree: task.worktree.refreshed(repo), ..task }.end_attempt(
            repo,
            exit,
            attempt.story,
        )?;
        Ok(warnings)
    }

    fn paused(&self, pause: Duration) -> Finding {
        let next_try = TimeZone::system()
            .to_datetime(Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX));
        let message = format!(
            "the agents fail without doing any work, so the queue pauses until {}, and spends no attempt; the last one {}",
            next_try.strftime("%H:%M:%S"),
            self.last_words
        );
        Finding::warning(Code::Outage, message)
    }
}

/// How often a probe's worktree is looked at.
const PROBE_LOOK: Duration = Duration::from_secs(2);

fn again() -> Hint {
    hint!("no attempt was spent; once the agent works again, `{}`", Next::owner("queue"))
}
