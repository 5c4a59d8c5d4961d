//! Putting commits to one target's commands: the retries, the log, and what is remembered.

use std::cell::RefCell;
use std::collections::HashMap;

use super::checks::{self, Check};
use super::recipe::Recipe;
use super::workspace::Workspace;
use crate::base::wording;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::Oid;
use crate::project_commands::Variables;
use crate::task::store::verdicts::{self, GateVerdict};
use crate::task::store::{Event, EventKind, gate};
use crate::work::steps::{Effects, gate_checkout};
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// What one command has seen fail. The key is a digest of the commands and a tree.
#[derive(Default)]
pub(super) struct Memory {
    failures: RefCell<HashMap<Oid, Finding>>,
}

/// Whoever runs one holds the gate's lock.
pub struct Trial<'g> {
    pub(super) transaction: &'g Transaction<'g>,
    memory: &'g Memory,
    pub(super) recipe: Recipe,
    digest: Oid,
}

pub enum TrialResult {
    /// With the warnings about the run.
    Passed(Vec<Finding>),
    Failed(Finding),
}

impl<'g> Trial<'g> {
    pub(super) fn new(
        transaction: &'g Transaction<'g>,
        memory: &'g Memory,
        recipe: Recipe,
    ) -> Result<Self> {
        Ok(Self { digest: recipe.digest(transaction.repo)?, transaction, memory, recipe })
    }

    /// Stands for these commands, put to these objects.
    pub(super) fn question(&self, objects: &[Oid]) -> Result<Oid> {
        let ids: String = objects.iter().map(Oid::to_string).collect();
        Oid::digest(format!("{}{ids}", self.digest).as_bytes())
    }

    /// Verifies `commit`, which holds the work of these worktrees, or with none is the target's own.
    pub fn run(&self, worktrees: &[&Worktree], commit: Oid) -> Result<TrialResult> {
        let (checks, mut warnings) = self.due_checks(commit)?;
        warnings.extend(checks.iter().filter_map(|check| check.command.hidden_failure()));
        if self.recipe.verify.is_none() && checks.is_empty() {
            return Ok(TrialResult::Passed(warnings));
        }
        Ok(match self.run_with(&checks, worktrees, commit)? {
            TrialResult::Passed(more) => TrialResult::Passed([warnings, more].concat()),
            failed => failed,
        })
    }

    /// Whether each check that `commit` calls for is defined and trusted.
    pub fn can_run(&self, commit: Oid) -> bool {
        self.due_checks(commit).is_ok()
    }

    pub(super) fn due_checks(&self, commit: Oid) -> Result<(Vec<Check>, Vec<Finding>)> {
        checks::due(
            self.transaction.session,
            &self.recipe.target,
            commit,
            self.recipe.accepts_breaches,
        )
    }

    pub(super) fn run_with(
        &self,
        checks: &[Check],
        worktrees: &[&Worktree],
        commit: Oid,
    ) -> Result<TrialResult> {
        let repo = self.transaction.repo;
        let rules: Vec<_> = checks.iter().filter_map(|check| check.due.rule()).collect();
        let asked =
            if rules.is_empty() { None } else { Some(Oid::digest(rules.join("\0").as_bytes())?) };
        let files = self.question(&[&[repo.commit(commit)?.tree], asked.as_slice()].concat())?;
        let name = worktrees.last().map_or(gate::NAME, |last| &last.name);

        let mut retries = self.recipe.settings.retries.unwrap_or_default().count();
        let mut warnings = loop {
            let failure = match self.run_once(checks, name, commit)? {
                TrialResult::Passed(warnings) => break warnings,
                TrialResult::Failed(failure) => failure,
            };
            self.memory.failures.borrow_mut().insert(files, failure.clone());
            if retries == 0 {
                return Ok(TrialResult::Failed(failure));
            }
            retries -= 1;
        };

        if let Some(earlier) = self.memory.failures.borrow_mut().remove(&files) {
            let message = format!(
                "the same files passed after a failure, so a test is flaky: {}",
                earlier.message
            );
            self.log(
                &worktrees[worktrees.len().saturating_sub(1)..],
                EventKind::Flaky,
                commit,
                &message,
            )?;
            warnings.push(Finding::warning(Code::Flaky, message));
        }
        self.log(
            worktrees,
            EventKind::Passed,
            commit,
            if checks.is_empty() { "`verify` passed" } else { "the gate passed, with its checks" },
        )?;
        verdicts::remember(repo, self.question(&[commit])?, GateVerdict::Passed)?;
        Ok(TrialResult::Passed(warnings))
    }

    fn run_once(&self, checks: &[Check], name: &str, commit: Oid) -> Result<TrialResult> {
        let Transaction { session, repo, owner, .. } = self.transaction;
        let mut variables = Variables::new(repo, gate::NAME, &self.recipe.target)?;
        variables.logged_as = name.to_owned();
        let workspace = Workspace {
            session,
            recipe: &self.recipe,
            checks,
            checkout: gate_checkout::open(session, &owner.caller.policy)?,
            variables,
        };

        match self.transaction.unlocked(|| workspace.verify(name, commit)) {
            Ok(warnings) => Ok(TrialResult::Passed(warnings)),
            Err(Error::Refused(mut findings))
                if findings.iter().any(|it| {
                    matches!(it.code, Code::VerifyFailed | Code::SetupFailed | Code::BreaksRule)
                }) =>
            {
                Ok(TrialResult::Failed(findings.remove(0)))
            }
            Err(other) => Err(other),
        }
    }

    /// An event for each of the worktrees, or with none for the target.
    pub fn log(
        &self,
        worktrees: &[&Worktree],
        kind: EventKind,
        commit: Oid,
        detail: &str,
    ) -> Result<()> {
        let target = &self.recipe.target;
        let mut effects = Effects::of_event(
            worktrees
                .is_empty()
                .then(|| Event::new(kind, target, Some(commit), &format!("by itself: {detail}"))),
        );
        for worktree in worktrees {
            effects.log(worktree, [Event::new(kind, &worktree.name, Some(commit), detail)]);
        }
        self.transaction.store(gate::NAME, effects)
    }

    /// For a run that several shared, and so that is held against none of them.
    pub fn log_shared_failure(
        &self,
        worktrees: &[&Worktree],
        commit: Oid,
        failure: &Finding,
    ) -> Result<()> {
        let names = wording::list(worktrees.iter().map(|worktree| &worktree.name));
        let detail =
            format!("a batch of {names}, which is split to find the cause: {}", failure.message);
        let event = Event::new(EventKind::Failed, gate::NAME, Some(commit), &detail);
        self.transaction.store(gate::NAME, Effects::of_event([event]))
    }

    /// Why the target fails by itself at `tip`, as far as that is known without a run.
    pub fn known_failure(&self, tip: Oid) -> Result<Option<Finding>> {
        let repo = self.transaction.repo;
        if let Some(GateVerdict::Failed(cause)) = verdicts::recall(repo, self.question(&[tip])?) {
            return Ok(Some(Finding::error(Code::VerifyFailed, cause)));
        }
        let files = self.question(&[repo.commit(tip)?.tree])?;
        Ok(self
            .memory
            .failures
            .borrow()
            .get(&files)
            .filter(|failure| failure.code == Code::SetupFailed)
            .cloned())
    }
}
