//! `records --codeowners`: the lines that send a change to the owners of the decisions that it touches.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::EntryKind;
use crate::policy::Policy;

#[derive(Serialize)]
pub struct CodeOwners {
    pub codeowners: Vec<OwnedPath>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct OwnedPath {
    pub pattern: String,
    pub owners: Vec<String>,
}

/// For each record with owners: its file, its sidecar, and what it governs.
pub fn run(policy: &Policy) -> Result<CodeOwners> {
    let book = policy.rulebook()?;
    let mut findings = book.problems.clone();
    let mut owned: BTreeMap<String, BTreeSet<&String>> = BTreeMap::new();

    for rules in
        book.all.iter().filter(|rules| rules.is_in_force() && !rules.sidecar.owners.is_empty())
    {
        let mut patterns: Vec<_> = rules
            .record
            .iter()
            .map(|item| &item.path)
            .chain([&rules.path])
            .map(ToString::to_string)
            .collect();
        for glob in &rules.sidecar.governs {
            if glob.is_negated() || glob.as_str().contains(['{', '[']) {
                let message = format!("CODEOWNERS has no form for `{glob}`, so that is left out");
                findings.push(
                    Finding::note(Code::UnmatchedPaths, message)
                        .at(rules.document.source(&["governs"])),
                );
            } else {
                patterns.push(glob.to_string());
            }
        }
        for pattern in patterns {
            owned
                .entry(pattern.trim_start_matches("./").trim_matches('/').to_owned())
                .or_default()
                .extend(&rules.sidecar.owners);
        }
    }

    // Only the last line that fits a file counts, so it has to name the owners of the wider ones too.
    let is_wider = |wide: &str, narrow: &str| {
        PathGlob::try_from(wide.to_owned()).is_ok_and(|glob| glob.covers(&RepoPath::new(narrow)))
    };
    // A pattern for any depth also applies inside each folder that has a line of its own.
    let is_folder = |pattern: &str| matches!(policy.files.exactly(&RepoPath::new(pattern)), Ok(Some(item)) if item.kind == EntryKind::Folder);
    let folders: Vec<_> = owned
        .keys()
        .filter_map(|pattern| pattern.strip_suffix("/**").or(is_folder(pattern).then_some(pattern)))
        .collect();
    let anywhere = owned.keys().filter(|pattern| pattern.starts_with("**/"));
    let crossings = anywhere
        .flat_map(|pattern| folders.iter().map(move |folder| format!("{folder}/{pattern}")));

    let mut codeowners = Vec::new();
    for pattern in owned.keys().cloned().chain(crossings) {
        let wider =
            owned.iter().filter(|(other, _)| **other == pattern || is_wider(other, &pattern));
        let owners: BTreeSet<_> = wider.flat_map(|(_, owners)| owners.iter().copied()).collect();
        // GitLab knows a folder by its last slash, and to GitHub `*` covers no folder's content.
        let written = match pattern.strip_suffix("/*") {
            Some(folder) if !folder.contains('*') => format!("{folder}/"),
            _ if is_folder(&pattern) => format!("{pattern}/"),
            _ => pattern,
        };
        codeowners.push(OwnedPath {
            pattern: format!("/{}", written.replace(' ', "\\ ")),
            owners: owners.into_iter().cloned().collect(),
        });
    }
    Ok(CodeOwners { codeowners, findings })
}
