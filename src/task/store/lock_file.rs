//! Opening a file that is there to be locked.

use std::fs::File;
use std::path::Path;

use crate::finding::{Context, Result};
use crate::git::Repo;

/// It is made if need be. Windows locks none that is open only for appending.
pub(super) fn open(repo: &Repo, path: &Path) -> Result<File> {
    let folder = path.with_file_name("");
    let open = || File::options().create(true).truncate(false).read(true).write(true).open(path);
    let file = std::fs::create_dir_all(&folder).and_then(|()| open());
    let file = file.with_context(|| format!("cannot lock {}", path.display()))?;
    repo.share(path);
    Ok(file)
}
