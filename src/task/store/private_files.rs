//! The files that `.worktreeinclude` has copied out of the owner's checkout. No commit of a worker's
//! may hold one. The list is the project's and not one task's, since commits pass between tasks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{json, layout};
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
    /// Those that the owner's checkout has now, and that are text.
    texts: Vec<PrivateText>,
}

struct PrivateText {
    path: RepoPath,
    blob: Oid,
    /// Those that are not blank, without the white space around them.
    lines: Vec<String>,
}

impl PrivateText {
    fn read(root: &Path, copy: &CopiedFile) -> Option<Self> {
        let blob = copy.blob?;
        let text = std::fs::read_to_string(copy.path.on_disk(root)).ok()?;
        let lines: Vec<_> =
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect();
        let is_telling = TELLING_BYTES.contains(&(lines.concat().len() as u64));
        is_telling.then(|| Self { path: copy.path.clone(), blob, lines })
    }

    /// Whatever its line endings, and whatever has been added to it.
    fn is_in(&self, lines: &HashSet<&str>) -> bool {
        self.lines.iter().all(|line| lines.contains(line.as_str()))
    }
}

fn file(repo: &Repo) -> PathBuf {
    layout::path(repo, "private-files.json")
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
        let mut texts = Vec::new();
        if let Some(primary) = repo.primary() {
            let named = repo.included_files(&primary)?;
            if !named.is_empty() {
                let present = describe(repo, &primary.root, &repo.ignored_among(&primary, &named)?);
                texts.extend(
                    present.iter().filter_map(|copy| PrivateText::read(&primary.root, copy)),
                );
                copies.extend(present);
            }
        }

        let by_blob = copies.iter().filter_map(|copy| Some((copy.blob?, copy.path.clone())));
        Ok(Self {
            by_blob: by_blob.collect(),
            texts,
            paths: copies.into_iter().map(|copy| copy.path).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn has_path(&self, path: &RepoPath) -> bool {
        path.ancestors().any(|path| self.paths.contains(&path))
    }

    pub fn with_blob(&self, blob: Oid) -> Option<&RepoPath> {
        self.by_blob.get(&blob)
    }

    /// The private file that a change puts into a commit, under its own name or another. What the
    /// commit `start` has already is no secret. A filter such as Git LFS hides the content from
    /// the commit, and it is then found in the `checkout`.
    pub fn exposed_by(
        &self,
        repo: &Repo,
        change: &Change,
        start: Oid,
        checkout: Option<&Checkout>,
    ) -> Result<Option<RepoPath>> {
        let Some(new) = change.new.filter(|_| !self.is_empty()) else { return Ok(None) };
        if self.has_path(&change.path) && repo.entry_at(start, &change.path)?.is_none() {
            return Ok(Some(change.path.clone()));
        }

        let on_disk =
            checkout.and_then(|checkout| repo.hash_file(&change.path.on_disk(&checkout.root)).ok());
        let same = [new.id]
            .into_iter()
            .chain(on_disk)
            .find_map(|blob| Some((blob, self.with_blob(blob)?)));
        let Some((blob, original)) = same.or_else(|| self.quoted_by(repo, change)) else {
            return Ok(None);
        };

        let tracked = repo.changes(None, start)?;
        let is_known = tracked
            .iter()
            .any(|file| file.new.is_some_and(|entry| entry.id == blob || entry.id == new.id));
        Ok((!is_known).then(|| original.clone()))
    }

    /// A private text of which the changed file has every line, and did not have them all before.
    fn quoted_by(&self, repo: &Repo, change: &Change) -> Option<(Oid, &RepoPath)> {
        self.texts.first()?;
        let [old, new] = [change.old, change.new].map(|entry| {
            let bytes = entry.and_then(|entry| repo.blob(entry.id, *TELLING_BYTES.end()).ok());
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        });
        let [old, new] =
            [&old, &new].map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
        let found = self.texts.iter().find(|text| text.is_in(&new) && !text.is_in(&old))?;
        Some((found.blob, &found.path))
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
