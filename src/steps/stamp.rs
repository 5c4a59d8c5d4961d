//! The moment at which a new worktree's files had all been written. A file whose inode has not
//! changed since holds nobody's work, so its removal need not read it.

use std::fs::{self, Metadata};
use std::time::SystemTime;

use crate::git::Checkout;

/// An empty file in the worktree's git directory. Its time is all that it says.
const FILE: &str = "msd-checked-out";

/// Without it, a removal only takes longer.
pub fn write(checkout: &Checkout) {
    let _ = fs::File::create_new(checkout.git_dir.join(FILE));
}

/// `None` if the files are on another file system, whose clock may differ.
pub fn read(checkout: &Checkout) -> Option<SystemTime> {
    let stamp = fs::metadata(checkout.git_dir.join(FILE)).ok()?;
    let (device, _) = inode(&stamp)?;
    (inode(&fs::metadata(&checkout.root).ok()?)?.0 == device).then(|| stamp.modified().ok())?
}

/// Unlike the time of modification, that of the inode's last change cannot be set back.
pub fn is_older(file: &Metadata, stamp: SystemTime) -> bool {
    inode(file).is_some_and(|(_, changed)| changed < stamp)
}

/// Its device, and when it last changed.
#[cfg(unix)]
fn inode(file: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;

    let since =
        std::time::Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some((file.dev(), SystemTime::UNIX_EPOCH.checked_add(since)?))
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}
