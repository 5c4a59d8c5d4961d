//! Moving a branch that is checked out nowhere, by compare-and-swap.

use serde::{Deserialize, Serialize};

use super::keep_files;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Dirt, Oid, Repo, Scope};
use crate::work::worktree::{obstacles, problems};

#[derive(Clone, Serialize, Deserialize)]
pub struct BranchMove {
    pub branch: Branch,
    pub from: Oid,
    pub to: Oid,
}

impl BranchMove {
    pub fn run(&self, repo: &Repo, action: &str) -> Result<()> {
        let branch = &self.branch;
        repo.wait_for_locks(None, Some(branch));
        if repo.holder(branch)?.is_some() {
            return Err(problems::moved(branch).into());
        }

        let said = repo.set_branch(branch, Some(self.from), self.to, action);
        let now = repo.tip(branch)?;
        if now == Some(self.from) {
            let cause = said.err().map_or("git reported success".into(), |error| error.to_string());
            return Err(Finding::error(
                Code::Rejected,
                format!("{branch} was not changed: {cause}"),
            )
            .into());
        }

        let has_arrived = now.map_or(Ok(false), |now| repo.contains(now, self.to))?;
        if !has_arrived || self.take_back_if_checked_out(repo, action)? {
            return Err(problems::moved(branch).into());
        }
        Ok(())
    }

    /// Settles a move that was killed, and says whether it stands.
    pub fn recover(&self, repo: &Repo, action: &str) -> Result<bool> {
        self.take_back_if_checked_out(repo, action)?;
        match repo.tip(&self.branch)? {
            Some(now) => repo.holds(now, self.to),
            None => Ok(false),
        }
    }

    /// Someone who checked the branch out just before it moved has its old files, and their next
    /// commit would undo the move. So their files follow. If something of theirs is in the way of that,
    /// the move is taken back, and the answer is yes.
    fn take_back_if_checked_out(&self, repo: &Repo, action: &str) -> Result<bool> {
        let Some(holder) = repo.holder(&self.branch)? else { return Ok(false) };
        let changes = repo.changes(Some(self.from), self.to)?;
        if changes.is_empty() || repo.tip(&self.branch)? != Some(self.to) {
            return Ok(false);
        }

        if repo.lacking_in_index(&holder, self.to, &changes)?.len() < changes.len() {
            return Ok(false);
        }

        let dirt = Dirt { staged: Vec::new(), ..repo.dirt(&holder, Scope::Quick)? };
        let has_followed = obstacles::to_move(repo, &holder, None, &changes, &dirt)?.is_empty()
            && keep_files::hidden_by_filters(repo, &holder, self.from, self.to)?.is_empty()
            && repo.move_files(&holder, self.from, self.to).is_ok();
        if !has_followed {
            repo.set_branch(&self.branch, Some(self.to), self.from, action)?;
        }
        Ok(!has_followed)
    }
}
