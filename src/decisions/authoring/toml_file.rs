//! Editing a sidecar or another policy file in place.

use std::path::Path;

use toml_edit::{DocumentMut, Item, RawString, Table, value};

use super::Edit;
use super::trial::{RecordToDraft, SidecarTrial};
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk};
use crate::finding::{Context, Result};
use crate::policy::RuleSet;

/// A TOML file after `change`, with its comments, its encoding and its line ends.
pub fn edited(
    root: &Path,
    path: &RepoPath,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<Edit> {
    edited_or_new(root, path, "", change)
}

/// As [`edited`]. If there is no such file, it starts as `text`.
pub fn edited_or_new(
    root: &Path,
    path: &RepoPath,
    text: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<Edit> {
    let bytes = disk::unless_absent(std::fs::read(path.on_disk(root)))?.unwrap_or(text.into());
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

/// Takes out the tables under `key` that are `unwanted`. The comments above them stay in the file,
/// since they may be about more than that table.
pub fn remove_tables(document: &mut DocumentMut, key: &str, unwanted: impl Fn(&Table) -> bool) {
    let mut comments = String::new();
    let Some(all) = tables(document, key) else { return };
    for table in all.iter().filter(|table| unwanted(table)) {
        let above = table.decor().prefix().and_then(RawString::as_str);
        comments += above.filter(|above| above.contains('#')).unwrap_or_default();
    }
    all.retain(|table| !unwanted(table));

    let is_alone = document.iter().all(|(_, item)| !item.is_value());
    let (schema, others) = match comments.split_once('\n') {
        Some((first, rest)) if is_alone && first.starts_with("#:schema") => (first, rest),
        _ => ("", comments.as_str()),
    };
    if !schema.is_empty() {
        document.decor_mut().set_prefix(format!("{schema}\n"));
    }
    let end = document.trailing().as_str().unwrap_or_default();
    document.set_trailing(format!("{others}{end}"));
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
