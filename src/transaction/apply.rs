//! Running each kind of step under the journal: write it down, run it, strike it out.
//!
//! Each step compares before it swaps, and refuses with `moved` if it has lost a race. A refusal
//! leaves nothing to settle. After a failure the entry stays, for the next command to take up.

use super::Transaction;
use super::journal::{Pending, Step};
use crate::finding::{Code, Context, Error, Finding, Result};
use crate::git::{Checkout, Head, Oid};
use crate::steps::{
    BranchMove, Creation, Done, HeadMove, Kept, Removal, Restoration, keep_commits,
};
use crate::worktree::Worktree;

impl Transaction<'_> {
    /// Makes a worktree, or leaves nothing behind.
    pub fn create(&self, creation: &Creation) -> Result<Done> {
        let pending =
            self.begin_step(creation.assignment.name.as_str(), Step::Create(creation.clone()))?;
        let made = creation.run(self.repo);
        if let Err(error) = &made {
            creation
                .roll_back(self.session)
                .with_context(|| format!("{error}; and undoing it failed"))?;
        }

        pending.end()?;
        made.map_err(|error| self.rolled_back(error, "nothing was left behind"))
    }

    pub fn move_head(&self, name: &str, head_move: HeadMove, action: &str) -> Result<()> {
        let head_move = head_move.begin(self.repo)?;
        let pending = self.begin_step(name, Step::MoveHead(Box::new(head_move.clone())))?;
        strike_out_unless_failed(&pending, head_move.run(self.session, name, action))
    }

    /// As [`Self::move_head`], where the move takes the commits `left` off the worktree's branch.
    /// They go to the trash first, and out of it again if the move is refused.
    pub fn move_head_keeping(
        &self,
        worktree: &Worktree,
        head_move: HeadMove,
        left: &[Oid],
        action: &str,
    ) -> Result<()> {
        let mut entries = Vec::new();
        for &commit in left {
            let entry = keep_commits::entry_for_commit(self.session, worktree, commit);
            entry.write(self.repo)?;
            entries.push(entry);
        }

        let result = self.move_head(&worktree.name, head_move, action);
        if result.as_ref().is_err_and(Error::is_refusal) {
            for (entry, &commit) in entries.iter().zip(left) {
                if self.repo.held_elsewhere(commit, None)? {
                    entry.delete(self.repo)?;
                }
            }
        }
        result
    }

    /// Fast-forwards a branch from the tip that was judged, with the checkout that holds it.
    pub fn advance(
        &self,
        name: &str,
        holder: Option<&Checkout>,
        branch_move: BranchMove,
        action: &str,
    ) -> Result<()> {
        if let Some(checkout) = holder {
            let from = Head::on(&branch_move.branch, branch_move.from);
            return self.move_head(
                name,
                HeadMove::fast_forward(checkout, from, branch_move.to),
                action,
            );
        }

        let pending = self.begin_step(name, Step::MoveBranch(branch_move.clone()))?;
        strike_out_unless_failed(&pending, branch_move.run(self.repo, action))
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
        pending.end()?;
        result
    }

    pub fn restore(&self, restoration: &Restoration) -> Result<Done> {
        let repo = self.repo;
        let mut restoration = restoration.clone();
        let mut pending =
            self.begin_step(&restoration.entry.name, Step::Restore(restoration.clone()))?;

        if let Err(error) = restoration.prepare(repo) {
            restoration
                .roll_back(repo)
                .with_context(|| format!("{error}; and undoing it failed"))?;
            pending.end()?;
            return Err(self.rolled_back(error, "the trash still holds it"));
        }

        let checkpoint = &mut |now: &Restoration| pending.advance(repo, Step::Restore(now.clone()));
        checkpoint(&restoration)?;
        let done = restoration.finish(repo, checkpoint).context(self.run_again())?;
        pending.end()?;
        Ok(done)
    }

    /// The names of the worktrees that have a step in the journal.
    pub fn unsettled(&self) -> Result<Vec<String>> {
        Ok(Pending::all(self.repo)?
            .into_iter()
            .filter_map(|(_, entry)| Some(entry.ok()?.name))
            .collect())
    }

    fn begin_step(&self, name: &str, step: Step) -> Result<Pending> {
        Pending::begin(self.repo, &self.options.command, name, step)
    }

    fn rolled_back(&self, error: Error, state: &str) -> Error {
        let hint = format!("{state}; mend the cause and run `{}` again", self.options.command);
        error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
    }

    fn run_again(&self) -> String {
        format!("nothing is lost, and `{}` again finishes it", self.options.command)
    }
}

fn strike_out_unless_failed(pending: &Pending, result: Result<()>) -> Result<()> {
    if !matches!(result, Err(Error::Failed(_))) {
        pending.end()?;
    }
    result
}
