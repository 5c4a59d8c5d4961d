//! `git msd records`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::commands::records;
use crate::finding::{Code, Finding, Result};
use crate::policy::Policy;
use crate::records::RecordKind;
use crate::render::{self, Output};
use crate::session::{self, AtHand, Environment};
use crate::setup::scaffold;
use crate::transaction::Mode;

/// List, read or scaffold decision and out-of-scope records
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd records show executor-self-repair\n  git msd records new out-of-scope 'A plug-in system'"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Verb>,
    /// Read this folder, in or out of a repository, and not the usual ones
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print one record; the built-in ones that refusals cite are found too
    Show {
        /// Its file stem, its number or its path
        id: String,
    },
    /// Scaffold a record and its sidecar, with a number that no local branch or worktree has used
    New {
        /// The kind of record
        #[arg(value_enum, ignore_case = true)]
        kind: RecordKind,
        /// What was decided, or turned down
        #[arg(required = true)]
        title: Vec<String>,
        /// Say what would be written, and change nothing
        #[arg(long, conflicts_with = "dir")]
        dry_run: bool,
    },
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        let report = match &self.action {
            None => records::list(&self.policy(environment)?)?,
            Some(Verb::Show { id }) => records::show(&self.policy(environment)?, id)?,
            Some(Verb::New { .. }) if self.dir.is_some() => {
                let message = "a new record goes to the policy's folder, so --dir does not apply";
                return Err(Finding::error(Code::Usage, message).into());
            }
            Some(Verb::New { kind, title, dry_run }) => {
                let written = scaffold::run(
                    &invocation.session()?,
                    *kind,
                    &title.join(" "),
                    Mode::new(*dry_run),
                )?;
                return Ok(render::files::written(&written, &environment.folder));
            }
        };

        Ok(render::records::listed(&report, &invocation.view()))
    }

    fn policy(&self, environment: &Environment) -> Result<Policy> {
        let Some(dir) = &self.dir else { return Policy::load(AtHand::find(environment)?.files) };

        let real = environment.real_path(dir);
        let name = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_rejections = name.replace('_', "-").contains("out-of-scope");
        let kind = if is_rejections { RecordKind::OutOfScope } else { RecordKind::Decision };
        session::folder_policy(environment, dir, kind)
    }
}
