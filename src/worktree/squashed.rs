//! Whether a target has a branch's change as other commits, and whether it has undone it since.
//!
//! A trial merge of the two tips cannot tell: it conflicts once the target edits the same lines,
//! and it calls a commit and its revert absorbed. So the target's commits are searched for one that
//! makes the same change. Two patches are the same if merging the first into the parent of the
//! second gives the second, which tells the same edit at another place apart.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{self, Change, Drift, EntryKind, Files, Oid, Repo, TreeEntry};

/// Up to this many commits, every run of them is tried as one squash.
const LONGEST_SEARCH: usize = 40;
/// Past this many commits of the target, it is first asked whether it changed the paths at all.
const FAR_BEHIND: usize = 200;

type Patch = Arc<[Change]>;

/// Whether everything that `tip` did since `fork`, its merge-base with `target`, was brought to `target`.
pub fn is_absorbed(repo: &Repo, tip: Oid, target: Oid, fork: Oid, drift: &Drift) -> Result<bool> {
    let whole = repo.changes(Some(fork), tip)?;
    let paths: HashSet<_> = whole.iter().map(|change| &change.path).collect();
    let theirs = repo.changes(Some(fork), target)?;
    let shared: Vec<_> = theirs.iter().filter(|change| paths.contains(&change.path)).collect();
    if !paths.is_empty() && whole.iter().eq(shared.iter().copied()) {
        return Ok(true);
    }
    if shared.is_empty() && drift.behind.len() > FAR_BEHIND {
        return Ok(false);
    }

    let mut search = UnmatchedPatches { repo, candidates: Vec::new(), line_sums: HashMap::new() };
    for &commit in &drift.behind {
        if let [parent] = repo.commit(commit)?.parents[..] {
            let patch = repo.changes(Some(parent), commit)?;
            if paths.is_empty() || patch.iter().any(|change| paths.contains(&change.path)) {
                search.candidates.push(patch);
            }
        }
    }
    Ok(!search.candidates.is_empty()
        && (search.take(&whole) || search.takes_in_pieces(tip, drift)?))
}

/// The target's patches that have not been matched yet.
struct UnmatchedPatches<'r> {
    repo: &'r Repo,
    candidates: Vec<Patch>,
    /// For each blob, the sum of its lines' hashes; `None` if it cannot be read.
    line_sums: HashMap<Oid, Option<u64>>,
}

impl UnmatchedPatches<'_> {
    /// Whether the branch's commits, singly or in runs, each have a patch of their own in the target.
    fn takes_in_pieces(&mut self, tip: Oid, drift: &Drift) -> Result<bool> {
        let mut line = vec![tip];
        for index in 0..drift.ahead.len() {
            // A merge can carry changes that none of its commits has.
            let [parent] = self.repo.commit(line[index])?.parents[..] else { return Ok(false) };
            line.push(parent);
        }
        line.reverse();

        let mut start = 0;
        'runs: while start + 1 < line.len() {
            for end in (start + 1..line.len()).take(LONGEST_SEARCH) {
                if self.take(&self.repo.changes(Some(line[start]), line[end])?) {
                    start = end;
                    continue 'runs;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }

    /// Takes away a candidate that is the same as `patch`, if there is one.
    fn take(&mut self, patch: &[Change]) -> bool {
        let found = (0..self.candidates.len())
            .find(|&at| self.are_same(patch, &self.candidates[at].clone()));
        found.map(|at| self.candidates.swap_remove(at)).is_some()
    }

    fn are_same(&mut self, ours: &[Change], theirs: &[Change]) -> bool {
        let pairs = || ours.iter().zip(theirs);
        if ours.is_empty()
            || ours.len() != theirs.len()
            || pairs().any(|(one, other)| one.path != other.path)
        {
            return false;
        }

        // Comparing the lines that each adds and removes rules out nearly all, without a merge.
        pairs().all(|(one, other)| {
            one == other || self.balance(one).is_some_and(|own| self.balance(other) == Some(own))
        }) && pairs().all(|(one, other)| one == other || gives(self.repo, one, other))
    }

    /// What an edit adds to the sum of a file's lines.
    fn balance(&mut self, change: &Change) -> Option<u64> {
        Some(self.line_sum(change.new?)?.wrapping_sub(self.line_sum(change.old?)?))
    }

    fn line_sum(&mut self, entry: TreeEntry) -> Option<u64> {
        let repo = self.repo;
        *self.line_sums.entry(entry.id).or_insert_with(|| {
            let hashes = |text: Vec<u8>| {
                text.split_inclusive(|&byte| byte == b'\n').map(hash).fold(0, u64::wrapping_add)
            };
            text_of(repo, Some(entry)).map(hashes)
        })
    }
}

fn hash(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line);
    hasher.finish()
}

/// Whether making `ours` on the file that `theirs` started from gives the file that it made.
fn gives(repo: &Repo, ours: &Change, theirs: &Change) -> bool {
    let kind = |entry: Option<TreeEntry>| entry.map(|entry| entry.kind);
    let wanted_kind =
        if kind(ours.old) == kind(ours.new) { kind(theirs.old) } else { kind(ours.new) };

    kind(theirs.new) == wanted_kind
        && applied(repo, ours, theirs.old)
            .is_some_and(|text| Some(text) == text_of(repo, theirs.new))
}

/// The text of `file` with the edit made on it; `None` if that conflicts, or one is no text file.
fn applied(repo: &Repo, edit: &Change, file: Option<TreeEntry>) -> Option<Vec<u8>> {
    git::merge_texts(&text_of(repo, edit.old)?, &text_of(repo, file)?, &text_of(repo, edit.new)?)
}

fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> Option<Vec<u8>> {
    let entry =
        entry.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable))?;
    repo.blob(entry.id, CHANGED_FILE_BYTES).ok()
}

/// Whether the target has each of the changes at its place, whatever else it has done to the files.
pub fn are_all_in(repo: &Repo, changes: &[Change], target: Oid) -> Result<bool> {
    let files = Files::of_commit(repo, target)?;
    for change in changes {
        let now = entry_at(&files, &change.path)?;
        let kinds_agree = now.map(|own| own.kind) == change.new.map(|own| own.kind);
        let is_in = now == change.new
            || kinds_agree
                && now != change.old
                && applied(repo, change, now).is_some_and(|text| Some(text) == text_of(repo, now));
        if !is_in {
            return Ok(false);
        }
    }
    Ok(!changes.is_empty())
}

/// The branch's newest commits before its tip. `ahead` is those that the target lacks, newest first.
fn earlier(ahead: &[Oid], tip: Oid) -> impl Iterator<Item = Oid> {
    ahead.iter().copied().filter(move |commit| *commit != tip).take(LONGEST_SEARCH)
}

/// Whether the target still has something that the branch made and later took back. A branch's whole
/// change does not show that, so one that went on after it was squashed could pass for landed.
pub fn keeps_what_was_taken_back(
    repo: &Repo,
    tip: Oid,
    ahead: &[Oid],
    target: Oid,
) -> Result<bool> {
    for commit in earlier(ahead, tip) {
        let [parent] = repo.commit(commit)?.parents[..] else { continue };
        let made = repo.changes(Some(parent), commit)?;
        let made: HashSet<_> = made.iter().map(|change| &change.path).collect();

        let mut since = repo.changes(Some(commit), tip)?.to_vec();
        since.retain(|change| made.contains(&change.path));
        if !undone(repo, &since, target)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The last commit whose whole change the target has as other commits, if the branch has changed
/// those files again since. A squash leaves the merge-base where it was, so a merge would take an
/// undoing for no change, and a further edit for a conflict.
pub fn reworked(repo: &Repo, tip: Oid, target: Oid) -> Result<Option<Oid>> {
    let drift = repo.drift(tip, target)?;
    let Some(fork) = repo.merge_base(tip, target)?.filter(|_| !drift.behind.is_empty()) else {
        return Ok(None);
    };

    for commit in earlier(&drift.ahead, tip) {
        let squashed = repo.changes(Some(fork), commit)?;
        if repo.contains(commit, fork)? && are_all_in(repo, &squashed, target)? {
            let paths: HashSet<_> = squashed.iter().map(|change| &change.path).collect();
            let since = repo.changes(Some(commit), tip)?;
            return Ok(since.iter().any(|change| paths.contains(&change.path)).then_some(commit));
        }
    }
    Ok(None)
}

/// The paths in which the changes could not be made on the target's files.
pub fn clashing(repo: &Repo, changes: &[Change], target: Oid) -> Result<Vec<RepoPath>> {
    let files = Files::of_commit(repo, target)?;
    let mut paths = Vec::new();
    for change in changes {
        let now = entry_at(&files, &change.path)?;
        if now != change.old && now != change.new && applied(repo, change, now).is_none() {
            paths.push(change.path.clone());
        }
    }
    Ok(paths)
}

fn entry_at(files: &Files, path: &RepoPath) -> Result<Option<TreeEntry>> {
    let item = files.exactly(path)?.filter(|item| item.kind != EntryKind::Folder);
    Ok(item.and_then(|item| Some(TreeEntry { kind: item.kind, id: item.id? })))
}

/// Of the changes that a target once had, those that it has undone. A file that it has since edited
/// on the same lines, or moved, was built on and not undone.
pub fn undone<'c>(repo: &Repo, changes: &'c [Change], target: Oid) -> Result<Vec<&'c RepoPath>> {
    let files = Files::of_commit(repo, target)?;
    let mut undone = Vec::new();
    let mut blobs: Option<HashSet<Oid>> = None;

    for change in changes {
        let now = entry_at(&files, &change.path)?;
        let is_undone = match (now, change.new) {
            _ if now == change.new => false,
            (None, Some(added)) if change.old.is_none() => {
                if blobs.is_none() {
                    blobs = Some(
                        repo.changes(None, target)?
                            .iter()
                            .filter_map(|file| Some(file.new?.id))
                            .collect(),
                    );
                }
                !blobs.as_ref().is_some_and(|blobs| blobs.contains(&added.id))
            }
            _ if now == change.old => true,
            _ => applied(repo, change, now).is_some_and(|text| Some(text) != text_of(repo, now)),
        };
        if is_undone {
            undone.push(&change.path);
        }
    }
    Ok(undone)
}
