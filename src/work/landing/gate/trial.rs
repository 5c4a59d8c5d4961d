//! Putting commits to one target's commands: the retries, the log, and what is remembered.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::checks::{self, Check};
use super::recipe::Recipe;
use super::workspace::{Pass, Workspace};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Error, Finding, Result};
use crate::git::Oid;
use crate::project_commands::Variables;
use crate::task::store::{Event, EventKind, gate};
use crate::work::steps::{Effects, gate_checkout};
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// What one command has seen. None of it outlives the command, since an outage may be the cause.
#[derive(Default)]
pub(super) struct Memory {
    /// By a digest of the commands and a tree.
    failures: RefCell<HashMap<Oid, Finding>>,
    /// By a digest of the commands and the target's tip, here and below.
    pub(super) targets_failures: RefCell<HashMap<Oid, Finding>>,
    /// The tracked files that a run on the target alone changes.
    targets_changes: RefCell<HashMap<Oid, BTreeSet<RepoPath>>>,
}

/// Whoever runs one holds the gate's lock.
pub struct Trial<'g> {
    pub(super) transaction: &'g Transaction<'g>,
    pub(super) memory: &'g Memory,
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

    /// A hash of the gate's commands and these objects.
    pub(super) fn cache_key(&self, objects: &[Oid]) -> Result<Oid> {
        let ids: String = objects.iter().map(Oid::to_string).collect();
        Oid::digest(format!("{}{ids}", self.digest).as_bytes())
    }

    /// Verifies `commit`, which holds the work of these worktrees, or with none is the target's own.
    pub fn run(&self, worktrees: &[&Worktree], commit: Oid) -> Result<TrialResult> {
        let (checks, warnings) = self.due_checks(commit)?;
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
            self.recipe.accepts_breaches(),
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
        let files = self.cache_key(&[&[repo.commit(commit)?.tree], asked.as_slice()].concat())?;
        let name = worktrees.last().map_or(gate::NAME, |last| &last.name);

        let mut retries = self.recipe.settings.retries.unwrap_or_default().count();
        let mut warnings = loop {
            let result = match self.run_once(checks, name, commit)? {
                Ok(pass) => self.weigh_changed_files(checks, commit, pass)?,
                Err(failure) => TrialResult::Failed(failure),
            };
            let failure = match result {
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
        Ok(TrialResult::Passed(warnings))
    }

    /// What passed is not what would land if the commands have changed tracked files. That is the work's
    /// failure, unless they change the same files on the target alone.
    fn weigh_changed_files(
        &self,
        checks: &[Check],
        commit: Oid,
        pass: Pass,
    ) -> Result<TrialResult> {
        let Pass { mut warnings, changed } = pass;
        if changed.is_empty() {
            return Ok(TrialResult::Passed(warnings));
        }
        let tip = self.transaction.repo.require_tip(&self.recipe.target)?;
        let key = self.cache_key(&[tip])?;
        if !self.memory.targets_changes.borrow().contains_key(&key) {
            let on_target = if commit == tip {
                changed.clone()
            } else {
                self.run_once(checks, gate::NAME, tip)?.map(|pass| pass.changed).unwrap_or_default()
            };
            self.memory.targets_changes.borrow_mut().insert(key, on_target);
        }

        let only_here = &changed - &self.memory.targets_changes.borrow()[&key];
        let say = |paths| {
            format!(
                "`verify` changed {}, so what passed is not what was committed",
                wording::list(paths)
            )
        };
        if !only_here.is_empty() {
            return Ok(TrialResult::Failed(Finding::error(
                Code::VerifyChangedFiles,
                say(&only_here),
            )));
        }
        let hint =
            "it does so on the target alone too; have it only check, or commit what it writes";
        warnings.push(Finding::warning(Code::VerifyChangedFiles, say(&changed)).hint(hint));
        Ok(TrialResult::Passed(warnings))
    }

    /// The inner error is a command's failure.
    pub(super) fn run_once(
        &self,
        checks: &[Check],
        name: &str,
        commit: Oid,
    ) -> Result<Result<Pass, Finding>> {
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
            Ok(mut pass) => {
                // It is said only once, so it must not go with the warnings of a run that comes to nothing.
                self.transaction
                    .remark(pass.warnings.extract_if(.., |note| note.code == Code::SlowSetup));
                Ok(Ok(pass))
            }
            Err(Error::Refused(mut findings))
                if findings.iter().any(|it| {
                    matches!(it.code, Code::VerifyFailed | Code::SetupFailed | Code::BreaksRule)
                }) =>
            {
                Ok(Err(findings.remove(0)))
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
        if let Some(failure) = self.memory.targets_failures.borrow().get(&self.cache_key(&[tip])?) {
            return Ok(Some(failure.clone()));
        }
        let files = self.cache_key(&[repo.commit(tip)?.tree])?;
        Ok(self
            .memory
            .failures
            .borrow()
            .get(&files)
            .filter(|failure| failure.code == Code::SetupFailed)
            .cloned())
    }
}
