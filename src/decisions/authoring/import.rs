//! `records import`: copying other repositories' records into the policy's folder. Every source is
//! fetched and checked before anything is written.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::{Advice, Edit, Edits, Effect, Written};
use crate::base::capability::Capability;
use crate::base::front_matter::FrontMatter;
use crate::base::limits::{
    DOCUMENT_BYTES, IMPORT_BYTES, IMPORT_FILES, SETTINGS_BYTES, size_in_words,
};
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, wording};
use crate::finding::{Code, Error, Finding, Next, Result, refuse_on_error};
use crate::git::{Files, Item, Repo};
use crate::policy::records::{self, Collection, Folder, RecordKind};
use crate::policy::{self, Document, File, Import, MANIFEST, Manifest, Policy};
use crate::task::Mode;
use crate::task::session::Session;

/// The text of each file, by its path in the import's folder.
type Copies = BTreeMap<String, String>;

/// With `only_checks`, it writes nothing, and refuses each import whose source has moved on.
pub fn run(session: &Session, only_checks: bool, mode: Mode) -> Result<Written> {
    let mode = Mode::new(only_checks || mode.is_dry_run());
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let (Some(home), [_, ..]) = (&policy.home, policy.imports()) else {
        let hint = "add a [[records.import]] with `name`, `from` and `folder` to msd.toml";
        return Err(Finding::error(Code::NotFound, "the policy names no records to import")
            .hint(hint)
            .into());
    };

    let mut plan = Edits::default();
    for (index, import) in policy.imports().iter().enumerate() {
        let source = policy.source(File::Marker, &["records", "import", &index.to_string()]);
        let place = import.place(&home.path);
        let edits = edits(&session.repo, root, &policy, import, &place);
        let mut edits = edits.map_err(|error| {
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

/// Refuses to replace a file unless it is as the last import wrote it, or as HEAD has it.
fn require_replaceable(
    repo: &Repo,
    root: &Path,
    place: &RepoPath,
    last: Option<&Manifest>,
    edits: &[Edit],
) -> Result<()> {
    let committed = Files::staged(repo, repo.head(&repo.here.git_dir)?.commit, Vec::new())?;
    let mut unsaved = Vec::new();
    for edit in edits.iter().filter(|edit| edit.path.exists()) {
        let path = RepoPath::inside(root, &edit.path).unwrap_or_default();
        let text = decode::read_file(&edit.path, DOCUMENT_BYTES).ok();
        let imported = last.and_then(|last| last.files.get(&path.seen_from(place)));
        let is_saved = text.is_some_and(|text| {
            imported == Manifest::digest(&text).ok().as_ref()
                || committed.read_path(&path, DOCUMENT_BYTES).is_ok_and(|old| old == Some(text))
        });
        if !is_saved {
            unsaved.push(path);
        }
    }

    let Some(first) = unsaved.first() else { return Ok(()) };
    let message =
        format!("the import would replace uncommitted text in {}", wording::list(&unsaved));
    let hint = "move those files away, or commit them, and run the command again";
    Err(Finding::error(Code::WouldOverwrite, message).in_file(first).hint(hint).into())
}

fn edits(
    repo: &Repo,
    root: &Path,
    policy: &Policy,
    import: &Import,
    place: &RepoPath,
) -> Result<Vec<Edit>> {
    let fetched = repo.fetch_foreign(&import.from, import.rev.as_deref().unwrap_or("HEAD"))?;
    let collection = collection(&fetched.files, import)?;

    let present = policy.files.walk(place)?;
    let copies = spelled_as_present(copies(&collection, import)?, &present, place);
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

    let old = match Manifest::read(&policy.files, place) {
        Err(error) if error.has(Code::NewerFormat) => return Err(error),
        read => read.ok().flatten(),
    };
    require_replaceable(repo, root, place, old.as_ref(), &edits)?;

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
        statuses: Some(collection.vocabulary.clone()),
    };
    let is_current = old.is_some_and(|old| {
        old.files == manifest.files
            && old.source == manifest.source
            && old.statuses.unwrap_or_default() == collection.vocabulary
    });
    if !is_current {
        edits.push(Edit::write(
            place.join(MANIFEST).on_disk(root),
            serde_json::to_string_pretty(&manifest)? + "\n",
        ));
    }
    Ok(edits)
}

/// Where letter case makes no difference to the file system, a copy that was renamed only in that
/// would be written and then removed.
fn spelled_as_present(copies: Copies, present: &[Item], place: &RepoPath) -> Copies {
    let names = present.iter().map(|item| item.path.seen_from(place).to_string());
    let mut left_over: BTreeMap<_, _> = names
        .filter(|name| !copies.contains_key(name))
        .map(|name| (name.to_lowercase(), name))
        .collect();
    let respell =
        |(name, text): (String, _)| (left_over.remove(&name.to_lowercase()).unwrap_or(name), text);
    copies.into_iter().map(respell).collect()
}

/// The folder that is named, or else those that the source's own policy has.
fn collection(files: &Files, import: &Import) -> Result<Collection> {
    let source = Policy::read(files.clone());
    let Some(path) = import.folder.as_deref().and_then(RepoPath::normal) else {
        let (source, mut faults) = source?;
        faults.retain(|fault| {
            let path = fault.source.as_ref().map(|source| source.path.to_lowercase());
            path.is_some_and(|path| path.ends_with(&File::Marker.file_name()))
        });
        refuse_on_error(faults)?;

        let mut collection = source.records()?;
        collection.folders.retain(|folder| records::import_of(&folder.path).is_none());
        return Ok(collection);
    };
    let kind = if path.name().ends_with("out-of-scope") {
        RecordKind::OutOfScope
    } else {
        RecordKind::Decision
    };
    let theirs = source.and_then(|(source, _)| source.records());
    let vocabulary = theirs.map(|records| records.vocabulary).unwrap_or_default();
    Ok(Collection { vocabulary, ..Collection::new(files.clone(), vec![Folder { path, kind }]) })
}

/// The sidecars that bind in the source, though they stand beside none of these `records`. One that
/// takes its status from another document, such as a README, comes with that.
fn lone_sidecars(
    collection: &Collection,
    records: &[(Item, RecordKind)],
) -> Result<Vec<(Item, RecordKind)>> {
    let paired: HashSet<_> =
        records.iter().map(|(item, _)| item.path.with_extension("toml").lowercase()).collect();
    let all = collection.all_files()?;
    let mut lone = all.clone();
    lone.retain(|(item, _)| {
        let is_foreign = || {
            collection.files.read(item, SETTINGS_BYTES).is_ok_and(|text| policy::is_foreign(&text))
        };
        item.path.has_extension(&["toml"])
            && !paired.contains(&item.path.lowercase())
            && !is_foreign()
    });
    for (sidecar, _) in &mut lone {
        let is_beside = |item: &&Item| {
            records::is_document(&item.path) && item.path.with_extension("toml") == sidecar.path
        };
        if let Some(document) = all.iter().map(|(item, _)| item).find(is_beside) {
            *sidecar = document.clone();
        }
    }
    Ok(lone)
}

fn copies(collection: &Collection, import: &Import) -> Result<Copies> {
    let files = &collection.files;
    let mut found = collection.record_files()?;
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
    found.extend(lone_sidecars(collection, &found)?);
    if found.len() > IMPORT_FILES {
        return Err(too_much(format!("{IMPORT_FILES} files")));
    }

    let mut copies = Copies::new();
    let mut bytes = 0;
    for (item, kind) in found {
        let text = records::read_document(files, &item)?;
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

        let name = name_of_copy(collection, &item.path, kind)?;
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

/// A record's path below its folder. A tree can hold names that no checkout would take, such as `..`.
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
