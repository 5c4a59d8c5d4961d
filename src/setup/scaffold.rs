//! `records new`: a record and its sidecar, under a number that no branch or worktree has used.

use std::path::Path;

use jiff::civil::Date;

use super::{Edit, Edits, Written, slug};
use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Result};
use crate::git::{Files, Repo};
use crate::policy::Policy;
use crate::records::{self, RecordKind};
use crate::session::Session;
use crate::transaction::Mode;

const SIDECAR: &str = r#"# Rules here make the record enforceable. `git msd lint` checks them.
aliases = []

# [[forbid]]
# id = "a-name-for-the-rule"
# paths = ["src/**"]
# adds = "a regular expression"

# [[reopen.criteria]]
# id = "a-name-for-the-evidence"
# text = "What would change the decision."
"#;

const DECISION: &str = "## Context

<!-- What forces the choice? -->

## Decision

<!-- What holds from now on, and why? -->

## Consequences

<!-- What becomes easier, and what harder? -->
";

const OUT_OF_SCOPE: &str = "## Proposal summary

<!-- What was asked for? -->

## Why this is out of scope

<!-- The reason, for someone who will ask again. -->

## What this does NOT cover

<!-- One bullet for each nearby thing that is still welcome. -->

## Re-open criteria

<!-- One bullet for each thing that would change the decision. -->
";

/// How the records of a folder are numbered.
pub struct Numbering {
    prefix: String,
    width: usize,
    last: Option<u32>,
}

impl Numbering {
    /// From the files at hand, every local branch and every worktree.
    pub fn of(folder: &RepoPath, files: &Files, repo: Option<&Repo>) -> Result<Self> {
        let mut places = vec![files.clone()];
        if let Some(repo) = repo {
            places.extend(repo.checkouts()?.iter().map(|checkout| Files::on_disk(&checkout.root)));
            for (_, tip) in repo.branches()? {
                places.push(Files::of_commit(repo, tip)?);
            }
        }

        let mut numbering = Self { prefix: String::new(), width: 4, last: None };
        for place in places {
            for stem in place
                .walk(folder)?
                .iter()
                .filter(|item| records::is_record_file(&item.path))
                .map(|item| item.path.stem())
            {
                if let Some(start) = stem
                    .find(|c: char| c.is_ascii_digit())
                    .filter(|_| records::number_of(&stem) > numbering.last)
                {
                    let width = stem[start..].chars().take_while(char::is_ascii_digit).count();
                    numbering = Self {
                        prefix: stem[..start].to_owned(),
                        width,
                        last: records::number_of(&stem),
                    };
                }
            }
        }

        Ok(numbering)
    }

    /// The stem of the next record. Out-of-scope records get a number only where others have one.
    pub fn next(&mut self, kind: RecordKind, slug: &str) -> String {
        if kind == RecordKind::OutOfScope && self.last.is_none() {
            return slug.to_owned();
        }
        let number = *self.last.insert(self.last.map_or(1, |last| last + 1));
        format!("{}{number:0width$}-{slug}", self.prefix, width = self.width)
    }
}

/// The folder that new records of a kind go to.
pub fn folder_for(policy: &Policy, kind: RecordKind) -> Result<RepoPath> {
    let own = policy
        .folders()?
        .iter()
        .find(|folder| folder.kind == kind)
        .map(|folder| folder.path.clone());
    Ok(own.or_else(|| records::usual_paths(kind).next()).unwrap_or_default())
}

/// The line that gives an editor the schema of a sidecar in `folder`.
pub fn schema_line(folder: &RepoPath, home: &RepoPath) -> String {
    format!("#:schema {}{home}/schema/sidecar.json\n", "../".repeat(folder.parts().count()))
}

pub fn run(session: &Session, kind: RecordKind, title: &str, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let edits = plan(root, &policy, Some(&session.repo), kind, title, session.environment.today())?;
    Edits { edits, ..Edits::default() }.carry_out(mode)
}

fn plan(
    root: &Path,
    policy: &Policy,
    repo: Option<&Repo>,
    kind: RecordKind,
    title: &str,
    today: Date,
) -> Result<Vec<Edit>> {
    let title = wording::one_line(&title.replace(char::is_control, " "));
    let folder = folder_for(policy, kind)?;
    let slug = slug(&title, 10);
    let stem = Numbering::of(&folder, &policy.files, repo)?.next(kind, &slug);
    let record = folder.join(format!("{stem}.md"));
    let sidecar = folder.join(format!("{stem}.toml"));
    if slug.is_empty() || !records::is_record_file(&record) {
        return Err(Finding::error(
            Code::BadName,
            format!("`{title}` makes no file name for a record"),
        )
        .hint("say in a few words what was decided")
        .into());
    }
    if let Some(taken) =
        [&record, &sidecar].into_iter().find(|path| disk::exists(&path.on_disk(root)))
    {
        return Err(Finding::error(Code::Exists, format!("{taken} already exists"))
            .hint("edit it, or choose another title")
            .into());
    }

    let heading: String = title
        .chars()
        .flat_map(|c| "\\`*_[]<>&#".contains(c).then_some('\\').into_iter().chain([c]))
        .collect();
    let text = match kind {
        RecordKind::Decision => {
            format!("# {heading}\n\n- Status: proposed\n- Date: {today}\n\n{DECISION}")
        }
        RecordKind::OutOfScope => {
            format!("# {heading}\n\n**Decision:** rejected\n**Date:** {today}\n\n{OUT_OF_SCOPE}")
        }
    };

    let schema =
        policy.home.as_ref().map(|home| schema_line(&folder, &home.path)).unwrap_or_default();
    Ok(vec![
        Edit::write(record.on_disk(root), text),
        Edit::write(sidecar.on_disk(root), schema + SIDECAR),
    ])
}
