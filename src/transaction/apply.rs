//! Running each kind of step under the journal: write it down, run it, strike it out.

use super::Transaction;
use super::journal::{Pending, Step};
use crate::base::wording;
use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::{Move, Oid, Scope};
use crate::steps::{Creation, Done, HeadMove, Kept, Removal, Replay, Restoration};
use crate::worktree::reflog;

impl Transaction<'_> {
    /// Makes a worktree, or leaves nothing behind.
    pub fn create(&self, creation: &Creation) -> Result<Done> {
        let name = creation.assignment.name.as_str();
        let pending = self.begin_step(name, Step::Create(creation.clone()))?;

        let made = creation.run(self.repo);
        if let Err(error) = &made {
            creation
                .roll_back(self.session)
                .with_context(|| format!("{error}; and undoing it failed"))?;
        }
        pending.end(self.repo)?;

        let command = &self.options.command;
        let hint = format!("nothing was left behind; mend the cause and run `{command}` again");
        made.map_err(|error| {
            error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
        })
    }

    /// Moves a checkout, and returns the commit that it arrived at.
    pub fn move_head(
        &self,
        name: &str,
        head_move: &HeadMove<'_>,
        how: &Move<'_>,
        to: Oid,
        action: &str,
    ) -> Result<Oid> {
        let step = Step::MoveHead {
            checkout: head_move.checkout.clone(),
            from: head_move.from.clone(),
            to,
            is_merge: matches!(how, Move::Merge { .. } | Move::Squash { .. }),
        };
        let pending = self.begin_step(name, step)?;

        // A refusal has been undone; after a failure the journal must stay.
        let result = head_move.run(how, to, action);
        if result.as_ref().err().is_none_or(Error::is_refusal) {
            pending.end(self.repo)?;
        }
        result
    }

    /// Replays what came after `after` on the base, or changes nothing.
    pub fn rebase(&self, name: &str, replay: &Replay, after: Oid) -> Result<()> {
        let repo = self.repo;
        let checkout = &replay.checkout;
        let pending = self.begin_step(name, Step::Rebase(replay.clone()))?;

        let how = Move::Rebase { after };
        let said = replay
            .saved
            .write(repo)
            .and_then(|()| repo.move_checkout(checkout, &how, replay.base, reflog::REPAIR_ACTION));
        let conflicts = repo.dirt(checkout, Scope::Quick).unwrap_or_default().conflicted;
        let is_replayed = replay.undo_with(repo, false)?;
        pending.end(repo)?;

        if is_replayed {
            return Ok(());
        }
        if !conflicts.is_empty() {
            let message =
                format!("its commits conflict with the base in {}", wording::list(conflicts));
            return Err(Finding::error(Code::Conflict, message).into());
        }
        let cause =
            said.err().map_or("the rebase did not move it".into(), |error| error.to_string());
        Err(Finding::error(Code::Rejected, cause).into())
    }

    /// Takes a worktree away, and says what the trash keeps of it.
    pub fn remove(&self, removal: &Removal) -> Result<Kept> {
        let mut removal = removal.clone();
        removal.keep_staged(self.repo)?;
        let pending = self.begin_step(&removal.entry.name, Step::Remove(removal.clone()))?;

        let result = removal.run(self.repo);
        if result.is_err() {
            if removal.has_begun(self.repo) {
                return result.context(self.run_again());
            }
            removal.entry.delete(self.repo)?;
        }
        pending.end(self.repo)?;
        result
    }

    pub fn restore(&self, restoration: &Restoration) -> Result<Done> {
        let mut pending =
            self.begin_step(&restoration.entry.name, Step::Restore(restoration.clone()))?;

        let checkpoint =
            &mut |now: &Restoration| pending.advance(self.repo, Step::Restore(now.clone()));
        let done = restoration.clone().run(self.repo, checkpoint).context(self.run_again())?;

        pending.end(self.repo)?;
        Ok(done)
    }

    /// The names of the worktrees that have a step in the journal.
    pub fn unsettled(&self) -> Result<Vec<String>> {
        Ok(Pending::all(self.repo)?.into_iter().map(|pending| pending.name).collect())
    }

    fn begin_step(&self, name: &str, step: Step) -> Result<Pending> {
        let recovery = self.recovery.borrow();
        let stuck = recovery.stuck.iter().find(|finding| finding.worktree.as_deref() == Some(name));
        refuse_on_error(stuck.cloned())?;

        Pending::begin(self.repo, &self.options.command, name, step)
    }

    fn run_again(&self) -> String {
        format!("nothing is lost, and `{}` again finishes it", self.options.command)
    }
}
