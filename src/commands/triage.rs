//! `triage`: reading the proposals, and what the verdicts mean for the exit code.

use crate::triage::input;
use std::io;
use std::path::{Path, PathBuf};

use crate::base::limits::BATCH_BYTES;
use crate::base::{decode, parallel};
use crate::finding::{Answer, Code, Error, Finding, Result, Severity};
use crate::triage::{Judged, Proposal, Range, Triage};

/// What a maintainer has said of the verdicts in advance.
#[derive(Clone, Copy)]
pub struct Strictness {
    /// Whether a `likely-conflict` fails too.
    pub strict: bool,
    pub accept_reopen: bool,
}

pub struct Report<'t> {
    pub proposals: Vec<Judged<'t>>,
    /// The records and proposals that could not be read.
    pub problems: Vec<Finding>,
}

impl<'t> Report<'t> {
    fn new(mut proposals: Vec<Judged<'t>>, problems: Vec<Finding>, strictness: Strictness) -> Self {
        for finding in proposals.iter_mut().flat_map(|judged| &mut judged.findings) {
            match finding.code {
                Code::LikelyConflict if strictness.strict => finding.severity = Severity::Error,
                Code::Reopen | Code::PolicyWeakened if strictness.accept_reopen => {
                    finding.severity = Severity::Warning;
                    finding.hint = Some("accepted with --accept-reopen".into());
                }
                _ => {}
            }
        }
        Self { proposals, problems }
    }

    /// A broken policy in a change is a verdict on it. Only unread input leaves no answer.
    pub fn answer(&self) -> Answer {
        let verdicts =
            self.proposals.iter().map(|judged| Answer::of(&judged.findings).min(Answer::No));
        verdicts.fold(Answer::of(&self.problems), Answer::max)
    }
}

/// Refuses where there is nothing to judge by.
pub fn require_records(triage: &Triage<'_>) -> Result<()> {
    if triage.has_records {
        return Ok(());
    }

    let none = Finding::error(Code::NoRecords, "there are no records to judge a proposal by")
        .hint("`git msd init` writes starter records; `--records DIR` reads a folder of your own");
    Err(Error::Refused([triage.unreadable.clone(), vec![none]].concat()))
}

pub fn judge_proposals<'t>(
    triage: &'t Triage<'_>,
    files: &[PathBuf],
    strictness: Strictness,
) -> Report<'t> {
    let mut problems = triage.unreadable.clone();
    let proposals = read_all(files, Blank::IsAnError, &mut problems);
    let judged = parallel::map(&proposals, |proposal| triage.judge(proposal));
    Report::new(judged, problems, strictness)
}

/// `files` carry the change's evidence.
pub fn judge_change<'t>(
    triage: &'t Triage<'_>,
    range: &Range,
    files: &[PathBuf],
    strictness: Strictness,
) -> Result<Report<'t>> {
    let mut problems = triage.unreadable.clone();
    // A pull request may have no description.
    let proposals = read_all(files, Blank::IsFine, &mut problems);
    Ok(Report::new(vec![triage.judge_range(range, proposals)?], problems, strictness))
}

/// What a file with no text means.
#[derive(Clone, Copy, PartialEq)]
enum Blank {
    IsAnError,
    IsFine,
}

fn read_all(files: &[PathBuf], blank: Blank, problems: &mut Vec<Finding>) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for file in files {
        let read = match read_text(file) {
            Ok((_, text)) if blank == Blank::IsFine && text.trim().is_empty() => continue,
            Ok((name, text)) => input::proposals(&name, &text),
            Err(error) => vec![Err(error)],
        };

        for proposal in read {
            match proposal {
                Ok(proposal) => proposals.push(proposal),
                Err(error) => problems.extend(error.findings()),
            }
        }
    }
    proposals
}

/// A file's name and text; `-` is standard input.
fn read_text(file: &Path) -> Result<(String, String)> {
    let (name, text) = if file == Path::new("-") {
        let bytes = decode::read_bytes(io::stdin(), BATCH_BYTES);
        ("stdin".to_owned(), bytes.and_then(|bytes| decode::text(&bytes)))
    } else {
        (file.display().to_string(), decode::read_file(file, BATCH_BYTES))
    };

    match text {
        Ok(text) => Ok((name, text)),
        Err(cause) => {
            let message = format!("cannot read {name}: {cause:#}");
            Err(Finding::error(Code::Unreadable, message).in_file(name).into())
        }
    }
}
