//! `adopt`: an assignment for a worktree that something else made.

use std::path::PathBuf;

use super::repair;
use super::repair::RepairMethod;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, ensure, refuse_on_error};
use crate::git::{Checkout, Oid, Repo};
use crate::task::store::{Assignment, Author, Basis, History, Mark, Name, Note, NoteKind, Told};
use crate::work::lifecycle::Terms;
use crate::work::steps::{Done, DoneKind, Effects, StateWrite, detail};
use crate::work::transaction::{Owner, Plan, Transaction};
use crate::work::worktree::{State, Worktree, state, to_replay};

pub struct Request {
    pub path: PathBuf,
    pub name: Option<String>,
    pub terms: Terms,
    /// Whether to put it on its base at once.
    pub repair: bool,
    /// Whether the terms are to change those of its assignment.
    pub update: bool,
}

struct Adoption {
    /// As it is before.
    worktree: Worktree,
    git_dir: PathBuf,
    assignment: Assignment,
    warnings: Vec<Finding>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let owner = &transaction.owner;
    let mut worktree = Worktree::find(owner.session, &request.path)?;

    // It takes up the task that its branch belongs to, unless that still has a folder of its own.
    let mut is_taken_up = false;
    if let (Some(task), Some(checkout)) = (worktree.task_of_branch(owner.repo)?, worktree.sound())
        && Worktree::of_assignment(owner.session, task.clone())?.sound().is_none()
    {
        worktree.assignment = Some(Assignment { path: checkout.root.clone(), ..task.clone() });
        worktree.record = task.record();
        worktree.history = worktree.record.history(owner.repo)?;
        is_taken_up = true;
    }
    let updates = request.update || is_taken_up;

    // `--repair` may be run again, after it has assigned the worktree and failed to move it.
    if updates || !(request.repair && is_assigned_so(owner.repo, &worktree, request)?) {
        let adoption = match &worktree.assignment {
            Some(old) if updates => plan_update(owner, &worktree, old, &request.terms)?,
            _ => plan(owner, &worktree, request)?,
        };
        transaction.carry_out(&adoption)?;

        worktree.name = adoption.assignment.name.to_string();
        worktree.record = adoption.assignment.record();
        worktree.assignment = Some(adoption.assignment);
        worktree.problems.clear();
        if !transaction.is_dry_run() {
            worktree = worktree.refreshed(owner.repo);
        }
    }

    let judged = state::judge(owner.session, &worktree, None)?;
    let is_in_order = judged.blocks.is_empty() && worktree.head.branch.is_some();
    if request.repair && (!is_in_order || judged.work.state != State::Unlanded) {
        return repair::run_on(
            transaction,
            &worktree,
            request.terms.base.as_deref(),
            RepairMethod::Plain,
        );
    }

    let blocks = judged.blocks.into_iter();
    transaction.remark(
        blocks.map(|block| block.prefixed("it is assigned, but blocked: ").about(&worktree.name)),
    );
    Ok(())
}

/// Whether the worktree has an assignment on the very terms that are asked for.
fn is_assigned_so(repo: &Repo, worktree: &Worktree, request: &Request) -> Result<bool> {
    let (Some(own), Some(_)) = (&worktree.assignment, &worktree.checkout) else { return Ok(false) };
    let terms = &request.terms;
    let into = terms.into.as_ref().map(|into| repo.named_branch(into)).transpose()?;

    Ok(own.role == terms.role()
        && own.activity == terms.activity()
        && (terms.task.is_none() || own.task == terms.task)
        && (terms.only.is_empty() || own.only == terms.only)
        && into.is_none_or(|into| into == own.target)
        && request.name.as_ref().is_none_or(|name| name == own.name.as_str()))
}

fn plan(owner: &Owner<'_>, worktree: &Worktree, request: &Request) -> Result<Adoption> {
    let repo = owner.repo;
    let (checkout, tip) = adoptable(worktree)?;
    let name = free_name(repo, worktree, checkout, request.name.as_deref())?;

    let branch = worktree.head.branch.clone();
    let mut assignment = request.terms.assignment(owner, name, branch, checkout.root.clone())?;
    assignment.mark = Mark::end_of(&worktree.log(repo)?);

    let mut warnings = Vec::new();
    let judged = state::judge(owner.session, worktree, None).ok();
    if let Some(earlier) = judged.and_then(|judged| judged.exceeded(&judged.land_command(worktree)))
    {
        let message = format!("adopting it accepts what was done before: {}", earlier.message);
        warnings.push(Finding::warning(Code::RoleExceeded, message));
    }

    // Work that has begun cannot be said to start from the owner's HEAD.
    let target_tip = repo.require_tip(&assignment.target)?;
    if request.terms.base.is_none()
        && !to_replay::commits(repo, worktree, &assignment.target, assignment.basis.base)?
            .is_empty()
        && let Some(fork) = repo.merge_base(tip, target_tip)?
    {
        assignment.rest_on(repo, fork)?;
        warnings.push(never_saw(repo, &assignment, tip, target_tip)?);
    }

    Ok(Adoption {
        worktree: worktree.clone(),
        git_dir: checkout.git_dir.clone(),
        assignment,
        warnings,
    })
}

/// What the terms do not say stays as it is, and so does the record of what was done.
fn plan_update(
    owner: &Owner<'_>,
    worktree: &Worktree,
    old: &Assignment,
    terms: &Terms,
) -> Result<Adoption> {
    let Some(checkout) = worktree.sound() else {
        refuse_on_error(worktree.unfit())?;
        return Err(
            Finding::error(Code::Missing, format!("{} has no worktree", worktree.name)).into()
        );
    };

    let Assignment { basis, target, role, activity, task, only, accept, after, .. } = terms
        .over(old)
        .assignment(owner, old.name.clone(), old.branch.clone(), old.path.clone())?;
    let mut assignment = Assignment { role, activity, task, only, accept, target, ..old.clone() };
    if !terms.after.is_empty() {
        assignment.after = after;
    }
    if terms.base.is_some() {
        assignment.follows_target = false;
        assignment.rest_on(owner.repo, basis.base)?;
    }
    let git_dir = checkout.git_dir.clone();
    Ok(Adoption { worktree: worktree.clone(), git_dir, assignment, warnings: Vec::new() })
}

impl Adoption {
    /// What has been said and done so far becomes the new record's.
    fn carry_over(&self, repo: &Repo, effects: &mut Effects) -> Result<()> {
        let Self { worktree, assignment, .. } = self;
        let record = assignment.record();
        if worktree.record == record {
            return Ok(());
        }

        let history = History { excesses: Vec::new(), ..worktree.history.clone() };
        effects.write(StateWrite::Record { record, history, notes: worktree.notes(repo)? });
        let record = worktree.record.clone();
        effects.write(StateWrite::Record {
            record,
            history: History::default(),
            notes: Vec::new(),
        });
        Ok(())
    }

    /// What follows from changing the terms of an assignment.
    fn note_changes(&self, repo: &Repo, old: &Assignment, effects: &mut Effects) -> Result<()> {
        let Self { worktree, assignment, .. } = self;
        if assignment.target != old.target {
            let mut history = worktree.history.clone();
            history
                .landings
                .iter_mut()
                .for_each(|landing| landing.target = assignment.target.clone());
            effects.save_history(worktree, history);
        }

        let tip = worktree.head.commit.unwrap_or(old.basis.base);
        if worktree.standing(repo)?.refusal.is_some() {
            effects.note(worktree, Note::new(Author::Owner, NoteKind::NewTerms, tip, None));
        }
        let has_begun = tip != old.basis.base
            || worktree.standing(repo)?.count > 0
            || worktree.is_running(repo)
            || Told::has_listener(&self.git_dir);
        if has_begun && old.task.is_some() && old.task != assignment.task {
            effects.note(
                worktree,
                Note::new(Author::Owner, NoteKind::NewTask, tip, assignment.task.clone()),
            );
        }
        Ok(())
    }
}

impl Plan for Adoption {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.iter().map(|warning| warning.clone().about(&self.assignment.name)).collect()
    }

    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        let Assignment { name, role, basis, target, branch, path, .. } = self.assignment.clone();
        let base = basis.base;
        Ok(Done {
            path: Some(path),
            branch,
            commit: Some(base),
            ..Done::named(name, DoneKind::Adopted { base, role, target })
        })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let done = self.preview(transaction)?;
        let task = self.assignment.task.as_deref();
        let mut effects =
            Effects::of_event(detail::event(&done).map(|event| event.with_task(task)));
        match &self.worktree.assignment {
            Some(old) => self.note_changes(transaction.repo, old, &mut effects)?,
            None => self.carry_over(transaction.repo, &mut effects)?,
        }
        effects.write(StateWrite::Attachment {
            assignment: Box::new(self.assignment.clone()),
            git_dir: self.git_dir.clone(),
        });
        transaction.store(&done.name, effects)?;

        let stored = Assignment::of_worktree(transaction.repo, &self.git_dir)?;
        ensure!(stored.is_some(), "the assignment cannot be read back");
        Ok(done)
    }
}

fn adoptable(worktree: &Worktree) -> Result<(&Checkout, Oid)> {
    // A damaged assignment is what adopting it again mends.
    let problem = worktree.problems.iter().find(|problem| problem.code != Code::BadAssignment);
    refuse_on_error(problem.cloned().or_else(|| worktree.unfit()))?;

    let refusal = match (worktree.sound(), &worktree.assignment, worktree.head.commit) {
        (None, ..) => {
            Finding::error(Code::Missing, format!("{} has no worktree to adopt", worktree.name))
        }
        (_, Some(assignment), _) => {
            let message = format!("that worktree is already assigned, as {}", assignment.name);
            let hint = format!(
                "with `--update`, this changes its terms; `{} --base REV` moves it to another base",
                assignment.command("repair")
            );
            Finding::error(Code::Exists, message).hint(hint)
        }
        (Some(checkout), None, Some(tip)) => return Ok((checkout, tip)),
        (.., None) => Finding::error(Code::BrokenWorktree, "its HEAD names no commit"),
    };
    Err(refusal.into())
}

/// The given name, or else the one that git has for the worktree, which is its folder's.
fn free_name(
    repo: &Repo,
    worktree: &Worktree,
    checkout: &Checkout,
    given: Option<&str>,
) -> Result<Name> {
    let former = Assignment::name_in(repo, &checkout.git_dir);
    let name = match given {
        Some(given) => Name::new(given)?,
        None => former.clone().unwrap_or_else(|| Name::resembling(&checkout.id())),
    };

    let is_free = match Assignment::named(repo, &name) {
        Ok(None) => true,
        // What an earlier worktree at this path left, unless another branch still holds its work.
        Ok(Some(old)) => {
            let other_branch = old.branch.filter(|old| worktree.head.branch.as_ref() != Some(old));
            let other_work = other_branch.map_or(Ok(None), |branch| repo.tip(&branch))?;
            old.path == checkout.root && other_work.is_none()
        }
        Err(_) => former.as_ref() == Some(&name),
    };
    if !is_free {
        let finding = Finding::error(Code::Exists, format!("the assignment {name} already exists"));
        return Err(finding.hint("choose another with `--name NAME`").into());
    }
    Ok(name)
}

fn never_saw(repo: &Repo, assignment: &Assignment, tip: Oid, target_tip: Oid) -> Result<Finding> {
    let Assignment { basis: Basis { base, .. }, target, .. } = assignment;
    let lead = format!(
        "it already has work, so its base is {}, its merge-base with {target}",
        base.short()
    );
    let unseen = repo.drift(tip, target_tip)?.behind;
    if unseen.is_empty() {
        return Ok(Finding::warning(
            Code::HasWork,
            format!("{lead}; it has every commit of that branch"),
        ));
    }

    let mut subjects = Vec::new();
    for &commit in unseen.iter().take(5) {
        subjects.push(format!("{} {}", commit.short(), repo.subject(commit)?));
    }
    let commits = wording::count(unseen.len(), "commit");
    Ok(Finding::warning(
        Code::Behind,
        format!("{lead}; it never saw {commits}: {}", subjects.join("; ")),
    ))
}
