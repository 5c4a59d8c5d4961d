//! `publish`: the audit and the gate of `land`, and then a push of the branch for a pull request.

use crate::base::capability::Capability;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Code, Context, Finding, Hint, Next, Party, Result, hint, refuse_on_error};
use crate::git::Repo;
use crate::task::store::{Assignment, Published};
use crate::work::landing::gate::{Access, Gate, TrialResult, Verification};
use crate::work::landing::merge::Merge;
use crate::work::landing::objection::Objection;
use crate::work::landing::pipeline::{Pipeline, Purpose};
use crate::work::landing::{
    Override, Selection, due, refusal, remember, reviewer, selection, turn, upstream,
};
use crate::work::steps::{Action, Done, DoneKind, Effects, Push, StateWrite, detail};
use crate::work::transaction::{Plan, Transaction, Turn};
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Judgement, Planned, State, Worktree, problems, returns, state};
use pull_request::PullRequest;

mod destination;
mod pull_request;
mod squash;

pub struct Request {
    pub selection: Selection,
    pub remote: Option<String>,
    pub accept: Vec<Override>,
    pub verification: Verification,
    pub fetch: bool,
    /// It reads each change that has passed the gate.
    pub reviewer: Option<Judge>,
}

struct Publication<'g> {
    merge: Merge,
    access: Access<'g>,
    push: Push,
    is_forced: bool,
    /// The command that opens the pull request.
    next: Next,
    warnings: Vec<Finding>,
    /// How many notes its task had before it was judged.
    notes_read: usize,
    request: &'g Request,
}

pub fn run<'t>(transaction: &'t Transaction<'t>, request: &Request) -> Result<()> {
    transaction.owner.caller.require(Capability::Push)?;
    upstream::attend_for(transaction, &request.selection, None, request.fetch)?;

    let gate = Gate::new(transaction, &request.verification);
    transaction.each(
        &request.selection.worktrees(transaction)?,
        |worktree| worktree.name.clone(),
        |worktree| {
            if let Err(error) =
                transaction.replanning(|| publish(transaction, &gate, worktree, request))
            {
                refusal::report(transaction, &worktree.refreshed(transaction.repo), &error);
            }
            transaction.leave_gate();
            Ok(())
        },
    );
    Ok(())
}

fn publish<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    selected: &Worktree,
    request: &'g Request,
) -> Result<()> {
    loop {
        let Some(publication) = plan(transaction, gate, selected, request)? else { return Ok(()) };
        // Those who were ahead in the gate may have moved the target.
        let is_gated = matches!(publication.access, Access::Gated(_));
        if !is_gated || transaction.take_gate()? == Turn::AtOnce {
            return transaction.carry_out(&publication);
        }
    }
}

/// Whether its worker is done with a commit that has not been pushed yet.
fn is_due(repo: &Repo, worktree: &Worktree) -> Result<bool> {
    Ok(!worktree.is_published()
        && !worktree.is_finishing_merge()
        && due::is_done(due::report(repo, worktree)?.as_ref()))
}

/// `None` for work that has landed already, or that is passed over.
fn plan<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    selected: &Worktree,
    request: &'g Request,
) -> Result<Option<Publication<'g>>> {
    let Transaction { session, repo, .. } = transaction;
    let worktree = selection::still_there(repo, selected)?;
    let notes_read = worktree.standing(repo)?.count;
    if request.selection.is_ready() && !is_due(repo, &worktree)? {
        transaction.remark(returns::sent_back(repo, &worktree)?);
        return Ok(None);
    }
    refuse_on_error(worktree.lost_target(repo))?;

    let planned = transaction.planned();
    let judged = state::judge_after(session, &worktree, worktree.assigned_target(), &planned)?;
    let to = destination::of(session, &worktree, &judged, request.remote.as_deref())?;
    let deliver = worktree.command("publish");
    let pipeline = Pipeline { session, purpose: Purpose::Publish, accept: &request.accept };
    let mut warnings = pipeline.judge(&worktree, &judged)?;

    let target = judged.target.clone();
    if judged.work.state != State::Unlanded {
        remember::landings(transaction, &worktree, &judged.work.landings)?;
        let kind =
            DoneKind::AlreadyLanded { target, is_ancestor: judged.work.drift.ahead.is_empty() };
        transaction.report(Done::to(&worktree, kind));
        return Ok(None);
    }

    let parent = published_parent(transaction, &worktree, &judged, &planned)?;
    require_only_its_work(repo, &worktree, &judged, parent.as_ref())?;
    let upstream = repo.upstream(&target);
    if let (None, Some(upstream_tip)) = (&parent, repo.upstream_tip(&target)?) {
        warnings.extend(problems::carried_base(repo, judged.base, upstream_tip, &upstream)?);
    }
    let below = parent.as_ref().and_then(|parent| parent.assignment.as_ref()?.remote_branch(repo));
    let next =
        PullRequest { worktree: &worktree, judged: &judged, head: &to, below: below.as_ref() }
            .command(repo)?;

    let commit = judged.work.tip;
    let lease = destination::lease(repo, &worktree, commit, &to)?;
    if let Some(squash) = squash::Squash::needed(session, &judged, lease)? {
        transaction.remark([squash.note.clone()]);
        if !transaction.is_dry_run() {
            squash.apply(transaction, &worktree)?;
            return plan(transaction, gate, selected, request);
        }
    }
    let is_forced = !lease.map_or(Ok(true), |lease| repo.holds(commit, lease))?;
    let push = Push { to, commit, lease, checkout: worktree.sound().cloned() };
    if is_forced {
        transaction.owner.caller.require(Capability::ForcePush)?;
    }

    let access = gate.access(&judged.target)?;
    warnings.extend(access.warning());
    let merge = merge_with_target(&pipeline, gate, worktree, judged, &planned, &mut warnings)?;
    if let Access::Gated(trial) = &access
        && !request.selection.tries_again(&merge.worktree)
        && let Some(note) = trial.earlier_failure(&merge, &deliver)?
    {
        transaction.remark([note]);
        return Ok(None);
    }
    Ok(Some(Publication { merge, access, push, is_forced, next, warnings, notes_read, request }))
}

/// As a forge would make it, which settles no conflict.
fn merge_with_target(
    pipeline: &Pipeline<'_>,
    gate: &Gate<'_>,
    worktree: Worktree,
    judged: Judgement,
    planned: &Planned,
    warnings: &mut Vec<Finding>,
) -> Result<Merge> {
    let session = pipeline.session;
    let checkout = worktree.sound().cloned();
    let is_verified = gate.is_on(&judged.target)?;
    let sync = stack::sync_command(session, &worktree, planned)?;
    let is_stacked = stack::stacked_on(session, &worktree, planned)?.parent().is_some();

    let merge = match pipeline.merge(worktree, judged, checkout.as_ref(), is_verified, warnings) {
        Err(error) if is_stacked => {
            let hint = hint!("`{}` leaves that to the workers", sync.with("--hand-over"));
            return Err(error.with_hint_for(Code::Conflict, hint));
        }
        merge => merge?,
    };

    let paths: Vec<_> = merge.settled.paths().into_iter().cloned().collect();
    if paths.is_empty() {
        return Ok(merge);
    }
    let conflict = Objection::Conflict { paths, suggestion: String::new() }
        .against(&merge.worktree, &merge.judged);
    Err(conflict.hint(hint!("`{}` settles that", sync)).into())
}

/// The worktree whose pull request this one's is to be opened against; `None` for the target.
fn published_parent(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    judged: &Judgement,
    planned: &Planned,
) -> Result<Option<Worktree>> {
    let Transaction { session, repo, .. } = transaction;
    let StackedOn::Parent { worktree: parent, is_empty: false } =
        stack::stacked_on(session, worktree, planned)?
    else {
        return refuse_on_error(turn::out_of_turn(session, worktree, &judged.target, planned)?)
            .map(|_| None);
    };

    // In a dry run it just would have been.
    let mut is_out = transaction.has_done(&parent.name, Action::Published);
    if let Some(published) = parent.published().filter(|_| !is_out) {
        // The push would take along what a reviewer has taken out of the parent.
        if let Some(seen) = published.last_known(repo)?
            && !repo.holds(seen, published.pushed)?
        {
            let message = format!("someone has rewritten {}, which it is stacked on", published.to);
            let (pull, sync) = (parent.command("sync").with("--pull"), worktree.command("sync"));
            let hint = hint!("`{}`, then `{}`", pull, sync);
            return Err(Finding::error(Code::Rejected, message).hint(hint).into());
        }
        is_out |=
            repo.has_object(published.pushed) && repo.contains(published.pushed, judged.base)?;
    }
    if is_out {
        return Ok(Some(*parent));
    }

    let message = format!("it is stacked on commits of {} that are not published", parent.name);
    let mut hint = Hint::from(parent.command("publish").arg(&worktree.name));
    if parent.standing(repo)?.sent_back().is_some() {
        hint =
            format!("{} is with its worker, who has to report it done first", parent.name).into();
    } else if parent
        .head
        .commit
        .is_some_and(|tip| !repo.contains(tip, judged.base).unwrap_or(false))
    {
        hint = hint!("`{}`, then {}", worktree.command("sync"), hint);
    }
    Err(Finding::error(Code::Unlanded, message).hint(hint).into())
}

/// A push takes the branch's whole history along, and so does the merge of its pull request.
fn require_only_its_work(
    repo: &Repo,
    worktree: &Worktree,
    judged: &Judgement,
    parent: Option<&Worktree>,
) -> Result<()> {
    let work = &judged.work;
    let is_clean = match parent.and_then(|parent| parent.head.commit) {
        Some(parents_tip) => {
            work.foreign.iter().all(|&commit| repo.contains(parents_tip, commit).unwrap_or(false))
        }
        None => work.is_plain(),
    };
    if is_clean {
        return Ok(());
    }

    let has_pulled = worktree.published().is_some_and(|published| published.has_pulled);
    let message = format!(
        "its history has commits that {}{} has dropped, or has got as other commits",
        judged.target,
        if has_pulled { " or a reviewer" } else { "" }
    );
    Err(Finding::error(Code::Diverged, message)
        .hint(worktree.sync_hint(&judged.target, ""))
        .for_party(Party::Worker)
        .into())
}

impl Publication<'_> {
    /// Returns the warnings about the run.
    fn pass_gate(&self, transaction: &Transaction<'_>) -> Result<Vec<Finding>> {
        let Access::Gated(trial) = &self.access else { return Ok(Vec::new()) };
        let repo = transaction.repo;
        let worktree = &self.merge.worktree;

        let (_, destination) = self.merge.destination(repo, None)?;
        let warnings = match trial.run(&[worktree], destination.draft(repo)?)? {
            TrialResult::Passed(warnings) => warnings,
            TrialResult::Failed(failure) => return Err(trial.blame(failure, &self.merge)?.into()),
        };
        transaction.leave_gate();
        Ok(warnings)
    }

    /// The gate and the reviewer take time, in which its worker and other owners go on.
    fn require_still_wanted(&self, repo: &Repo) -> Result<()> {
        let worktree = &self.merge.worktree;
        let now = worktree.found_again(repo)?;
        due::require_no_late_review(repo, &now, self.notes_read)?;
        if !now.has_record_of(worktree) {
            return Err(problems::moved("its assignment").into());
        }
        if self.request.selection.is_ready() && (now.head != worktree.head || !is_due(repo, &now)?)
        {
            return Err(problems::moved("its worker's report").into());
        }
        Ok(())
    }
}

impl Plan for Publication<'_> {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.clone()
    }

    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        let kind = DoneKind::Published {
            to: self.push.to.clone(),
            is_forced: self.is_forced,
            next: self.next.to_string(),
        };
        Ok(Done::to(&self.merge.worktree, kind))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let worktree = &self.merge.worktree;
        let Assignment { name, token, .. } =
            worktree.assignment.clone().context("it has no assignment")?;
        let warnings = [self.warnings.clone(), self.pass_gate(transaction)?].concat();
        reviewer::weigh(
            transaction,
            self.request.reviewer.as_ref(),
            worktree,
            &self.merge.judged,
            Vec::new(),
        )?;
        self.require_still_wanted(transaction.repo)?;
        transaction.remark(warnings.clone());

        let published = Published {
            to: self.push.to.clone(),
            pushed: self.push.commit,
            last_seen: None,
            has_pulled: worktree.published().is_some_and(|earlier| earlier.has_pulled),
        };
        let done = self.preview(transaction)?;
        let mut effects = Effects::default();
        effects.write(StateWrite::Publication { name, token, published });
        effects.note_delivery(transaction.repo, worktree, self.push.commit)?;
        effects.log(worktree, refusal::warning_events(&self.request.accept, worktree, &warnings));
        effects.log(worktree, detail::event(&done));

        transaction.push(&worktree.name, &self.push, effects, |error| {
            destination::rejection(transaction.repo, worktree, &self.push, error)
        })?;
        Ok(done)
    }
}
