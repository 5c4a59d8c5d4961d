//! File operations that are safe to interrupt and never follow a link by surprise.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::faults;

/// The absolute path without links, whether or not its last parts exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    resolve(path, 0)
}

fn resolve(path: &Path, links: usize) -> PathBuf {
    if let Ok(real) = dunce::canonicalize(path) {
        return real;
    }

    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            other => real.push(other),
        }
        // Writing through a dangling link creates its target, so that is the real path.
        if let Some(target) = fs::read_link(&real).ok().filter(|_| links < 8) {
            real.pop();
            real = resolve(&real.join(target), links + 1);
        }
    }
    real
}

/// Whether anything has this name, a dangling link included.
pub fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// Whether this is a folder and no link to one.
pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|meta| meta.is_dir())
}

/// When a file was last written, if it is there.
pub fn modified(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).and_then(|meta| meta.modified()).ok()
}

/// Whether a worktree can be created here: nothing is there, or an empty folder.
pub fn is_vacant(path: &Path) -> bool {
    !exists(path) || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// A folder's entries in order; none if there is no such folder.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>());
    let mut paths: Vec<_> = unless_absent(listed)
        .with_context(|| format!("cannot list {}", folder.display()))?
        .unwrap_or_default();
    paths.sort();
    Ok(paths)
}

/// Everything at or below `path` that is no folder.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if !exists(path) {
        return Ok(files);
    }

    for entry in walkdir::WalkDir::new(path).follow_root_links(false).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            // Something that goes while the folder is read was never in it.
            Err(error) if error.path().is_some_and(|path| !exists(path)) => {}
            Err(error) => return Err(error).context(format!("cannot list {}", path.display())),
        }
    }
    Ok(files)
}

pub fn size_below(path: &Path) -> Result<u64> {
    let files = files_below(path)?;
    Ok(files.iter().filter_map(|file| fs::symlink_metadata(file).ok()).map(|meta| meta.len()).sum())
}

/// Turns "no such file" into `None`.
pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file in one step, so that a reader sees the old content or the new.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    faults::crash_point();
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };

    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Deletes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    faults::crash_point();
    let removed = if is_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    unless_absent(removed).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(())
}

/// Removes the folders between `path` and `root` that are empty.
pub fn remove_empty_parents(path: &Path, root: &Path) {
    let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != root);
    parents.all(|parent| fs::remove_dir(parent).is_ok());
}

/// Moves a file or folder, merging folders and replacing files. A second call finishes a first.
pub fn move_over(from: &Path, to: &Path) -> Result<()> {
    faults::crash_point();
    let context = || format!("cannot move {} to {}", from.display(), to.display());
    if !exists(from) {
        return Ok(());
    }
    if !(is_folder(from) && is_folder(to)) {
        if exists(to) {
            remove(to)?;
        }
        fs::create_dir_all(to.parent().unwrap_or(to)).with_context(context)?;
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            other => return other.with_context(context),
        }
    }
    if !is_folder(from) {
        copy_file(from, to).with_context(context)?;
        return remove(from);
    }

    fs::create_dir_all(to).with_context(context)?;
    for child in children(from)? {
        move_over(&child, &to.join(child.file_name().unwrap_or_default()))?;
    }
    fs::remove_dir(from).with_context(context)
}

/// Copies a file with its permissions, or a link as a link. Sockets and pipes hold no content.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let kind = fs::symlink_metadata(from)?.file_type();
    if kind.is_symlink() {
        #[cfg(unix)]
        std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
        #[cfg(windows)]
        std::os::windows::fs::symlink_file(fs::read_link(from)?, to)?;
    } else if kind.is_file() {
        fs::copy(from, to)?;
        // Some systems sync only what is open for writing, and a read-only file cannot be.
        if let Ok(copy) = fs::File::options().append(true).open(to) {
            copy.sync_all()?;
        }
    }

    Ok(())
}

/// Sets Unix permission bits; other systems have none.
pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
        .with_context(|| format!("cannot set the permissions of {}", path.display()))?;
    #[cfg(not(unix))]
    let _ = (path, mode);
    Ok(())
}
