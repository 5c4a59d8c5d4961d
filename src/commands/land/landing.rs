//! The plan of one landing, and moving the target for one or for several.

use super::Request;
use super::merge::{Candidate, Merge};
use crate::commands::shared::gate::{GateState, Trial};
use crate::finding::{Code, Context, Finding, Result, ensure, refuse_on_error};
use crate::git::{Checkout, Oid, Repo, Scope};
use crate::session::Session;
use crate::steps::{BranchMove, Done, DoneKind, Method, receipt};
use crate::store::{Delivery, Receipt};
use crate::transaction::{Plan, Transaction};
use crate::worktree::{Judgement, Worktree, obstacles, problems, reflog};

pub struct Landing {
    pub merge: Merge,
    /// The checkout of the target, if it has one.
    holder: Option<Checkout>,
    candidate: Candidate,
    pub warnings: Vec<Finding>,
}

/// A landing that goes by itself.
pub struct SingleLanding<'g> {
    pub landing: Landing,
    pub gate_state: GateState<'g>,
}

/// A landing whose commit has been made. No ref holds that yet.
pub struct Built<'l> {
    pub landing: &'l Landing,
    pub commit: Oid,
}

impl Landing {
    /// Works out the result, and refuses if something is in its way.
    pub fn plan(
        session: &Session,
        worktree: Worktree,
        judged: Judgement,
        request: &Request,
        mut warnings: Vec<Finding>,
    ) -> Result<Self> {
        let repo = &session.repo;
        let strategy = request.strategy.unwrap_or(judged.policy.worktrees.strategy());
        let holder = obstacles::usable_holder(repo, &judged.target, &judged.policy)?;
        let merge = Merge::work_out(session, worktree, judged, strategy, holder.as_ref())?;

        match &holder {
            Some(holder) => require_room(repo, holder, &merge)?,
            None => {
                let message = format!(
                    "{} is checked out nowhere, so only its ref moves, and post-merge hooks do not run",
                    merge.judged.target
                );
                warnings.push(Finding::warning(Code::HooksSkipped, message));
            }
        }
        repo.verify_for_merge(merge.tip)
            .map_err(|error| error.or_refusal(|cause| Finding::error(Code::Rejected, cause)))?;

        let candidate = merge.candidate(repo, request.message.as_deref())?;
        Ok(Self { merge, holder, candidate, warnings })
    }

    pub fn name(&self) -> &str {
        &self.merge.worktree.name
    }

    /// The commit to move to, with the say of the user's hooks.
    pub fn make(&self, repo: &Repo) -> Result<Oid> {
        match &self.candidate {
            Candidate::Existing(commit) => Ok(*commit),
            Candidate::New(commit) => commit.make(repo, self.holder.as_ref()),
        }
    }

    /// After the gate, during which others have acted. Later commits of the worker change nothing.
    pub fn require_still_wanted(&self, repo: &Repo) -> Result<()> {
        let Merge { worktree, judged, tip, .. } = &self.merge;
        let now = worktree.found_again(repo)?.head.commit;
        if !now.map_or(Ok(false), |now| repo.contains(now, *tip))? {
            return Err(problems::moved("its HEAD").into());
        }
        if repo.holder(&judged.target)? != self.holder {
            return Err(problems::moved(format!("the checkout of {}", judged.target)).into());
        }
        Ok(())
    }

    /// The refusal for a failure of the gate.
    pub fn blame(&self, trial: &Trial<'_>, failure: Finding) -> Result<Finding> {
        let Merge { worktree, judged, .. } = &self.merge;
        trial.blame(failure, worktree, judged.target_tip, &self.merge.way_to_mend())
    }

    fn done(&self, result: Option<Oid>) -> Done {
        let Merge { worktree, judged, method, .. } = &self.merge;
        let commits = judged.drift.ahead.len();
        let target = judged.target.clone();
        let kind = DoneKind::Landed { commits, method: *method, target, result };
        Done { commit: result, ..Done::to(worktree, kind) }
    }

    fn leave_receipt(&self, repo: &Repo, result: Option<Oid>) -> Result<()> {
        let Merge { worktree, judged, tip, .. } = &self.merge;
        let receipt = Receipt {
            branch: worktree.head.branch.clone(),
            tip: *tip,
            target: judged.target.clone(),
            result,
            excesses: Vec::new(),
        };

        // The assignment may have changed since the plan, and the HEAD that counts has not.
        let mut assignment = worktree.refreshed(repo).assignment;
        if let (Some(assignment), Some(to)) = (&mut assignment, result) {
            assignment.delivery = Some(Delivery { from: judged.target_tip, to, holder: to });
        }
        receipt::leave(repo, &Worktree { assignment, ..worktree.clone() }, receipt)
    }
}

/// Refuses if the target's checkout has something of its own where the merge would change it.
fn require_room(repo: &Repo, holder: &Checkout, merge: &Merge) -> Result<()> {
    let dirt = repo.dirt(holder, Scope::Quick)?;
    if merge.method != Method::FastForward {
        refuse_on_error(problems::staged(holder, &dirt))?;
    }

    // Its files are those of the real tip, whatever earlier plans will do.
    let target = &merge.judged.target;
    let on_disk = repo.actual_tip(target)?.map(|tip| repo.commit(tip)).transpose()?;
    let changes = repo.tree_changes(on_disk.map(|commit| commit.tree), merge.tree)?;
    refuse_on_error(obstacles::to_move(repo, holder, Some(target), &changes, &dirt)?).map(drop)
}

impl Plan for SingleLanding<'_> {
    fn warnings(&self) -> Vec<Finding> {
        self.landing.warnings.iter().cloned().chain(self.gate_state.warning()).collect()
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        let repo = &session.repo;
        let commit = match &self.landing.candidate {
            Candidate::Existing(commit) => *commit,
            Candidate::New(commit) => commit.draft(repo)?,
        };
        repo.plan_tip(&self.landing.merge.judged.target, commit);
        Ok(self.landing.done(None))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let landing = &self.landing;
        let commit = landing.make(transaction.repo)?;

        if let GateState::Gated(trial) = &self.gate_state {
            if let Some(failure) = trial.failure(landing.name(), commit)? {
                return Err(landing.blame(trial, failure)?.into());
            }
            landing.require_still_wanted(transaction.repo)?;
        }
        move_target(transaction, &[Built { landing, commit }])?.pop().context("nothing has landed")
    }
}

/// Moves the target in one step, from the tip that the first was judged against to the commit of
/// the last, and reads it back. Each of `chain` was planned on the one before.
pub fn move_target(transaction: &Transaction<'_>, chain: &[Built<'_>]) -> Result<Vec<Done>> {
    let repo = transaction.repo;
    let (Some(first), Some(last)) = (chain.first(), chain.last()) else { return Ok(Vec::new()) };
    let Judgement { target, target_tip, policy, .. } = &first.landing.merge.judged;
    let holder = first.landing.holder.as_ref();

    // Without a reflog, only the receipt tells a merged branch from an empty one.
    for built in chain.iter().filter(|built| !built.landing.merge.judged.is_logged) {
        built.landing.leave_receipt(repo, None)?;
    }
    if last.commit != *target_tip {
        let branch_move = BranchMove { branch: target.clone(), from: *target_tip, to: last.commit };
        transaction.advance(last.landing.name(), holder, branch_move, reflog::LAND_ACTION)?;
    }

    ensure!(
        repo.contains(repo.require_tip(target)?, last.commit)?,
        "{target} was moved to {}, and has been moved off it since",
        last.commit.short()
    );
    for Built { landing, commit } in chain {
        landing.leave_receipt(repo, Some(*commit))?;
        receipt::tell_children(repo, &landing.merge.worktree, || true)?;
    }

    // As in git, a hook that fails after the commit changes nothing.
    if let (Method::Squash, Some(holder)) = (last.landing.merge.method, holder)
        && let Err(error) = repo.run_hook(holder, "post-commit", &[])
    {
        transaction.remark([Finding::warning(Code::Failure, error.to_string())]);
    }
    // A hook may have flipped it just now.
    transaction.remark(problems::flipped_primary(repo, policy));
    Ok(chain.iter().map(|built| built.landing.done(Some(built.commit))).collect())
}
