//! `init`: a starting policy around the records that exist. It overwrites nothing.

use std::collections::BTreeSet;
use std::path::Path;

use super::series::schema_line;
use super::starter::{Starter, Texts};
use super::{Advice, Edit, Edits, Written, quoted};
use crate::base::capability::Capability;
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::base::wording::slug;
use crate::decisions::authoring::Code;
use crate::finding::{Context, Finding, Result};
use crate::git::Files;
use crate::policy::records::{self, Collection, Folder, Likely, Part, Record, RecordKind};
use crate::policy::{File, HOMES, Policy};
use crate::task::Mode;
use crate::task::session::Session;

pub struct Request {
    /// Whether only msd.toml and commands.toml are written.
    pub is_minimal: bool,
    pub draft_sidecars: bool,
    /// Whether the starter records are written.
    pub has_records: bool,
    /// The folders of the team's decision records, where those are not to be looked for.
    pub decisions: Vec<RepoPath>,
}

pub fn run(session: &Session, request: &Request, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let policy = Policy::load(Files::on_disk(root))?;
    let home = policy.home.as_ref().map_or_else(|| new_home(root), |home| Ok(home.path.clone()))?;
    let team = teams_records(&policy, request)?;

    if request.is_minimal {
        let checkout = session.repo.here.checkout().context("there is no checkout here")?;
        let tracked = session.repo.unignored_files(&checkout)?;
        return minimal(root, &policy, &home, &team, tracked)?.carry_out(mode);
    }

    let schema = |file: File| {
        (home.join(format!("schema/{}.json", file.stem())), format!("{:#}\n", file.schema()))
    };
    let mut texts: Texts = File::SETTINGS.into_iter().chain([File::Sidecar]).map(schema).collect();
    let mut findings = Vec::new();

    if request.draft_sidecars {
        let (records, unreadable) = team.read_all()?;
        texts.extend(records.iter().filter_map(|record| draft(record, &home)));
        findings.extend(unreadable.into_iter().map(Finding::into_warning));
    }
    if policy.home.is_none() {
        texts.extend(
            Starter { team: &team, home: &home, has_records: request.has_records }.texts()?,
        );
        findings.extend(
            records::likely_folders(&team)?.iter().map(|likely| not_taken_up(likely, &home)),
        );
    }

    let mut edits = Vec::new();
    for (path, text) in texts {
        if policy.files.find(&path)?.is_none() {
            edits.push(Edit::write(path.on_disk(root), text));
        }
    }

    let mut advice = Vec::new();
    if edits.is_empty() {
        advice.push(Advice::PolicyInPlace);
    } else {
        let count = team.record_files()?.len();
        advice
            .extend((policy.home.is_none() && count > 0).then_some(Advice::TakenUp(team.folders)));
        if !mode.is_dry_run() {
            advice.push(Advice::CommitPolicy);
        }
    }
    Edits { edits, findings, advice }.carry_out(mode)
}

fn minimal(
    root: &Path,
    policy: &Policy,
    home: &RepoPath,
    team: &Collection,
    tracked: Vec<RepoPath>,
) -> Result<Edits> {
    let mut marker = String::from("version = 1\n");
    if team.folders != policy.folders()? {
        let decisions = team.folders.iter().filter(|folder| folder.kind == RecordKind::Decision);
        let names: Vec<_> = decisions
            .map(|folder| {
                quoted(&if folder.path.bytes().is_empty() {
                    ".".into()
                } else {
                    folder.path.text()
                })
            })
            .collect();
        marker += &format!("\n[records]\ndecisions = [{}]\n", names.join(", "));
    }

    let mut plan = Edits::default();
    let commands = home.join(File::Commands.file_name());
    if policy.document(File::Commands).is_none() {
        let guess = super::guess::commands(&policy.files, tracked);
        plan.edits.push(Edit::write(commands.on_disk(root), guess.text));
        if let Some(doubt) = guess.doubt {
            let message = format!("no `verify` is guessed, since {doubt}");
            let hint = format!(
                "in {commands}, set `verify` to the commands with which your CI runs all the tests, and `setup` to those that install what they need"
            );
            plan.findings.push(Finding::note(Code::Unverified, message).hint(hint));
        }
        plan.advice.push(Advice::ReadCommands(commands));
    }
    if policy.home.is_none() {
        plan.edits.push(Edit::write(home.join(File::Marker.file_name()).on_disk(root), marker));
    }
    if plan.advice.is_empty() {
        plan.advice.push(if plan.edits.is_empty() {
            Advice::PolicyInPlace
        } else {
            Advice::CommitPolicy
        });
    }
    Ok(plan)
}

/// For a new policy, the usual folders, and any other whose name leaves no doubt.
fn teams_records(policy: &Policy, request: &Request) -> Result<Collection> {
    let mut team = policy.records()?;
    let as_decisions = |path: &RepoPath| Folder { path: path.clone(), kind: RecordKind::Decision };

    if let Some(marker) = policy.source(File::Marker, &["records"]) {
        if request.decisions.iter().any(|path| !team.folders.contains(&as_decisions(path))) {
            let finding = Finding::error(
                Code::Exists,
                "there is a policy already, and init overwrites nothing",
            );
            return Err(finding
                .at(marker)
                .hint("add the folder to `decisions` under [records] there")
                .into());
        }
    } else if request.decisions.is_empty() {
        let certain =
            records::likely_folders(&team)?.into_iter().filter(|likely| likely.is_certain);
        team.folders.extend(certain.map(|likely| as_decisions(&likely.path)));
    } else {
        team.folders.retain(|folder| folder.kind != RecordKind::Decision);
        team.folders.extend(request.decisions.iter().map(as_decisions));
    }
    Ok(team)
}

fn not_taken_up(likely: &Likely, home: &RepoPath) -> Finding {
    let name = likely.name();
    Finding::note(
        Code::UnlistedRecords,
        format!("there seem to be records in {name}, which are not read"),
    )
    .hint(format!(
        "to take them up, add {} to `decisions` under [records] in {home}/msd.toml",
        quoted(&name)
    ))
}

/// `policy/`, unless that folder is in use for something else.
fn new_home(root: &Path) -> Result<RepoPath> {
    let folder = root.join(HOMES[0]);
    let is_ours = |file: &std::path::PathBuf| {
        if file.ends_with(File::Commands.file_name()) {
            return true;
        }
        let start = |text: String| text.starts_with("#:schema schema/");
        let has_schemas = folder.join("schema/msd.json").exists();
        has_schemas && (file.ends_with("schema") || file.ends_with("lessons"))
            || std::fs::read_to_string(file).is_ok_and(start)
    };
    let is_free = !folder.is_file() && disk::children(&folder)?.iter().all(is_ours);
    Ok(RepoPath::new(HOMES[usize::from(!is_free)]))
}

/// A sidecar with what the Markdown already says. Rules are for people to write.
fn draft(record: &Record, home: &RepoPath) -> Option<(RepoPath, String)> {
    let folder = record.path.parent();
    let mut text = schema_line(&folder, home)
        + "# Drafted from the record. Add `aliases` and [[forbid]] rules to enforce it.\naliases = []\n";
    let needs_all = |passage: &records::Passage| {
        passage.text.ends_with(':')
            && ["all of", "both"].iter().any(|words| passage.text.to_lowercase().contains(words))
    };
    let last_before =
        record.passages.windows(2).find(|pair| pair[1].part == Part::Reopen).map(|pair| &pair[0]);

    text += if last_before.is_some_and(needs_all) { "reopen.need = \"all\"\n" } else { "" };
    let mut ids = BTreeSet::new();
    for (part, table) in [(Part::CarveOut, "carve_out"), (Part::Reopen, "reopen.criteria")] {
        for passage in record.parts(part) {
            let short = slug(&passage.text, 4);
            let id = if short.is_empty() || ids.contains(&short) {
                format!("line-{}", passage.line)
            } else {
                short
            };
            text +=
                &format!("\n[[{table}]]\nid = {}\ntext = {}\n", quoted(&id), quoted(&passage.text));
            ids.insert(id);
        }
    }

    let has_own_file = records::id_of(&record.path) == record.id;
    let is_ours = records::import_of(&record.path).is_none();
    (record.rejects() && record.is_in_force() && has_own_file && is_ours)
        .then(|| (record.path.with_extension("toml"), text))
}
