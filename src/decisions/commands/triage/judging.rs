//! Reading the proposals, having them judged, and what the verdicts mean for the exit code.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use crate::base::limits::BATCH_BYTES;
use crate::base::progress::Steps;
use crate::base::{decode, parallel};
use crate::decisions::rules::{Hit, Range, Tracked};
use crate::decisions::triage::judge::Judge;
use crate::decisions::triage::{Described, Judged, Proposal, Triage, input};
use crate::finding::{Answer, Code, Error, Finding, Result, Severity};
use crate::policy::sidecar::Verdict;

/// How to judge, whatever is judged.
pub struct Judging<'a> {
    /// The proposals, or a change's evidence.
    pub files: Vec<PathBuf>,
    /// Whether a `likely-conflict` fails too.
    pub strict: bool,
    pub accept_reopen: bool,
    /// Whether a re-open is accepted by a variable, since a hook can be given no flag.
    pub is_in_hook: bool,
    pub judge: Option<Judge>,
    /// How many judges may run at once.
    pub jobs: usize,
    pub progress: &'a (dyn Steps + Sync),
}

/// A batch may be too large to hold every verdict whole, so each is made into a `T` at once. The
/// flag says whether it is the only one.
pub type Keep<'a, T> = &'a (dyn Fn(Judged<'_>, bool) -> T + Sync);

pub struct Report<T> {
    pub proposals: Vec<T>,
    /// The records and proposals that could not be read.
    pub problems: Vec<Finding>,
    pub answer: Answer,
}

#[derive(Serialize)]
pub struct PrintedPrompt {
    pub id: String,
    pub prompt: String,
}

impl<T> Report<T> {
    fn new(kept: Vec<(T, Answer)>, problems: Vec<Finding>) -> Self {
        let answer =
            kept.iter().map(|(_, answer)| *answer).fold(Answer::of(&problems), Answer::max);
        Self {
            proposals: kept.into_iter().map(|(proposal, _)| proposal).collect(),
            problems,
            answer,
        }
    }
}

impl Judging<'_> {
    pub fn judge_proposals<T: Send>(
        &self,
        triage: &Triage<'_>,
        keep: Keep<'_, T>,
    ) -> Result<Report<T>> {
        let (proposals, problems) = self.read_proposals(triage)?;
        let is_alone = proposals.len() == 1;

        let kept = match &self.judge {
            None => parallel::map(&proposals, |proposal| {
                self.settle(triage.judge_proposal(proposal), is_alone, keep)
            }),
            Some(judge) => {
                let started = AtomicUsize::new(0);
                parallel::map_on(self.jobs, &proposals, |proposal| {
                    self.progress.step(
                        started.fetch_add(1, Ordering::Relaxed),
                        proposals.len(),
                        &proposal.id,
                    );

                    let mut judged = triage.judge_proposal(proposal);
                    triage.consult(judge, &triage.prompt_for(proposal), proposal, &mut judged);
                    self.settle(judged, is_alone, keep)
                })
            }
        };
        Ok(Report::new(kept, problems))
    }

    pub fn judge_change<T>(
        &self,
        triage: &Triage<'_>,
        range: &Range,
        checked: Vec<Hit>,
        keep: Keep<'_, T>,
    ) -> Result<Report<T>> {
        let (change, problems) = self.read_change(triage, range)?;
        let mut judged = triage.judge_range(&change, checked)?;

        if let Some(judge) = &self.judge {
            let prompt = triage.prompt_for_change(&change, &judged);
            if prompt.has_records() {
                triage.consult(judge, &prompt, &change.description, &mut judged);
            }
        }
        Ok(Report::new(vec![self.settle(judged, true, keep)], problems))
    }

    pub fn judge_tree<T>(
        &self,
        triage: &Triage<'_>,
        tracked: &Tracked,
        checked: Vec<Hit>,
        keep: Keep<'_, T>,
    ) -> Result<Report<T>> {
        let kept = self.settle(triage.judge_tree(tracked, checked)?, true, keep);
        Ok(Report::new(vec![kept], triage.unreadable.clone()))
    }

    /// What a judge would be asked: of the change, or else of each proposal.
    pub fn prompts(
        &self,
        triage: &Triage<'_>,
        range: Option<&Range>,
    ) -> Result<Report<PrintedPrompt>> {
        let (prompts, problems) = match range {
            Some(range) => {
                let (change, problems) = self.read_change(triage, range)?;
                let prompt =
                    triage.prompt_for_change(&change, &triage.judge_range(&change, Vec::new())?);
                (vec![(range.name.clone(), prompt)], problems)
            }
            None => {
                let (proposals, problems) = self.read_proposals(triage)?;
                (
                    parallel::map(&proposals, |proposal| {
                        (proposal.id.clone(), triage.prompt_for(proposal))
                    }),
                    problems,
                )
            }
        };

        let printed = prompts
            .into_iter()
            .map(|(id, prompt)| (PrintedPrompt { id, prompt: prompt.text }, Answer::Yes));
        Ok(Report::new(printed.collect(), problems))
    }

    /// Applies what a maintainer has said of the verdicts in advance.
    fn settle<T>(&self, mut judged: Judged<'_>, is_alone: bool, keep: Keep<'_, T>) -> (T, Answer) {
        for finding in &mut judged.findings {
            match finding.code {
                Code::LikelyConflict if self.strict && !self.accept_reopen => {
                    finding.severity = Severity::Error
                }
                Code::Reopen | Code::PolicyWeakened if self.accept_reopen => {
                    finding.severity = Severity::Warning;
                    finding.hint = Some("a maintainer has accepted it".into());
                }
                Code::Reopen | Code::PolicyWeakened if self.is_in_hook => {
                    let hint = "a maintainer decides; `--accept-reopen`, or `MSD_ACCEPT=reopen` before `git commit`, accepts it";
                    finding.hint = Some(hint.into());
                }
                _ => {}
            }
        }

        // A broken policy in a change is a verdict on it. A judge that failed, or rules that cannot be read, leave no answer.
        let has_failed = judged.findings.iter().any(|finding| {
            finding.code == Code::JudgeFailed
                || finding.code == Code::Unreadable
                    && finding.is_error()
                    && judged.verdict == Verdict::NoRule
        });
        let answer = if has_failed {
            Answer::CouldNotTell
        } else {
            Answer::of(&judged.findings).min(Answer::No)
        };
        (keep(judged, is_alone), answer)
    }

    /// Refuses where there is nothing to judge by.
    fn read_proposals(&self, triage: &Triage<'_>) -> Result<(Vec<Proposal>, Vec<Finding>)> {
        let mut problems = triage.unreadable.clone();
        if !triage.has_records {
            let hint = "`git msd records` looks for yours, `--records DIR` reads a folder, and `git msd init` writes starter records";
            problems.push(
                Finding::error(Code::NoRecords, "there are no records to judge a proposal by")
                    .hint(hint),
            );
            return Err(Error::Refused(problems));
        }
        Ok((read_all(&self.files, Blank::IsAnError, &mut problems), problems))
    }

    fn read_change<'r>(
        &self,
        triage: &Triage<'_>,
        range: &'r Range,
    ) -> Result<(Described<'r>, Vec<Finding>)> {
        let mut problems = triage.unreadable.clone();

        // A pull request may have no description.
        let proposals = read_all(&self.files, Blank::IsFine, &mut problems);
        Ok((Described::new(range, proposals)?, problems))
    }
}

/// The proposals in a file, and the errors for those that cannot be read.
pub fn read_backlog(file: &Path) -> (Vec<Proposal>, Vec<Finding>) {
    let mut problems = Vec::new();
    (read_all(&[file.to_owned()], Blank::IsAnError, &mut problems), problems)
}

/// The one proposal in a file.
pub fn read_one(file: &Path) -> Result<Proposal> {
    let (name, text) = read_text(file)?;
    let mut proposals = input::proposals(&name, &text).into_iter();

    match (proposals.next(), proposals.next()) {
        (Some(only), None) => only,
        _ => {
            let message = format!("{name} has to hold exactly one issue");
            Err(Finding::error(Code::BadProposal, message).in_file(name).into())
        }
    }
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
        ("stdin".to_owned(), bytes.and_then(|bytes| decode::document(&bytes)))
    } else {
        let bytes = File::open(file)
            .map_err(Into::into)
            .and_then(|opened| decode::read_bytes(opened, BATCH_BYTES));
        (file.display().to_string(), bytes.and_then(|bytes| decode::document(&bytes)))
    };

    match text {
        Ok(text) => Ok((name, text)),
        Err(cause) => {
            let message = format!("cannot read {name}: {cause:#}");
            Err(Finding::error(Code::Unreadable, message).in_file(name).into())
        }
    }
}
