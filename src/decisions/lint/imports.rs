//! Whether the copies of imported records are as they were imported.

use std::collections::BTreeMap;

use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Next, Result, Who, hint};
use crate::policy::records;
use crate::policy::records::read_document;
use crate::policy::{File, Import, MANIFEST, Manifest, Policy};

pub fn check(policy: &Policy) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let Some(home) = &policy.home else { return Ok(findings) };
    for (index, import) in policy.imports().iter().enumerate() {
        let source = policy.source(File::Marker, &["records", "import", &index.to_string()]);
        let found = faults(policy, import, &import.place(&home.path))
            .unwrap_or_else(|error| error.findings());
        findings.extend(found.into_iter().map(|finding| Finding {
            source: finding.source.clone().or(source.clone()),
            ..finding
        }));
    }
    Ok(findings)
}

fn faults(policy: &Policy, import: &Import, place: &RepoPath) -> Result<Vec<Finding>> {
    let again = Next::owner("records import");
    let Some(manifest) =
        Manifest::read(&policy.files, place)?.filter(|manifest| manifest.source == *import)
    else {
        let message = format!(
            "the records of {} have not been imported as msd.toml now names them",
            import.name
        );
        return Ok(vec![Finding::error(Code::ImportStale, message).hint(again)]);
    };

    let mut expected: BTreeMap<_, _> =
        manifest.files.iter().map(|(name, digest)| (place.join(name), *digest)).collect();
    let mut edited = Vec::new();
    for item in
        policy.files.walk(place)?.into_iter().filter(|item| item.path != place.join(MANIFEST))
    {
        match expected.remove(&item.path) {
            Some(digest) if digest == Manifest::digest(&read_document(&policy.files, &item)?)? => {}
            Some(_) => edited.push((item.path, "has been edited since it was imported")),
            None if records::is_document(&item.path) || item.path.has_extension(&["toml"]) => {
                edited.push((item.path, "was not imported"))
            }
            None => {}
        }
    }
    edited.extend(expected.into_keys().map(|path| (path, "was imported, and is gone")));

    let hint = hint!(
        "change it at its source, or add a [[waiver]] to msd.toml; `{}` puts the copy back",
        again
    );
    Ok(edited
        .into_iter()
        .map(|(path, what)| {
            let mut hint = hint.clone();
            if matches!(policy.files.exactly(&path), Ok(Some(_))) {
                let away = Next::new(Who::Owner, "mv -i")
                    .arg(&path)
                    .arg(format!("{}.edited", path.name()));
                hint = hint!("`{}` keeps your text; then {}", away, hint);
            }
            Finding::error(Code::ImportEdited, format!("{path} {what}")).in_file(path).hint(hint)
        })
        .collect())
}

/// How an imported record is written is for its source to mend. What it does here is not.
pub fn is_sources_business(finding: &Finding) -> bool {
    let is_imported = finding
        .source
        .as_ref()
        .is_some_and(|source| records::import_of(&RepoPath::new(&source.path)).is_some());
    let matters_here = [
        Code::BadPolicy,
        Code::CheckNotRun,
        Code::ForbiddenGrant,
        Code::ImportEdited,
        Code::NewerFormat,
    ];
    is_imported && !(matters_here.contains(&finding.code) && finding.is_error())
}
