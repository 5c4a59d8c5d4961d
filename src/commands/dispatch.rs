//! `dispatch`: a new worktree, if its name, branch and path are free.

use std::path::{Path, PathBuf};

use super::shared::{Setup, Terms};
use crate::base::{disk, wording};
use crate::finding::{Code, Context, Finding, Result, refuse_on_error};
use crate::git::{Branch, Repo};
use crate::policy::Activity;
use crate::session::Session;
use crate::steps::{Action, Creation, Done};
use crate::store::{Assignment, Name, Parent};
use crate::transaction::{Owner, Plan, Transaction};
use crate::worktree::{Worktree, problems};

pub struct Request {
    pub name: String,
    pub terms: Terms,
    pub path: Option<PathBuf>,
    /// The worktree whose work it starts on.
    pub on: Option<PathBuf>,
    pub sets_up: bool,
}

struct Dispatch {
    creation: Creation,
    warnings: Vec<Finding>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let name = Name::new(&request.name)?;
    let owner = &transaction.owner;
    if transaction.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        let Some(made) = Assignment::named(owner.repo, &name)? else { return Ok(()) };
        return Setup::find(owner.session, &made.target, request.sets_up)?.run(transaction, &made);
    }

    let path = match &request.path {
        Some(path) => owner.session.environment.real_path(path),
        None => usual_path(owner, &name),
    };
    let branch = name.branch()?;

    let mut terms = request.terms.clone();
    let parent = request.on.as_ref().map(|on| stack_on(owner, on, &mut terms)).transpose()?;
    let assignment =
        Assignment { on: parent, ..terms.assignment(owner, name, Some(branch), path)? };

    let dispatch = plan(owner, assignment, true)?;
    let setup = Setup::find(owner.session, &dispatch.creation.assignment.target, request.sets_up)?;
    transaction.carry_out(&dispatch)?;
    setup.run(transaction, &dispatch.creation.assignment)
}

/// Takes the base and the target from another assignment's work.
fn stack_on(owner: &Owner<'_>, other: &Path, terms: &mut Terms) -> Result<Parent> {
    let parent = Worktree::find(owner.session, other)?;
    refuse_on_error(parent.problems.clone())?;
    let (Some(assignment), Some(tip)) = (&parent.assignment, parent.head.commit) else {
        let message = format!("{} has no assignment, so its target is not known", parent.name);
        let hint = format!("`{}` first", parent.command("adopt"));
        return Err(Finding::error(Code::Unassigned, message).hint(hint).into());
    };

    terms.base = Some(tip.to_string());
    terms.into = Some(assignment.target.to_string());
    Ok(Parent::of(assignment))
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
        task: None,
    };
    let path = usual_path(owner, &name);
    let assignment = terms.assignment(owner, name, Some(branch), path)?;
    let dispatch = plan(owner, assignment, is_assigned)?;
    let setup = Setup::find(owner.session, into, true)?;
    transaction.carry_out(&dispatch)?;

    // After a failing hook, the host would not use the worktree that is there.
    if let Err(error) = setup.run(transaction, &dispatch.creation.assignment) {
        transaction.remark(error.findings().into_iter().map(Finding::into_warning));
    }
    Ok(())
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
        transaction.create(&self.creation).map_err(|error| {
            if !error.to_string().contains("filter") {
                return error;
            }
            let hint = "nothing was left behind; if the filter needs a key from .git/NAME, `git config --add msd.keys NAME` gives it to each new worktree";
            error.with_hint_for(Code::Rejected, hint.into())
        })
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
