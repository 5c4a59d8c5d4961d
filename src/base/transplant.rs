//! Copying an untracked file from one checkout to another, so that nothing in the copy leads back.

use std::fs;
use std::io;
use std::path::Path;

use bstr::ByteSlice;

use super::repo_path::RepoPath;
use super::{disk, privacy, relocate, tool_folders};

/// Copies the file at `path` from the checkout at `from` to the one at `to`. It replaces nothing,
/// and writes through no link.
pub fn copy(path: &RepoPath, from: &Path, to: &Path) -> io::Result<()> {
    let original = path.on_disk(from);
    let copy = path.on_disk(to);
    if disk::exists(&copy) || disk::is_behind_link(&copy, to) {
        return Ok(());
    }
    privacy::make_folder_like(&original.with_file_name(""), &copy.with_file_name(""))?;

    if let Ok(target) = fs::read_link(&original) {
        return copy_link(&target, from, to, &original, &copy);
    }
    match virtualenv_script(&original) {
        Some(script) => {
            let [old, new] = [from, to].map(|root| root.as_os_str().as_encoded_bytes());
            relocate::write_like(&original, &copy, &script.replace(old, new))
        }
        None => relocate::duplicate(&original, &copy),
    }
}

/// A link that names a part of the first checkout by its full path would let commands write there.
/// One that leads out of it by a relative path would lead somewhere else from the second.
fn copy_link(target: &Path, from: &Path, to: &Path, link: &Path, copy: &Path) -> io::Result<()> {
    let real = disk::real_path(link);
    match real.strip_prefix(from) {
        Ok(_) if target.is_absolute() && real.is_file() => relocate::duplicate(&real, copy),
        Ok(inside) if target.is_absolute() => relocate::link(&to.join(inside), copy),
        Err(_) if target.is_relative() && real.exists() => relocate::link(&real, copy),
        _ => relocate::duplicate(link, copy),
    }
}

/// A virtualenv's scripts and editable installs name their checkout by its full path. With those,
/// the copy's `pip` would install into the original.
fn virtualenv_script(file: &Path) -> Option<Vec<u8>> {
    let name = file.file_name()?.to_string_lossy();
    let folder = file.parent()?;
    let is_script = folder.ends_with("bin") && tool_folders::is_virtualenv(folder.parent()?);
    let is_install =
        name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__");
    let may_name_checkout = is_script || is_install && folder.ends_with("site-packages");
    if !may_name_checkout || !file.is_file() {
        return None;
    }
    fs::read(file).ok().filter(|bytes| !bytes.contains(&0))
}
