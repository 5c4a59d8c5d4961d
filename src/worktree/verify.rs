//! `check`: whether the caller stands in a sound worktree, on its base. It writes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::subject::Subject;
use super::{Caller, Session, audit, judge, place};
use crate::capability::Capability;
use crate::git::{Checkout, Link, Oid, Scope};
use crate::policy::Policy;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity, refuse_on_error};

#[derive(Default)]
pub struct Request {
    pub fresh: bool,
    pub bases: Vec<String>,
    pub worktree: Option<PathBuf>,
}

pub struct Base {
    pub commit: Oid,
    /// As a person would name it.
    pub name: String,
}

/// A worker's own worktree, and what has been found about it so far, in the order of the checks.
pub struct Footing<'s> {
    pub session: &'s Session,
    pub checkout: Checkout,
    pub caller: Caller,
    pub findings: Vec<Finding>,
}

impl<'s> Footing<'s> {
    /// Checks the place. If that is wrong, nothing else is worth saying.
    pub fn observe(session: &'s Session, expected: Option<&Path>) -> Result<Self> {
        let (repo, here) = (&session.repo, &session.repo.here);
        let Some(checkout) = here.checkout().filter(|_| here.is_linked()) else {
            return Err(not_a_worktree(session).into());
        };
        if let Link::Broken(cause) = checkout.link() {
            return Err(place::broken(&checkout, &cause).into());
        }
        let mut findings = place::misdirection(repo, &checkout, Policy::built_in());
        findings.extend(
            expected.map(|name| wrong_worktree(session, &checkout, name)).transpose()?.flatten(),
        );
        findings.extend(here.mismatch(&session.around.git));
        refuse_on_error(findings)?;
        let caller = session.caller()?;
        let flipped = place::flipped_primary(repo, &caller.policy)
            .map(|finding| finding.with_severity(Severity::Warning));
        Ok(Self { session, checkout, caller, findings: Vec::from_iter(flipped) })
    }

    pub fn check_branch(&mut self) -> Result<()> {
        let Caller { assignment, head, policy, authority, .. } = &self.caller;
        if let Some(branch) = &head.branch {
            let is_worker =
                authority.roles.len() > 1 && !authority.capabilities.has(Capability::Worktree);
            let hint =
                "stop and report it; the owner makes a worktree with `git msd dispatch NAME`";
            if self.session.is_protected(policy, branch)? {
                self.findings.push(
                    Finding::error(
                        Code::ProtectedBranch,
                        format!("this worktree is on the protected branch {branch}"),
                    )
                    .hint(hint),
                );
            } else if is_worker && assignment.is_none() && !policy.worktrees.is_agent_branch(branch)
            {
                let agents = crate::text::list(policy.worktrees.agent_branches());
                let message = format!(
                    "{branch} is no agent branch ({agents}), and this worktree is not assigned"
                );
                self.findings.push(Finding::error(Code::WrongNamespace, message).hint(format!(
                    "stop and report it; the owner runs `{}`",
                    self.adopt_command()
                )));
            }
        }
        self.findings
            .extend(assignment.as_ref().and_then(|assignment| judge::off_branch(assignment, head)));
        Ok(())
    }

    pub fn check_operation(&mut self) -> Result<()> {
        let operation = self.session.repo.operation(&self.checkout)?;
        self.findings
            .extend(operation.map(|operation| place::in_progress(&self.checkout, &operation)));
        Ok(())
    }

    pub fn check_clean(&mut self) -> Result<()> {
        self.findings.extend(place::dirty(
            &self.checkout,
            &self.session.repo.dirt(&self.checkout, Scope::Quick)?,
        ));
        Ok(())
    }

    pub fn head(&self) -> Result<Oid> {
        match (self.caller.head.commit, &self.caller.head.branch) {
            (Some(commit), _) => Ok(commit),
            (None, branch) => {
                Err(branch.as_ref().map_or(anyhow::anyhow!("HEAD names no commit"), |branch| {
                    judge::unborn(branch).into()
                }))
            }
        }
    }

    pub fn named_base(&self, revision: &str) -> Result<Base> {
        Ok(Base { commit: self.session.repo.resolve(revision)?, name: revision.to_owned() })
    }

    /// The assigned base, or else the local default branch. `usage` is how the command takes another.
    pub fn own_base(&mut self, usage: &str) -> Result<Base> {
        if let Some(assignment) = &self.caller.assignment {
            return Ok(Base { commit: assignment.base, name: assignment.base.short() });
        }
        let (repo, policy) = (&self.session.repo, &self.caller.policy);
        let default = self.session.require_default_branch()?;
        if self
            .caller
            .head
            .branch
            .as_ref()
            .is_none_or(|branch| policy.worktrees.is_agent_branch(branch))
            && let Some(primary) = repo.primary()
            && let head = repo.head(&primary.git_dir)?
            && head.branch.as_ref() != Some(default)
        {
            let other = head
                .branch
                .map(|branch| branch.to_string())
                .or(head.commit.map(Oid::short))
                .unwrap_or_default();
            let message = format!(
                "this worktree is not assigned, and its base could be {default}, the default branch, or {other}, where the primary checkout is"
            );
            let hint = format!(
                "say which: `git msd {usage} {}` or `git msd {usage} {}`",
                shell(&other),
                shell(default)
            );
            return Err(Finding::error(Code::AmbiguousBase, message).hint(hint).into());
        }
        self.findings.push(Finding::note(
            Code::Unassigned,
            format!("this worktree is not assigned, so its base is the local {default}"),
        ));
        Ok(Base { commit: repo.require_tip(default)?, name: default.to_string() })
    }

    /// Adds what `job` refuses or fails with to the findings, so that earlier ones come first.
    pub fn attempt<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        job(self).map_err(|error| self.findings.extend(Finding::all_of(&error))).ok()
    }

    fn adopt_command(&self) -> String {
        format!("git msd adopt {}", shell(self.checkout.root.display()))
    }

    /// What the owner runs to put this worktree on `base`.
    pub fn owner_hint(&self, base: &Base) -> String {
        let command = match &self.caller.assignment {
            Some(assignment) if assignment.base == base.commit => assignment.repair_command(),
            Some(assignment) => {
                format!("{} --base {}", assignment.repair_command(), shell(&base.name))
            }
            None => format!("{} --base {} --repair", self.adopt_command(), shell(&base.name)),
        };
        format!("stop and report it; the owner runs `{command}`")
    }

    fn mismatch(&self, head: Oid, base: &Base) -> Result<Finding> {
        let (repo, policy) = (&self.session.repo, &self.caller.policy);
        let message = format!(
            "HEAD {} is not at its base {}: it {}",
            head.short(),
            base.name,
            judge::relation(repo, head, base.commit)?
        );
        let finding = Finding::error(Code::BaseMismatch, message);
        Ok(
            if self.caller.authority.capabilities.has(Capability::Align)
                && repo.contains(base.commit, head)?
            {
                finding
                    .citing(policy.lesson("0004-align-before-work"))
                    .hint(format!("`git msd align {}`", shell(&base.name)))
            } else {
                finding.citing(policy.lesson("executor-self-repair")).hint(self.owner_hint(base))
            },
        )
    }

    fn check_base(&mut self, request: &Request) -> Result<Base> {
        let (repo, head) = (&self.session.repo, self.head()?);
        let mut bases = request
            .bases
            .iter()
            .map(|revision| self.named_base(revision))
            .collect::<Result<Vec<_>>>()?;
        let base = match bases.iter().position(|base| base.commit == head) {
            _ if bases.is_empty() => self.own_base("check --base")?,
            at => bases.swap_remove(at.unwrap_or(0)),
        };
        if head != base.commit && (request.fresh || !request.bases.is_empty()) {
            return Err(self.mismatch(head, &base)?.into());
        }
        match self.caller.assignment.as_ref().map(|assignment| assignment.base) {
            Some(own) if !repo.contains(head, own)? => {
                Err(self.mismatch(head, &Base { commit: own, name: own.short() })?.into())
            }
            None if !repo.contains(head, base.commit)? => {
                let mismatch = self.mismatch(head, &base)?;
                if !self.has_own_commit(head, &base)? {
                    return Err(mismatch.into());
                }
                let message = format!(
                    "HEAD lacks commits of {}: it {}",
                    base.name,
                    judge::relation(repo, head, base.commit)?
                );
                self.findings.push(Finding::warning(Code::Behind, message));
                Ok(base)
            }
            _ => Ok(base),
        }
    }

    fn has_own_commit(&self, head: Oid, base: &Base) -> Result<bool> {
        let repo = &self.session.repo;
        let Some(fork) = repo.merge_base(head, base.commit)? else { return Ok(false) };
        let log = Subject::of_checkout(repo, self.checkout.clone()).log(repo)?;
        if audit::shows_work(repo, &log, head)? {
            return Ok(true);
        }
        let is_agents = self
            .caller
            .head
            .branch
            .as_ref()
            .is_none_or(|branch| self.caller.policy.worktrees.is_agent_branch(branch));
        let upstream = repo.upstream_tip(self.session.require_default_branch()?)?;
        let is_inherited = fork == head
            || is_agents && audit::is_untouched(&log, self.caller.head.branch.as_ref(), head)
            || upstream.map_or(Ok(false), |upstream| repo.contains(upstream, head))?;
        Ok(!is_inherited)
    }
}

/// The verified footing and base; a refusal holds every finding.
pub fn check<'s>(session: &'s Session, request: &Request) -> Result<(Footing<'s>, Base)> {
    let mut footing = Footing::observe(session, request.worktree.as_deref())?;
    if footing.caller.head.branch.is_none() {
        let owner = footing
            .caller
            .assignment
            .as_ref()
            .map_or(format!("{} --repair", footing.adopt_command()), |own| own.repair_command());
        let finding =
            Finding::error(Code::Detached, "HEAD is detached, so no branch would hold the work");
        footing
            .findings
            .push(finding.hint(format!("stop and report it; the owner runs `{owner}`")));
    }
    footing.attempt(Footing::check_branch);
    footing.attempt(Footing::check_operation);
    if request.fresh || !request.bases.is_empty() {
        footing.attempt(Footing::check_clean);
    }
    let base = footing.attempt(|footing| footing.check_base(request));
    footing.findings = refuse_on_error(footing.findings)?;
    base.map(|base| (footing, base))
        .ok_or_else(|| anyhow::anyhow!("the base could not be verified"))
}

fn not_a_worktree(session: &Session) -> Finding {
    let (here, folder) = (&session.repo.here, session.around.folder.display());
    let message = match &here.root {
        Some(root) if *root == session.around.folder => {
            format!("{folder} is the primary checkout, and no linked worktree")
        }
        Some(root) => format!(
            "{folder} is a folder of the primary checkout {}, and no linked worktree",
            root.display()
        ),
        None => format!("{folder} is inside a git directory, and no linked worktree"),
    };
    Finding::error(Code::NotAWorktree, message).hint(
        "a worker stops and reports it; the owner makes a worktree with `git msd dispatch NAME`",
    )
}

fn wrong_worktree(session: &Session, here: &Checkout, name: &Path) -> Result<Option<Finding>> {
    let meant = match Subject::find(session, name) {
        Ok(subject) if subject.checkout.as_ref() == Some(here) => return Ok(None),
        Ok(subject) => subject.sound().map(|checkout| checkout.root.clone()),
        Err(error) if error.is::<Finding>() => None,
        Err(error) => return Err(error),
    };
    let message =
        format!("this is the worktree {}, and not {}", here.root.display(), name.display());
    let hint = meant.map_or("no such worktree is there: stop and report it".into(), |root| {
        format!("`cd {}`", shell(root.display()))
    });
    Ok(Some(Finding::error(Code::WrongWorktree, message).hint(hint)))
}
