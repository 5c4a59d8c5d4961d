//! One call of a git subcommand, and what its rule may ask about it.

use std::path::PathBuf;

use super::options::Options;
use super::word::Word;
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::git::{Files, Repo, Scope};

/// A subcommand with its arguments, and what can be asked about it.
pub struct Call<'a> {
    pub options: Options,
    pub settings: &'a [(String, Word)],
    pub repo: Option<&'a Repo>,
    pub folder: Option<PathBuf>,
    /// Whether the checkout is in a merge that the owner has handed over.
    pub finishes_merge: bool,
    /// Whether the line does nothing to the files before this call.
    pub comes_first: bool,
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

    /// Whether writing `paths` as they are in another commit can lose no edit.
    pub fn loses_nothing(&self, source: &Word, paths: &[Word]) -> bool {
        let is_another = !source.is_variable() && !["HEAD", "@"].contains(&source.text.as_str());
        self.comes_first
            && is_another
            && !paths.is_empty()
            && self.has_no_edits(&source.text, paths) == Some(true)
    }

    fn has_no_edits(&self, source: &str, paths: &[Word]) -> Option<bool> {
        let repo = self.repo?;
        let checkout = repo.here.checkout()?;
        let mut inside = Vec::new();
        for word in paths {
            // Only git knows what a pathspec with a wildcard or magic stands for.
            let is_plain = !word.is_variable() && !word.text.contains(['*', '?', '[', ':']);
            if !is_plain {
                return None;
            }
            let path = word.path_from(self.folder.as_deref())?;
            inside.push(RepoPath::inside(&checkout.root, &disk::real_path(&path))?);
        }

        let source = Files::of_commit(repo, repo.resolve(source).ok()?).ok()?;
        let dirt = repo.dirt_below(&checkout, Scope::Everything, &inside).ok()?;
        let in_the_way =
            dirt.ignored.iter().filter(|path| !matches!(source.exactly(path), Ok(None)));
        let mut at_risk = dirt.paths().into_iter().chain(in_the_way);
        Some(
            !at_risk.any(|path| {
                inside.iter().any(|named| path.is_within(named) || named.is_within(path))
            }),
        )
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
