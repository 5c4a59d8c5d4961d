//! The files that `.worktreeinclude` has copied out of the owner's checkout. No commit of a worker's
//! may hold one. The list is the project's and not one task's, since commits pass between tasks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::json;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, parallel, tool_folders};
use crate::finding::Result;
use crate::git::{Change, Checkout, Oid, Repo};

/// Past this many, the list forgets the copies that it noted first.
const MOST_COPIES: usize = 20_000;

/// A file is also known by its content if its size is in this range. Less is no secret, and many
/// files have it by chance.
const TELLING_BYTES: std::ops::RangeInclusive<u64> = 8..=1 << 20;

#[derive(Default, Serialize, Deserialize)]
struct CopyList {
    /// Oldest first.
    copies: Vec<CopiedFile>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct CopiedFile {
    /// A file, or a whole folder of installed packages.
    path: RepoPath,
    /// The id that it would have in a commit.
    blob: Option<Oid>,
}

pub struct PrivateFiles {
    paths: HashSet<RepoPath>,
    by_blob: HashMap<Oid, RepoPath>,
}

fn file(repo: &Repo) -> PathBuf {
    json::path(repo, "private-files.json")
}

impl PrivateFiles {
    /// Notes that these files of `source` are being copied.
    pub fn record(repo: &Repo, source: &Checkout, paths: &[RepoPath]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut list: CopyList = json::read(repo, &file(repo))?.unwrap_or_default();
        let known: HashSet<_> = list.copies.iter().collect();
        let mut new = describe(repo, &source.root, paths);
        new.retain(|copy| !known.contains(copy));
        if new.is_empty() {
            return Ok(());
        }

        list.copies.extend(new);
        list.copies.drain(..list.copies.len().saturating_sub(MOST_COPIES));
        json::write(repo, &file(repo), &list)?;
        repo.keep_private(&file(repo));
        Ok(())
    }

    /// Those on record, and those that would be copied now. An agent's host makes such copies too.
    pub fn all(repo: &Repo) -> Result<Self> {
        let CopyList { mut copies } = json::read(repo, &file(repo))?.unwrap_or_default();
        if let Some(primary) = repo.primary() {
            let named = repo.included_files(&primary)?;
            if !named.is_empty() {
                copies.extend(describe(
                    repo,
                    &primary.root,
                    &repo.ignored_among(&primary, &named)?,
                ));
            }
        }

        let by_blob = copies.iter().filter_map(|copy| Some((copy.blob?, copy.path.clone())));
        Ok(Self {
            by_blob: by_blob.collect(),
            paths: copies.into_iter().map(|copy| copy.path).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn has_path(&self, path: &RepoPath) -> bool {
        path.ancestors().any(|path| self.paths.contains(&path))
    }

    /// The private file that a change puts into a commit, under its own name or another. What the
    /// commit `start` has already is no secret.
    pub fn exposed_by(&self, repo: &Repo, change: &Change, start: Oid) -> Result<Option<RepoPath>> {
        let Some(new) = change.new else { return Ok(None) };
        if self.has_path(&change.path) && repo.entry_at(start, &change.path)?.is_none() {
            return Ok(Some(change.path.clone()));
        }

        let Some(original) = self.by_blob.get(&new.id) else { return Ok(None) };
        let tracked = repo.changes(None, start)?;
        let is_known = tracked.iter().any(|file| file.new.is_some_and(|entry| entry.id == new.id));
        Ok((!is_known).then(|| original.clone()))
    }
}

fn describe(repo: &Repo, root: &Path, paths: &[RepoPath]) -> Vec<CopiedFile> {
    let folders: HashSet<_> = paths.iter().map(RepoPath::parent).collect();
    let mut packages: HashSet<_> = folders.iter().flat_map(RepoPath::ancestors).collect();
    packages.retain(|folder| tool_folders::is_tool_folder(&folder.on_disk(root)));

    let outermost = |path: &RepoPath| path.ancestors().filter(|it| packages.contains(it)).last();
    let mut paths: Vec<_> =
        paths.iter().map(|path| outermost(path).unwrap_or(path.clone())).collect();
    paths.sort();
    paths.dedup();

    parallel::map_in_batches(&paths, |path| {
        let file = disk::real_path(&path.on_disk(root));
        let is_telling = file.metadata().is_ok_and(|meta| TELLING_BYTES.contains(&meta.len()));
        let blob = if is_telling { repo.hash_file(&file).ok() } else { None };
        CopiedFile { path: path.clone(), blob }
    })
}
