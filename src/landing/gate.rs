//! The gate: the project's `verify`, on the very commit that the target is to move to.

use std::cell::RefCell;
use std::collections::HashMap;

use super::merge::Merge;
use crate::finding::{Code, Error, Finding, Result, hint};
use crate::git::{Branch, Checkout, Oid, Repo};
use crate::policy::Phase;
use crate::project_commands::{self, Configured, ProjectCommand, Variables};
use crate::steps::{Effects, gate_checkout};
use crate::store::{Author, Event, EventKind, GateMark, Note, NoteKind, gate};
use crate::transaction::Transaction;
use crate::worktree::{Judgement, Worktree};

/// What the user has said of the gate.
#[derive(Clone, Default)]
pub struct Verification {
    /// The user's own command.
    pub command: Option<String>,
    pub is_skipped: bool,
}

/// One command's use of the gate.
pub struct Gate<'t> {
    transaction: &'t Transaction<'t>,
    asked: &'t Verification,
    /// For each commit and `verify` that has been tried, its failure.
    verdicts: RefCell<HashMap<(Oid, String), Option<Finding>>>,
}

/// Whether work has to pass a command before it reaches a target.
pub enum Access<'g> {
    Open,
    Skipped,
    Gated(Trial<'g>),
}

/// The commands of one target. Whoever runs them holds the gate's lock.
pub struct Trial<'g> {
    gate: &'g Gate<'g>,
    target: Branch,
    setup: Option<ProjectCommand>,
    verify: ProjectCommand,
}

impl<'t> Gate<'t> {
    pub fn new(transaction: &'t Transaction<'t>, asked: &'t Verification) -> Self {
        Self { transaction, asked, verdicts: RefCell::default() }
    }

    /// Refuses commands that are not trusted.
    pub fn access(&'t self, judged: &Judgement) -> Result<Access<'t>> {
        let target = &judged.target;
        let find =
            |phase, own| project_commands::find(self.transaction.session, target, phase, own);
        let Some(verify) = find(Phase::Verify, self.asked.command.as_deref())? else {
            return Ok(Access::Open);
        };
        if self.asked.is_skipped {
            return Ok(Access::Skipped);
        }

        let verify = verify.trusted()?;
        let setup = find(Phase::Setup, None)?.map(Configured::trusted).transpose()?;
        Ok(Access::Gated(Trial { gate: self, target: target.clone(), setup, verify }))
    }
}

impl Access<'_> {
    pub fn warning(&self) -> Option<Finding> {
        let message = "the gate is skipped, so `verify` has not seen the result";
        matches!(self, Self::Skipped).then(|| Finding::warning(Code::Unverified, message))
    }
}

impl Trial<'_> {
    /// Why `commit`, which holds the work of these worktrees, does not pass; `None` if it does.
    pub fn failure(&self, worktrees: &[&Worktree], commit: Oid) -> Result<Option<Finding>> {
        let key = (commit, self.verify.line.clone());
        if let Some(known) = self.gate.verdicts.borrow().get(&key) {
            return Ok(known.clone());
        }
        let name = worktrees.last().map_or(gate::NAME, |last| &last.name);
        let failure = match self.run(name, commit) {
            Ok(()) => {
                let mut effects = Effects::default();
                for worktree in worktrees {
                    effects.log(
                        worktree,
                        [Event::new(
                            EventKind::Passed,
                            &worktree.name,
                            Some(commit),
                            "`verify` passed",
                        )],
                    );
                }
                self.gate.transaction.store(name, effects)?;
                None
            }
            Err(Error::Refused(mut findings)) => findings.pop(),
            Err(other) => return Err(other),
        };
        self.gate.verdicts.borrow_mut().insert(key, failure.clone());
        Ok(failure)
    }

    pub fn is_known_to_fail(&self, commit: Oid) -> bool {
        let verdicts = self.gate.verdicts.borrow();
        verdicts.get(&(commit, self.verify.line.clone())).is_some_and(Option::is_some)
    }

    /// Says whose a failure is: the target's, if that fails too, or else the worktree's.
    pub fn blame(&self, failure: Finding, merge: &Merge) -> Result<Vec<Finding>> {
        let Merge { worktree, judged, .. } = merge;
        let target = &self.target;
        if let Some(own) = self.failure(&[], judged.target_tip)? {
            return Ok(vec![
                own.prefixed(format!(
                    "the target {target} already fails by itself, without this work: "
                ))
                .hint(format!("nothing has moved; mend {target} first, or land work that does")),
            ]);
        }

        let failure = failure.prefixed(format!("merged with {target}, "));
        let mut effects = Effects::default();
        effects.note(
            worktree,
            Note::new(
                Author::Gate,
                NoteKind::Failed,
                judged.work.tip,
                Some(failure.message.clone()),
            ),
        );
        effects.log(
            worktree,
            [Event::new(
                EventKind::Failed,
                &worktree.name,
                Some(judged.work.tip),
                &failure.message,
            )],
        );
        self.gate.transaction.store(&worktree.name, effects)?;
        Ok(vec![failure.hint(hint!("nothing has moved; {}", merge.way_to_mend()))])
    }

    fn run(&self, name: &str, commit: Oid) -> Result<()> {
        let transaction = self.gate.transaction;
        let Transaction { session, repo, .. } = transaction;
        let checkout = gate_checkout::open(session, &transaction.owner.caller.policy, commit)?;
        let variables = Variables::new(repo, gate::NAME, &self.target)?;
        transaction.unlocked(|| {
            gate_checkout::load(repo, &checkout, commit)?;
            self.set_up(&checkout, commit, &variables)?;
            self.verify.run(session, &checkout.root, &variables.on_behalf_of(name))
        })
    }

    fn set_up(&self, checkout: &Checkout, commit: Oid, variables: &Variables) -> Result<()> {
        let Transaction { session, repo, .. } = self.gate.transaction;
        let Some(setup) = &self.setup else { return Ok(()) };
        let commands = [&setup.line, &self.verify.line].map(String::as_str).join("\0");
        let wanted = Oid::digest((commands + &dependency_lists(repo, commit)?).as_bytes())?;
        if GateMark::read(repo, checkout)?.set_up == Some(wanted) {
            return Ok(());
        }

        GateMark::default().leave_in(repo, checkout)?;
        setup.run(session, &checkout.root, variables)?;
        GateMark { set_up: Some(wanted) }.leave_in(repo, checkout)
    }
}

/// The names and ids of the files at the top that say what `setup` installs. Work that adds a
/// dependency would otherwise fail for the lack of it.
fn dependency_lists(repo: &Repo, commit: Oid) -> Result<String> {
    const NAMES: &[&str] = &["package.json", "pyproject.toml", "go.sum", ".gitmodules"];
    let mut lists = String::new();
    for (name, entry) in repo.tree_entries(repo.commit(commit)?.tree)? {
        let name = String::from_utf8_lossy(&name);
        if NAMES.contains(&&*name)
            || name.ends_with(".lock")
            || name.contains("-lock.")
            || name.starts_with("requirements")
        {
            lists += &format!("\0{name} {}", entry.id);
        }
    }
    Ok(lists)
}
