//! Version 1's entries of the trash. Their notes lay in the git directory that the entry keeps.

use serde_json::{Value, json};

use super::terms::{self, Receipt};
use super::{notes, values};
use crate::finding::Result;
use crate::git::Repo;
use crate::task::store::layout::{self, TRASH};

pub fn convert(repo: &Repo, entry: &mut Value) -> Result<()> {
    let receipt: Option<Receipt> = values::take(entry, "receipt")?;
    let history = if entry["assignment"].is_null() {
        receipt.map(|receipt| receipt.into_history(repo)).unwrap_or_default()
    } else {
        terms::convert(repo, &mut entry["assignment"])?
    };

    let folder = layout::path(repo, TRASH).join(values::get::<String>(entry, "id")?);
    entry["history"] = json!(history);
    entry["notes"] = json!(notes::read(&folder.join("git")).notes);
    Ok(())
}
