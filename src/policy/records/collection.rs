//! The records in a set of folders: which files they are, and reading them.

use std::collections::HashMap;

use super::{Folder, Number, Record, RecordKind, Status, Vocabulary, naming, parse};
use crate::base::repo_path::RepoPath;
use crate::base::{parallel, wording};
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{EntryKind, Files, Item};

/// Folders whose README is about pictures or the like.
const ASSET_FOLDERS: &[&str] =
    &["archive", "assets", "attachments", "diagrams", "figures", "images", "img", "media"];

#[derive(Clone)]
pub struct Collection {
    pub files: Files,
    pub folders: Vec<Folder>,
    pub vocabulary: Vocabulary,
    /// The folder of each import, with the vocabulary of its source.
    pub imported: Vec<(RepoPath, Vocabulary)>,
}

impl Collection {
    /// With only the usual words for a status.
    pub fn new(files: Files, folders: Vec<Folder>) -> Self {
        Self { files, folders, vocabulary: Vocabulary::default(), imported: Vec::new() }
    }

    /// Every file in the folders, once, with the kind of the innermost folder that holds it.
    pub fn all_files(&self) -> Result<Vec<(Item, RecordKind)>> {
        let mut folders: Vec<_> = self.folders.iter().collect();
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.path.bytes().len()));

        let mut found = Vec::new();
        for folder in folders {
            found.extend(self.files_at(&folder.path)?.into_iter().map(|item| (item, folder.kind)));
        }

        found.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        found.dedup_by(|a, b| a.0.path == b.0.path);
        Ok(found)
    }

    fn files_at(&self, path: &RepoPath) -> Result<Vec<Item>> {
        match self.files.find(path)? {
            Some(file) if file.kind != EntryKind::Folder && naming::is_document(path) => {
                let sidecar = self.files.find(&file.path.with_extension("toml"))?;
                Ok([file].into_iter().chain(sidecar).collect())
            }
            // A repository of records has them at its root, beside a policy and other tools' files.
            _ if path.bytes().is_empty() => {
                let mut files = self.files.walk(path)?;
                files.retain(|item| !is_beside_the_records(&item.path));
                Ok(files)
            }
            _ => self.files.walk(path),
        }
    }

    /// The files that hold records.
    pub fn record_files(&self) -> Result<Vec<(Item, RecordKind)>> {
        let mut found = self.all_files()?;
        found.retain(|(item, _)| naming::is_document(&item.path));

        let mut documents_below: HashMap<RepoPath, usize> = HashMap::new();
        if found.iter().any(|(item, _)| naming::is_index(&item.path)) {
            for folder in found.iter().flat_map(|(item, _)| item.path.ancestors().skip(1)) {
                *documents_below.entry(folder).or_default() += 1;
            }
        }

        found.retain(|(item, _)| {
            naming::is_record_file(&item.path)
                || self.is_its_folders_record(&item.path, &documents_below)
        });
        Ok(found)
    }

    /// An index file is a record where its folder has a number, or holds no other document.
    fn is_its_folders_record(&self, path: &RepoPath, below: &HashMap<RepoPath, usize>) -> bool {
        let folder = path.parent();
        let name = folder.name().to_lowercase();
        let is_year = name.len() == 4 && name.parse().is_ok_and(|year: u32| year >= 1900);
        let is_numbered = Number::in_name(&folder.name()).is_some() && !is_year;

        naming::is_index(path)
            && !naming::is_in_templates(path)
            && naming::is_record_name(&name)
            && !ASSET_FOLDERS.contains(&name.as_str())
            && Status::of_word(&name).is_none()
            && self.folders.iter().all(|known| known.path.lowercase() != folder.lowercase())
            && (is_numbered || below.get(&folder) == Some(&1))
    }

    /// The records of one file: one, unless it is a log of several.
    pub fn read(&self, item: &Item, kind: RecordKind) -> Result<Vec<Record>> {
        let text = super::read_document(&self.files, item)?;
        let import = self.imported.iter().find(|(folder, _)| item.path.is_within(folder));
        let vocabulary = import.map_or(&self.vocabulary, |(_, vocabulary)| vocabulary);
        Ok(parse::records(&item.path, kind, &text, vocabulary))
    }

    /// The one record that a person means by its id, its number or its path.
    pub fn find(&self, name: &str) -> Result<Record> {
        let (mut records, unread) = self.read_all()?;
        let ids: Vec<_> = records.iter().map(|record| record.id.clone()).collect();
        let is_meant = |path: &RepoPath| {
            path.text() == name
                || path.name() == name
                || naming::id_of(path).eq_ignore_ascii_case(name)
        };
        records.retain(|record| is_meant(&record.path) || record.answers_to(name));

        let is_unread = |finding: &Finding| {
            finding.source.as_ref().is_some_and(|source| is_meant(&RepoPath::new(&source.path)))
        };
        let finding = match records.len() {
            0 if let Some(cause) = unread.into_iter().find(is_unread) => {
                cause.with_severity(Severity::Error)
            }
            0 => {
                let near = wording::nearest(name, ids.iter().map(String::as_str));
                let hint = near.map_or("`git msd records` lists them".into(), |near| {
                    format!("did you mean `{near}`?")
                });
                Finding::error(Code::NotFound, format!("there is no record `{name}`")).hint(hint)
            }
            // The records of a log are in one file.
            _ if records.iter().all(|record| record.path == records[0].path) => {
                return Ok(records.remove(0));
            }
            _ => {
                let paths = wording::list(records.iter().map(|record| &record.path));
                Finding::error(Code::NotFound, format!("`{name}` could be any of {paths}"))
                    .hint("give its path")
            }
        };
        Err(finding.into())
    }

    /// Every record, and a finding for each file that cannot be read.
    pub fn read_all(&self) -> Result<(Vec<Record>, Vec<Finding>)> {
        let files = self.all_files()?;
        let mut unread: Vec<_> =
            files.iter().filter_map(|(item, _)| passed_over(&item.path)).collect();

        let mut records = Vec::new();
        for read in parallel::map(&self.record_files()?, |(item, kind)| self.read(item, *kind)) {
            match read {
                Ok(in_file) => records.extend(in_file),
                Err(error) => unread.extend(error.findings()),
            }
        }

        name_successors(&mut records);
        Ok((records, unread))
    }
}

fn is_beside_the_records(path: &RepoPath) -> bool {
    let top = path.ancestors().last().unwrap_or_default();
    match top.bytes() {
        [b'.', ..] | b"node_modules" => true,
        b"policy" => !naming::is_document(path),
        _ => false,
    }
}

/// The remark on a file that looks like a record, in a form that is not read.
fn passed_over(path: &RepoPath) -> Option<Finding> {
    const MESSAGE: &str = "it looks like a record, but only Markdown, AsciiDoc, reStructuredText and plain text are read";

    if !naming::is_record_file(&path.with_extension("md")) {
        return None;
    }

    let is_numbered = Number::in_name(&path.stem()).is_some();
    let finding = if path.has_extension(&["org"]) {
        Finding::warning(Code::Unreadable, MESSAGE)
    } else if is_numbered && path.has_extension(&["docx", "html", "odt", "pdf", "tex", "textile"]) {
        Finding::note(Code::Unreadable, MESSAGE)
    } else {
        return None;
    };
    Some(finding.in_file(path))
}

/// A superseded record may leave it to the new one to say which that is.
fn name_successors(records: &mut [Record]) {
    let mut successors = HashMap::new();
    for record in &*records {
        for old in record.supersedes.iter().filter_map(|name| record.named(name, records)) {
            successors.insert((old.path.clone(), old.id.clone()), record.id.clone());
        }
    }

    for record in records.iter_mut().filter(|record| record.status == Some(Status::Superseded)) {
        record.superseded_by = record
            .superseded_by
            .take()
            .or(successors.remove(&(record.path.clone(), record.id.clone())));
    }
}
