//! Whether one change is another, or is in a commit's files.
//!
//! A trial merge of two tips cannot tell: it conflicts once the target edits the same lines, and it
//! calls a commit and its revert absorbed. Two patches are the same if making the first on the parent
//! of the second gives the second, which tells the same edit at another place apart.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::tally;
use crate::finding::Result;
use crate::git::{self, Change, EntryKind, Files, Oid, Repo, TreeEntry};

use bstr::ByteSlice;

/// Commits with their changes, each of which can be matched once.
pub struct Patches<'r> {
    repo: &'r Repo,
    unmatched: Vec<(Oid, Arc<[Change]>)>,
    /// For each blob, the sum of its lines' hashes; `None` if it cannot be read.
    line_sums: HashMap<Oid, Option<u64>>,
}

impl<'r> Patches<'r> {
    /// Those of the commits that are no merges, and that change one of `paths`.
    pub fn touching(
        repo: &'r Repo,
        commits: impl Iterator<Item = Oid>,
        paths: &HashSet<RepoPath>,
    ) -> Result<Self> {
        let mut unmatched = Vec::new();
        for commit in commits.take_while(|_| !paths.is_empty()) {
            if let [parent] = repo.commit(commit)?.parents[..] {
                let patch = repo.changes(Some(parent), commit)?;
                if patch.iter().any(|change| paths.contains(&change.path)) {
                    unmatched.push((commit, patch));
                }
            }
        }
        Ok(Self { repo, unmatched, line_sums: HashMap::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.unmatched.is_empty()
    }

    /// Takes away a commit that makes the same change as `patch`, if there is one.
    pub fn take(&mut self, patch: &[Change]) -> Option<Oid> {
        let found = (0..self.unmatched.len())
            .find(|&at| self.are_same(patch, &self.unmatched[at].1.clone()));
        found.map(|at| self.unmatched.remove(at).0)
    }

    /// A commit that makes each of these changes, whatever lines and files it adds to them.
    pub fn extending(&self, patch: &[Change]) -> Option<Oid> {
        let has = |theirs: &[Change], ours: &Change| {
            theirs.iter().any(|other| other.path == ours.path && extends(self.repo, ours, other))
        };
        let found =
            self.unmatched.iter().find(|(_, theirs)| patch.iter().all(|ours| has(theirs, ours)));
        found.map(|(commit, _)| *commit)
    }

    fn are_same(&mut self, ours: &[Change], theirs: &[Change]) -> bool {
        let has_same_paths =
            ours.iter().map(|change| &change.path).eq(theirs.iter().map(|change| &change.path));
        if ours.is_empty() || !has_same_paths {
            return false;
        }

        // Comparing the lines that each adds and removes rules out nearly all, without a merge.
        let mut differing = ours.iter().zip(theirs).filter(|(one, other)| one != other);
        differing.clone().all(|(one, other)| self.have_same_lines(one, other))
            && differing.all(|(one, other)| gives(self.repo, one, other))
    }

    fn have_same_lines(&mut self, one: &Change, other: &Change) -> bool {
        let balance = self.balance(one);
        balance.is_some() && balance == self.balance(other)
    }

    /// What an edit adds to the sum of a file's lines.
    fn balance(&mut self, change: &Change) -> Option<u64> {
        Some(self.line_sum(change.new?)?.wrapping_sub(self.line_sum(change.old?)?))
    }

    fn line_sum(&mut self, entry: TreeEntry) -> Option<u64> {
        let repo = self.repo;
        *self.line_sums.entry(entry.id).or_insert_with(|| {
            let text = text_of(repo, Some(entry))?;
            Some(text.split_inclusive(|&byte| byte == b'\n').map(hash).fold(0, u64::wrapping_add))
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
    let keeps_mode = kind(ours.old) == kind(ours.new);
    let wanted_kind = if keeps_mode { kind(theirs.old) } else { kind(ours.new) };
    kind(theirs.new) == wanted_kind
        && applied(repo, ours, theirs.old)
            .is_some_and(|text| Some(text) == text_of(repo, theirs.new))
}

/// Whether `theirs` has made the file that `ours` would have, with further lines that undo none of it.
fn extends(repo: &Repo, ours: &Change, theirs: &Change) -> bool {
    let compare = || {
        let (wanted, old) = match ours.old {
            Some(_) => (applied(repo, ours, theirs.old)?, text_of(repo, theirs.old)?),
            None => (text_of(repo, ours.new).filter(|_| theirs.old.is_none())?, Vec::new()),
        };
        let made = text_of(repo, theirs.new)?;
        let [olds, wanteds, mades] = [&old, &wanted, &made].map(|text| tally::of(text.lines()));
        let has_all = keeps_in_place(&wanted, &made, |line| wanteds.get(line) > olds.get(line));
        let has_come_back = |(line, &before): (&&[u8], &usize)| {
            let [wanted, made] =
                [&wanteds, &mades].map(|counts| counts.get(line).copied().unwrap_or(0));
            wanted < before && wanted < made
        };
        Some(has_all && wanted != old && !olds.iter().any(has_come_back))
    };
    ours.new == theirs.new || kind(ours.new) == kind(theirs.new) && compare() == Some(true)
}

/// Whether `made` has all lines of `wanted` in their order, and each new one beside a line that it
/// was written beside. The same line somewhere else is someone else's.
fn keeps_in_place(wanted: &[u8], made: &[u8], is_new: impl Fn(&[u8]) -> bool) -> bool {
    let mut lines = made.lines();
    let gaps: Option<Vec<_>> =
        wanted.lines().map(|line| lines.position(|other| other == line)).collect();
    gaps.is_some_and(|gaps| {
        let has_neighbour = |index: usize| gaps[index] == 0 || gaps.get(index + 1) == Some(&0);
        wanted.lines().enumerate().all(|(index, line)| !is_new(line) || has_neighbour(index))
    })
}

/// Whether `commit` has each of the changes at its place, whatever else it has done to the files.
pub fn are_all_in(repo: &Repo, changes: &[Change], commit: Oid) -> Result<bool> {
    let files = Files::of_commit(repo, commit)?;
    for change in changes {
        if !is_in(repo, change, entry_at(&files, &change.path)?) {
            return Ok(false);
        }
    }
    Ok(!changes.is_empty())
}

/// Whether making the change on `file` would leave that as it is.
pub fn is_in(repo: &Repo, change: &Change, file: Option<TreeEntry>) -> bool {
    if file == change.new || file == change.old {
        return file == change.new;
    }
    kind(file) == kind(change.new)
        && applied(repo, change, file).is_some_and(|text| Some(text) == text_of(repo, file))
}

/// Whether the change takes some lines out of its file for good, and `file` still has each of those.
pub fn has_all_deleted_lines(repo: &Repo, change: &Change, file: Option<TreeEntry>) -> bool {
    let [Some(old), Some(new), Some(file)] =
        [change.old, change.new, file].map(|entry| text_of(repo, entry))
    else {
        return false;
    };
    let [mut deleted, in_new, in_file] = [&old, &new, &file].map(|text| tally::of(text.lines()));
    deleted.retain(|line, _| !in_new.contains_key(line));
    !deleted.is_empty() && deleted.keys().all(|line| in_file.contains_key(line))
}

pub fn entry_at(files: &Files, path: &RepoPath) -> Result<Option<TreeEntry>> {
    let item = files.exactly(path)?.filter(|item| item.kind != EntryKind::Folder);
    Ok(item.and_then(|item| Some(TreeEntry { kind: item.kind, id: item.id? })))
}

/// The text of `file` with the edit made on it; `None` if that conflicts, or one is no text file.
fn applied(repo: &Repo, edit: &Change, file: Option<TreeEntry>) -> Option<Vec<u8>> {
    git::merge_texts(&text_of(repo, edit.old)?, &text_of(repo, file)?, &text_of(repo, edit.new)?)
}

fn kind(entry: Option<TreeEntry>) -> Option<EntryKind> {
    entry.map(|entry| entry.kind)
}

fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> Option<Vec<u8>> {
    let entry =
        entry.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable))?;
    repo.blob(entry.id, CHANGED_FILE_BYTES).ok()
}
