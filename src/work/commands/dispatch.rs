//! `dispatch`: a new worktree, if its name, branch and path are free.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::rejection;
use crate::base::escape::shell;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Error, Finding, Next, Result, Who, hint, refuse_on_error};
use crate::git::{Branch, Oid, RemoteBranch, Repo};
use crate::task::store::{Assignment, Basis, Name, ports};
use crate::work::landing::upstream;
use crate::work::lifecycle::{Setup, Terms};
use crate::work::steps::{Action, Creation, Done, DoneKind, Start};
use crate::work::transaction::{Owner, Plan, Transaction};
use crate::work::worktree::{Worktree, problems};

#[derive(Clone)]
pub struct Request {
    pub name: String,
    pub terms: Terms,
    pub branch: Option<String>,
    pub path: Option<PathBuf>,
    /// The worktree whose work it starts on.
    pub on: Option<PathBuf>,
    pub fetch: bool,
    pub sets_up: bool,
}

struct Dispatch {
    creation: Creation,
    warnings: Vec<Finding>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let owner = &transaction.owner;
    let (name, chosen) = request.name_and_branch()?;
    if transaction.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        let Some(made) = Assignment::named(owner.repo, &name)? else { return Ok(()) };
        return Setup::find(owner.session, &made.target, request.sets_up)?.run(transaction, &made);
    }

    let path = match &request.path {
        Some(path) => owner.session.environment.real_path(path),
        None => usual_path(owner, &name),
    };
    let branch = chosen.clone().map_or_else(|| owner.branch_for(&name), Ok)?;

    let mut terms = request.terms.clone();
    let parent = request.on.as_ref().map(|on| stack_on(owner, on, &mut terms)).transpose()?;
    let mut assignment = terms.assignment(owner, name, Some(branch), path)?;

    assignment.defers_setup = request.sets_up && terms.proposal.is_some();
    let repo = owner.repo;
    upstream::attend(transaction, &[&assignment.target], &[&assignment], request.fetch)?;
    if request.fetch {
        let newest = upstream::newest(repo, &assignment.target)?;
        let base = match &terms.base {
            Some(base) => repo.resolve(base)?,
            None if repo.contains(newest, assignment.basis.base)? => newest,
            None => assignment.basis.base,
        };
        assignment.rest_on(repo, base)?;
        // Other commands have had the lock during the fetch.
        assignment.port = Some(ports::allot(repo, assignment.name.as_str(), assignment.port)?);
    }
    if let Some(parent) = &parent {
        assignment.basis = Basis::on_task(parent.as_parent(), assignment.basis.base);
    }

    let (start, fork) =
        chosen.map_or(Ok((Start::AtBase, None)), |branch| start_of(repo, &assignment, &branch))?;
    if let (Some(tip), None) = (start.commit(), &terms.base) {
        // Work that has begun cannot be said to start from the owner's HEAD.
        let shared = repo.merge_base(tip, repo.require_tip(&assignment.target)?)?;
        assignment.rest_on(repo, shared.unwrap_or(tip))?;
    }

    let dispatch = plan(owner, assignment, start, true)?;
    let assignment = &dispatch.creation.assignment;
    let setup = Setup::find(owner.session, &assignment.target, request.sets_up)?;
    if let Some(fork) = fork.filter(|_| !transaction.is_dry_run()) {
        repo.track(&fork)?;
    }
    transaction.carry_out(&dispatch)?;
    if terms.proposal.is_some() {
        return Ok(());
    }
    let policy = owner.session.policy_on(Some(&assignment.target))?;
    let closest = assignment
        .task
        .as_deref()
        .and_then(|task| rejection::closest_to(owner.session, &policy, task));
    transaction.remark(closest.map(|rejection| rejection.note().about(&assignment.name)));
    setup.run(transaction, assignment)
}

impl Request {
    /// The name, and the branch if the user has chosen one.
    fn name_and_branch(&self) -> Result<(Name, Option<Branch>)> {
        let in_name = Branch::new(&self.name).filter(|_| self.name.contains('/'));
        let name = if in_name.is_some() { Name::of_typed } else { Name::new };
        let given =
            self.branch.as_ref().map(|given| Branch::new(given).ok_or_else(|| bad_branch(given)));
        Ok((name(&self.name)?, given.transpose()?.or(in_name)))
    }
}

fn bad_branch(text: &str) -> Error {
    Finding::error(Code::BadName, format!("`{text}` gives no name that git takes for a branch"))
        .into()
}

/// A chosen branch is taken as it is, if it exists here or only on a remote. If that is not the
/// remote that it would be pushed to, it comes with the branch to track.
fn start_of(
    repo: &Repo,
    assignment: &Assignment,
    branch: &Branch,
) -> Result<(Start, Option<RemoteBranch>)> {
    if let Some(tip) = repo.tip(branch)? {
        return Ok((Start::Existing(tip), None));
    }
    refuse_on_error(named_like_a_remotes(repo, branch))?;
    if let Some(tip) =
        assignment.remote_branch(repo).map(|usual| repo.last_seen(&usual)).transpose()?.flatten()
    {
        return Ok((Start::At(tip), None));
    }

    match &repo.on_remotes(branch)?[..] {
        [] => Ok((Start::AtBase, None)),
        [(only, tip)] => Ok((Start::At(*tip), Some(only.clone()))),
        several @ [(first, _), ..] => {
            let message = format!(
                "several remotes have that branch: {}",
                wording::list(several.iter().map(|(name, _)| name))
            );
            let track = Next::new(Who::Owner, "git branch --track").arg(branch).arg(first);
            Err(Finding::error(Code::NotFound, message)
                .hint(format!("choose one first, as with `{track}`"))
                .into())
        }
    }
}

/// A local branch `origin/login` would hide the remote's branch from every git command.
fn named_like_a_remotes(repo: &Repo, branch: &Branch) -> Option<Finding> {
    let name = branch.to_string();
    let name = name.trim_start_matches("refs/").trim_start_matches("remotes/");
    let (remote, rest) =
        name.split_once('/').filter(|(remote, _)| repo.remote_url(remote).is_some())?;
    let message = format!(
        "`{branch}` is the name of a branch of the remote {remote}, and not of a local one"
    );
    let hint = format!("`--branch {}` goes on with that branch, or begins it", shell(rest));
    Some(Finding::error(Code::BadName, message).hint(hint))
}

/// Takes the base and the target from another assignment's work.
fn stack_on(owner: &Owner<'_>, other: &Path, terms: &mut Terms) -> Result<Assignment> {
    let parent = Worktree::find(owner.session, other)?;
    refuse_on_error(parent.problems.clone())?;
    let (Some(assignment), Some(tip)) = (&parent.assignment, parent.head.commit) else {
        let message = format!("{} has no assignment, so its target is not known", parent.name);
        let hint = hint!("`{}` first", parent.command("adopt"));
        return Err(Finding::error(Code::Unassigned, message).hint(hint).into());
    };

    terms.base = Some(tip.to_string());
    terms.into = Some(assignment.target.to_string());
    Ok(assignment.clone())
}

/// For a host's own request: its branch name, and an assignment only on an agent branch.
pub fn run_for_host(transaction: &Transaction<'_>, name: &str) -> Result<()> {
    let name = Name::of_typed(name)?;
    if transaction.was_recovered(name.as_str().as_ref(), &[Action::Dispatched]) {
        return Ok(());
    }

    let owner = &transaction.owner;
    let policy = &owner.caller.policy;
    let branch = Branch::new(format!("worktree-{name}")).context("the name makes no branch")?;
    let holder =
        owner.repo.holder(&branch)?.map(|checkout| Worktree::of_checkout(owner.repo, checkout));
    if let Some(open) = holder.filter(|worktree| worktree.sound().is_some()) {
        transaction.report(Done::to(&open, DoneKind::Reopened));
        return Ok(());
    }

    let is_assigned = policy.worktrees.is_agent_branch(&branch);
    let role =
        if is_assigned { policy.worktrees.agent_role() } else { policy.roles.default_role() };
    let into = match &owner.caller.head.branch {
        Some(found) => found,
        None => owner.session.require_default_branch()?,
    };

    let terms =
        Terms { into: Some(into.to_string()), role: Some(role.clone()), ..Terms::default() };
    let path = usual_path(owner, &name);
    let start =
        owner.repo.tip(&branch)?.filter(|_| !is_assigned).map_or(Start::AtBase, Start::Existing);
    let assignment = terms.assignment(owner, name, Some(branch), path)?;
    let dispatch = plan(owner, assignment, start, is_assigned)?;
    let setup = Setup::find(owner.session, into, true)?;
    transaction.carry_out(&dispatch)?;

    // After a failing hook, the host would not use the worktree that is there.
    if let Err(error) = setup.run(transaction, &dispatch.creation.assignment) {
        transaction.remark(error.findings().into_iter().map(Finding::into_warning));
    }
    Ok(())
}

fn plan(
    owner: &Owner<'_>,
    assignment: Assignment,
    start: Start,
    is_assigned: bool,
) -> Result<Dispatch> {
    refuse_on_error(what_is_taken(owner.repo, &assignment, start)?)?;

    let mut warnings = Vec::new();
    if assignment.basis.parent.is_none() {
        let Assignment { basis: Basis { base, .. }, target, .. } = &assignment;
        warnings.extend(problems::carried_base(
            owner.repo,
            *base,
            upstream::newest(owner.repo, target)?,
            target,
        )?);
    }
    let unseen = owner.own_edits();
    if !unseen.is_empty() {
        let message =
            format!("the worker will not see these uncommitted changes: {}", wording::list(unseen));
        warnings.push(Finding::warning(Code::UncommittedChanges, message));
    }
    warnings.extend(
        problems::flipped_primary(owner.repo, &owner.caller.policy).map(Finding::into_warning),
    );

    let mut creation = Creation::new(owner.repo, assignment, start, is_assigned);
    // The owner has named a branch, so the commits that it has already are a part of the work.
    let base = creation.assignment.basis.base;
    creation.history.known_work =
        start.commit().filter(|&tip| !owner.repo.holds(base, tip).unwrap_or(true));
    Ok(Dispatch { creation, warnings })
}

impl Plan for Dispatch {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.clone()
    }

    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        Ok(self.creation.done(0))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let made = transaction.create(&self.creation);
        if made.is_ok() || !needs_filter(transaction.repo, self.creation.assignment.basis.base) {
            return made;
        }
        let hint = "nothing was left behind; if a filter has failed for the lack of a key from .git/NAME, `git config --add msd.keys NAME` gives that to each new worktree";
        made.map_err(|error| error.with_hint_for(Code::Rejected, hint))
    }
}

/// Whether the files of `commit` cannot be checked out without a filter.
fn needs_filter(repo: &Repo, commit: Oid) -> bool {
    let attributes = repo.entry_at(commit, &RepoPath::new(".gitattributes")).ok().flatten();
    let attributes = attributes.and_then(|entry| repo.blob(entry.id, SETTINGS_BYTES).ok());
    repo.has_required_filter() && attributes.is_some_and(|bytes| bytes.contains_str("filter="))
}

fn usual_path(owner: &Owner<'_>, name: &Name) -> PathBuf {
    owner.session.usual_path(&owner.caller.policy, name.as_str())
}

/// What stands in the way of a new worktree.
fn what_is_taken(repo: &Repo, assignment: &Assignment, start: Start) -> Result<Option<Finding>> {
    let exists = |what: String| {
        let hint = "choose another name or --path; `git msd status` shows what is there";
        Ok(Some(Finding::error(Code::Exists, format!("{what} already exists")).hint(hint)))
    };
    let branch = assignment.branch.as_ref().context("a new worktree needs a branch")?;

    if Assignment::is_taken(repo, &assignment.name) {
        return exists(format!("the assignment {}", assignment.name));
    }
    if !repo.is_free(&assignment.path)? {
        return exists(format!("the folder or worktree {}", assignment.path.display()));
    }
    match start {
        Start::Existing(_) => who_has(repo, branch),
        _ if repo.tip(branch)?.is_some() => {
            let hint =
                format!("choose another name, or go on with it by `--branch {}`", shell(branch));
            Ok(Some(
                Finding::error(Code::Exists, format!("the branch {branch} already exists"))
                    .hint(hint),
            ))
        }
        _ if !repo.can_create(branch)? => exists(format!("a branch above or below {branch}")),
        _ => Ok(None),
    }
}

fn who_has(repo: &Repo, branch: &Branch) -> Result<Option<Finding>> {
    if let Some(holder) = repo.holder(branch)? {
        let message = format!("{branch} is checked out in {}", holder.root.display());
        let hint = "`git msd adopt PATH` assigns a linked worktree where it is";
        return Ok(Some(Finding::error(Code::InUse, message).hint(hint)));
    }

    let mut assignments =
        Assignment::all(repo, |_| true)?.into_iter().flat_map(|(_, assignment)| assignment);
    Ok(assignments.find(|own| own.branch.as_ref() == Some(branch)).map(|own| {
        Finding::error(Code::InUse, format!("{branch} belongs to the assignment {}", own.name))
            .hint("`git msd status` shows how that stands")
    }))
}
