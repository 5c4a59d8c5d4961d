//! The checks that a worker's commands make of the worktree that they stand in.

use std::path::Path;

use crate::base::capability::Capability;
use crate::base::escape::shell;
use crate::base::wording;
use crate::finding::{Code, Error, Finding, Hint, Result, bail, hint, refuse_on_error};
use crate::git::{Branch, Checkout, Head, Link, Oid, Repo, Scope};
use crate::policy::Policy;
use crate::task::session::{Caller, Session};
use crate::task::store::Assignment;
use crate::work::worktree::{Worktree, problems};

#[derive(Clone)]
pub struct Base {
    pub commit: Oid,
    /// As a person would name it.
    pub name: String,
}

impl Base {
    pub fn named(repo: &Repo, revision: &str) -> Result<Self> {
        Ok(Self { commit: repo.resolve(revision)?, name: revision.to_owned() })
    }

    pub fn assigned(assignment: &Assignment) -> Self {
        Self { commit: assignment.basis.base, name: assignment.basis.base.short() }
    }
}

/// A worker's own worktree, and what has been found about it so far, in the order of the checks.
pub struct WorkerCheck<'s> {
    pub session: &'s Session,
    pub checkout: Checkout,
    pub caller: Caller,
    pub findings: Vec<Finding>,
}

impl<'s> WorkerCheck<'s> {
    /// Checks the place. If that is wrong, nothing else is worth saying.
    pub fn begin(session: &'s Session, expected: Option<&Path>) -> Result<Self> {
        let repo = &session.repo;
        let checkout = Self::own_checkout(session)?;
        if let Link::Broken(cause) = checkout.link() {
            return Err(problems::broken(&checkout, &cause).into());
        }

        let mut findings = problems::misdirection(repo, &checkout, Policy::built_in());
        if let Some(name) = expected {
            findings.extend(wrong_worktree(session, &checkout, name)?);
        }
        findings.extend(repo.here.mismatch(&session.environment.git));
        refuse_on_error(findings)?;

        let caller = session.caller()?;
        let flipped = problems::flipped_primary(repo, &caller.policy).map(Finding::into_warning);
        Ok(Self { session, checkout, caller, findings: Vec::from_iter(flipped) })
    }

    /// The linked worktree that the caller stands in.
    pub fn own_checkout(session: &Session) -> Result<Checkout> {
        let here = &session.repo.here;
        here.checkout().filter(|_| here.is_linked()).ok_or_else(|| not_a_worktree(session).into())
    }

    /// Adds what `job` refuses or fails with to the findings, so that the later checks still run.
    pub fn attempt<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        job(self).map_err(|error| self.findings.extend(error.findings())).ok()
    }

    pub fn check_branch(&mut self) -> Result<()> {
        if let Some(branch) = &self.caller.head.branch {
            self.findings.extend(self.unfit_branch(branch)?);
        }
        if let Some(assignment) = &self.caller.assignment {
            self.findings.extend(problems::off_branch(assignment, &self.caller.head));
        }
        Ok(())
    }

    fn unfit_branch(&self, branch: &Branch) -> Result<Option<Finding>> {
        let Caller { assignment, policy, authority, .. } = &self.caller;
        if self.session.is_protected(policy, branch)? {
            let message = format!("this worktree is on the protected branch {branch}");
            let hint =
                "stop and report it; the owner makes a worktree with `git msd dispatch NAME`";
            return Ok(Some(Finding::error(Code::ProtectedBranch, message).hint(hint)));
        }

        let says_it_is_a_worker =
            authority.roles.len() > 1 && !authority.capabilities.has(Capability::Worktree);
        if says_it_is_a_worker && assignment.is_none() && !policy.worktrees.is_agent_branch(branch)
        {
            let agents = wording::list(policy.worktrees.agent_branches());
            let message = format!(
                "{branch} is no agent branch ({agents}), and this worktree is not assigned"
            );
            let hint =
                hint!("stop and report it; the owner runs `{}`", self.caller.adopt_command());
            return Ok(Some(Finding::error(Code::WrongNamespace, message).hint(hint)));
        }
        Ok(None)
    }

    pub fn is_finishing_merge(&self) -> bool {
        self.caller
            .assignment
            .as_ref()
            .is_some_and(|assignment| assignment.is_finishing_merge(&self.checkout))
    }

    pub fn check_operation(&mut self) -> Result<()> {
        if let Some(operation) = self.session.repo.operation(&self.checkout)? {
            self.findings.push(problems::in_progress(&self.checkout, &operation));
        }
        Ok(())
    }

    pub fn check_clean(&mut self) -> Result<()> {
        let dirt = self.session.repo.dirt(&self.checkout, Scope::Quick)?;
        self.findings.extend(problems::dirty(&self.checkout, &dirt));
        Ok(())
    }

    pub fn head(&self) -> Result<Oid> {
        match (self.caller.head.commit, &self.caller.head.branch) {
            (Some(commit), _) => Ok(commit),
            (None, Some(branch)) => Err(problems::unborn(branch).into()),
            (None, None) => bail!("HEAD names no commit"),
        }
    }

    /// Whether it is detached or on an agent branch, as a host leaves its worktrees.
    pub fn is_agents(&self) -> bool {
        let branch = self.caller.head.branch.as_ref();
        branch.is_none_or(|branch| self.caller.policy.worktrees.is_agent_branch(branch))
    }

    /// The assigned base, or else the local default branch. `usage` is how the command takes another.
    pub fn own_base(&mut self, usage: &str) -> Result<Base> {
        if let Some(assignment) = &self.caller.assignment {
            return Ok(Base::assigned(assignment));
        }

        let repo = &self.session.repo;
        let default = self.session.require_default_branch()?;
        if self.is_agents()
            && let Some(primary) = repo.primary()
        {
            let head = repo.head(&primary.git_dir)?;
            if head.branch.as_ref() != Some(default) {
                return Err(ambiguous_base(default, head, usage).into());
            }
        }

        let message = format!("this worktree is not assigned, so its base is the local {default}");
        self.findings.push(Finding::note(Code::Unassigned, message));
        Ok(Base { commit: repo.require_tip(default)?, name: default.to_string() })
    }

    /// What the owner runs to put this worktree on `base`.
    pub fn owner_hint(&self, base: &Base) -> Hint {
        let command = match &self.caller.assignment {
            Some(assignment) if assignment.basis.base == base.commit => {
                assignment.command("repair")
            }
            Some(assignment) => assignment.command("repair").with("--base").arg(&base.name),
            None => self.caller.adopt_command().with("--base").arg(&base.name).with("--repair"),
        };
        hint!("stop and report it with `git msd report stuck WHY`; the owner runs `{}`", command)
    }
}

fn ambiguous_base(default: &Branch, primary: Head, usage: &str) -> Finding {
    let other = primary.branch.map(|branch| branch.to_string());
    let other = other.or(primary.commit.map(Oid::short)).unwrap_or_default();
    let message = format!(
        "this worktree is not assigned, and its base could be {default}, the default branch, or {other}, where the primary checkout is"
    );
    let hint = format!(
        "say which: `git msd {usage} {}` or `git msd {usage} {}`",
        shell(&other),
        shell(default)
    );
    Finding::error(Code::AmbiguousBase, message).hint(hint)
}

fn not_a_worktree(session: &Session) -> Finding {
    let folder = &session.environment.folder;
    let place = match &session.repo.here.root {
        Some(root) if root == folder => "the primary checkout".to_owned(),
        Some(root) => format!("a folder of the primary checkout {}", root.display()),
        None => "inside a git directory".to_owned(),
    };

    let message = format!("{} is {place}, and no linked worktree", folder.display());
    Finding::error(Code::NotAWorktree, message).hint(
        "a worker stops and reports it; the owner makes a worktree with `git msd dispatch NAME`",
    )
}

fn wrong_worktree(session: &Session, here: &Checkout, name: &Path) -> Result<Option<Finding>> {
    let meant = match Worktree::find(session, name) {
        Ok(worktree) if worktree.checkout.as_ref() == Some(here) => return Ok(None),
        Ok(worktree) => worktree.sound().cloned(),
        Err(Error::Refused(_)) => None,
        Err(failure) => return Err(failure),
    };

    let message =
        format!("this is the worktree {}, and not {}", here.root.display(), name.display());
    let hint = match meant {
        Some(meant) => format!("`cd {}`", shell(meant.root.display())),
        None => "no such worktree is there: stop and report it".into(),
    };
    Ok(Some(Finding::error(Code::WrongWorktree, message).hint(hint)))
}
