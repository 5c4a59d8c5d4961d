//! `restore`: listing the trash, and bringing a worktree back where it displaces nothing.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::{disk, serialize};
use crate::finding::{Code, Error, Finding, Result, bail};
use crate::git::{Branch, Oid, Repo};
use crate::task::store::{Assignment, Cause, Name, TrashEntry, trash};
use crate::work::steps::{Action, Done, Restoration};
use crate::work::transaction::{Plan, Transaction};

#[derive(Serialize)]
pub struct Listing {
    pub trash: Vec<Listed>,
    pub trash_bytes: u64,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub cause: Cause,
    pub time: i64,
    #[serde(serialize_with = "serialize::path")]
    pub path: PathBuf,
    #[serde(serialize_with = "serialize::optional_text")]
    pub branch: Option<Branch>,
    pub head: Option<Oid>,
    pub files: usize,
    pub bytes: u64,
}

pub fn list(repo: &Repo) -> Result<Listing> {
    let (entries, findings) = trash::entries(repo)?;
    let mut trash = Vec::new();
    for entry in entries {
        // One entry that cannot be measured hides no other.
        trash.push(Listed {
            files: disk::files_below(&entry.files(repo)).map_or(0, |files| files.len()),
            bytes: disk::size_below(&entry.folder(repo)).unwrap_or(0),
            branch: entry.branch_name().cloned(),
            id: entry.id,
            name: entry.name,
            cause: entry.cause,
            time: entry.time.as_second(),
            path: entry.path,
            head: entry.head.commit,
        });
    }

    Ok(Listing { trash_bytes: trash.iter().map(|listed| listed.bytes).sum(), trash, findings })
}

/// `name` is an entry's id, or the name, branch or path that its worktree had; the newest wins.
pub fn run(transaction: &Transaction<'_>, name: &Path, path: Option<&Path>) -> Result<()> {
    if transaction.was_recovered(name, &[Action::Restored]) {
        return Ok(());
    }

    let environment = &transaction.session.environment;
    let (entries, mut findings) = trash::entries(transaction.repo)?;
    let Some(entry) = find(&entries, name, &environment.real_path(name)) else {
        let message = format!("the trash holds nothing called `{}`", name.display());
        findings.push(Finding::error(Code::NotFound, message).hint("`git msd restore` lists it"));
        return Err(Error::Refused(findings));
    };
    transaction.remark(findings.into_iter().map(Finding::into_warning));

    let path = path.map(|path| environment.real_path(path));
    transaction.carry_out(&plan(transaction.repo, entry, path)?)
}

fn find<'e>(entries: &'e [TrashEntry], typed: &Path, real: &Path) -> Option<&'e TrashEntry> {
    let text = typed.to_string_lossy();
    let branches = [Branch::new(&*text), Name::new(&text).and_then(|name| name.branch()).ok()];

    let by_name = entries.iter().rfind(|entry| entry.name == text);
    by_name.or_else(|| {
        entries.iter().rfind(|entry| {
            entry.id == text
                || branches.iter().flatten().any(|branch| entry.branch_name() == Some(branch))
                || entry.path == real
                || entry.path.file_name() == Some(typed.as_os_str())
        })
    })
}

/// Its old name, branch and path; each that is taken gets a suffix.
fn plan(repo: &Repo, entry: &TrashEntry, path: Option<PathBuf>) -> Result<Restoration> {
    let path = match path {
        Some(path) if repo.is_free(&path)? => path,
        Some(path) => {
            let finding =
                Finding::error(Code::Exists, format!("{} already exists", path.display()));
            return Err(finding.hint("choose another --path").into());
        }
        None => first_free("path", |suffix| {
            let mut path = entry.path.clone();
            path.as_mut_os_string().push(suffix);
            Ok(repo.is_free(&path)?.then_some(path))
        })?,
    };

    let name = first_free("name", |suffix| {
        let name = Name::resembling(&format!("{}{suffix}", entry.name));
        let is_taken = entry.assignment.is_some() && Assignment::is_taken(repo, &name);
        Ok((!is_taken).then_some(name))
    })?;

    let branch = entry.branch_name().map(|old| free_branch(repo, old)).transpose()?;
    Ok(Restoration::new(entry.clone(), name, path, branch))
}

fn free_branch(repo: &Repo, old: &Branch) -> Result<Branch> {
    // No suffix frees `a/b` while there is a branch `a`, so then its slashes go.
    let flat = Branch::new(old.to_string().replace('/', "-")).unwrap_or(old.clone());
    first_free("branch name", |suffix| {
        let stems = if suffix.is_empty() { &[old][..] } else { &[old, &flat] };
        for branch in
            stems.iter().filter_map(|stem| Branch::new([&stem.full(), suffix.as_bytes()].concat()))
        {
            if repo.can_create(&branch)? {
                return Ok(Some(branch));
            }
        }
        Ok(None)
    })
}

/// What `try_with` makes of the first suffix that it takes, starting with none.
fn first_free<T>(what: &str, try_with: impl Fn(&str) -> Result<Option<T>>) -> Result<T> {
    let numbered = (2..1000).map(|number| format!("-restored-{number}"));
    for suffix in [String::new(), "-restored".into()].into_iter().chain(numbered) {
        if let Some(free) = try_with(&suffix)? {
            return Ok(free);
        }
    }
    bail!("no {what} is free")
}

impl Plan for Restoration {
    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        Ok(self.done(Vec::new()))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let done = transaction.restore(self)?;
        if let Some(path) = &done.path
            && let Some(checkout) = transaction.repo.linked_at(path)?
        {
            transaction.check_out_submodules(&checkout)?;
        }
        Ok(done)
    }
}
