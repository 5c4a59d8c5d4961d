//! Whose fault a failure is, and passing over work that would only fail again.

use super::trial::{Trial, TrialResult};
use crate::base::wording;
use crate::finding::{Code, Finding, Next, Party, Result, hint};
use crate::git::Oid;
use crate::policy::Phase;
use crate::project_commands;
use crate::task::store::verdicts::{self};
use crate::task::store::{Author, Event, EventKind, Note, NoteKind};
use crate::work::landing::merge::Merge;
use crate::work::steps::Effects;
use crate::work::worktree::rivals;

use crate::work::landing::objection::way_to_mend;
use crate::work::landing::refusal;

impl Trial<'_> {
    fn key_of(&self, merge: &Merge) -> Result<Oid> {
        self.cache_key(&[merge.judged.target_tip, merge.judged.work.tip])
    }

    /// The note for work that has failed as it is, on the target as it is. `again` tries it anyway.
    pub fn earlier_failure(&self, merge: &Merge, again: &Next) -> Result<Option<Finding>> {
        let Some(cause) = verdicts::recall_failure(self.transaction.repo, self.key_of(merge)?)
        else {
            return Ok(None);
        };
        let message = format!("passed over, since nothing has changed since it failed: {cause}");
        Ok(Some(
            Finding::note(Code::VerifyFailed, message).hint(hint!("`{}` tries it again", again)),
        ))
    }

    /// For a run that had this work alone. It is the target's failure if that fails too, and else
    /// goes on the worktree's record.
    pub fn blame(&self, failure: Finding, merge: &Merge) -> Result<Finding> {
        let Merge { worktree, judged, .. } = merge;
        let target = &self.recipe.target;
        let mut effects = Effects::default();

        let targets_failure = self.targets_failure(&failure, merge.tree, judged.target_tip)?;
        let blamed = if let Some(targets) = targets_failure {
            let blamed = targets
                .hint(format!("nothing has moved; mend {target} first, or land work that does"));
            let note =
                refusal::note(self.transaction.repo, worktree, std::slice::from_ref(&blamed))?;
            note.into_iter().for_each(|note| effects.note(worktree, note));
            blamed
        } else {
            let blamed =
                failure.prefixed(format!("merged with {target}{}, ", self.landed_since(merge)?));
            let phase = match blamed.code {
                Code::SetupFailed => Phase::Setup,
                Code::BreaksRule => Phase::Check,
                _ => Phase::Verify,
            };
            let output =
                project_commands::last_lines(self.transaction.repo, &worktree.name, phase.key());
            let note = Note::new(
                Author::Gate,
                NoteKind::Failed,
                judged.work.tip,
                Some(blamed.message.clone()),
            );
            effects.note(worktree, Note { output, ..note });
            let hint = hint!(
                "nothing has moved; {}; if a test is flaky, run the command again, or set `retries`",
                way_to_mend(worktree, judged)
            );
            blamed.hint(hint).for_party(Party::Worker)
        };

        effects.log(
            worktree,
            [Event::new(EventKind::Failed, &worktree.name, Some(judged.work.tip), &blamed.message)],
        );
        self.transaction.store(&worktree.name, effects)?;
        if blamed.party == Party::Worker {
            verdicts::remember_failure(
                self.transaction.repo,
                self.key_of(merge)?,
                blamed.message.clone(),
            )?;
        }
        Ok(blamed)
    }

    /// How the target alone, at `tip`, fails in the step in which `tree` has failed, if it does.
    pub fn targets_failure(
        &self,
        failure: &Finding,
        tree: Oid,
        tip: Oid,
    ) -> Result<Option<Finding>> {
        let found = match failure.code {
            Code::BreaksRule => self.targets_breach(failure, tree, tip)?,
            // The target has been tried for that already.
            Code::VerifyChangedFiles => None,
            _ => self.failure_of_target(tip)?,
        };
        let lead = format!(
            "the target {} already fails by itself, without this work: ",
            self.recipe.target
        );
        Ok(found.map(|failure| failure.prefixed(lead).for_party(Party::Machine)))
    }

    /// An earlier pass does not show that the target passes now, since a service may have gone down.
    /// A failure is remembered until this command ends.
    pub fn failure_of_target(&self, tip: Oid) -> Result<Option<Finding>> {
        if let Some(known) = self.known_failure(tip)? {
            return Ok(Some(known));
        }
        let TrialResult::Failed(failure) = self.run(&[], tip)? else { return Ok(None) };
        self.log(&[], EventKind::Failed, tip, &failure.message)?;
        self.memory.targets_failures.borrow_mut().insert(self.cache_key(&[tip])?, failure.clone());
        Ok(Some(failure))
    }

    /// How the target alone fares with the check that the work has failed.
    fn targets_breach(&self, failure: &Finding, tree: Oid, tip: Oid) -> Result<Option<Finding>> {
        let merged = self.transaction.repo.write_private_commit(tree, &[], "Merged")?;
        let (mut checks, _) = self.due_checks(merged)?;
        checks.retain(|check| check.due.rule() == failure.rule.as_deref());
        Ok(match self.run_with(&checks, &[], tip)? {
            TrialResult::Failed(targets) if targets.rule == failure.rule => Some(targets),
            _ => None,
        })
    }

    /// The tasks that the target has and the work lacks, as a part of a sentence.
    fn landed_since(&self, merge: &Merge) -> Result<String> {
        let behind = &merge.judged.work.drift.behind;
        let tasks = rivals::landed_in(self.transaction.repo, behind, None, &merge.worktree.name)?;
        if tasks.is_empty() {
            return Ok(String::new());
        }
        Ok(format!(", where {} landed after this work began", wording::list(tasks)))
    }
}
