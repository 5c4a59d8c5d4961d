//! Keeping a copy as private as what it was made from. Only Unix has the permission bits for that.

use std::fs;
use std::io;
use std::path::Path;

use tempfile::TempDir;

use super::disk;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// Makes temporary folders that only this user can enter. The library's own are open to all.
pub fn temporary(prefix: &str) -> tempfile::Builder<'_, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
}

pub fn temporary_folder() -> io::Result<TempDir> {
    temporary(".msd-").tempdir()
}

/// Makes `folder`, and closes it to everyone who cannot enter `model`. So are the folders above it
/// that have to be made too.
pub fn make_folder_like(model: &Path, folder: &Path) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    if !parent.exists() {
        make_folder_like(model, parent)?;
    }
    fs::create_dir_all(folder)?;

    // A folder that lies above both of them guards both alike.
    for guard in model.ancestors().take_while(|guard| !folder.starts_with(guard)) {
        let guard = fs::metadata(guard)?;
        let open = open_bits(disk::mode(&guard), || share_group(&guard, folder));
        disk::change_mode(folder, |mode| mode & open)?;
    }
    Ok(())
}

/// Gives a copy the permissions of its original.
pub fn give_permissions(original: &fs::Metadata, copy: &Path) -> io::Result<()> {
    let is_for_group = disk::mode(original) & 0o044 == 0o040;
    let is_other_group = is_for_group && !share_group(original, copy);
    fs::set_permissions(copy, original.permissions())?;
    if is_other_group {
        disk::change_mode(copy, |mode| mode & !GROUP)?;
    }
    Ok(())
}

/// Whether every user may read it.
pub fn is_public(meta: &fs::Metadata) -> bool {
    cfg!(not(unix)) || disk::mode(meta) & 0o004 != 0
}

/// The bits that a folder may keep, so that it lets in nobody whom a folder with `mode` keeps out.
fn open_bits(mode: u32, has_same_group: impl FnOnce() -> bool) -> u32 {
    if mode & 0o001 != 0 {
        return !0o044 | mode;
    }
    if mode & 0o010 != 0 && has_same_group() { !OTHERS } else { !(GROUP | OTHERS) }
}

/// Hands `path` to the group of `model`, and says whether the system has allowed that.
fn share_group(model: &fs::Metadata, path: &Path) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::chown(path, None, Some(std::os::unix::fs::MetadataExt::gid(model)))
        .is_ok();
    #[cfg(not(unix))]
    {
        let _ = (model, path);
        true
    }
}

#[test]
fn a_folder_lets_in_only_those_whom_its_model_lets_in() {
    for (model, has_same_group, expected) in [
        (0o755, false, 0o755),
        (0o711, false, 0o711),
        (0o750, true, 0o750),
        (0o750, false, 0o700),
        (0o744, true, 0o700),
        (0o700, true, 0o700),
    ] {
        assert_eq!(0o755 & open_bits(model, || has_same_group), expected, "{model:o}");
    }
}
