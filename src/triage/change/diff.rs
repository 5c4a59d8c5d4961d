//! Judging a change by the policy that it starts from, so that it cannot loosen its own judge.

use std::path::Path;

use crate::base::decode;
use crate::base::escape::shell;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Change, EntryKind, Files, Oid, Repo, TreeEntry};

/// A change, and the three states that it is judged with.
pub struct Range {
    repo: Repo,
    pub(super) name: String,
    /// Whose policy judges.
    pub judge: Files,
    /// The merge-base.
    pub(super) before: Files,
    pub(super) after: Files,
    pub(super) changes: Vec<Change>,
    pub(super) subjects: Vec<String>,
}

impl Range {
    /// From `A..B` or `A...B`; an absent side is HEAD.
    pub fn between(repo: &Repo, spec: &str) -> Result<Self> {
        let (from, to) = spec.split_once("...").or(spec.split_once("..")).ok_or_else(|| {
            Finding::error(Code::Usage, format!("`{spec}` is no range"))
                .hint(format!("`--range {}`", shell(format!("{spec}..HEAD"))))
        })?;
        let from = fetched(repo, from)?;
        let to = fetched(repo, to)?;
        let Some(fork) = repo.merge_base(from, to)? else {
            let cause = if repo.is_shallow() {
                "this shallow clone lacks their merge-base"
            } else {
                "they have no history in common"
            };
            let hint = if repo.is_shallow() {
                "`git fetch --unshallow origin`, or check out with `fetch-depth: 0`"
            } else {
                "`git fetch origin`, and check both names"
            };
            return Err(Finding::error(
                Code::MissingHistory,
                format!("{spec} cannot be judged: {cause}"),
            )
            .hint(hint)
            .into());
        };

        let subjects = repo
            .drift(to, fork)?
            .ahead
            .iter()
            .take(50)
            .map(|&commit| repo.subject(commit))
            .collect::<Result<_>>()?;

        let judge = Files::of_commit(repo, from)?;
        let before = Files::of_commit(repo, fork)?;
        let after = Files::of_commit(repo, to)?;
        Ok(Self {
            repo: repo.clone(),
            name: spec.to_owned(),
            judge,
            before,
            after,
            changes: repo.changes(Some(fork), to)?.to_vec(),
            subjects,
        })
    }

    /// What is staged, in the checkout's index or in the one that `git commit` names to its hook.
    pub fn staged(repo: &Repo, index: Option<&Path>) -> Result<Self> {
        let checkout = repo
            .here
            .checkout()
            .ok_or_else(|| Finding::error(Code::Usage, "--staged needs a checkout"))?;
        let head = repo.head(&checkout.git_dir)?.commit;
        let changes = repo.staged(&checkout, head, index)?;
        let before = Files::staged(repo, head, Vec::new())?;
        let after = Files::staged(repo, head, changes.clone())?;

        Ok(Self {
            repo: repo.clone(),
            name: "staged".into(),
            judge: before.clone(),
            before,
            after,
            changes,
            subjects: Vec::new(),
        })
    }

    /// The deleted file whose very content an added one has.
    pub(super) fn renamed_from(&self, change: &Change) -> Option<&Change> {
        self.changes.iter().find(|other| other.new.is_none() && other.old == change.new)
    }

    pub(super) fn text(&self, path: &RepoPath, entry: Option<TreeEntry>) -> Result<String> {
        let Some(entry) = entry.filter(|entry| entry.kind != EntryKind::Submodule) else {
            return Ok(String::new());
        };
        let bytes = self.repo.blob(entry.id, CHANGED_FILE_BYTES).map_err(|cause| {
            Finding::error(Code::Unreadable, format!("a rule has to read {path}, but {cause:#}"))
                .in_file(path)
        })?;
        // One NUL byte must not hide a file's lines.
        Ok(decode::text(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).replace('\0', "")))
    }
}

fn fetched(repo: &Repo, revision: &str) -> Result<Oid> {
    repo.resolve(if revision.is_empty() { "HEAD" } else { revision }).map_err(|error| {
        let name = revision.split(['~', '^']).next().unwrap_or_default();
        let fetch = match name.strip_prefix("origin/") {
            _ if repo.is_shallow() && name != revision => "--unshallow origin".to_owned(),
            Some(branch) => format!(
                "origin {}",
                shell(format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"))
            ),
            None if Oid::parse(name).is_ok() => format!("origin {name}"),
            None => format!("origin {}", shell(format!("{name}:{name}"))),
        };
        Finding::error(Code::MissingHistory, format!("the range cannot be judged: {error}"))
            .hint(format!("if the name is right, `git fetch {fetch}`"))
            .into()
    })
}
