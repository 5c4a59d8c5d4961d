//! Reading records and task files, which may be in a legacy encoding such as Latin-1.

use crate::base::decode;
use crate::base::limits::DOCUMENT_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Files, Item};

/// The text of a document in any encoding. An error is an `unreadable` finding that names the file.
pub fn read_document(files: &Files, item: &Item) -> Result<String> {
    let text = files.bytes(item, DOCUMENT_BYTES).and_then(|bytes| Ok(decode::document(&bytes)?));
    text.map_err(|cause| {
        let message = format!("cannot read {}: {cause:#}", item.path);
        Finding::error(Code::Unreadable, message).in_file(&item.path).into()
    })
}

/// As [`read_document`], by path; `None` if there is no such file.
pub fn read_document_at(files: &Files, path: &RepoPath) -> Result<Option<String>> {
    files.find(path)?.map(|item| read_document(files, &item)).transpose()
}
