//! `dispatch`: a new worktree, if its name, branch and path are free.

use std::path::PathBuf;

use super::shared::Terms;
use crate::base::{disk, wording};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Branch, Repo};
use crate::policy::Activity;
use crate::session::Session;
use crate::steps::{Action, Creation, Done};
use crate::store::{Assignment, Name};
use crate::transaction::{Owner, Plan, Transaction};
use crate::worktree::problems;

pub struct Request {
    pub name: String,
    pub terms: Terms,
    pub path: Option<PathBuf>,
}

struct Dispatch {
    creation: Creation,
    warnings: Vec<Finding>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let name = Name::new(&request.name)?;
    if transaction.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        return Ok(());
    }

    let owner = &transaction.owner;
    let path = match &request.path {
        Some(path) => owner.session.environment.real_path(path),
        None => usual_path(owner, &name),
    };
    let branch = name.branch()?;
    let assignment = request.terms.assignment(owner, name, Some(branch), path)?;
    transaction.carry_out(&plan(owner, assignment, true)?)
}

/// For a host's own request: its branch name, and an assignment only on an agent branch.
pub fn run_for_host(transaction: &Transaction<'_>, name: &str) -> Result<()> {
    let name = Name::new(&name.replace('/', "-"))?;
    if transaction.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        return Ok(());
    }

    let owner = &transaction.owner;
    let policy = &owner.caller.policy;
    let branch = Branch::new(format!("worktree-{name}")).context("the name makes no branch")?;
    let is_assigned = policy.worktrees.is_agent_branch(&branch);
    let role =
        if is_assigned { policy.worktrees.agent_role() } else { policy.roles.default_role() };
    let into = match &owner.caller.head.branch {
        Some(own) => own,
        None => owner.session.require_default_branch()?,
    };

    let terms = Terms {
        base: None,
        into: Some(into.to_string()),
        role: role.clone(),
        activity: Activity::new("implement"),
    };
    let path = usual_path(owner, &name);
    let assignment = terms.assignment(owner, name, Some(branch), path)?;
    transaction.carry_out(&plan(owner, assignment, is_assigned)?)
}

fn plan(owner: &Owner<'_>, assignment: Assignment, is_assigned: bool) -> Result<Dispatch> {
    if let Some(taken) = what_is_taken(owner.repo, &assignment)? {
        let hint = "choose another name or --path; `git msd status` shows what is there";
        return Err(Finding::error(Code::Exists, format!("{taken} already exists"))
            .hint(hint)
            .into());
    }

    let mut warnings = Vec::new();
    let unseen = owner.own_edits();
    if !unseen.is_empty() {
        let message =
            format!("the worker will not see these uncommitted changes: {}", wording::list(unseen));
        warnings.push(Finding::warning(Code::UncommittedChanges, message));
    }
    warnings.extend(
        problems::flipped_primary(owner.repo, &owner.caller.policy).map(Finding::into_warning),
    );

    Ok(Dispatch { creation: Creation::new(owner.repo, assignment, is_assigned), warnings })
}

impl Plan for Dispatch {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.clone()
    }

    fn preview(&self, _: &Session) -> Result<Done> {
        Ok(self.creation.done(0))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        transaction.create(&self.creation)
    }
}

fn usual_path(owner: &Owner<'_>, name: &Name) -> PathBuf {
    owner.session.usual_path(&owner.caller.policy, name.as_str())
}

/// What stands in the way of a new worktree.
fn what_is_taken(repo: &Repo, assignment: &Assignment) -> Result<Option<String>> {
    if disk::exists(&Assignment::file(repo, &assignment.name)) {
        return Ok(Some(format!("the assignment {}", assignment.name)));
    }
    if let Some(branch) = &assignment.branch
        && !repo.can_create(branch)?
    {
        return Ok(Some(format!("the branch {branch}, or one above or below it,")));
    }
    if !repo.is_free(&assignment.path)? {
        return Ok(Some(format!("the folder or worktree {}", assignment.path.display())));
    }
    Ok(None)
}
