//! A sidecar that is not in the policy yet, beside a copy of its record, to be tried on examples and files.

use jiff::civil::Date;
use tempfile::TempDir;

use crate::base::repo_path::RepoPath;
use crate::base::{disk, privacy};
use crate::decisions::rules::{RuleCheck, Tracked};
use crate::decisions::triage::{Proposal, Triage};
use crate::finding::{Context, Result, Source, refuse_on_error};
use crate::git::Files;
use crate::policy::records::{Folder, Record};
use crate::policy::sidecar::{Example, Verdict};
use crate::policy::{Policy, Rule, RuleKind, RuleSet};

/// The record that is being drafted for.
#[derive(Clone, Copy)]
pub struct RecordToDraft<'a> {
    pub policy: &'a Policy,
    pub record: &'a Record,
    pub text: &'a str,
    pub today: Date,
}

pub struct SidecarTrial<'a> {
    to_draft: RecordToDraft<'a>,
    alone: Policy,
    _folder: TempDir,
}

impl<'a> SidecarTrial<'a> {
    /// Refuses a sidecar that has a fault.
    pub fn of(to_draft: RecordToDraft<'a>, sidecar: &str) -> Result<Self> {
        let folder = privacy::temporary_folder()?;
        let path = &to_draft.record.path;
        disk::write_atomically(&path.on_disk(folder.path()), to_draft.text.as_bytes())?;
        disk::write_atomically(
            &path.with_extension("toml").on_disk(folder.path()),
            sidecar.as_bytes(),
        )?;

        let alone = Policy::of_folders(
            Files::on_disk(folder.path()),
            vec![Folder { path: path.clone(), kind: to_draft.record.kind }],
        );
        refuse_on_error(alone.rulebook()?.problems.clone())?;
        Ok(Self { to_draft, alone, _folder: folder })
    }

    pub fn sidecar(&self) -> Result<&RuleSet> {
        self.alone.rulebook()?.all.first().context("the sidecar was not read")
    }

    pub fn verdict(&self, example: &Example) -> Result<Verdict> {
        let RecordToDraft { policy, today, .. } = self.to_draft;
        if let Some(path) = &example.path {
            let path = RepoPath::normal(path).unwrap_or_default();
            return RuleCheck::new(policy, today)?.verdict_on_example(
                self.sidecar()?,
                &path,
                example.line.as_deref(),
            );
        }

        self.verdict_on_proposal(example.proposal.as_deref().unwrap_or_default())
    }

    pub fn verdict_on_proposal(&self, text: &str) -> Result<Verdict> {
        let RecordToDraft { record, today, .. } = self.to_draft;
        let proposal = Proposal::new(
            "the example".into(),
            None,
            text.to_owned(),
            Source::new(&record.path, None),
        )?;
        Ok(Triage::with_records(&self.alone, vec![record.clone()], today)?
            .judge_proposal(&proposal)
            .verdict)
    }

    /// For a sidecar of one rule, the lines of today's files that break it, or the files that it freezes.
    pub fn hits(&self, tracked: &Tracked) -> Result<Vec<Source>> {
        if let [rule @ Rule { kind: RuleKind::Freeze { .. }, .. }] = &self.sidecar()?.rules[..] {
            return Ok(tracked
                .paths()
                .into_iter()
                .filter(|path| rule.watches(path))
                .map(|path| Source::new(path, None))
                .collect());
        }
        let hits = RuleCheck::new(&self.alone, self.to_draft.today)?.tree_hits(tracked)?;
        Ok(hits
            .into_iter()
            .filter(|hit| hit.verdict != Verdict::NoRule)
            .filter_map(|hit| hit.finding.source)
            .collect())
    }
}
