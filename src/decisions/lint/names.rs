//! Names in the policy's own folder and files that lead nowhere, yet break nothing.

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::Item;
use crate::policy::records::{self, Record, RecordKind};
use crate::policy::{File, Policy, suggestion};

pub fn leading_nowhere(policy: &Policy, records: &[Record]) -> Result<Vec<Finding>> {
    let Some(home) = &policy.home else { return Ok(Vec::new()) };

    let mut findings = misnamed_files(policy, home)?;
    for kind in RecordKind::ALL {
        let source = policy.source(File::Marker, &["records", kind.key()]);
        findings
            .extend(folders(policy, kind)?.into_iter().map(|finding| finding.at(source.clone())));
    }
    findings.extend(roles(policy, records));
    findings.extend(policy.allowed_codes().iter().filter_map(|code| unknown_code(policy, code)));
    Ok(findings)
}

fn misnamed_files(policy: &Policy, home: &Item) -> Result<Vec<Finding>> {
    let known = File::SETTINGS.map(File::file_name);
    let misnamed = |item: &Item| {
        let name = item.path.name();
        if !item.path.has_extension(&["toml"]) || known.contains(&name.to_lowercase()) {
            return None;
        }

        let hint = suggestion(&name, known.iter().map(String::as_str))?;
        let message = "no policy file has this name, so it is not read";
        Some(Finding::warning(Code::BadPolicy, message).in_file(&item.path).hint(hint))
    };
    Ok(policy.files.list(home)?.iter().filter_map(misnamed).collect())
}

fn folders(policy: &Policy, kind: RecordKind) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();

    let read = policy.folders()?;
    for usual in records::usual_folders(&policy.files, kind)? {
        let path = &usual.path;
        if !read.iter().any(|folder| path.is_within(&folder.path) || folder.path.is_within(path)) {
            let message = format!("{path} is not listed, so no record in it is read");
            findings.push(Finding::note(Code::BadPolicy, message));
        }
    }

    let named = policy.named_folders(kind).unwrap_or_default();
    for path in named.iter().filter_map(|path| RepoPath::normal(path)) {
        let is_matched = PathGlob::try_from(path.to_string()).is_ok_and(|glob| {
            read.iter().any(|folder| folder.path != path && glob.matches_any_case(&folder.path))
        });
        if path.ancestors().any(|above| {
            !above.bytes().is_empty()
                && matches!(policy.files.exactly(&above.join(".git")), Ok(Some(_)))
        }) {
            let message = format!(
                "{path} is in another repository, so its rules cannot judge a commit of this one"
            );
            findings.push(
                Finding::note(Code::Unreadable, message)
                    .hint("copy its records in with [[records.import]]"),
            );
        } else if !is_matched && policy.files.find(&path)?.is_none() {
            findings.push(Finding::warning(Code::BadPolicy, format!("there is no folder {path}")));
        }
    }
    Ok(findings)
}

fn roles(policy: &Policy, records: &[Record]) -> Vec<Finding> {
    let mut findings = Vec::new();

    if !policy.roles.are_built_in() {
        for (name, role) in policy.roles.all() {
            if let Some(id) =
                role.record.as_ref().filter(|id| records.iter().all(|record| record.id != **id))
            {
                let source = policy.source(File::Roles, &["roles", name.as_str(), "record"]);
                findings.push(
                    Finding::warning(Code::BadPolicy, format!("there is no record {id}"))
                        .at(source),
                );
            }
        }
    }

    let agent_role = policy.worktrees.agent_role();
    if agent_role == Policy::built_in().worktrees.agent_role()
        && let Some(unknown) = policy.unknown_role(agent_role)
    {
        let hint = "unassigned agent worktrees get this role: define it, or set agent_role in worktrees.toml";
        findings.push(unknown.into_warning().at(policy.source(File::Roles, &["roles"])).hint(hint));
    }
    findings
}

/// Only a warning, since a later release may have the code.
fn unknown_code(policy: &Policy, code: &str) -> Option<Finding> {
    let names = || Code::ALL.iter().map(|code| code.name());
    if names().any(|name| name == code) {
        return None;
    }

    let hint = suggestion(code, names()).unwrap_or("`git msd explain --codes` lists them".into());
    let finding = Finding::warning(Code::BadPolicy, format!("no finding has the code `{code}`"));
    Some(finding.at(policy.source(File::Marker, &["lint", "allow"])).hint(hint))
}
