//! Editing a sidecar or another policy file in place.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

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
    // Tables have no place for the comments inside a list, so those go to the file's end.
    if let Some(list) = document.get(key)?.as_array() {
        let gaps = list.iter().flat_map(|item| [item.decor().prefix(), item.decor().suffix()]);
        let gaps = gaps.flatten().chain([list.trailing()]).filter_map(RawString::as_str);
        let comments =
            gaps.flat_map(str::lines).map(str::trim).filter(|line| line.starts_with('#'));
        let comments: String = comments.map(|line| format!("{line}\n")).collect();
        put_at_end(document, &comments);
    }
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
    put_at_end(document, others);
}

fn put_at_end(document: &mut DocumentMut, comments: &str) {
    let end = document.trailing().as_str().unwrap_or_default();
    document.set_trailing(format!("{comments}{end}"));
}

/// Takes an item out of a list, with the comment that follows it on its line. toml_edit keeps
/// that comment in front of the next item.
pub fn remove_item(list: &mut Array, at: usize) {
    let removed = list.remove(at);
    let above = removed.decor().prefix().and_then(RawString::as_str).unwrap_or_default();
    let Some((above, _)) = above.rsplit_once('\n') else { return };
    let joined = |below: Option<&RawString>| {
        let below = below.and_then(RawString::as_str).and_then(|text| text.split_once('\n'));
        format!("{above}\n{}", below.unwrap_or_default().1)
    };
    match list.get_mut(at) {
        Some(next) => {
            let prefix = joined(next.decor().prefix());
            next.decor_mut().set_prefix(prefix);
        }
        None => list.set_trailing(joined(Some(list.trailing()))),
    }
}

/// Gives a key a new value, and keeps the comment behind it.
pub fn set(item: &mut Item, new: impl Into<Value>) {
    let mut new = new.into();
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(new);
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
            set(&mut table["verdict"], verdict.to_string());
        }
    }
    Ok(())
}
