//! What a rule reads of a file.

use crate::base::decode;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::policy::{Rule, RuleSet};

/// As for git, a file is binary if so many of its first bytes have a NUL among them.
pub const HEAD_BYTES: usize = 8000;

#[derive(Default)]
pub struct FileContent {
    /// A byte that is no UTF-8 stands there as U+FFFD, and hides nothing around it.
    pub text: String,
    pub is_binary: bool,
    pub is_utf8: bool,
}

impl FileContent {
    /// As in ripgrep, a BOM decides the encoding, which is UTF-8 otherwise.
    pub fn of(bytes: &[u8]) -> Self {
        let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
        let is_binary = text.as_bytes()[..text.len().min(HEAD_BYTES)].contains(&0);
        Self { text: decode::plain(text), is_binary, is_utf8: !has_errors }
    }

    /// A binary file may be of any size. `read` gives at most so many bytes, or fails; `head` gives the first ones.
    pub fn read(
        path: &RepoPath,
        read: impl FnOnce(u64) -> Result<Vec<u8>>,
        head: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        read(CHANGED_FILE_BYTES).map(|bytes| Self::of(&bytes)).or_else(|cause| {
            let binary = head().ok().map(|head| Self::of(&head)).filter(|head| head.is_binary);
            let refusal =
                Finding::error(Code::Unreadable, format!("a rule has to read {path}, but {cause}"));
            let refusal = refusal
                .in_file(path)
                .hint("if the rule is not meant for it, name it in the rule's `except`");
            binary.map(|head| Self { text: String::new(), ..head }).ok_or(refusal.into())
        })
    }

    /// The note for a rule whose pattern may be written otherwise in this file's encoding.
    pub fn doubt(&self, path: &RepoPath, rules: &RuleSet, rule: &Rule) -> Option<Finding> {
        let is_ascii = rule.patterns().iter().all(|(_, pattern)| pattern.to_string().is_ascii());
        if self.is_utf8 || self.is_binary || is_ascii {
            return None;
        }
        let message = format!(
            "{path} is not UTF-8, so the rule `{}` may miss letters that are not ASCII there",
            rule.id
        );
        Some(Finding::note(Code::Unreadable, message).in_file(path).citing(rules.citation.clone()))
    }
}
