//! `records draft`: the user's judge reads each record once, and what holds of its answer is added
//! to the record's sidecar.

mod additions;
mod answer;
mod bind;
mod prompt;
mod sidecar;
mod vetting;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use jiff::civil::Date;
use serde::Serialize;

use super::{Edit, Effect};
use crate::base::progress::Steps;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk, parallel};
use crate::decisions::authoring::trial::RecordToDraft;
use crate::decisions::rules::Tracked;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Code, Context, Finding, Result, ensure};
use crate::git::Repo;
use crate::policy::records::{self, Record};
use crate::policy::{Document, Policy};
use crate::task::Mode;
use answer::ProposedSidecar;
use sidecar::{Drafter, NewSidecar};

pub use bind::bind;
pub use sidecar::RuleInTree;

/// The records to draft for.
pub struct Library<'a> {
    pub policy: &'a Policy,
    /// The repository whose files the rules are about, if there is one.
    pub repo: Option<&'a Repo>,
    pub today: Date,
}

pub struct Request<'a> {
    pub judge: Judge,
    pub jobs: usize,
    pub progress: &'a (dyn Steps + Sync),
}

#[derive(Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub drafts: Vec<Draft>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Draft {
    pub record: String,
    pub sidecar: String,
    pub action: Effect,
    /// How many items each key has got.
    pub added: BTreeMap<&'static str, usize>,
    pub rules: Vec<RuleInTree>,
    /// The whole sidecar, as it then is.
    pub text: String,
}

impl Library<'_> {
    /// The records that `ids` names, or else all that are in force and can have a sidecar here.
    pub fn records(&self, ids: &[String]) -> Result<(Vec<Record>, Vec<Finding>)> {
        let collection = self.policy.records()?;
        let (mut records, mut findings) = match ids {
            [] => collection.read_all()?,
            ids => (ids.iter().map(|id| collection.find(id)).collect::<Result<_>>()?, Vec::new()),
        };
        if records.is_empty() {
            return Err(Finding::error(Code::NoRecords, "there are no records to draft for")
                .hint("`git msd records` looks for yours")
                .into());
        }

        let mut seen = HashSet::new();
        records.retain(|record| {
            let why_not = if records::import_of(&record.path).is_some() {
                "it is imported, so its sidecar is its source's"
            } else if records::id_of(&record.path) != record.id {
                "it shares its file with others, and so has no sidecar of its own"
            } else if !record.is_in_force() {
                "it is no longer in force"
            } else {
                return seen.insert(record.path.clone());
            };
            if !ids.is_empty() {
                let message = format!("{} gets no draft: {why_not}", record.id);
                findings.push(Finding::error(Code::OddRecord, message));
            }
            false
        });
        Ok((records, findings))
    }

    fn tracked(&self) -> Result<Option<Tracked>> {
        self.repo.map(|repo| Tracked::of(repo, None)).transpose()
    }

    fn text_of(&self, path: &RepoPath) -> Result<String> {
        Ok(records::read_document_at(&self.policy.files, path)?.unwrap_or_default())
    }

    fn prompt(&self, record: &Record, layout: Option<&str>) -> Result<String> {
        let roles = prompt::roles(self.policy);
        Ok(prompt::about(
            &record.id,
            &self.text_of(&record.path)?,
            &self.text_of(&record.path.with_extension("toml"))?,
            layout.map(|layout| format!("{layout}\n{roles}")).as_deref(),
        ))
    }

    /// What the judge would be asked, by each record's id.
    pub fn prompts(&self, records: &[Record]) -> Result<Vec<(String, String)>> {
        let layout = self.tracked()?.map(|tracked| prompt::layout(&tracked.paths()));
        records
            .iter()
            .map(|record| Ok((record.id.clone(), self.prompt(record, layout.as_deref())?)))
            .collect()
    }

    /// Each sidecar is written as soon as its answer has come. One that fails stops no other.
    pub fn draft(&self, records: &[Record], request: &Request<'_>, mode: Mode) -> Result<Report> {
        let tracked = self.tracked()?;
        let layout = tracked.as_ref().map(|tracked| prompt::layout(&tracked.paths()));
        let drafter = Drafter::new(self.policy, tracked.as_ref())?;

        let finished = AtomicUsize::new(0);
        let results = parallel::map_on(request.jobs, records, |record| {
            request.progress.step(finished.load(Relaxed), records.len(), &record.id);
            let result = self
                .ask(record, &request.judge, layout.as_deref())
                .and_then(|answer| self.add(record, answer, &drafter, mode));
            finished.fetch_add(1, Relaxed);
            result
        });

        let mut report =
            Report { dry_run: mode.is_dry_run(), drafts: Vec::new(), findings: Vec::new() };
        for (record, result) in records.iter().zip(results) {
            let findings = result.map_or_else(
                |error| error.findings(),
                |(draft, findings)| {
                    report.drafts.push(draft);
                    findings
                },
            );
            report.findings.extend(
                findings.into_iter().map(|finding| finding.prefixed(format!("{}: ", record.id))),
            );
        }
        Ok(report)
    }

    fn ask(&self, record: &Record, judge: &Judge, layout: Option<&str>) -> Result<ProposedSidecar> {
        let prompt = self.prompt(record, layout)?;
        judge
            .ask_with(&prompt, &[("MSD_RECORD", &record.id)])
            .and_then(|printed| ProposedSidecar::read(&printed, &prompt))
            .map_err(|cause| {
                let hint =
                    "its sidecar is as it was; `--print-prompt` shows what the judge was asked";
                Finding::error(Code::JudgeFailed, format!("the judge {cause}"))
                    .in_file(&record.path)
                    .hint(hint)
                    .into()
            })
    }

    fn add(
        &self,
        record: &Record,
        answer: ProposedSidecar,
        drafter: &Drafter<'_>,
        mode: Mode,
    ) -> Result<(Draft, Vec<Finding>)> {
        let root = self.policy.files.root().context("the records are in no folder")?;
        let path = self
            .policy
            .rulebook()?
            .of_record(&record.path)
            .map_or(record.path.with_extension("toml"), |rules| rules.path.clone());
        let file = path.on_disk(root);
        ensure!(
            disk::real_path(&file).starts_with(disk::real_path(root)),
            "{path} leads out of the repository"
        );

        // The sidecar is read only now, since a person may have edited it while the judge ran.
        let old = disk::unless_absent(fs::read(&file))?;
        let written = match &old {
            Some(bytes) => decode::text(bytes)?,
            None => super::series::schema_line_in(self.policy, root, &path.parent()),
        };
        let to_draft = RecordToDraft {
            policy: self.policy,
            record,
            text: &self.text_of(&record.path)?,
            today: self.today,
        };
        let NewSidecar { text, added, rules, dropped } =
            drafter.add(to_draft, &Document::new(&path, written), answer)?;

        let mut action = Effect::Unchanged;
        if !added.is_empty() {
            let in_old_form = |before: &str| {
                if before.contains("\r\n") { text.replace('\n', "\r\n") } else { text.clone() }
            };
            let edit = Edit::write(
                file,
                old.map_or(text.clone().into(), |bytes| decode::edited(&bytes, in_old_form)),
            );
            action = edit.effect()?;
            if !mode.is_dry_run() {
                edit.apply()?;
            }
        }
        let notes = dropped.iter().map(|what| {
            Finding::note(Code::DraftDropped, format!("the draft goes without {what}"))
                .in_file(&path)
        });
        Ok((
            Draft {
                record: record.id.clone(),
                sidecar: path.to_string(),
                action,
                added,
                rules,
                text,
            },
            notes.collect(),
        ))
    }
}
