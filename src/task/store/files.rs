//! Reading the store's files. Until a command has upgraded an older store, they are read from its
//! conversion in memory, so no other reader knows of an older format.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::upgrade;
use crate::base::limits::STORED_BYTES;
use crate::base::{decode, disk};
use crate::finding::{Context, Result};
use crate::git::Repo;

/// The bytes of a file from `offset` on; `None` if there is no such file.
pub fn read(repo: &Repo, path: &Path, offset: u64) -> Result<Option<Vec<u8>>> {
    if let Some(conversion) = upgrade::in_memory(repo, path)?
        && let Some(bytes) = conversion.files.get(path)
    {
        return Ok(Some(bytes.get(offset as usize..).unwrap_or_default().to_vec()));
    }

    let context = || format!("cannot read {}", path.display());
    let Some(mut file) = disk::unless_absent(File::open(path)).with_context(context)? else {
        return Ok(None);
    };
    file.seek(SeekFrom::Start(offset)).with_context(context)?;
    decode::read_bytes(file, STORED_BYTES).map(Some).with_context(context)
}

/// What lies directly in a folder, in the order of the names.
pub fn children(repo: &Repo, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut children = disk::children(folder)?;
    if let Some(conversion) = upgrade::in_memory(repo, folder)? {
        let names = conversion
            .files
            .keys()
            .filter_map(|file| file.strip_prefix(folder).ok()?.iter().next());
        children.extend(names.map(|name| folder.join(name)));
        children.sort();
        children.dedup();
    }
    Ok(children)
}
