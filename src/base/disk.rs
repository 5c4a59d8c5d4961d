//! File operations that are safe to interrupt and never follow a link by surprise.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::faults;

/// A path as a shell or a host writes it. On Windows, Git Bash has `/c/x` for `C:/x`.
pub fn native_path(written: &str) -> PathBuf {
    with_drive(written).filter(|_| cfg!(windows)).unwrap_or_else(|| written.into()).into()
}

fn with_drive(written: &str) -> Option<String> {
    let rooted = written.strip_prefix("/cygdrive").unwrap_or(written).strip_prefix('/')?;
    let (first, rest) = rooted.split_once('/').unwrap_or((rooted, ""));
    match first.as_bytes() {
        [drive] | [drive, b':'] if drive.is_ascii_alphabetic() => {
            Some(format!("{}:/{rest}", char::from(drive.to_ascii_uppercase())))
        }
        _ => None,
    }
}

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
            // A folder that cannot be listed stands for what it holds.
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied) =>
            {
                files.extend(error.path().map(Path::to_owned));
            }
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

/// The relative path from `folder` to `path`, where both are real paths. On another drive there is
/// none, and it is `path` itself.
pub fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder.iter().zip(path).take_while(|(one, other)| one == other).count();
    if shared == 0 {
        return path.to_owned();
    }
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect()
}

/// Removes the folders between `path` and `root` that are empty.
pub fn remove_empty_parents(path: &Path, root: &Path) {
    let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != root);
    parents.all(|parent| fs::remove_dir(parent).is_ok());
}

/// Whether a link stands between `root` and `path`, so that `path` may lie somewhere else.
pub fn is_behind_link(path: &Path, root: &Path) -> bool {
    path.ancestors().skip(1).take_while(|above| *above != root).any(Path::is_symlink)
}

/// Changes Unix permission bits, if that changes them; other systems have none.
pub fn change_mode(path: &Path, change: impl FnOnce(u32) -> u32) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let old = fs::metadata(path)?.permissions().mode() & 0o7777;
        let new = change(old);
        if new != old {
            fs::set_permissions(path, fs::Permissions::from_mode(new))?;
        }
    }
    #[cfg(not(unix))]
    let _ = (path, change);
    Ok(())
}

/// Unix permission bits; on other systems, whether the file is read-only.
pub fn mode(meta: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&meta.permissions());
    #[cfg(not(unix))]
    return meta.permissions().readonly().into();
}

/// Whether the system would run this file.
pub fn is_executable(path: &Path) -> bool {
    let Ok(meta) = fs::metadata(path) else { return false };
    #[cfg(unix)]
    return meta.is_file()
        && std::os::unix::fs::PermissionsExt::mode(&meta.permissions()) & 0o111 != 0;
    #[cfg(not(unix))]
    return meta.is_file();
}

#[test]
fn only_a_single_letter_at_the_root_is_a_drive() {
    for written in ["/c/work/a", "/C:/work/a", "/cygdrive/c/work/a"] {
        assert_eq!(with_drive(written).as_deref(), Some("C:/work/a"));
    }
    for written in ["c/work", "/cc/work", "//c/work", "/1/work", "/"] {
        assert_eq!(with_drive(written), None);
    }
}
