//! `git msd triage`

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::Placement;
use super::{Context, Format, Output, context, verdicts};
use crate::limits::BATCH_BYTES;
use crate::policy::Policy;
use crate::records::Kind;
use crate::report::{Answer, Code, Finding, Severity, json};
use crate::triage::range::Range;
use crate::triage::{Bench, Judged, Proposal, input};
use crate::{parallel, text};

/// Judge proposals, or a change, by the project's records
///
/// A proposal is Markdown, plain text, GitHub issue JSON or JSON Lines. The exit is 1 for a
/// conflict or a re-open. Similarity only ranks the closest records, and never fails a build.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gh issue list --json number,title,body | git msd triage -\n  git msd triage --range origin/main..HEAD"
)]
pub struct Args {
    /// The proposals, or with a change its evidence; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Judge by this folder of out-of-scope records, in or out of a repository
    #[arg(long, value_name = "DIR", conflicts_with_all = ["range", "staged"])]
    records: Option<PathBuf>,
    /// Judge what B changed since the merge-base, by A's policy
    #[arg(long, value_name = "A..B", conflicts_with = "staged")]
    range: Option<String>,
    /// Judge what is staged, by HEAD's policy
    #[arg(long)]
    staged: bool,
    /// Fail on likely-conflict too
    #[arg(long)]
    strict: bool,
    /// A maintainer has accepted the re-open, so do not fail on it
    #[arg(long)]
    accept_reopen: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        if self.range.is_some() || self.staged {
            return self.judge_change(context);
        }
        let (policy, home) = match &self.records {
            Some(folder) => (context.folder_policy(folder, Kind::OutOfScope)?, None),
            None => {
                let at_hand = context.at_hand()?;
                (
                    Policy::load(at_hand.files)?,
                    at_hand.session.and_then(|session| session.repo.origin_name()),
                )
            }
        };
        let mut bench = Bench::new(&policy, context.around.today())?;
        if !bench.has_records {
            let none =
                Finding::error(Code::NoRecords, "there are no records to judge a proposal by");
            let none = none.hint(
                "`git msd init` writes starter records; `--records DIR` reads a folder of your own",
            );
            return Ok(Output::of([bench.unreadable, vec![none]].concat()));
        }
        bench.home = home;
        if self.files.is_empty() {
            context::piped_input("a proposal, or a FILE,")?;
        }
        let stdin = [PathBuf::from("-")];
        let (proposals, bad) = read_all(if self.files.is_empty() { &stdin } else { &self.files });
        let judged = parallel::map(&proposals, |proposal| bench.judge(proposal));
        drop(proposals);
        Ok(self.output(context, judged, [bench.unreadable.clone(), bad].concat()))
    }

    fn judge_change(&self, context: &Context) -> Result<Output> {
        let repo = context.session()?.repo;
        let range = match &self.range {
            Some(spec) => Range::between(&repo, spec)?,
            None => Range::staged(&repo, context.around.git.index_file.as_deref())?,
        };
        let policy = Policy::load(range.judge.clone())?;
        let mut bench = Bench::new(&policy, context.around.today())?;
        bench.home = repo.origin_name();
        // A pull request may have no description.
        let (proposals, mut bad) = read_all(&self.files);
        bad.retain(|finding| !finding.message.ends_with(input::IS_EMPTY));
        let judged = bench.judge_range(&range, proposals)?;
        Ok(self.output(context, vec![judged], [bench.unreadable.clone(), bad].concat()))
    }

    /// `problems` are the records and proposals that could not be read.
    fn output(
        &self,
        context: &Context,
        mut judged: Vec<Judged<'_>>,
        problems: Vec<Finding>,
    ) -> Output {
        let is_batch = judged.len() > 1;
        for finding in judged.iter_mut().flat_map(|one| &mut one.findings) {
            match finding.code {
                Code::LikelyConflict if self.strict => finding.severity = Severity::Error,
                Code::Reopen | Code::PolicyWeakened if self.accept_reopen => {
                    (finding.severity, finding.hint) =
                        (Severity::Warning, Some("accepted with --accept-reopen".into()));
                }
                _ => {}
            }
        }
        let named = |one: &Judged<'_>, finding: &Finding| Finding {
            message: format!("{}: {}", one.id, finding.message),
            ..finding.clone()
        };
        let own = judged.iter().flat_map(|one| {
            one.findings
                .iter()
                .map(move |finding| if is_batch { named(one, finding) } else { finding.clone() })
        });
        let mut output = Output::of(own.collect());
        output.answer =
            Some(Answer::of(&output.findings).min(Answer::No).max(Answer::of(&problems)));
        (output.shown, output.placement) = (output.findings.len(), Placement::Stderr);
        output.findings.extend(problems);
        match context.format {
            Format::Json => {
                output.list = Some((
                    "proposals",
                    parallel::map(&judged, |one| json::item(&verdicts::json(one))),
                ))
            }
            Format::Human => output.text = verdicts::human(&judged, context::width()),
            Format::Markdown | Format::Github => output.markdown = verdicts::markdown(&judged),
            Format::Sarif => {}
        }
        output
    }
}

fn read_all(files: &[PathBuf]) -> (Vec<Proposal>, Vec<Finding>) {
    let (mut proposals, mut bad) = (Vec::new(), Vec::new());
    for read in files.iter().flat_map(|file| read(file)) {
        match read {
            Ok(proposal) => proposals.push(proposal),
            Err(error) => bad.extend(Finding::all_of(&error)),
        }
    }
    (proposals, bad)
}

fn read(file: &Path) -> Vec<Result<Proposal>> {
    let (name, text) = match file.to_str() {
        Some("-") => (
            "stdin".into(),
            text::read_bytes(std::io::stdin(), BATCH_BYTES).and_then(|bytes| text::decode(&bytes)),
        ),
        _ => (file.to_string_lossy(), text::read_file(file, BATCH_BYTES)),
    };
    match text {
        Ok(text) => input::proposals(&name, &text),
        Err(cause) => {
            vec![Err(Finding::error(Code::Unreadable, format!("cannot read {name}: {cause:#}"))
                .in_file(&name)
                .into())]
        }
    }
}
