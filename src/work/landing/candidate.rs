//! One worktree's landing, from judging it to the commit that the target would move to.

use std::collections::HashSet;

use super::due::{self, Due};
use super::gate::Gate;
use super::merge::{Destination, Merge};
use super::objection::Objection;
use super::pipeline::{Pipeline, Purpose};
use super::{Override, Request, Selection, remember, selection, turn};
use crate::base::capability::Capability;
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::{Branch, Checkout, Dirt, Oid, Repo, Scope};
use crate::policy::Deliver;
use crate::task::session::Session;
use crate::task::store::{Assignment, History, Landing, Mark, NoteKind};
use crate::work::steps::{Done, DoneKind, Effects, Method, detail};
use crate::work::transaction::Transaction;
use crate::work::worktree::{
    Judgement, Planned, State, Worktree, obstacles, problems, returns, state,
};

use super::request::Caller;
use super::{holds, refusal, reviewer, stray};

/// git is asked about so many paths by name, and else about the whole checkout.
const FEW_PATHS: usize = 50;

/// What is to become of a selected worktree.
pub enum Admission {
    /// With what to say of it, unless it is plainly not meant.
    PassedOver(Option<Finding>),
    /// Its work is in the target already. With the warnings about it.
    Landed(Box<(Worktree, Judgement)>, Vec<Finding>),
    Candidate(Box<Candidate>),
}

/// Work that nothing speaks against, short of the hooks and the gate.
pub struct Candidate {
    pub merge: Merge,
    /// The checkout of the target, if it has one.
    pub holder: Option<Checkout>,
    pub method: Method,
    destination: Destination,
    pub warnings: Vec<Finding>,
    /// What keeps it from landing even if it passes the gate, unless a reviewer releases it.
    pub holds: Vec<Finding>,
    /// The refusals that are overruled for it.
    pub accept: Vec<Override>,
    /// How many notes its task had before it was judged.
    notes_read: usize,
}

/// Judges the worktrees of one round, each as if those before it had landed.
pub struct Admitter<'a> {
    session: &'a Session,
    request: &'a Request,
    into: Option<&'a Branch>,
    gate: &'a Gate<'a>,
    pub planned: Planned,
    /// The uncommitted files of the target's checkout, once git has been asked.
    dirt: Option<(Checkout, Dirt)>,
}

impl<'a> Admitter<'a> {
    pub fn new(
        transaction: &Transaction<'a>,
        request: &'a Request,
        into: Option<&'a Branch>,
        gate: &'a Gate<'a>,
    ) -> Self {
        Self {
            session: transaction.session,
            request,
            into,
            gate,
            planned: transaction.planned(),
            dirt: None,
        }
    }

    /// Where the worktree is to land, if that has been said. With `--all` and `--ready`, `--into` is
    /// only for those that have no assignment.
    fn target_of<'w>(&self, worktree: &'w Worktree) -> Option<&'w Branch>
    where
        'a: 'w,
    {
        if self.request.selection.is_named() {
            self.into.or(worktree.assigned_target())
        } else {
            worktree.assigned_target().or(self.into)
        }
    }

    pub fn admit(&mut self, selected: &Worktree) -> Result<Admission> {
        let session = self.session;
        let repo = &session.repo;
        let selection = &self.request.selection;

        let worktree = match selection::still_there(repo, selected) {
            Err(_) if !selection.is_named() => return Ok(Admission::PassedOver(None)),
            found => found?,
        };
        let notes_read = worktree.standing(repo)?.count;
        let report = if selection.is_named() { None } else { due::report(repo, &worktree)? };
        if selection.is_ready() && !due::is_done(report.as_ref()) {
            return Ok(Admission::PassedOver(returns::sent_back(repo, &worktree)?));
        }

        if !selection.is_named()
            && let Some(judged) = self.landed_elsewhere(&worktree)?
        {
            return Ok(Admission::Landed(Box::new((worktree, judged)), Vec::new()));
        }

        let target = self.target_of(&worktree);
        if target == worktree.assigned_target() {
            refuse_on_error(worktree.lost_target(repo))?;
        }
        let judged = state::judge_after(session, &worktree, target, &self.planned)?;
        if !selection.is_named()
            && let Due::Not(why) =
                due::judge(repo, &worktree, &judged, report.as_ref(), target.is_some())?
        {
            return Ok(Admission::PassedOver(why));
        }
        if target.is_none() {
            return Err(Objection::NoTarget.against(&worktree, &judged).into());
        }

        let mut waiting = None;
        if judged.work.state == State::Unlanded {
            waiting = turn::out_of_turn(session, &worktree, &judged.target, &self.planned)?;
        }
        if waiting.is_some() && !selection.is_named() {
            return Ok(Admission::PassedOver(waiting));
        }

        let mut found =
            self.pipeline().judge(&worktree, &judged).unwrap_or_else(|error| error.findings());
        let holds = self.put_off_holds(&worktree, &judged, &mut found)?;
        let warnings = refuse_on_error(found.into_iter().chain(waiting))?;
        if judged.work.state != State::Unlanded {
            return Ok(Admission::Landed(Box::new((worktree, judged)), warnings));
        }
        let candidate = self.plan(worktree, judged, warnings, notes_read)?;
        Ok(Admission::Candidate(Box::new(Candidate { holds, ..candidate })))
    }

    /// Takes those refusals out of `found` that are better weighed once the gate has had its say, since
    /// work that fails is no work for a reviewer to read. If the gate has had it already, they stay,
    /// together with what it found.
    fn put_off_holds(
        &self,
        worktree: &Worktree,
        judged: &Judgement,
        found: &mut Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let standing = worktree.standing(repo)?;
        let is_for_a_reader = |code: &str| {
            [Code::ChangesTests, Code::DropsLandedWork, Code::Unreviewed]
                .iter()
                .any(|it| it.name() == code)
        };
        let has_passed = standing.question.is_some()
            || standing.refusal.iter().any(|note| matches!(&note.kind, NoteKind::Refused { code, .. } if is_for_a_reader(code)));
        let awaits_reviewer = self.request.reviewer.is_some() && reviewer::is_due(&standing);

        if has_passed && !awaits_reviewer && !self.request.selection.is_named() {
            let accept = holds::accepted(repo, worktree, &self.request.accept)?;
            let hold = holds::changed_tests(&standing)
                .map(|hold| Override::apply(&accept, hold.against(worktree, judged)));
            found.extend(hold.filter(Finding::is_error));
            return Ok(Vec::new());
        }
        let is_put_off = |finding: &mut Finding| {
            self.request.caller != Caller::Land
                && finding.is_error()
                && is_for_a_reader(finding.code.name())
        };
        Ok(found.extract_if(.., is_put_off).collect())
    }

    fn pipeline(&self) -> Pipeline<'a> {
        let purpose = Purpose::Land(self.request.strategy);
        Pipeline { session: self.session, purpose, accept: &self.request.accept }
    }

    /// Its judgement, if the owner has landed all of it on another branch than its assigned target.
    fn landed_elsewhere(&self, worktree: &Worktree) -> Result<Option<Judgement>> {
        let Some(assignment) = &worktree.assignment else { return Ok(None) };
        if worktree.history.landings.last().is_none_or(|last| last.target == assignment.target) {
            return Ok(None);
        }
        let judged = state::judge_after(self.session, worktree, None, &self.planned)?;
        Ok(Some(judged).filter(|judged| judged.state() == State::Landed))
    }

    /// Works out the result, and refuses if something is in its way.
    fn plan(
        &mut self,
        worktree: Worktree,
        judged: Judgement,
        mut warnings: Vec<Finding>,
        notes_read: usize,
    ) -> Result<Candidate> {
        let repo = &self.session.repo;
        let holder = obstacles::usable_holder(repo, &judged.target, &judged.policy)?;
        let lands = self.request.caller != Caller::Review;
        if lands && judged.policy.worktrees.deliver == Deliver::Publish {
            return Err(Objection::PublishOnly.against(&worktree, &judged).into());
        }
        let is_verified = self.gate.is_on(&judged.target)?;
        let merge =
            self.pipeline().merge(worktree, judged, holder.as_ref(), is_verified, &mut warnings)?;
        warnings.extend(merge.settled.notes());

        let stray = stray::paths(repo, &merge)?;
        if !stray.is_empty() {
            let finding = Objection::StrayChange(stray).against(&merge.worktree, &merge.judged);
            warnings.extend(refuse_on_error([Override::apply(&self.request.accept, finding)])?);
        }

        repo.verify_for_merge(merge.judged.work.tip)
            .map_err(|error| error.or_refusal(|cause| Finding::error(Code::Rejected, cause)))?;
        let (method, destination) = merge.destination(repo, self.request.message.as_deref())?;

        match &holder {
            _ if !lands => {}
            Some(holder) => self.require_room(holder, &merge, method)?,
            None => {
                let target = &merge.judged.target;
                let message = format!(
                    "{target} is checked out nowhere, so only its ref moves, and post-merge hooks do not run"
                );
                warnings.push(Finding::warning(Code::HooksSkipped, message));
            }
        }
        let accept = holds::accepted(repo, &merge.worktree, &self.request.accept)?;
        Ok(Candidate {
            merge,
            holder,
            method,
            destination,
            warnings,
            holds: Vec::new(),
            accept,
            notes_read,
        })
    }

    /// Refuses if the target's checkout has something of its own where the merge would change it.
    fn require_room(&mut self, holder: &Checkout, merge: &Merge, method: Method) -> Result<()> {
        let repo = &self.session.repo;

        // Its files are those of the real tip, whatever the landings before this one will do.
        let Judgement { target, target_tip, .. } = &merge.judged;
        let added = repo.tree_changes(Some(repo.commit(*target_tip)?.tree), merge.tree)?;
        let added: HashSet<_> = added.iter().map(|change| &change.path).collect();
        let on_disk = repo.commit(repo.require_tip(target)?)?.tree;
        let mut changes = repo.tree_changes(Some(on_disk), merge.tree)?.to_vec();
        changes.retain(|change| change.new.is_none() || added.contains(&change.path));

        // As for `git merge`, anything that is staged is in the way of a new commit.
        let makes_commit = matches!(method, Method::Merge | Method::Squash);
        let dirt = if makes_commit || changes.len() > FEW_PATHS {
            self.edits_in(holder)?
        } else {
            let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
            &repo.dirt_below(holder, Scope::Tracked, &paths)?
        };
        if makes_commit {
            refuse_on_error(problems::staged(holder, dirt))?;
        }
        refuse_on_error(obstacles::to_move(repo, holder, Some(target), &changes, dirt)?).map(drop)
    }

    fn edits_in(&mut self, holder: &Checkout) -> Result<&Dirt> {
        let known = match self.dirt.take().filter(|(checkout, _)| checkout == holder) {
            Some(known) => known,
            None => (holder.clone(), self.session.repo.dirt(holder, Scope::Tracked)?),
        };
        Ok(&self.dirt.insert(known).1)
    }

    /// Refuses with `moved` unless the candidate would still be taken, at the commit that was judged.
    /// Hooks and the gate take time, in which its worker and other owners go on.
    pub fn require_still_wanted(&self, candidate: &Candidate) -> Result<()> {
        let repo = &self.session.repo;
        let Merge { worktree, judged, .. } = &candidate.merge;
        let now = worktree.found_again(repo)?;

        // Later commits change nothing of what lands, but they do withdraw a report.
        let has_tip =
            now.head.commit.map_or(Ok(false), |head| repo.contains(head, judged.work.tip))?;
        if !has_tip || now.head.branch != worktree.head.branch || !now.has_record_of(worktree) {
            return Err(problems::moved("the worktree").into());
        }
        if repo.holder(&judged.target)? != candidate.holder {
            return Err(problems::moved(format!("the checkout of {}", judged.target)).into());
        }

        due::require_no_late_review(repo, &now, candidate.notes_read)?;

        let is_due = match &self.request.selection {
            Selection::Named(_) => true,
            Selection::Ready(_) => {
                now.head == worktree.head && due::is_done(due::report(repo, &now)?.as_ref())
            }
            Selection::All => matches!(
                due::judge(repo, &now, judged, due::report(repo, &now)?.as_ref(), true)?,
                Due::Now
            ),
        };
        if !is_due {
            return Err(problems::moved("its worker's report").into());
        }
        Ok(())
    }
}

impl Candidate {
    pub fn worktree(&self) -> &Worktree {
        &self.merge.worktree
    }

    /// Whether it may change the tests as it likes.
    pub fn may_change_tests(&self) -> bool {
        self.accept.contains(&Override::ChangesTests)
            || self.merge.judged.authority.capabilities.has(Capability::Policy)
    }

    /// The commit to move to, with the say of the user's hooks.
    pub fn make(&mut self, transaction: &Transaction<'_>, request: &Request) -> Result<Oid> {
        let message = request.message.as_deref();
        if self.merge.settled.awaits_generation() {
            self.merge.regenerate(transaction)?;
            (self.method, self.destination) = self.merge.destination(transaction.repo, message)?;
            let breaches =
                self.merge.breaches(transaction.session, &self.warnings, &request.accept)?;
            self.warnings.extend(breaches);
        }

        match &self.destination {
            Destination::Existing(commit) => Ok(*commit),
            Destination::New(commit) => transaction.make_commit(commit, self.holder.as_ref()),
        }
    }

    /// `result` is `None` in a dry run.
    pub fn done(&self, result: Option<Oid>) -> Done {
        let Merge { worktree, judged, .. } = &self.merge;
        let commits = judged.work.commits.len();
        let kind = DoneKind::Landed {
            commits,
            method: self.method,
            target: judged.target.clone(),
            result,
        };
        Done { commit: result, ..Done::to(worktree, kind) }
    }

    /// The worktree's landings, once this one has been made as `result`.
    pub fn landings(&self, result: Oid) -> Vec<Landing> {
        let Judgement { work, target, .. } = &self.merge.judged;
        work.landings_after(target, result)
    }

    /// Adds what is stored and logged of it, once it has landed as `result`.
    pub fn add_effects(&self, repo: &Repo, result: Oid, effects: &mut Effects) -> Result<()> {
        let worktree = self.worktree();
        let work = &self.merge.judged.work;

        // Once the work has landed, the moves that made it have been accepted.
        let log = worktree.log(repo)?;
        if let Some(assignment) = &worktree.assignment
            && let Some(audited) = log.iter().rposition(|entry| entry.new == work.tip)
        {
            effects.save(Assignment { mark: Mark::end_of(&log[..=audited]), ..assignment.clone() });
        }
        let history = worktree.history.with_landings(&self.landings(result));
        effects.save_history(
            worktree,
            History { known_work: Some(work.tip), excesses: Vec::new(), ..history },
        );

        effects.log(worktree, remember::events(worktree, &work.landings));
        effects.note_delivery(repo, worktree, work.tip)?;
        effects.log(worktree, self.merge.settled.events(worktree));
        effects.log(worktree, refusal::warning_events(&self.accept, worktree, &self.warnings));
        effects.log(worktree, detail::event(&self.done(Some(result))));
        Ok(())
    }
}
