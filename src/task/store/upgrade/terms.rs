//! Version 1's assignments and receipts, as terms and a history.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::values::{self, get, take};
use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};
use crate::task::store::layout::{RecordId, TOKEN};
use crate::task::store::{Basis, Excess, History, Landing, Parent, PendingMerge};

/// In the git directory of a worktree that had no assignment.
pub const RECEIPT: &str = "msd-receipt.json";

/// Said that `tip` was work for `target`.
#[derive(Deserialize)]
pub struct Receipt {
    branch: Option<Branch>,
    tip: Oid,
    target: Branch,
    /// Where 0.1.0 and 0.2.0 noted the last landing.
    result: Option<Oid>,
    #[serde(default)]
    landings: Vec<Landing>,
    #[serde(default)]
    excesses: Vec<Excess>,
}

/// Where 0.2.0 noted the last landing's change, which the target has had since its commit `holder`.
#[derive(Deserialize)]
struct Delivery {
    from: Oid,
    to: Oid,
    holder: Oid,
}

impl Receipt {
    /// The change of its landing is that of the commit which the landing made. A fast-forward made
    /// none, and its change starts at `base`.
    fn landing(&self, repo: &Repo, base: Oid) -> Option<Landing> {
        let result = self.result?;
        let parent = repo.commit(result).ok().and_then(|commit| commit.parents.first().copied());
        let from = if result == self.tip { base } else { parent.unwrap_or(base) };
        Some(Landing::new(self.tip, &self.target, from, result))
    }

    /// For a worktree that had no assignment.
    pub fn into_history(self, repo: &Repo) -> History {
        let last = self.landing(repo, self.tip);
        History {
            landings: self.landings.into_iter().chain(last).collect(),
            known_work: Some(self.tip),
            excesses: self.excesses,
            given_up: Vec::new(),
        }
    }
}

/// What a worktree's receipt says of the branch that it is on.
pub fn receipt_in(repo: &Repo, git_dir: &Path) -> Option<History> {
    let receipt = Receipt::deserialize(values::read_version_1(&git_dir.join(RECEIPT))?).ok()?;
    (receipt.branch == repo.head(git_dir).ok()?.branch).then(|| receipt.into_history(repo))
}

/// The record of the worktree that has this git directory.
pub fn record_of(repo: &Repo, git_dir: &Path) -> RecordId {
    match values::read(&git_dir.join(TOKEN)).and_then(|token| get(&token, "name").ok()) {
        Some(name) => RecordId::Assigned(name),
        None => {
            RecordId::unassigned(repo.head(git_dir).unwrap_or_default().branch.as_ref(), git_dir)
        }
    }
}

/// Makes an assignment the terms of version 2, and returns the history that it held.
pub fn convert(repo: &Repo, assignment: &mut Value) -> Result<History> {
    let base = get(assignment, "base")?;
    let history = take_history(repo, assignment, base)?;
    let basis = take_basis(repo, assignment, base)?;

    let next_base: Option<Oid> = take(assignment, "next_base")?;
    let next_start: Option<Oid> = take(assignment, "next_start")?;
    let handed_over: Option<Vec<Oid>> = get(assignment, "handed_over")?;
    let merge =
        next_base.zip(handed_over.unwrap_or_default().pop()).map(|(base, merged)| PendingMerge {
            merged,
            basis: Basis { base, start: next_start.unwrap_or(base), ..basis.clone() },
            is_pull: assignment["published"]["pulling"].is_string(),
        });

    assignment["basis"] = json!(basis);
    assignment["merge"] = json!(merge);
    Ok(history)
}

fn take_history(repo: &Repo, assignment: &mut Value, base: Oid) -> Result<History> {
    let receipt: Option<Receipt> = take(assignment, "receipt")?;
    let mut landings: Vec<Landing> = take(assignment, "landings")?;

    let noted = receipt.as_ref().and_then(|receipt| receipt.landing(repo, base));
    landings.extend(match (noted, take(assignment, "delivery")?) {
        (Some(noted), Some(Delivery { from, to, .. })) => Some(Landing { from, to, ..noted }),
        (None, Some(Delivery { from, to, holder })) => {
            Some(Landing { to, ..Landing::new(to, &get(assignment, "target")?, from, holder) })
        }
        (noted, None) => noted,
    });

    let backed_out: Vec<Oid> = take(assignment, "backed_out")?;
    for landing in &mut landings {
        landing.is_given_back = backed_out.contains(&landing.result);
    }
    Ok(History {
        landings,
        known_work: receipt.map(|receipt| receipt.tip),
        excesses: take(assignment, "excesses")?,
        given_up: take(assignment, "given_up")?,
    })
}

fn take_basis(repo: &Repo, assignment: &mut Value, base: Oid) -> Result<Basis> {
    let target: Branch = get(assignment, "target")?;
    let is_stacked = assignment["on"].is_object();
    // All that 0.2.0 kept of a parent that was reaped.
    let has_parent_landed = assignment["on"]["has_landed"] == true;
    let parent: Option<Parent> = take(assignment, "on")?;

    // Before 0.3.0 no start was stored. It was the base, unless the target never had that.
    let was_target =
        || repo.branch_log(&target).is_ok_and(|log| log.iter().any(|entry| entry.new == base));
    let start = match take(assignment, "start")? {
        Some(start) => start,
        None if is_stacked || was_target() => base,
        None => Basis::on_commit(repo, base, &target).map_or(base, |basis| basis.start),
    };

    take::<Value>(assignment, "base")?;
    let parent = if has_parent_landed { None } else { parent };
    Ok(Basis { base, start, parent, superseded: take(assignment, "superseded")? })
}
