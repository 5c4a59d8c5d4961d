//! Narrowing `git status` down to the paths that may have changed.
//!
//! git compares times in whole seconds. So it must hash each file that is as young as the index,
//! which after a clone or a dispatch is every file, until some command writes the index again. Writing
//! it would take a lock that a worker's git may need. But the index has the times in nanoseconds,
//! and those clear nearly every file. git is then asked about the rest, and has the last word on those.

use std::collections::{HashMap, HashSet};
use std::fs::{DirEntry, Metadata};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use gix::index::entry::{Flags, Stage};
use gix::index::{Entry, File};

use super::{Checkout, Repo};
use crate::base::parallel;
use crate::base::repo_path::RepoPath;

/// With more than these, git is quicker if it looks at everything. They also fit any command line.
const MOST_SUSPECTS: usize = 100;

/// What a folder should hold, by name: a tracked file, or `None` for a folder with tracked files.
type Listing<'i> = HashMap<&'i [u8], Option<&'i Entry>>;

impl Repo {
    /// The paths at or below which the checkout may differ from HEAD, whether they are tracked or
    /// not. `None` if only git can tell: something is staged, or is hidden from `git status`.
    pub(super) fn suspects(&self, checkout: &Checkout) -> Option<Vec<RepoPath>> {
        // A file system monitor spares git the look at each file.
        if self.config("core.fsmonitor").is_some_and(|monitor| monitor != "false") {
            return None;
        }
        let index =
            self.index_of_head(checkout).filter(|index| index.entries().iter().all(is_plain))?;

        let found = AtomicUsize::new(0);
        let folders = parallel::map_in_batches(&listings(&index), |(folder, listing)| {
            if found.load(Relaxed) > MOST_SUSPECTS {
                return None;
            }
            let suspects = self.suspects_in(checkout, &index, &RepoPath::new(folder), listing);
            found.fetch_add(suspects.len(), Relaxed);
            Some(suspects)
        });
        let suspects = folders.into_iter().collect::<Option<Vec<_>>>()?.concat();
        (suspects.len() <= MOST_SUSPECTS && !suspects.contains(&RepoPath::default()))
            .then_some(suspects)
    }

    /// Whether the index says of itself that nothing is staged. If not, only git can tell.
    pub fn is_plainly_unstaged(&self, checkout: &Checkout) -> bool {
        self.index_of_head(checkout).is_some()
    }

    fn index_of_head(&self, checkout: &Checkout) -> Option<File> {
        // git does not verify the index's checksum either.
        let skips_checksum = true;
        let hash = self.gix().object_hash();
        let index =
            File::at(checkout.index_file(), hash, skips_checksum, Default::default()).ok()?;
        let head = self.commit(self.head(&checkout.git_dir).ok()?.commit?).ok()?;
        let tree = index.tree().filter(|tree| tree.num_entries.is_some())?;
        (tree.id == head.tree.0).then_some(index)
    }

    fn suspects_in(
        &self,
        checkout: &Checkout,
        index: &File,
        folder: &RepoPath,
        listing: &Listing<'_>,
    ) -> Vec<RepoPath> {
        let children = folder.on_disk(&checkout.root).read_dir().and_then(Iterator::collect);
        let Ok::<Vec<_>, _>(children) = children else { return vec![folder.clone()] };

        let names: Vec<_> = children.iter().map(DirEntry::file_name).collect();
        let mut suspects = Vec::new();
        let mut tracked = 0;
        for (child, name) in children.iter().zip(&names) {
            let item = listing.get(name.as_encoded_bytes());
            tracked += usize::from(item.is_some());
            let is_as_indexed = match item {
                None => name == ".git",
                Some(None) => child.file_type().is_ok_and(|kind| kind.is_dir()),
                Some(Some(entry)) => self.is_as_indexed(child, entry, index),
            };
            if !is_as_indexed {
                suspects.push(folder.join(name.as_encoded_bytes()));
            }
        }

        if tracked < listing.len() {
            let present: HashSet<_> = names.iter().map(|name| name.as_encoded_bytes()).collect();
            let gone = listing.keys().filter(|name| !present.contains(*name));
            suspects.extend(gone.map(|name| folder.join(name)));
        }
        suspects
    }

    fn is_as_indexed(&self, file: &DirEntry, entry: &Entry, index: &File) -> bool {
        if !file.metadata().is_ok_and(|found| fits(&found, entry)) {
            return false;
        }

        // Within one tick of the clock, a file may have been written again after it was indexed.
        let (written, indexed) = (entry.stat.mtime, index.timestamp());
        let is_older = (i64::from(written.secs), written.nsecs)
            < (indexed.unix_seconds(), indexed.nanoseconds());
        is_older || self.hash_file(&file.path()).is_ok_and(|blob| blob.0 == entry.id)
    }
}

/// Whether the file has the kind, the times and the size that the index has noted.
#[cfg(unix)]
fn fits(found: &Metadata, entry: &Entry) -> bool {
    use gix::index::entry::Mode;
    use std::os::unix::fs::MetadataExt;

    let has_its_mode = match entry.mode {
        Mode::SYMLINK => found.is_symlink(),
        Mode::FILE => found.is_file() && found.mode() & 0o100 == 0,
        Mode::FILE_EXECUTABLE => found.is_file() && found.mode() & 0o100 != 0,
        _ => false,
    };
    // The index keeps the lowest 32 bits of each number.
    let times = [found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec()];
    let noted = &entry.stat;
    has_its_mode
        && times.map(|time| time as u32)
            == [noted.mtime.secs, noted.mtime.nsecs, noted.ctime.secs, noted.ctime.nsecs]
        && [found.ino() as u32, found.size() as u32] == [noted.ino, noted.size]
}

/// Windows has no time of the last change that a program cannot set, so git decides there.
#[cfg(not(unix))]
fn fits(_: &Metadata, _: &Entry) -> bool {
    false
}

fn is_plain(entry: &Entry) -> bool {
    let odd = Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD;
    entry.stage() == Stage::Unconflicted && !entry.flags.intersects(odd)
}

/// Each folder that has tracked files. The top one has the empty path.
fn listings(index: &File) -> Vec<(&[u8], Listing<'_>)> {
    let mut listings = HashMap::from([(&[][..], Listing::new())]);
    for entry in index.entries() {
        let (mut path, mut item) = (entry.path(index).as_bytes(), Some(entry));
        loop {
            let (folder, name) = path.rsplit_once_str("/").unwrap_or((&[], path));
            let listing = listings.entry(folder).or_default();
            let is_known = folder.is_empty() || !listing.is_empty();
            listing.insert(name, item);
            if is_known {
                break;
            }
            (path, item) = (folder, None);
        }
    }
    listings.into_iter().collect()
}
