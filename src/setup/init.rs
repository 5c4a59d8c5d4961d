//! `init`: a starting policy around the records that exist. It overwrites nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::scaffold::{Numbering, folder_for, schema_line};
use super::{Advice, Edit, Edits, Written, quoted, slug};
use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, limits};
use crate::finding::{Finding, Result};
use crate::git::{Files, Repo};
use crate::policy::{File, HOMES, Policy, builtin};
use crate::records::{self, Part, Record, RecordKind};
use crate::session::Session;
use crate::transaction::Mode;

type Texts = Vec<(RepoPath, String)>;

pub fn run(session: &Session, draft_sidecars: bool, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let (edits, unreadable) = plan(root, &policy, Some(&session.repo), draft_sidecars)?;

    let advice = if edits.is_empty() {
        vec![Advice::PolicyInPlace]
    } else {
        mode.choose(Vec::new, || vec![Advice::CommitPolicy])
    };
    let findings = unreadable.into_iter().map(Finding::into_warning).collect();
    Edits { edits, findings, advice }.carry_out(mode)
}

/// The files to write, `msd.toml` last so that a second run finishes a first; and the records
/// that could not be read for drafting.
fn plan(
    root: &Path,
    policy: &Policy,
    repo: Option<&Repo>,
    draft_sidecars: bool,
) -> Result<(Vec<Edit>, Vec<Finding>)> {
    let home = policy.home.as_ref().map_or_else(|| new_home(root), |home| Ok(home.path.clone()))?;
    let schema = |file: File| {
        (home.join(format!("schema/{}.json", file.stem())), format!("{:#}\n", file.schema()))
    };
    let mut texts: Texts = File::SETTINGS.into_iter().chain([File::Sidecar]).map(schema).collect();
    let mut unreadable = Vec::new();
    if draft_sidecars {
        let records;
        (records, unreadable) = records::read_all(&policy.files, policy.folders()?)?;
        texts.extend(records.iter().filter_map(|record| draft(record, &home)));
    }
    if policy.home.is_none() {
        texts.extend(starter(policy, repo, &home)?);
    }

    let mut edits = Vec::new();
    for (path, text) in texts {
        if policy.files.find(&path)?.is_none() {
            edits.push(Edit::write(path.on_disk(root), text));
        }
    }
    Ok((edits, unreadable))
}

/// `policy/`, unless that folder is in use for something else.
fn new_home(root: &Path) -> Result<RepoPath> {
    let folder = root.join(HOMES[0]);
    let is_ours = |file: &std::path::PathBuf| {
        let start = |text: String| text.starts_with("#:schema schema/");
        file.ends_with("schema") && file.join("msd.json").exists()
            || std::fs::read_to_string(file).is_ok_and(start)
    };
    let is_free = !folder.is_file() && disk::children(&folder)?.iter().all(is_ours);
    Ok(RepoPath::new(HOMES[usize::from(!is_free)]))
}

/// The built-in records under the repository's own numbers, and then the built-in policy.
fn starter(policy: &Policy, repo: Option<&Repo>, home: &RepoPath) -> Result<Texts> {
    let mut texts = Texts::new();
    let mut renamed = BTreeMap::new();
    let mut marker = String::from(
        "#:schema schema/msd.json\n# This file marks the policy. Its siblings are optional, and an absent key has its default.\nversion = 1\n\n[records]\n",
    );
    let existing = records::files_in(&policy.files, policy.folders()?)?;
    for (kind, key, built_in) in [
        (RecordKind::Decision, "decisions", "decisions/"),
        (RecordKind::OutOfScope, "out_of_scope", "out-of-scope/"),
    ] {
        let folder = folder_for(policy, kind)?;
        let mut numbering = Numbering::of(&folder, &policy.files, repo)?;
        for (name, text) in builtin::FILES
            .iter()
            .filter_map(|(path, text)| Some((path.strip_prefix(built_in)?, text)))
        {
            let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
            let slug = crate::policy::unnumbered(stem);
            let own = existing
                .iter()
                .find(|(item, _)| item.path.stem().ends_with(slug))
                .map(|(item, _)| item);
            let stem = renamed.entry(stem).or_insert_with(|| {
                own.map_or_else(|| numbering.next(kind, slug), |item| item.path.stem())
            });
            let text = text
                .replace("#:schema ../policy/schema/sidecar.json\n", &schema_line(&folder, home));
            // A record of the team's own that has the same name gets none of our rules.
            let is_theirs = |item| {
                !policy
                    .files
                    .read(item, limits::DOCUMENT_BYTES)
                    .is_ok_and(|own| builtin::FILES.iter().any(|file| file.1 == own))
            };
            if !own.is_some_and(is_theirs) {
                texts.push((folder.join(format!("{stem}.{extension}")), text));
            }
        }
        let known = policy
            .folders()?
            .iter()
            .filter(|own| own.kind == kind && own.path != folder)
            .map(|own| &own.path);
        marker += &format!(
            "{key} = [{}]\n",
            [&folder]
                .into_iter()
                .chain(known)
                .map(|path| quoted(&path.text()))
                .collect::<Vec<_>>()
                .join(", ")
        );
    }

    for (name, text) in
        builtin::FILES.iter().filter_map(|(path, text)| Some((path.strip_prefix("policy/")?, text)))
    {
        let text = renamed
            .iter()
            .fold(text.to_string(), |text, (old, new)| text.replace(&quoted(old), &quoted(new)));
        if name != "msd.toml" {
            texts.push((home.join(name), text));
        }
    }

    texts.push((home.join("msd.toml"), marker));
    Ok(texts)
}

/// A sidecar with what the Markdown already says. Rules are for people to write.
fn draft(record: &Record, home: &RepoPath) -> Option<(RepoPath, String)> {
    let folder = record.path.parent();
    let mut text = schema_line(&folder, home)
        + "# Drafted from the record. Add `aliases` and [[forbid]] rules to enforce it.\naliases = []\n";
    let needs_all = |passage: &records::Passage| {
        passage.text.ends_with(':')
            && ["all of", "both"].iter().any(|words| passage.text.to_lowercase().contains(words))
    };
    let last_before =
        record.passages.windows(2).find(|pair| pair[1].part == Part::Reopen).map(|pair| &pair[0]);

    text += if last_before.is_some_and(needs_all) { "reopen.need = \"all\"\n" } else { "" };
    let mut ids = BTreeSet::new();
    for (part, table) in [(Part::CarveOut, "carve_out"), (Part::Reopen, "reopen.criteria")] {
        for passage in record.parts(part) {
            let short = slug(&passage.text, 4);
            let id = if short.is_empty() || ids.contains(&short) {
                format!("line-{}", passage.line)
            } else {
                short
            };
            text +=
                &format!("\n[[{table}]]\nid = {}\ntext = {}\n", quoted(&id), quoted(&passage.text));
            ids.insert(id);
        }
    }

    let path = folder.join(format!("{}.toml", record.id));
    (record.rejects() && record.is_in_force()).then_some((path, text))
}
