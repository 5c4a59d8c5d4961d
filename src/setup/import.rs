//! `records import`: copying other repositories' records into the policy's folder. Every source is
//! fetched and checked before anything is written.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Advice, Edit, Edits, Effect, Written};
use crate::base::capability::Capability;
use crate::base::disk;
use crate::base::front_matter::FrontMatter;
use crate::base::limits::{
    DOCUMENT_BYTES, IMPORT_BYTES, IMPORT_FILES, SETTINGS_BYTES, size_in_words,
};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Error, Finding, Next, Result};
use crate::git::{Fetched, Files, Repo};
use crate::policy::{self, Document, File, Import, MANIFEST, Manifest, Policy};
use crate::records::{self, Collection, Folder, RecordKind};
use crate::session::Session;
use crate::transaction::Mode;

/// The text of each file, by its path in the import's folder.
type Copies = BTreeMap<String, String>;

/// With `only_checks`, it writes nothing, and refuses each import whose source has moved on.
pub fn run(session: &Session, only_checks: bool, mode: Mode) -> Result<Written> {
    let mode = Mode::new(only_checks || mode.is_dry_run());
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let Some(home) = policy.home.as_ref().filter(|_| !policy.imports().is_empty()) else {
        let hint = "add a [[records.import]] with `name`, `from` and `folder` to msd.toml";
        return Err(Finding::error(Code::NotFound, "the policy names no records to import")
            .hint(hint)
            .into());
    };

    let mut plan = Edits::default();
    for (index, import) in policy.imports().iter().enumerate() {
        let source = policy.source(File::Marker, &["records", "import", &index.to_string()]);
        let place = import.place(&home.path);
        let mut edits = edits(&session.repo, root, &policy, import, &place).map_err(|error| {
            let findings = error
                .or_refusal(|cause| Finding::error(Code::FetchFailed, cause))
                .findings()
                .into_iter();
            let lead = format!("nothing was imported, since in {}: ", import.name);
            Error::Refused(
                findings
                    .map(|finding| {
                        Finding { source: finding.source.clone().or(source.clone()), ..finding }
                            .prefixed(&lead)
                    })
                    .collect(),
            )
        })?;

        edits.retain(|edit| !matches!(edit.effect(), Ok(Effect::Unchanged)));
        if only_checks && !edits.is_empty() {
            let finding = Finding::error(
                Code::ImportStale,
                format!("{place} is not as its source has it now"),
            );
            plan.findings.push(finding.at(source).hint(Next::owner("records import")));
        }
        plan.edits.extend(edits);
    }

    plan.advice.extend(match plan.edits.is_empty() {
        true => Some(Advice::ImportsCurrent),
        false => (!mode.is_dry_run()).then_some(Advice::CommitPolicy),
    });
    plan.carry_out(mode)
}

fn edits(
    repo: &Repo,
    root: &Path,
    policy: &Policy,
    import: &Import,
    place: &RepoPath,
) -> Result<Vec<Edit>> {
    let fetched = repo.fetch_foreign(&import.from, import.rev.as_deref().unwrap_or("HEAD"))?;
    let copies = copies(&fetched, import)?;

    let present = policy.files.walk(place)?;
    let mut files =
        present.iter().map(|item| &item.path).chain([place]).map(|path| path.on_disk(root));
    if let Some(link) = files.find(|file| file.is_symlink() || disk::is_behind_link(file, root)) {
        return Err(Finding::error(
            Code::Exists,
            format!("{} goes through a link, which could lead anywhere", link.display()),
        )
        .into());
    }

    // A copy that differs only in its line ends is left alone.
    let is_there = |path: &RepoPath, text: &str| {
        policy.files.read_path(path, DOCUMENT_BYTES).ok().flatten().as_deref() == Some(text)
    };
    let mut edits: Vec<_> = copies
        .iter()
        .filter(|(name, text)| !is_there(&place.join(name), text))
        .map(|(name, text)| Edit::write(place.join(name).on_disk(root), text.clone()))
        .collect();
    let is_wanted = |path: &RepoPath| {
        *path == place.join(MANIFEST) || copies.keys().any(|name| place.join(name) == *path)
    };
    edits.extend(
        present
            .iter()
            .filter(|item| !is_wanted(&item.path))
            .map(|item| Edit::remove(item.path.on_disk(root))),
    );

    // A commit that changes no record is no news.
    let files = copies
        .iter()
        .map(|(name, text)| Ok((name.clone(), Manifest::digest(text)?)))
        .collect::<Result<_>>()?;
    let manifest = Manifest {
        version: policy::VERSION,
        source: import.clone(),
        commit: fetched.commit,
        files,
    };
    let old = match Manifest::read(&policy.files, place) {
        Err(error) if error.has(Code::NewerFormat) => return Err(error),
        read => read.ok().flatten(),
    };
    if old.is_none_or(|old| old.files != manifest.files || old.source != manifest.source) {
        edits.push(Edit::write(
            place.join(MANIFEST).on_disk(root),
            serde_json::to_string_pretty(&manifest)? + "\n",
        ));
    }
    Ok(edits)
}

/// The folder that is named, or else those that the source's own policy has.
fn collection(files: &Files, import: &Import) -> Result<Collection> {
    let Some(path) = import.folder.as_deref().and_then(RepoPath::normal) else {
        let mut collection = Policy::read(files.clone())?.0.records()?;
        collection.folders.retain(|folder| records::import_of(&folder.path).is_none());
        return Ok(collection);
    };
    let kind = if path.name().ends_with("out-of-scope") {
        RecordKind::OutOfScope
    } else {
        RecordKind::Decision
    };
    Ok(Collection {
        files: files.clone(),
        folders: vec![Folder { path, kind }],
        vocabulary: Default::default(),
    })
}

fn copies(Fetched { files, .. }: &Fetched, import: &Import) -> Result<Copies> {
    let collection = collection(files, import)?;
    let found = collection.record_files()?;
    if found.is_empty() {
        let message = format!(
            "there are no records in {}",
            import.folder.as_deref().unwrap_or("the usual folders")
        );
        return Err(Finding::error(Code::NoRecords, message)
            .hint("`folder` names the source's folder of records")
            .into());
    }
    let too_much = |limit: String| {
        Error::from(Finding::error(
            Code::Unreadable,
            format!("its records are past the limit of {limit}"),
        ))
    };
    if found.len() > IMPORT_FILES {
        return Err(too_much(format!("{IMPORT_FILES} files")));
    }

    let mut copies = Copies::new();
    let mut bytes = 0;
    for (item, kind) in found {
        let text = files.read(&item, DOCUMENT_BYTES)?;
        let sidecar_path = item.path.with_extension("toml");
        let sidecar = files.read_path(&sidecar_path, SETTINGS_BYTES)?;
        let parsed = sidecar
            .as_ref()
            .map(|text| policy::validate(&Document::new(&sidecar_path, text.clone())))
            .transpose()?;
        if !applies(
            import,
            &text,
            parsed.map(|(sidecar, _)| sidecar.applies_to).unwrap_or_default(),
        ) {
            continue;
        }

        let name = name_of_copy(&collection, &item.path, kind)?;
        for (name, text) in [(name.clone(), Some(text)), (name.with_extension("toml"), sidecar)] {
            let Some(text) = text else { continue };
            bytes += text.len() as u64;
            if bytes > IMPORT_BYTES {
                return Err(too_much(size_in_words(IMPORT_BYTES)));
            }
            if copies.insert(name.to_string(), text.clone()).is_some_and(|other| other != text) {
                return Err(Finding::error(
                    Code::Exists,
                    format!("two of its folders have a {name}"),
                )
                .hint("import each `folder` under its own name")
                .into());
            }
        }
    }
    Ok(copies)
}

/// A record that names no project, or `*`, applies to all.
fn applies(import: &Import, text: &str, mut named: Vec<String>) -> bool {
    let Some(project) = &import.applies_to else { return true };
    let front = FrontMatter::parse(text);
    let listed = front.get("applies_to").or(front.get("applies-to")).unwrap_or_default().split(',');
    named.extend(
        listed
            .map(|name| name.trim_matches([' ', '[', ']', '"', '\'']).to_owned())
            .filter(|name| !name.is_empty()),
    );
    named.is_empty()
        || named.iter().any(|name| {
            ["*", "all", project].iter().any(|wanted| name.eq_ignore_ascii_case(wanted))
        })
}

/// Its path below its own folder. A tree can hold names that no checkout would take, such as `..`.
fn name_of_copy(collection: &Collection, path: &RepoPath, kind: RecordKind) -> Result<RepoPath> {
    let holders = collection
        .folders
        .iter()
        .filter(|folder| path.lowercase().is_within(&folder.path.lowercase()));
    let depth = holders
        .map(|folder| folder.path.parts().count())
        .max()
        .unwrap_or(0)
        .min(path.parts().count() - 1);

    let mut name = RepoPath::new(if kind == RecordKind::OutOfScope { "out-of-scope" } else { "" });
    for part in path.parts().skip(depth) {
        let is_safe = |part: &&str| {
            !part.trim_end_matches(['.', ' ']).is_empty()
                && !part.to_lowercase().starts_with(".git")
                && !part.contains(|c: char| c.is_control() || "\\:~".contains(c))
        };
        let part = str::from_utf8(part).ok().filter(is_safe);
        name = name.join(part.ok_or_else(|| {
            Finding::error(Code::BadName, format!("{path} is no safe name for a file"))
        })?);
    }
    Ok(name)
}
