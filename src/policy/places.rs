//! Which folders a policy's records are in, and which paths are a part of it.

use super::import::Manifest;
use super::records::Vocabulary;
use super::{File, HOMES, Import, LESSONS, Policy};
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::EntryKind;
use crate::policy::records::{self, Folder, RecordKind};

/// A folder that msd.toml names, and that its files lack.
pub struct UnreadFolder {
    pub path: RepoPath,
    pub is_in_submodule: bool,
    /// Whether only a glob leads there, so that it may well not exist.
    pub is_guessed: bool,
}

/// `None` for a plain path.
pub(super) fn as_glob(named: &str) -> Option<Result<PathGlob, String>> {
    named
        .contains(['*', '?', '{'])
        .then(|| PathGlob::try_from(named.trim_end_matches('/').to_owned()))
}

impl Policy {
    pub fn imports(&self) -> &[Import] {
        &self.marker.records.import
    }

    /// A manifest that cannot be read is for `lint` to report.
    pub(super) fn statuses_of_imports(&self) -> Vec<(RepoPath, Vocabulary)> {
        let statuses = |place: RepoPath| {
            let manifest = Manifest::read(&self.files, &place).ok()??;
            Some((place, manifest.statuses?))
        };
        self.places_of_imports().filter_map(statuses).collect()
    }

    fn places_of_imports(&self) -> impl Iterator<Item = RepoPath> {
        self.home
            .iter()
            .flat_map(|home| self.imports().iter().map(|import| import.place(&home.path)))
    }

    pub(super) fn find_folders(&self) -> Result<Vec<Folder>> {
        let mut folders = Vec::new();
        for kind in RecordKind::ALL {
            let Some(named) = self.named_folders(kind) else {
                folders.extend(records::usual_folders(&self.files, kind)?);
                continue;
            };
            for name in named {
                let paths = match as_glob(name) {
                    Some(glob) => {
                        glob.map_or(Ok(Vec::new()), |glob| self.files.folders_matching(&glob))?
                    }
                    None => Vec::from_iter(RepoPath::normal(name)),
                };
                folders.extend(paths.into_iter().map(|path| Folder { path, kind }));
            }
        }

        let lessons = self
            .home
            .iter()
            .flat_map(|home| LESSONS.map(|(name, kind)| (home.path.join(name), kind)));
        let imported = self.places_of_imports().flat_map(|place| {
            [(place.join("out-of-scope"), RecordKind::OutOfScope), (place, RecordKind::Decision)]
        });
        for (path, kind) in lessons.chain(imported) {
            folders.extend(self.files.find(&path)?.map(|item| Folder { path: item.path, kind }));
        }
        Ok(folders)
    }

    pub fn unread_folders(&self) -> Result<Vec<UnreadFolder>> {
        let named = RecordKind::ALL
            .into_iter()
            .flat_map(|kind| self.named_folders(kind).unwrap_or_default());
        let mut unread = Vec::new();
        for path in named.filter_map(|name| RepoPath::normal(name)).chain(self.places_of_imports())
        {
            let kind_at =
                |path: RepoPath| self.files.find(&path).ok().flatten().map(|item| item.kind);
            let is_in_submodule =
                path.ancestors().any(|above| kind_at(above) == Some(EntryKind::Submodule));
            let is_absent = as_glob(&path.text()).is_none() && self.files.find(&path)?.is_none();
            if is_in_submodule || is_absent {
                unread.push(UnreadFolder { path, is_in_submodule, is_guessed: false });
            } else if let Some(Ok(glob)) = as_glob(&path.text()) {
                let paths = self.files.behind_submodules(&glob)?.into_iter();
                unread.extend(paths.map(|path| UnreadFolder {
                    path,
                    is_in_submodule: true,
                    is_guessed: true,
                }));
            }
        }
        Ok(unread)
    }

    /// Whether `path` lies where records are read from, or would be if it were there.
    fn is_among_records(&self, path: &RepoPath) -> Result<bool> {
        let lower = path.lowercase();
        let is_discovered = |kind: &RecordKind| self.named_folders(*kind).is_none();
        let lessons = self.home.iter().map(|home| home.path.join(LESSONS[0].0).lowercase());
        let usual =
            RecordKind::ALL.into_iter().filter(is_discovered).flat_map(records::usual_paths);
        let mut folders = self
            .folders()?
            .iter()
            .map(|folder| folder.path.lowercase())
            .chain(usual)
            .chain(lessons);

        // One file may stand for a folder, and then has its sidecar beside it.
        let is_there = |folder: RepoPath| {
            lower.is_within(&folder)
                || records::is_document(&folder) && lower == folder.with_extension("toml")
        };
        let named = RecordKind::ALL
            .into_iter()
            .flat_map(|kind| self.named_folders(kind).unwrap_or_default());
        Ok(folders.any(is_there)
            || named.filter_map(|name| as_glob(name)?.ok()).any(|glob| glob.covers_any_case(path)))
    }

    /// Whether changing `path` needs the capability `policy`. Letter case never hides a file.
    pub fn governs(&self, path: &RepoPath) -> Result<bool> {
        let lower = path.lowercase();
        let is_setting =
            |home: RepoPath| File::SETTINGS.iter().any(|file| lower == home.join(file.file_name()));
        let is_hint = self.named_folders(RecordKind::Decision).is_none()
            && records::FOLDER_HINTS.contains(&&*lower.text());
        if HOMES.iter().map(RepoPath::new).any(is_setting)
            || self.home.is_some() && (is_hint || records::import_of(&lower).is_some())
        {
            return Ok(true);
        }

        Ok(self.is_among_records(path)?
            && (path.has_extension(&["toml"])
                || records::is_document(path)
                    && self.files.find(&path.with_extension("toml"))?.is_some()))
    }

    /// Whether a change to `path` could change the policy or any of its records.
    pub fn is_read_from(&self, path: &RepoPath) -> Result<bool> {
        // A link in a folder of records may lead anywhere, and a folder may itself be replaced by one.
        let holds_folder = self.folders()?.iter().any(|folder| folder.path.is_within(path));
        let is_in_home = HOMES.iter().any(|home| path.lowercase().is_within(&RepoPath::new(home)));
        let could_be_linked = records::is_document(path) || path.has_extension(&["toml"]);
        Ok(holds_folder
            || is_in_home
            || could_be_linked
            || self.governs(path)?
            || self.is_among_records(path)?)
    }

    /// Whether removing or moving the folder `path` would take part of the policy with it.
    pub fn governs_below(&self, path: &RepoPath) -> Result<bool> {
        let folder = path.lowercase();
        let holds = |place: &RepoPath| place.lowercase().is_within(&folder);
        let is_near = self
            .folders()?
            .iter()
            .any(|records| holds(&records.path) || folder.is_within(&records.path.lowercase()));
        Ok(self.home.as_ref().is_some_and(|home| holds(&home.path))
            || is_near && self.rulebook()?.all.iter().any(|rules| holds(&rules.path)))
    }
}
