//! `publish`: the audit and the gate of `land`, and then a push of the branch for a pull request.

use std::path::PathBuf;

use super::land::merge::{Candidate, Merge};
use super::land::{Override, verify};
use super::shared::gate::{Gate, GateState, Verification};
use super::shared::upstream;
use crate::base::capability::Capability;
use crate::base::escape::shell;
use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::{Branch, Oid, RemoteBranch, Repo, Strategy};
use crate::session::Session;
use crate::steps::{Action, Done, DoneKind};
use crate::store::{Assignment, Published};
use crate::transaction::{Plan, Transaction};
use crate::worktree::stack::{self, StackedOn};
use crate::worktree::{Judgement, State, Worktree, problems, state};

pub struct Request {
    pub names: Vec<PathBuf>,
    pub remote: Option<String>,
    pub accept: Vec<Override>,
    pub verification: Verification,
    pub fetch: bool,
}

struct Publication<'g> {
    merge: Merge,
    gate_state: GateState<'g>,
    to: RemoteBranch,
    /// The commit of our own that the push replaces, after a rebase.
    lease: Option<Oid>,
    /// The branch that the pull request is for.
    onto: Branch,
    warnings: Vec<Finding>,
}

pub fn run<'t>(transaction: &'t Transaction<'t>, request: &Request) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    transaction.owner.caller.require(Capability::Push)?;
    upstream::attend_for(transaction, &request.names, None, request.fetch)?;

    let gate = Gate::new(transaction, &request.verification);
    let mut names = request.names.clone();
    stack::parents_first(repo, &mut names, |name| name.display().to_string())?;
    transaction.each(
        &names,
        |name| name.display().to_string(),
        |name| publish(transaction, &gate, Worktree::find(session, name)?, request),
    );
    Ok(())
}

fn publish<'g>(
    transaction: &Transaction<'_>,
    gate: &'g Gate<'g>,
    worktree: Worktree,
    request: &Request,
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    refuse_on_error(worktree.lost_target(repo))?;
    let judged = state::judge(session, &worktree, worktree.assigned_target())?;
    let to = destination(session, &worktree, &judged, request.remote.as_deref())?;
    let mut objections = verify::objections(session, &worktree, &judged, &request.accept)?;
    for hint in objections.iter_mut().filter_map(|finding| finding.hint.as_mut()) {
        let land = format!("{} --accept", judged.land_command(&worktree));
        *hint = hint.replace(&land, &format!("{} --accept", worktree.command("publish")));
    }
    let mut warnings = refuse_on_error(objections)?;

    let target = judged.target.clone();
    if judged.work != State::Unlanded {
        let kind = DoneKind::AlreadyLanded { target, is_ancestor: judged.drift.ahead.is_empty() };
        transaction.record(Done::to(&worktree, kind));
        return Ok(());
    }

    let onto = match stack::stacked_on(session, &worktree)? {
        StackedOn::Parent(ref parent)
            if let Some(branch) = parent.own_branch()
                && is_out(transaction, parent, judged.base)? =>
        {
            branch.clone()
        }
        StackedOn::Parent(parent) => {
            let message =
                format!("it is stacked on commits of {} that are not published", parent.name);
            let hint = format!("`{} {}`", parent.command("publish"), shell(&worktree.name));
            return Err(Finding::error(Code::Unlanded, message).hint(hint).into());
        }
        StackedOn::Target | StackedOn::Lost(_) => {
            refuse_on_error(verify::out_of_turn(session, &worktree, &judged)?)?;
            repo.upstream(&target).branch
        }
    };

    let checkout = worktree.sound().cloned();
    let merge = Merge::work_out(session, worktree, judged, Strategy::Merge, checkout.as_ref())?;
    if merge.is_restacked() {
        let message =
            "it still holds the commits that it was stacked on, which have landed as others";
        return Err(Finding::error(Code::Diverged, message)
            .hint(merge.worktree.sync_hint(&target, ""))
            .into());
    }

    if let Some(upstream) =
        repo.upstream_tip(&target)?.filter(|_| onto == repo.upstream(&target).branch)
    {
        warnings.extend(problems::carried_base(
            repo,
            merge.judged.base,
            upstream,
            repo.upstream(&target),
        )?);
    }

    let lease = lease(repo, &merge, &to)?;
    if lease.is_some() {
        transaction.owner.caller.require(Capability::ForcePush)?;
    }
    let gate_state = gate.before(&target)?;
    transaction.carry_out(&Publication { merge, gate_state, to, lease, onto, warnings })
}

/// Whether `parent` has published `commit`, or in a dry run just would have.
fn is_out(transaction: &Transaction<'_>, parent: &Worktree, commit: Oid) -> Result<bool> {
    let pushed = parent.published().map(|published| published.pushed);
    Ok(transaction.has_done(&parent.name, Action::Published)
        || pushed.map_or(Ok(false), |pushed| transaction.repo.contains(pushed, commit))?)
}

/// The remote branch of the same name, on the given remote or else where it went before.
fn destination(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    remote: Option<&str>,
) -> Result<RemoteBranch> {
    let repo = &session.repo;
    let (Some(_), Some(branch)) = (&worktree.assignment, worktree.own_branch()) else {
        let hint = format!("`{} --repair` first", worktree.command("adopt"));
        return Err(Finding::error(Code::Unassigned, "it has no assignment, or no branch")
            .hint(hint)
            .into());
    };
    if session.is_protected(&judged.policy, branch)?
        || *branch == repo.upstream(&judged.target).branch
    {
        let message = format!("{branch} is protected or is the target, so it is never pushed to");
        return Err(Finding::error(Code::ProtectedBranch, message).into());
    }

    let earlier = worktree.published().map(|published| &*published.to.remote);
    let remote =
        remote.or(earlier).map_or_else(|| repo.push_remote(branch, &judged.target), String::from);
    if repo.remote_url(&remote).is_none() && remote.contains(['/', ':', '.']) {
        let finding =
            Finding::error(Code::NotFound, format!("`{remote}` is not the name of a remote"));
        return Err(finding
            .hint(format!("`git remote add NAME {}` makes it one", shell(&remote)))
            .into());
    }
    Ok(RemoteBranch { remote, branch: branch.clone() })
}

/// A push is forced only over what we ourselves last pushed, whatever has been fetched since.
fn lease(repo: &Repo, merge: &Merge, to: &RemoteBranch) -> Result<Option<Oid>> {
    let earlier = merge.worktree.published().filter(|published| published.to == *to);
    let (Some(earlier), Some(_)) = (earlier, repo.last_seen(to)?) else { return Ok(None) };
    let only_adds = repo.has_object(earlier.pushed) && repo.contains(merge.tip, earlier.pushed)?;
    Ok((!only_adds).then_some(earlier.pushed))
}

impl Publication<'_> {
    fn pass_gate(&self, repo: &Repo) -> Result<()> {
        let GateState::Gated(trial) = &self.gate_state else { return Ok(()) };
        let Merge { worktree, judged, .. } = &self.merge;
        let commit = match self.merge.candidate(repo, None)? {
            Candidate::Existing(commit) => commit,
            Candidate::New(commit) => commit.draft(repo)?,
        };

        if let Some(failure) = trial.failure(&worktree.name, commit)? {
            return Err(trial
                .blame(failure, worktree, judged.target_tip, &self.merge.way_to_mend())?
                .into());
        }
        worktree.found_again(repo).map(drop)
    }

    fn rejection(&self, repo: &Repo, error: Error) -> Error {
        let is_overtaken = |cause: &str| {
            ["(stale info)", "(fetch first)", "(non-fast-forward)"]
                .iter()
                .any(|sign| cause.contains(sign))
        };
        let worktree = &self.merge.worktree;
        error.or_refusal(|cause| {
            let hint = match repo.remote_url(&self.to.remote) {
                None => "`git remote -v` lists the remotes, and `--remote NAME` chooses one".into(),
                Some(_) if is_overtaken(&cause) => format!(
                    "{} has commits that are not ours, and they were left alone; `{} --pull` brings them in",
                    self.to,
                    worktree.command("sync")
                ),
                Some(_) => "nothing was changed; mend the cause and run the command again".to_owned(),
            };
            Finding::error(Code::Rejected, cause).hint(hint)
        })
    }

    /// The command that opens the pull request, for the forge that the remote seems to be.
    fn next_command(&self, repo: &Repo) -> String {
        let head = shell(&self.to.branch);
        let base = shell(&self.onto);
        if repo.remote_url(&self.to.remote).is_some_and(|url| url.contains("gitlab")) {
            return format!("glab mr create --fill --source-branch {head} --target-branch {base}");
        }
        format!("gh pr create --fill --head {head} --base {base}")
    }
}

impl Plan for Publication<'_> {
    fn warnings(&self) -> Vec<Finding> {
        self.warnings.iter().cloned().chain(self.gate_state.warning()).collect()
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        let kind = DoneKind::Published {
            to: self.to.clone(),
            is_forced: self.lease.is_some(),
            next: self.next_command(&session.repo),
        };
        Ok(Done::to(&self.merge.worktree, kind))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let Merge { worktree, tip, .. } = &self.merge;
        self.pass_gate(repo)?;
        transaction.unlocked(|| {
            repo.push(&self.to, *tip, self.lease).map_err(|error| self.rejection(repo, error))
        })?;

        let has_pulled = worktree.published().is_some_and(|earlier| earlier.has_pulled);
        let published =
            Some(Published { to: self.to.clone(), pushed: *tip, last_seen: None, has_pulled });
        let assignment =
            worktree.found_again(repo)?.assignment.context("its assignment is gone")?;
        Assignment { published, ..assignment }.save(repo)?;
        self.preview(transaction.session)
    }
}
