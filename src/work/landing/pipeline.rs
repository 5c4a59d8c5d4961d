//! The steps that `land`, `publish` and `report done` all take with a worktree's work: judging it, and
//! merging it with its target. The first two then give the result to the gate.

use super::inspection::Inspection;
use super::merge::{Extent, Merge};
use super::objection::Wording;
use super::{Override, holds, secrets};
use crate::finding::{Code, Finding, Next, Result, refuse_on_error};
use crate::git::Checkout;
use crate::policy::Strategy;
use crate::task::session::Session;
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Judgement, Planned, State, Worktree};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// With the strategy, if the owner has chosen one.
    Land(Option<Strategy>),
    Publish,
    /// Its worker is about to say that it is done.
    Report,
}

pub struct Pipeline<'a> {
    pub session: &'a Session,
    pub purpose: Purpose,
    pub accept: &'a [Override],
}

impl Pipeline<'_> {
    /// The command that is to take the work to its target.
    pub fn command(&self, worktree: &Worktree, judged: &Judgement) -> Next {
        match self.purpose {
            Purpose::Publish => worktree.command("publish"),
            Purpose::Land(_) | Purpose::Report => judged.land_command(worktree),
        }
    }

    /// Refuses with all that speaks against the work, or else returns the warnings about it.
    pub fn judge(&self, worktree: &Worktree, judged: &Judgement) -> Result<Vec<Finding>> {
        let deliver = &self.command(worktree, judged);
        let inspection = Inspection { session: self.session, worktree, judged };
        let mut objections = inspection.of_the_work(deliver)?;
        let mut accept = holds::accepted(&self.session.repo, worktree, self.accept)?;
        match (judged.work.state, self.purpose) {
            (State::Unlanded, Purpose::Report) => {
                objections.extend(inspection.dropped_work()?);
                accept.push(Override::DropsLandedWork);
            }
            (State::Unlanded, purpose) => {
                objections.extend(inspection.holds()?);
                objections.extend(inspection.of_the_reviews()?);
                // A person reviews a pull request, so nothing that its worker has answered is held from one.
                if purpose == Purpose::Publish {
                    accept.extend([Override::DropsLandedWork, Override::Stuck]);
                    let is_answered = worktree.standing(&self.session.repo)?.sent_back().is_none();
                    accept.extend(is_answered.then_some(Override::Returned));
                }
            }
            _ => {}
        }

        let wording = Wording { worktree, judged, deliver };
        let findings = objections.into_iter().map(|objection| wording.of(objection));
        refuse_on_error(findings.map(|finding| {
            // Commits that the target has cannot be merged again, so there is nothing to accept.
            let is_final = finding.code == Code::Reverted && judged.work.commits.is_empty();
            if is_final { finding } else { Override::apply(&accept, finding) }
        }))
    }

    /// Merges unlanded work with its target, and refuses if that conflicts or breaks a rule. `checkout`
    /// is the one whose attributes apply. Conflicts are settled only if the result `is_verified`.
    pub fn merge(
        &self,
        worktree: Worktree,
        judged: Judgement,
        checkout: Option<&Checkout>,
        is_verified: bool,
        warnings: &mut Vec<Finding>,
    ) -> Result<Merge> {
        let session = self.session;
        let usual = judged.policy.worktrees.strategy();
        let (extent, mut strategy) = match self.purpose {
            Purpose::Land(chosen) => (Extent::Work, chosen.unwrap_or(usual)),
            // As a forge would make it.
            Purpose::Publish => (Extent::Stack, Strategy::Merge),
            Purpose::Report => match stack::stacked_on(session, &worktree, &Planned::default())? {
                StackedOn::Target => (Extent::Work, usual),
                _ => (Extent::Stack, usual),
            },
        };
        if self.purpose != Purpose::Publish
            && let Some(note) = secrets::taken_out(session, &judged, &judged.work.commits)?
        {
            strategy = Strategy::Squash;
            warnings.push(note);
        }

        let merge = Merge::work_out(
            &session.repo,
            worktree,
            judged,
            extent,
            strategy,
            checkout,
            is_verified,
        )?;
        // A rule may ask for the very file that is still to be generated.
        if !merge.settled.awaits_generation() {
            warnings.extend(merge.breaches(session, warnings, self.accept)?);
        }
        Ok(merge)
    }
}
