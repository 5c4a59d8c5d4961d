//! Making a reverted landing its worktree's work again.
//!
//! The target has the old commits in its history, so merging them again would change nothing. The
//! branch therefore gets a new commit with the same change, and its work starts just before that.

use super::landed_task::LandedTask;
use crate::base::{token, wording};
use crate::finding::{Code, Context, Error, Finding, Result, hint, refuse_on_error};
use crate::git::{CommitMessage, Merged, Oid, Repo, Scope};
use crate::task::store::{Assignment, Author, History, Landing, Note, NoteKind};
use crate::work::landing::message;
use crate::work::lifecycle::{Setup, Terms};
use crate::work::steps::{Creation, Done, DoneKind, Effects, HeadMove, Start};
use crate::work::transaction::Transaction;
use crate::work::worktree::{
    Planned, Provenance, Work, Worktree, landing_in_force, problems, reflog, scope,
};

pub fn run(
    transaction: &Transaction<'_>,
    task: &LandedTask,
    reason: Option<&str>,
    setup: &Setup,
) -> Result<()> {
    let mut assignment = task.assignment.clone();
    widen_scope(transaction, &task.landing, &mut assignment)?;
    if task.is_reaped {
        return make_again(transaction, task, assignment, reason, setup);
    }
    in_place(transaction, task, assignment, reason)
}

/// What the landing's merge has renamed or regenerated is now a part of the work.
fn widen_scope(
    transaction: &Transaction<'_>,
    landing: &Landing,
    assignment: &mut Assignment,
) -> Result<()> {
    let repo = transaction.repo;
    if assignment.only.is_empty() || !repo.has_object(landing.tip) {
        return Ok(());
    }
    let by_worker = repo.changes(repo.merge_base(landing.from, landing.tip)?, landing.tip)?;
    let landed = repo.changes(Some(landing.from), landing.to)?;
    transaction.remark(scope::follow(&mut assignment.only, &by_worker, &landed));
    Ok(())
}

/// The messages of the commits that had landed.
fn first_message(repo: &Repo, task: &LandedTask) -> Result<CommitMessage> {
    let Landing { from, to, .. } = task.landing;
    message::for_squash(repo, &task.worktree, &repo.commits_without(to, &[from])?, None)
}

fn note(tip: Oid, reason: Option<&str>) -> Note {
    Note::new(Author::Owner, NoteKind::Reverted, tip, reason.map(String::from))
}

/// One commit takes the work out, and the next puts it back. So no file changes, and its worker's
/// uncommitted edits are in nobody's way. But a landing that settled a conflict cannot be taken out
/// of files that it never had, so then the branch gets the landing first.
///
/// ```text
/// target     A---L---R            R reverts the landing L.
///             \ /
/// worktree     W---without---W'   W' has the files of W, and the work starts at `without`.
/// ```
fn in_place(
    transaction: &Transaction<'_>,
    task: &LandedTask,
    mut assignment: Assignment,
    reason: Option<&str>,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let LandedTask { worktree, landing, .. } = task;
    refuse_on_error(worktree.unfit())?;
    let (Some(checkout), Some(tip)) = (worktree.sound(), worktree.head.commit) else {
        let hint =
            hint!("`{}` puts what is left of it in the trash", worktree.command("reap --abandon"));
        return Err(Finding::error(Code::Missing, "its folder is gone").hint(hint).into());
    };
    refuse_on_error(problems::off_branch(&assignment, &worktree.head))?;

    // As it stood before the revert: the work since the landing, and where that starts.
    let mut provenance = Provenance::read(
        repo,
        worktree,
        tip,
        &worktree.log(repo)?,
        &landing.target,
        &Planned::default(),
    )?;
    let history = task.history_given_back();
    provenance.landings = history.landings.clone();
    let work = Work::derive(repo, &provenance, repo.require_tip(&landing.target)?)?;
    let start = work.start.context("it has no history in common with its target")?;

    // A sync may have brought the revert in already.
    let has_revert = landing_in_force(repo, std::slice::from_ref(landing), start)?.is_none()
        && repo.holds(start, landing.result)?;
    let merge = |base, ours, theirs| match repo.merge_from(Some(checkout), base, ours, theirs)? {
        Merged::Tree(tree) => Ok::<_, Error>(tree),
        Merged::Conflicts(conflicts) => {
            let message = format!(
                "its later commits conflict with the reverted work in {}",
                wording::list(conflicts.paths)
            );
            Err(Finding::error(Code::Conflict, message)
                .hint(worktree.sync_hint(&landing.target, "--hand-over"))
                .into())
        }
    };

    let message = first_message(repo, task)?;
    let mut head;
    if has_revert {
        head = repo.write_commit(merge(landing.from, tip, landing.to)?, &[tip], &message)?;
    } else {
        let tree_of = |commit| Ok::<_, Error>(repo.commit(commit)?.tree);
        let (parents, [before, landed, now]) = match merge(landing.to, start, landing.from) {
            Err(error) if error.is_refusal() && !repo.holds(start, landing.result)? => (
                vec![tip, landing.result],
                [tree_of(landing.from)?, tree_of(landing.to)?, merge(start, tip, landing.to)?],
            ),
            before => (vec![tip], [before?, tree_of(start)?, tree_of(tip)?]),
        };

        let reverting = message::for_revert(worktree, landing, reason);
        let without = repo.write_commit(before, &parents, &reverting)?;
        assignment.basis.start = without;
        head = repo.write_commit(landed, &[without], &message)?;
        if landed != now {
            let later = message::for_squash(repo, worktree, &work.commits, None)?;
            head = repo.write_commit(now, &[head], &later)?;
        }
    }

    let mut head_move = HeadMove::fast_forward(checkout, worktree.head.clone(), head);
    refuse_on_error(head_move.obstacles(repo, &session.repo.dirt(checkout, Scope::Quick)?)?)?;
    head_move.assignment = Some(assignment);
    head_move.keeps_mark = true;

    let done = Done { commit: Some(head), ..Done::to(worktree, DoneKind::GivenBack) };
    let mut effects = Effects::of(worktree, &done);
    effects.save_history(worktree, history);
    effects.note(worktree, note(head, reason));
    transaction.move_head(&worktree.name, head_move, reflog::REVERT_ACTION, effects)?;
    transaction.report(done);
    transaction.run_later_hooks()
}

/// On the target as it is now, or if the work no longer fits there, on what it first landed on.
///
/// ```text
/// target     A---L---R            R reverts the landing L.
///                     \
/// worktree             W'         W' repeats the change of L.
/// ```
fn make_again(
    transaction: &Transaction<'_>,
    task: &LandedTask,
    old: Assignment,
    reason: Option<&str>,
    setup: &Setup,
) -> Result<()> {
    let Transaction { repo, owner, .. } = transaction;
    let landing = &task.landing;
    let tip = repo.require_tip(&landing.target)?;
    let mut message = first_message(repo, task)?;
    let (base, tree) = match repo.merge_from(None, landing.from, tip, landing.to)? {
        Merged::Tree(tree) => (tip, tree),
        Merged::Conflicts(_) => {
            // Without this line it could be the very commit that landed, which the target has.
            let (text, reverted) = (message.text.trim_end(), landing.to.short());
            message.text = format!("{text}\n\nThis repeats {reverted}, which was reverted.\n");
            (landing.from, repo.commit(landing.to)?.tree)
        }
    };
    let head = repo.write_commit(tree, &[base], &message)?;

    let usual = owner.branch_for(&old.name)?;
    let branch = old
        .branch
        .clone()
        .filter(|branch| matches!(repo.can_create(branch), Ok(true)))
        .unwrap_or(usual);
    let path = if repo.is_free(&old.path)? {
        old.path.clone()
    } else {
        owner.session.usual_path(&owner.caller.policy, old.name.as_str())
    };
    if !repo.can_create(&branch)? || !repo.is_free(&path)? {
        return Err(Finding::error(
            Code::Exists,
            format!("the branch {branch} or the folder {} is taken", path.display()),
        )
        .into());
    }

    let terms = Terms {
        base: Some(base.to_string()),
        into: Some(landing.target.to_string()),
        ..Terms::default()
    };
    let mut assignment =
        terms.over(&old).assignment(owner, old.name.clone(), Some(branch), path)?;
    // Work that is stacked on the old one knows the new one by this.
    assignment.token = format!("{}-{}", old.token, token::new());
    assignment.basis.parent = old.basis.parent.clone();
    assignment.follows_target = old.follows_target;

    let mut creation = Creation::new(repo, assignment.clone(), Start::At(head), true);
    creation.history = History { known_work: Some(head), ..task.history_given_back() };
    creation.note = Some(note(head, reason));
    transaction.create(&creation)?;

    let worktree = Worktree::of_assignment(owner.session, assignment.clone())?;
    transaction.report(Done::to(&worktree, DoneKind::GivenBack));
    setup.run(transaction, &assignment)
}
