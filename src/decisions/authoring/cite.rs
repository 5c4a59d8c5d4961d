//! `records cite`: adding a repeat request to the record that turned it down.

use std::path::Path;

use super::{Edit, Edits, Written};
use crate::base::capability::Capability;
use crate::base::limits::DOCUMENT_BYTES;
use crate::base::{decode, escape};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::Files;
use crate::policy::Policy;
use crate::policy::records::amend::{Amender, LineEdit};
use crate::policy::records::{self, Collection, IssueRef, Record};
use crate::task::Mode;
use crate::task::session::Session;

/// `request` is an issue's number or address, and any words after it.
pub fn run(session: &Session, id: &str, request: &str, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let records = policy.records()?;
    let record = records.find(id)?;
    require_own(&policy, &record, "add the request")?;

    let (name, words) = request.trim().split_once(' ').unwrap_or((request.trim(), ""));
    let (issue, entry) = entry(name, words).ok_or_else(|| {
        Finding::error(Code::Usage, format!("`{name}` names no issue or pull request"))
            .hint("give its number, as in `'#12'` or `12`, or its address")
    })?;

    let home = session.repo.origin_name();
    let is_known = record.requests.iter().any(|known| known.is_same(&issue, home.as_deref()));
    let edit = if is_known {
        let path = record.path.on_disk(root);
        Edit::write(path.clone(), std::fs::read(path)?)
    } else {
        amended(root, &records, &record, "add the request", |amender| amender.cite(&issue, &entry))?
    };
    Edits { edits: vec![edit], ..Edits::default() }.carry_out(mode)
}

/// The issue that `name` means, and how a record lists it.
pub(super) fn entry(name: &str, words: &str) -> Option<(IssueRef, String)> {
    let name = if name.parse::<u64>().is_ok() { format!("#{name}") } else { name.to_owned() };
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "#/:._-~%?=".contains(c));
    if !is_plain {
        return None;
    }
    let issue = IssueRef::all_in(&name).pop()?;

    // Another number in the words would be read as a request too.
    let words = escape::markup(
        &words.trim_start_matches([' ', '-', ':']).replace('#', "").replace("://", ": //"),
    );
    let entry = if words.is_empty() { name } else { format!("{name} - {words}") };
    Some((issue, entry))
}

/// Refuses a record that is a copy from another repository.
pub(super) fn require_own(policy: &Policy, record: &Record, purpose: &str) -> Result<()> {
    let Some(name) = records::import_of(&record.path) else { return Ok(()) };
    let import = policy.imports().iter().find(|import| import.name == name);
    let source = import.map_or(&name, |import| &import.from);
    let message = format!("cannot {purpose}, since {} is a copy from {source}", record.id);
    let hint = "change it at its source, and `git msd records import`; a [[waiver]] in msd.toml excuses a rule here";
    Err(Finding::error(Code::ImportEdited, message).hint(hint).into())
}

/// The record's file with one edit, and all its other bytes as they were.
pub(super) fn amended(
    root: &Path,
    records: &Collection,
    record: &Record,
    purpose: &str,
    find_edit: impl FnOnce(&Amender<'_>) -> Option<LineEdit>,
) -> Result<Edit> {
    let item = records.files.find(&record.path)?.context("the record is gone")?;
    let bytes = records.files.bytes(&item, DOCUMENT_BYTES)?;
    let text = decode::document(&bytes)?;

    // With bare carriage returns, the lines of the file are not those of the text.
    let has_usual_lines = bytes.contains(&b'\n') || !bytes.contains(&b'\r');
    match find_edit(&Amender { record, text: &text, vocabulary: &records.vocabulary }) {
        Some(edit) if has_usual_lines => {
            let content = decode::edited(&bytes, |raw| edit.applied_to(raw));
            Ok(Edit::write(record.path.on_disk(root), content))
        }
        _ => {
            let message = format!("cannot {purpose} in a way that reads back");
            Err(Finding::error(Code::OddRecord, message)
                .in_file(&record.path)
                .hint("nothing was changed; edit it by hand")
                .into())
        }
    }
}
