//! The versioned JSON files under `msd/` in the common git directory.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::limits::STORED_BYTES;
use crate::base::{decode, disk};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::Repo;

/// The fields that hold an absolute path, in any stored type.
const PATH_FIELDS: &[&str] = &["path", "root", "git_dir", "existing"];

use super::files;
use super::layout::{self, VERSION};

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    /// Where the repository was when the file was written.
    #[serde(default)]
    written_in: Option<String>,
}

#[derive(Serialize)]
struct Stored<'a, T> {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    content: &'a T,
}

/// The JSON files in one of the store's folders.
pub fn files_in(repo: &Repo, folder: &str) -> Result<Vec<PathBuf>> {
    let mut files = disk::children(&layout::path(repo, folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    Ok(files)
}

pub fn read<T: DeserializeOwned>(repo: &Repo, file: &Path) -> Result<Option<T>> {
    let context = || format!("cannot read {}", file.display());
    let Some(bytes) = files::read(repo, file, 0)? else { return Ok(None) };
    let text = decode::json(&bytes).with_context(context)?;

    let Header { version, written_in } = serde_json::from_str(&text).with_context(context)?;
    require_known(file, version)?;
    let Some(old) = written_in.filter(|old| Path::new(old) != repo.common_dir()) else {
        return serde_json::from_str(&text).map(Some).with_context(context);
    };

    let mut content = serde_json::from_str(&text).with_context(context)?;
    follow_move(&mut content, Path::new(&old), repo.common_dir());
    serde_json::from_value(content).map(Some).with_context(context)
}

/// Refuses what a later release wrote.
pub(super) fn require_known(file: &Path, version: u32) -> Result<()> {
    if version <= VERSION {
        return Ok(());
    }
    let message =
        format!("{} is version {version}, and this release reads up to {VERSION}", file.display());
    Err(Finding::error(Code::NewerFormat, message).hint("upgrade git msd").into())
}

pub fn write<T: Serialize>(repo: &Repo, file: &Path, content: &T) -> Result<()> {
    let header =
        Header { version: VERSION, written_in: repo.common_dir().to_str().map(String::from) };
    let text = serde_json::to_string_pretty(&Stored { header, content })? + "\n";
    decode::within(text.len() as u64, STORED_BYTES).with_context(|| {
        format!("{} could not be read back, so it was not written", file.display())
    })?;

    disk::write_atomically(file, text.as_bytes())?;
    repo.share(file);
    Ok(())
}

/// Rewrites the stored paths that have moved with the repository.
fn follow_move(value: &mut Value, old: &Path, new: &Path) {
    if let Value::Array(items) = value {
        return items.iter_mut().for_each(|item| follow_move(item, old, new));
    }
    let Value::Object(fields) = value else { return };
    for (key, field) in fields {
        let stored = field.as_str().filter(|_| PATH_FIELDS.contains(&key.as_str()));
        match stored.and_then(|stored| moved(Path::new(stored), old, new)) {
            Some(path) => *field = path.to_string_lossy().into(),
            None => follow_move(field, old, new),
        }
    }
}

/// Where `path` is, now that the git directory `old` has become `new`.
///
/// What the two have in common at their ends was carried along. So from `/a/r/.git` to `/b/r/.git`,
/// all of `/a` may have moved; what lies outside the project counts as moved only if its folder is gone.
fn moved(path: &Path, old: &Path, new: &Path) -> Option<PathBuf> {
    for (depth, (from, to)) in old.ancestors().zip(new.ancestors()).enumerate() {
        if let Ok(rest) = path.strip_prefix(from) {
            let is_in_project = depth == 0 || depth == 1 && old.ends_with(".git");
            return (is_in_project || !path.parent()?.exists())
                .then(|| to.join(rest).components().collect());
        }
        if from.file_name() != to.file_name() {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_moves_with_the_folder_that_was_moved() {
        let after =
            |path: &str, new: &str| moved(path.as_ref(), "/gone/r/.git".as_ref(), new.as_ref());
        assert_eq!(after("/gone/r/.claude/w", "/gone/s/.git"), Some("/gone/s/.claude/w".into()));
        assert_eq!(after("/gone/r.worktrees/w", "/gone/s/.git"), None);
        assert_eq!(after("/gone/r.worktrees/w", "/b/r/.git"), Some("/b/r.worktrees/w".into()));
        assert_eq!(after("policy/roles.toml", "/b/r/.git"), None);
    }
}
