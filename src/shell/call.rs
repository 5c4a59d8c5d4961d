//! One call of a git subcommand, and what its rule may ask about it.

use std::path::PathBuf;

use super::options::Options;
use super::word::Word;
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::git::{Files, Repo};

/// A subcommand with its arguments, and what can be asked about it.
pub struct Call<'a> {
    pub options: Options,
    pub settings: &'a [(String, Word)],
    pub repo: Option<&'a Repo>,
    pub folder: Option<PathBuf>,
    /// Whether the checkout is in a merge that the owner has handed over.
    pub finishes_merge: bool,
}

impl Call<'_> {
    pub fn config(&self, key: &str) -> Option<String> {
        setting(self.settings, self.repo, key)
    }

    /// Whether git would take a lone operand for a path rather than a revision.
    pub fn is_path(&self, word: &Word) -> bool {
        let text = word.text.as_str();
        if text == "-"
            || text.starts_with("HEAD")
            || text.contains(['~', '^', '@']) && !self.exists(word)
        {
            return false;
        }
        if !word.is_variable() && self.repo.is_some_and(|repo| repo.resolve(text).is_ok()) {
            return false;
        }

        let extension = text.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
        let like_a_file = extension.is_some_and(|(_, end)| end.chars().all(char::is_alphabetic));
        like_a_file || text.contains(['*', '?', ':']) || text.ends_with('/') || self.exists(word)
    }

    /// Whether the path is on disk, or is a tracked one that was deleted.
    fn exists(&self, word: &Word) -> bool {
        let Some(path) = word.path_from(self.folder.as_deref()) else { return false };
        let tracked = || {
            let repo = self.repo?;
            let path = RepoPath::inside(repo.here.root.as_ref()?, &disk::real_path(&path))?;
            let head = repo.head(&repo.here.git_dir).ok()?.commit?;
            Files::of_commit(repo, head).ok()?.find(&path).ok()?
        };
        disk::exists(&path) || tracked().is_some()
    }
}

pub fn setting(settings: &[(String, Word)], repo: Option<&Repo>, key: &str) -> Option<String> {
    let inline = settings.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case(key));
    inline.map(|(_, value)| value.text.clone()).or_else(|| repo?.config(key))
}
