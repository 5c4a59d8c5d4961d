//! The files of a new policy: the built-in rules, and the records that they cite.

use super::quoted;
use super::series::schema_line;
use crate::base::limits::DOCUMENT_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::Item;
use crate::policy::builtin;
use crate::policy::records::{self, Collection, RecordKind};

const MARKER: &str = "#:schema schema/msd.json
# This file marks the policy. Its siblings are optional, and an absent key has its default.
version = 1
";

pub type Texts = Vec<(RepoPath, String)>;

pub struct Starter<'a> {
    /// The folders that the team has, or has named.
    pub team: &'a Collection,
    pub home: &'a RepoPath,
    pub has_records: bool,
}

impl Starter<'_> {
    /// `msd.toml` comes last, so that a second run finishes a first.
    pub fn texts(&self) -> Result<Texts> {
        let writes_records = self.has_records && !self.has_series()?;
        let mut texts = Texts::new();
        let mut folders = String::new();

        for kind in [RecordKind::Decision, RecordKind::OutOfScope] {
            let of_kind = self.team.folders.iter().filter(|folder| folder.kind == kind);
            let mut paths: Vec<_> = of_kind.map(|folder| folder.path.clone()).collect();

            if writes_records {
                paths.extend(records::usual_paths(kind).take(usize::from(paths.is_empty())));
                texts.extend(self.records(kind, &paths[0]));
            }

            let name = |path: &RepoPath| {
                quoted(&if path.bytes().is_empty() { ".".into() } else { path.text() })
            };
            if !paths.is_empty() {
                folders += &format!(
                    "{} = [{}]\n",
                    kind.key(),
                    paths.iter().map(name).collect::<Vec<_>>().join(", ")
                );
            }
        }

        for (name, text) in built_in("policy/").filter(|(name, _)| *name != "msd.toml") {
            let text = if writes_records { text.to_owned() } else { without_records(text) };
            texts.push((self.home.join(name), text));
        }

        let table = if folders.is_empty() { folders } else { format!("\n[records]\n{folders}") };
        texts.push((self.home.join("msd.toml"), format!("{MARKER}{table}")));
        Ok(texts)
    }

    /// Whether the team has records of its own, besides starter records from a run that was cut off.
    fn has_series(&self) -> Result<bool> {
        let is_ours = |item: &Item| {
            let text = self.team.files.read(item, DOCUMENT_BYTES);
            text.is_ok_and(|text| builtin::FILES.iter().any(|(_, built_in)| *built_in == text))
        };

        let files = self.team.all_files()?;
        let has_documents =
            files.iter().any(|(item, _)| records::is_document(&item.path) && !is_ours(item));
        Ok(has_documents || !records::likely_folders(self.team)?.is_empty())
    }

    fn records(&self, kind: RecordKind, folder: &RepoPath) -> Texts {
        let source = if kind == RecordKind::Decision { "decisions/" } else { "out-of-scope/" };
        let schema = schema_line(folder, self.home);

        let copy = |(name, text): (&str, &str)| {
            (folder.join(name), text.replace("#:schema ../policy/schema/sidecar.json\n", &schema))
        };
        built_in(source).map(copy).collect()
    }
}

/// The built-in roles, for a policy that has neither their records nor the schemas.
pub fn roles() -> String {
    let file = built_in("policy/").find(|(name, _)| *name == "roles.toml");
    without_records(file.unwrap_or_default().1).replace("#:schema schema/roles.json\n", "")
}

fn without_records(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("record = \"")).collect()
}

/// The built-in files of one folder, by name.
fn built_in(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    builtin::FILES.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?, *text)))
}
