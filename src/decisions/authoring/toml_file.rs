//! Editing a sidecar or another policy file in place.

use std::path::Path;

use toml_edit::{DocumentMut, Item, value};

use super::Edit;
use super::trial::{RecordToDraft, SidecarTrial};
use crate::base::decode;
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result};
use crate::policy::RuleSet;

/// A TOML file after `change`, with its comments, its encoding and its line ends.
pub fn edited(
    root: &Path,
    path: &RepoPath,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<Edit> {
    let bytes = std::fs::read(path.on_disk(root))?;
    let mut document: DocumentMut =
        decode::text(&bytes)?.parse().with_context(|| format!("cannot read {path}"))?;
    change(&mut document)?;
    let in_its_style = |old: &str| {
        document.to_string().replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" })
    };
    Ok(Edit::write(path.on_disk(root), decode::edited(&bytes, in_its_style)))
}

/// The tables under `key`, as `[[key]]` writes them.
pub fn tables<'d>(
    document: &'d mut DocumentMut,
    key: &str,
) -> Option<&'d mut toml_edit::ArrayOfTables> {
    let item = document.get_mut(key)?;
    if item.is_array() {
        *item = std::mem::take(item)
            .into_array_of_tables()
            .map_or_else(|same| same, Item::ArrayOfTables);
    }
    item.as_array_of_tables_mut()
}

/// Gives each example the verdict that the changed rules give it.
pub fn restate_examples(
    sidecar: &mut DocumentMut,
    rules: &RuleSet,
    record: RecordToDraft<'_>,
) -> Result<()> {
    let (before, after) = (
        SidecarTrial::of(record, &rules.document.text)?,
        SidecarTrial::of(record, &sidecar.to_string())?,
    );
    let written = tables(sidecar, "example").into_iter().flat_map(|examples| examples.iter_mut());
    for (table, example) in written.zip(&rules.sidecar.example) {
        let verdict = after.verdict(example)?;
        if verdict != before.verdict(example)? {
            table["verdict"] = value(verdict.to_string());
        }
    }
    Ok(())
}
