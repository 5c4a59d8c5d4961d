//! A repository's policy: its files, its sidecars, and the built-in defaults.

mod authority;
pub mod builtin;
mod citations;
mod cited;
mod commands;
mod consistency;
mod disposable;
mod document;
mod import;
mod name;
mod places;
pub mod record_numbers;
pub mod records;
mod rule;
mod rulebook;
pub mod schema;
mod settings;
pub mod sidecar;
pub mod task_files;

use std::sync::OnceLock;

use serde::de::DeserializeOwned;

use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Error, Finding, Result, Source, refuse_on_error};
use crate::git::{Files, Item};
use cited::Citations;
use records::{Collection, Folder, RecordKind};
use settings::Marker;

pub use authority::{Authority, Narrowing, Reason, Started};

pub use citations::{Lesson, unnumbered};
pub use commands::{Commands, Phase, Retries, Timeout};
pub use disposable::Disposable;
pub use document::{Document, VERSION, suggestion};
pub use import::{Import, MANIFEST, Manifest};
pub use name::{Activity, RoleName, Stage};
pub use places::UnreadFolder;
pub use rule::{ForbiddenLines, Rule, RuleKind, Watched};
pub use rulebook::{RuleSet, Rulebook, is_foreign, validate};
pub use schema::File;
pub use settings::{Deliver, Roles, Standing, StateKind, StateLayout, Strategy, Worktrees};

/// The folders in which `msd.toml` marks a policy.
pub const HOMES: [&str; 2] = ["policy", ".msd"];

/// The folders in a policy's own that hold the starter records, where a team has a series already.
pub const LESSONS: [(&str, RecordKind); 2] =
    [("lessons", RecordKind::Decision), ("lessons/out-of-scope", RecordKind::OutOfScope)];

pub struct Policy {
    /// The repository's files, whether or not they hold a policy.
    pub files: Files,
    /// The folder of `msd.toml`; `None` where the built-in policy applies.
    pub home: Option<Item>,
    pub roles: Roles,
    pub worktrees: Worktrees,
    pub state: StateLayout,
    pub commands: Commands,
    pub documents: Vec<(File, Document)>,
    /// The files that could not be read even in part, so that defaults stand in for them.
    pub lost: Vec<File>,
    marker: Marker,
    folders: OnceLock<Vec<Folder>>,
    imported_statuses: OnceLock<Vec<(RepoPath, records::Vocabulary)>>,
    rulebook: OnceLock<Rulebook>,
    citations: OnceLock<Citations>,
}

impl Policy {
    /// Reads the policy files, and refuses if one is broken. [`Self::verify`] does the sidecars.
    pub fn load(files: Files) -> Result<Self> {
        Self::load_skipping(files, |_| Ok(false))
    }

    /// As [`Self::load`]. `skips_state` may say that `state.toml` and `commands.toml` are known to
    /// be sound, and that the caller will not ask about them.
    pub fn load_skipping(
        files: Files,
        skips_state: impl FnOnce(&Self) -> Result<bool>,
    ) -> Result<Self> {
        let (policy, problems) = Self::read_skipping(files, skips_state)?;
        refuse_on_error(problems)?;
        Ok(policy)
    }

    /// Reads as much as it can. With any problem, the policy is fit only for finding more.
    pub fn read(files: Files) -> Result<(Self, Vec<Finding>)> {
        Self::read_skipping(files, |_| Ok(false))
    }

    fn read_skipping(
        files: Files,
        skips_state: impl FnOnce(&Self) -> Result<bool>,
    ) -> Result<(Self, Vec<Finding>)> {
        let mut policy = Self::defaults(files);
        let mut problems = Vec::new();
        policy.home = find_home(&policy.files)?;
        if policy.home.is_none() {
            policy.commands = policy.file(File::Commands, &mut problems);
            return Ok((policy, problems));
        }

        policy.marker = policy.file(File::Marker, &mut problems);
        problems.extend(policy.marker_faults());
        if problems.iter().any(|problem| problem.code == Code::NewerFormat) {
            return Err(Error::Refused(problems));
        }

        policy.roles = policy.file(File::Roles, &mut problems);
        policy.worktrees = policy.file(File::Worktrees, &mut problems);
        if !skips_state(&policy)? {
            policy.state = policy.file(File::State, &mut problems);
            policy.commands = policy.file(File::Commands, &mut problems);
        }

        problems.extend(policy.faults());
        Ok((policy, problems))
    }

    /// The built-in rules, over these files.
    pub fn defaults(files: Files) -> Self {
        Self {
            files,
            home: None,
            roles: Roles::default(),
            worktrees: Worktrees::default(),
            state: StateLayout::default(),
            commands: Commands::default(),
            documents: Vec::new(),
            lost: Vec::new(),
            marker: Marker::default(),
            folders: OnceLock::new(),
            imported_statuses: OnceLock::new(),
            rulebook: OnceLock::new(),
            citations: OnceLock::new(),
        }
    }

    /// The built-in rules, over nothing but the records in these folders.
    pub fn of_folders(files: Files, folders: Vec<Folder>) -> Self {
        Self { folders: folders.into(), ..Self::defaults(files) }
    }

    /// The built-in rules with their own records.
    pub fn built_in() -> &'static Self {
        static POLICY: OnceLock<Policy> = OnceLock::new();
        POLICY.get_or_init(|| Self::defaults(Files::embedded(builtin::FILES)))
    }

    fn file<T: DeserializeOwned + Default>(
        &mut self,
        file: File,
        problems: &mut Vec<Finding>,
    ) -> T {
        let mut read = || -> Result<T> {
            let Some(item) = self.locate(file)? else { return Ok(T::default()) };
            let document = Document::new(&item.path, self.files.read(&item, SETTINGS_BYTES)?);
            let parsed = document.parse(Code::BadPolicy);
            self.documents.push((file, document));
            parsed
        };

        read().unwrap_or_else(|error| {
            problems.extend(error.findings());
            let salvaged = self.document(file).and_then(Document::salvage);
            if salvaged.is_none() {
                self.lost.push(file);
            }
            salvaged.unwrap_or_default()
        })
    }

    /// A gate that is written down has to run, so commands.toml counts without an msd.toml beside it.
    fn locate(&self, file: File) -> Result<Option<Item>> {
        if let Some(home) = &self.home
            && let Some(item) = self.files.find(&home.path.join(file.file_name()))?
        {
            return Ok(Some(item));
        }
        if file == File::Commands { self.stray(file) } else { Ok(None) }
    }

    /// A file of this name that lies where a policy could, with no msd.toml beside it. Another tool's
    /// file of that name has none of our keys.
    pub fn stray(&self, file: File) -> Result<Option<Item>> {
        for folder in HOMES.map(RepoPath::new) {
            let is_home = self.home.as_ref().is_some_and(|home| home.path.lowercase() == folder);
            // Read in any encoding, so that a file which is not UTF-8 is reported and not overlooked.
            if !is_home
                && let Some(item) = self.files.find(&folder.join(file.file_name()))?
                && records::read_document(&self.files, &item)
                    .is_ok_and(|text| file.has_key_in(&text))
            {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    pub fn document(&self, file: File) -> Option<&Document> {
        self.documents.iter().find(|(loaded, _)| *loaded == file).map(|(_, document)| document)
    }

    /// Where a key is written; `None` if the file is built in.
    pub fn source(&self, file: File, keys: &[&str]) -> Option<Source> {
        Some(self.document(file)?.source(keys))
    }

    /// The folders that `msd.toml` names for a kind of record, if it does.
    pub fn named_folders(&self, kind: RecordKind) -> Option<&[String]> {
        let named = &self.marker.records;
        if kind == RecordKind::Decision {
            named.decisions.as_deref()
        } else {
            named.out_of_scope.as_deref()
        }
    }

    /// Whether the file is read as a record only by a guess, since the policy names no folders.
    pub fn is_guessed_record(&self, path: &RepoPath) -> bool {
        self.named_folders(RecordKind::Decision).is_none() && records::is_in_guessed_place(path)
    }

    /// The folders of the repository's own records.
    pub fn folders(&self) -> Result<&[Folder]> {
        if let Some(folders) = self.folders.get() {
            return Ok(folders);
        }

        let folders = self.find_folders()?;
        Ok(self.folders.get_or_init(|| folders))
    }

    pub fn records(&self) -> Result<Collection> {
        Ok(Collection {
            files: self.files.clone(),
            folders: self.folders()?.to_vec(),
            vocabulary: self.marker.records.statuses.clone(),
            imported: self.imported_statuses.get_or_init(|| self.statuses_of_imports()).clone(),
        })
    }

    /// The codes that `lint` leaves unsaid, unless they are errors.
    pub fn allowed_codes(&self) -> &[String] {
        &self.marker.lint.allow
    }

    /// The repository's own sidecars.
    pub fn rulebook(&self) -> Result<&Rulebook> {
        if let Some(book) = self.rulebook.get() {
            return Ok(book);
        }
        let mut book = Rulebook::read(self.records()?, std::ptr::eq(self, Self::built_in()))?;
        book.marker = self
            .document(File::Marker)
            .map(|document| (document.clone(), self.marker.waiver.clone()));
        Ok(self.rulebook.get_or_init(|| book))
    }
}

fn find_home(files: &Files) -> Result<Option<Item>> {
    let mut homes = Vec::new();
    for home in HOMES.map(RepoPath::new) {
        if files.find(&home.join(File::Marker.file_name()))?.is_some() {
            homes.extend(files.find(&home)?);
        }
    }

    if let [first, second] = &homes[..] {
        let message = format!(
            "both {}/ and {}/ hold an msd.toml, so it is unclear which applies",
            first.path, second.path
        );
        let finding = Finding::error(Code::BadPolicy, message).hint("keep one of them");
        return Err(finding.at(Source::new(second.path.join("msd.toml"), 1)).into());
    }
    Ok(homes.pop())
}
