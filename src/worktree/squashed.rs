//! Whether commits that a target lacks are in it all the same, squashed or cherry-picked.
//!
//! A trial merge cannot tell: it conflicts once the target edits the same lines, and it calls a
//! commit and its revert absorbed. So patches are compared.

use std::collections::HashSet;
use std::sync::Arc;

use crate::finding::Result;
use crate::git::{Change, Drift, Oid, Repo};

/// Up to this many commits, every run of them is tried as one squash.
const LONGEST_SEARCH: usize = 40;
/// Past this many commits of the target, it is first asked whether it changed the paths at all.
const FAR_BEHIND: usize = 200;

struct Patch {
    from: Oid,
    to: Oid,
    changes: Arc<[Change]>,
}

impl Patch {
    fn new(repo: &Repo, from: Oid, to: Oid) -> Result<Self> {
        Ok(Self { from, to, changes: repo.changes(Some(from), to)? })
    }

    fn equals(&self, repo: &Repo, other: &Self) -> Result<bool> {
        let same_paths =
            self.changes.iter().map(|own| &own.path).eq(other.changes.iter().map(|own| &own.path));
        Ok(same_paths
            && !self.changes.is_empty()
            && (self.changes == other.changes
                || repo.patch_id(self.from, self.to)? == repo.patch_id(other.from, other.to)?))
    }
}

/// Whether everything that `tip` did since `fork`, its merge-base with `target`, is in `target`.
pub fn is_absorbed(repo: &Repo, tip: Oid, target: Oid, fork: Oid, drift: &Drift) -> Result<bool> {
    let whole = Patch::new(repo, fork, tip)?;
    let theirs = repo.changes(Some(fork), target)?;
    let paths: HashSet<_> = whole.changes.iter().map(|change| &change.path).collect();
    let shared: Vec<_> = theirs.iter().filter(|change| paths.contains(&change.path)).collect();
    if !paths.is_empty() && whole.changes.iter().eq(shared.iter().copied()) {
        return Ok(true);
    }
    if shared.is_empty() && drift.behind.len() > FAR_BEHIND {
        return Ok(false);
    }

    let mut candidates = Vec::new();
    for &commit in &drift.behind {
        if let [parent] = repo.commit(commit)?.parents[..] {
            let patch = Patch::new(repo, parent, commit)?;
            if paths.is_empty() || patch.changes.iter().any(|change| paths.contains(&change.path)) {
                candidates.push(patch);
            }
        }
    }

    if candidates.is_empty() {
        return Ok(false);
    }
    Ok(find(repo, &whole, &candidates)?.is_some() || in_pieces(repo, tip, drift, candidates)?)
}

fn find(repo: &Repo, patch: &Patch, candidates: &[Patch]) -> Result<Option<usize>> {
    for (index, candidate) in candidates.iter().enumerate() {
        if patch.equals(repo, candidate)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Whether the branch's commits, singly or in runs, each have a patch of their own in the target.
fn in_pieces(repo: &Repo, tip: Oid, drift: &Drift, mut candidates: Vec<Patch>) -> Result<bool> {
    let mut line = vec![tip];
    for index in 0..drift.ahead.len() {
        // A merge can carry changes that none of its commits has.
        let [parent] = repo.commit(line[index])?.parents[..] else { return Ok(false) };
        line.push(parent);
    }

    line.reverse();
    let mut start = 0;
    'runs: while start + 1 < line.len() {
        for end in (start + 1..line.len()).take(LONGEST_SEARCH) {
            if let Some(index) =
                find(repo, &Patch::new(repo, line[start], line[end])?, &candidates)?
            {
                candidates.swap_remove(index);
                start = end;
                continue 'runs;
            }
        }
        return Ok(false);
    }
    Ok(true)
}
