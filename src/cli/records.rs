//! `git msd records`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Context, Output, context, init};
use crate::capability::Capability;
use crate::limits::DOCUMENT_BYTES;
use crate::policy::Policy;
use crate::records::{self, Kind, Part, Record};
use crate::report::escape::terminal;
use crate::report::human::{Cell, table};
use crate::report::{Code, Finding};
use crate::setup::scaffold;

/// List, read or scaffold decision and out-of-scope records
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd records show executor-self-repair\n  git msd records new out-of-scope 'A plug-in system'"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Read this folder, in or out of a repository, and not the usual ones
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print one record; the built-in ones that refusals cite are found too
    Show {
        /// Its file stem, its number or its path
        id: String,
    },
    /// Scaffold a record and its sidecar, with a number that no local branch or worktree has used
    New {
        /// The kind of record
        #[arg(value_enum, ignore_case = true)]
        kind: Kind,
        /// What was decided, or turned down
        #[arg(required = true)]
        title: Vec<String>,
        /// Say what would be written, and change nothing
        #[arg(long, conflicts_with = "dir")]
        dry_run: bool,
    },
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        match &self.action {
            None => list(&self.policy(context)?),
            Some(Action::Show { id }) => show(&self.policy(context)?, id),
            Some(Action::New { .. }) if self.dir.is_some() => Err(Finding::error(
                Code::Usage,
                "a new record goes to the policy's folder, so --dir does not apply",
            )
            .into()),
            Some(Action::New { kind, title, dry_run }) => {
                let at_hand = context.for_writing(Capability::Policy, *dry_run)?;
                let (policy, repo) =
                    (Policy::load(at_hand.files)?, at_hand.session.map(|session| session.repo));
                let edits = scaffold::new_record(
                    &at_hand.root,
                    &policy,
                    repo.as_ref(),
                    *kind,
                    &title.join(" "),
                    context.around.today(),
                )?;
                init::apply(context, &edits, *dry_run)
            }
        }
    }

    fn policy(&self, context: &Context) -> Result<Policy> {
        let Some(dir) = &self.dir else { return Policy::load(context.at_hand()?.files) };
        let name = context
            .around
            .real_path(dir)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        context.folder_policy(
            dir,
            if name.replace('_', "-").contains("out-of-scope") {
                Kind::OutOfScope
            } else {
                Kind::Decision
            },
        )
    }
}

fn list(policy: &Policy) -> Result<Output> {
    let (records, unreadable) = records::read_all(&policy.files, policy.folders()?)?;
    let row = |record: &Record| {
        let status = record.status.as_ref().map(ToString::to_string).unwrap_or_default();
        let title = record.title.as_ref().map(|title| title.text.clone()).unwrap_or_default();
        [
            record.id.clone(),
            record.kind.name().into(),
            status,
            record.date.clone().unwrap_or_default(),
            title,
        ]
        .into_iter()
        .map(Cell::plain)
        .collect()
    };
    let mut output = Output {
        fields: json!({"records": records.iter().map(as_json).collect::<Vec<_>>()}),
        ..Output::of(unreadable)
    };
    if records.is_empty() {
        output.commentary = "no records found; `git msd init` writes starter records\n".into();
    } else {
        output.text = table(
            &["ID", "KIND", "STATUS", "DATE", "TITLE"],
            records.iter().map(row).collect(),
            context::width(),
        );
    }
    Ok(output)
}

fn show(own: &Policy, id: &str) -> Result<Output> {
    let mut known = Vec::new();
    for policy in [own, Policy::built_in()] {
        let mut files = records::files_in(&policy.files, policy.folders()?)?;
        files.retain(|(item, _)| records::is_record_file(&item.path));
        known.extend(files.iter().map(|(item, _)| item.path.stem()));
        let number = records::bare_number(id).filter(|_| std::ptr::eq(policy, own));
        files.retain(|(item, _)| {
            let stem = item.path.stem();
            stem.eq_ignore_ascii_case(id)
                || item.path.text() == id
                || item.path.name() == id
                || number.is_some() && records::number_of(&stem) == number
        });
        match &files[..] {
            [] => {}
            [(item, kind)] => {
                let text = policy.files.read(item, DOCUMENT_BYTES)?;
                let fields = json!({"records": [as_json(&Record::read(&policy.files, item, *kind)?)], "text": text});
                let text =
                    text.lines().map(|line| terminal(line.replace('\t', "    ")) + "\n").collect();
                return Ok(Output { text, fields, ..Output::default() });
            }
            several => {
                let paths = crate::text::list(several.iter().map(|(item, _)| &item.path));
                return Err(Finding::error(
                    Code::NotFound,
                    format!("`{id}` could be any of {paths}"),
                )
                .hint("give its path")
                .into());
            }
        }
    }
    let hint = crate::policy::suggestion(id, known.iter().map(String::as_str))
        .unwrap_or("`git msd records` lists them".into());
    Err(Finding::error(Code::NotFound, format!("there is no record `{id}`")).hint(hint).into())
}

fn as_json(record: &Record) -> Value {
    json!({
        "id": record.id,
        "path": record.path.text(),
        "kind": record.kind,
        "title": record.title.as_ref().map(|title| &title.text),
        "status": record.status,
        "date": record.date,
        "superseded_by": record.superseded_by,
        "reasons": record.texts(Part::Reason),
        "carve_outs": record.texts(Part::CarveOut),
        "reopen": record.texts(Part::Reopen),
        "prior_requests": record.requests.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}
