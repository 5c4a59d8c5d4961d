//! Moving, copying and deleting whole folders: across file systems, past read-only and unreadable
//! folders, with modes and times kept, and never through a link.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};

use super::{disk, faults, privacy};

/// Deletes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    faults::crash_point();
    let removed = if disk::is_folder(path) { remove_folder(path) } else { fs::remove_file(path) };
    disk::unless_absent(removed).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(())
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }

    // A folder must be opened up before it can be listed, so this cannot be one walk.
    open_up(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_folder(&entry.path())?
        } else {
            fs::remove_file(entry.path())?
        }
    }
    fs::remove_dir(folder)
}

/// Moves a file or folder, merging folders and replacing files. A second call finishes a first.
pub fn move_over(from: &Path, to: &Path) -> Result<()> {
    faults::crash_point();
    let context = || format!("cannot move {} to {}", from.display(), to.display());
    let Some(meta) = disk::unless_absent(fs::symlink_metadata(from)).with_context(context)? else {
        return Ok(());
    };

    if !(meta.is_dir() && disk::is_folder(to)) {
        if meta.is_dir() || disk::is_folder(to) {
            remove(to)?;
        }
        fs::create_dir_all(to.parent().unwrap_or(to)).with_context(context)?;
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            // A folder gets a new parent only if it may be written to.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && meta.is_dir() => {}
            other => return other.with_context(context),
        }
    }
    if !meta.is_dir() {
        copy_file(from, to).with_context(context)?;
        return remove(from);
    }

    // The copy is as private as the original before anything goes into it.
    fs::create_dir_all(to).with_context(context)?;
    privacy::give_permissions(&meta, to).with_context(context)?;
    open_up(to).and_then(|()| open_up(from)).with_context(context)?;
    for child in disk::children(from)? {
        move_over(&child, &to.join(child.file_name().unwrap_or_default()))?;
    }

    // Not every system can open a folder, and its time is not worth failing for.
    let _ = fs::File::open(to).and_then(|folder| folder.set_modified(meta.modified()?));
    privacy::give_permissions(&meta, to).with_context(context)?;
    fs::remove_dir(from).with_context(context)
}

/// Copies a file with its mode and time, or a link as a link. Sockets and pipes hold no content.
///
/// The copy takes its name only once it is whole, so a full disk or a kill leaves no torn file.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    copy(from, to, fs::File::sync_all)
}

/// As [`copy_file`], where the original stays, so that the copy need not reach the disk at once.
/// It is a reflink where the file system can make one.
pub fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    let meta = fs::symlink_metadata(from)?;
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    // A reflink is open to all until it has been given its permissions.
    if meta.is_file() && privacy::is_public(&meta) && reflink_copy::reflink(from, to).is_ok() {
        // Not every system lets a reader set the time, which is not worth failing for.
        let _ = fs::File::open(to).and_then(|copy| copy.set_modified(meta.modified()?));
        return fs::set_permissions(to, meta.permissions());
    }

    copy(from, to, |_| Ok(()))
}

fn copy(from: &Path, to: &Path, secure: fn(&fs::File) -> io::Result<()>) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    let meta = fs::symlink_metadata(from)?;
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".msd-");

    if meta.is_symlink() {
        let target = fs::read_link(from)?;
        temporary.make_in(folder, |path| link(&target, path))?.persist(to)?;
    } else if meta.is_file() {
        let mut copy = temporary.tempfile_in(folder)?;
        io::copy(&mut open_to_read(from, &meta)?, copy.as_file_mut())?;
        copy.as_file().set_modified(meta.modified()?)?;
        secure(copy.as_file())?;
        privacy::give_permissions(&meta, copy.path())?;
        copy.persist(to)?;
    }
    Ok(())
}

/// Writes a new file that has the time and the permissions of `model`.
pub fn write_like(model: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    let meta = fs::metadata(model)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(".msd-", path.with_file_name(""))?;
    io::Write::write_all(&mut file, content)?;
    file.as_file().set_modified(meta.modified()?)?;
    privacy::give_permissions(&meta, file.path())?;
    file.persist(path)?;
    Ok(())
}

/// Makes a symbolic link at `path`.
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return if path.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, path)
    } else {
        std::os::windows::fs::symlink_file(target, path)
    };
}

/// A link to a folder, or for a user who may not make links, a copy of it.
pub fn link_folder(folder: &Path, path: &Path) -> Result<()> {
    if link(folder, path).is_err() {
        for file in disk::files_below(folder)? {
            duplicate(&file, &path.join(file.strip_prefix(folder)?))?;
        }
    }
    Ok(())
}

/// Opens a file even if its owner has taken away their own right to read it.
fn open_to_read(file: &Path, meta: &fs::Metadata) -> io::Result<fs::File> {
    match fs::File::open(file) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_up(file)?;
            let opened = fs::File::open(file);
            fs::set_permissions(file, meta.permissions())?;
            opened
        }
        other => other,
    }
}

/// Gives the owner every right to a file or folder.
fn open_up(path: &Path) -> io::Result<()> {
    disk::change_mode(path, |mode| mode | 0o700)
}
