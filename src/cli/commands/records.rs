//! `git msd records`

use std::path::{Path, PathBuf};

use crate::base::repo_path::RepoPath;
use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::decisions::authoring::{Written, cite, scaffold};
use crate::decisions::commands::{records, triage};
use crate::finding::{Code, Finding, Result};
use crate::policy::Policy;
use crate::policy::records::RecordKind;
use crate::task::Mode;
use crate::task::session::{self, AtHand, Environment, Session};

use crate::decisions::authoring::{import, reopen};
use crate::decisions::commands::code_owners;

/// List, read or write decision and out-of-scope records
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd records --for src/db/pool.rs\n  git msd records show executor-self-repair\n  git msd records new out-of-scope 'A plug-in system' --from issue.json"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Verb>,
    /// Only the records in force that bear on this path; may be repeated
    #[arg(long = "for", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print lines for CODEOWNERS, from the sidecars' `owners`
    #[arg(long, conflicts_with = "paths")]
    codeowners: bool,
    /// Read this folder, in or out of a repository, and not the usual ones; may be repeated
    #[arg(long = "dir", value_name = "DIR", global = true)]
    folders: Vec<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print one record with its rules; the built-in ones that refusals cite are found too
    Show {
        /// Its file stem, its number or its path
        id: String,
    },
    /// Scaffold a record and its sidecar, with a number that no local branch or worktree has used
    New {
        /// The kind of record
        #[arg(value_enum, ignore_case = true)]
        kind: RecordKind,
        /// What was decided, or turned down [default: the title of the issue]
        #[arg(required_unless_present = "from")]
        title: Vec<String>,
        /// The issue that it answers, in any form that `triage` reads; `-` is standard input
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Mark this record as superseded by the new one; may be repeated
        #[arg(long, value_name = "ID")]
        supersedes: Vec<String>,
        /// Say what would be written, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Have your judge read each record, and add its aliases, titles and rules to the sidecar
    Draft(super::draft::Args),
    /// Copy in the records of the repositories that msd.toml names under [[records.import]]
    Import {
        /// Change nothing, and exit 1 if a source's records have moved on
        #[arg(long)]
        check: bool,
        /// Say what would be written, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Accept a proposal's re-open: write it into the record, and narrow the rule by what it asks for
    Reopen {
        /// The record's file stem, number or path
        id: String,
        /// The proposal, whose verdict must be `reopen`; `-` is standard input
        #[arg(long, value_name = "FILE")]
        from: PathBuf,
        /// Say what would be written, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Add a repeat request to a record's prior requests
    Cite {
        /// The record's file stem, number or path
        id: String,
        /// The issue: `#12`, `12` or its address, and then any words about it
        #[arg(required = true)]
        request: Vec<String>,
        /// Say what would be written, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        if self.action.is_some() && (!self.paths.is_empty() || self.codeowners) {
            return Err(Finding::error(
                Code::Usage,
                "--for and --codeowners go with the list of records",
            )
            .into());
        }

        let report = match &self.action {
            None if self.codeowners => {
                return Ok(render::records::code_owners(&code_owners::run(
                    &self.policy(environment)?,
                )?));
            }
            Some(Verb::Draft(args)) => {
                return args.run(invocation, &self.policy(environment)?, self.folders.is_empty());
            }
            Some(Verb::Import { check, dry_run }) => {
                return self.write(invocation, |session| {
                    import::run(session, *check, Mode::new(*dry_run))
                });
            }
            None if self.paths.is_empty() => {
                records::list(&self.policy(environment)?, self.folders.is_empty())?
            }
            None => {
                let at_hand = AtHand::find(environment)?;
                let paths = self.paths.iter().map(|path| at_hand.locate(environment, path));
                records::bearing_on(&self.policy(environment)?, paths.collect::<Result<_>>()?)?
            }
            Some(Verb::Show { id }) => records::show(&self.policy(environment)?, id)?,
            Some(Verb::New { kind, title, from, supersedes, dry_run }) => {
                let request = scaffold::Request {
                    kind: *kind,
                    title: title.join(" "),
                    issue: from.as_deref().map(triage::read_one).transpose()?,
                    supersedes: supersedes.clone(),
                };
                return self.write(invocation, |session| {
                    scaffold::run(session, &request, Mode::new(*dry_run))
                });
            }
            Some(Verb::Reopen { id, from, dry_run }) => {
                let proposal = triage::read_one(from)?;
                return self.write(invocation, |session| {
                    reopen::run(session, id, &proposal, Mode::new(*dry_run))
                });
            }
            Some(Verb::Cite { id, request, dry_run }) => {
                let request = request.join(" ");
                return self.write(invocation, |session| {
                    cite::run(session, id, &request, Mode::new(*dry_run))
                });
            }
        };

        // The links of an index lead from where it is made.
        let here = match &self.folders[..] {
            [] => AtHand::find(environment)?.locate(environment, ".".as_ref()).unwrap_or_default(),
            _ => RepoPath::default(),
        };
        Ok(render::records::listed(&report, &here, &invocation.view()))
    }

    fn write(
        &self,
        invocation: &Invocation,
        command: impl FnOnce(&Session) -> Result<Written>,
    ) -> Result<Output> {
        if !self.folders.is_empty() {
            let message = "records are written in the policy's folders, so --dir does not apply";
            return Err(Finding::error(Code::Usage, message).into());
        }

        let written = command(&invocation.session()?)?;
        Ok(render::files::written(&written, &invocation.environment.folder))
    }

    fn policy(&self, environment: &Environment) -> Result<Policy> {
        if self.folders.is_empty() {
            return Policy::load(AtHand::find(environment)?.files);
        }

        session::folder_policy(environment, &self.folders, |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if name.replace('_', "-").contains("out-of-scope") {
                RecordKind::OutOfScope
            } else {
                RecordKind::Decision
            }
        })
    }
}
