//! From a sidecar and a judge's answer to the new sidecar.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use super::additions::Additions;
use super::answer::ProposedSidecar;
use super::vetting::{self, DraftedRule};
use crate::base::pattern::PathGlob;
use crate::decisions::authoring::trial::{RecordToDraft, SidecarTrial};
use crate::decisions::rules::Tracked;
use crate::finding::Result;
use crate::policy::records::Part;
use crate::policy::sidecar::{Example, Sidecar, Verdict};
use crate::policy::{self, Document, Policy, Rule};

/// How many of a rule's hits are named.
const PLACES: usize = 3;

pub struct Drafter<'a> {
    tracked: Option<&'a Tracked>,
    /// The ids of all rules, with those that have been drafted so far.
    ids: Mutex<HashSet<String>>,
}

pub struct NewSidecar {
    pub text: String,
    pub added: BTreeMap<&'static str, usize>,
    pub rules: Vec<RuleInTree>,
    pub dropped: Vec<String>,
}

/// A new rule, with what it finds in today's files.
#[derive(Serialize)]
pub struct RuleInTree {
    pub rule: String,
    pub hits: usize,
    pub places: Vec<String>,
}

impl<'a> Drafter<'a> {
    pub fn new(policy: &Policy, tracked: Option<&'a Tracked>) -> Result<Self> {
        let ids = policy
            .rulebook()?
            .all
            .iter()
            .flat_map(|rules| &rules.rules)
            .map(|rule| rule.id.clone());
        Ok(Self { tracked, ids: Mutex::new(ids.collect()) })
    }

    pub fn add(
        &self,
        to_draft: RecordToDraft<'_>,
        document: &Document,
        mut answer: ProposedSidecar,
    ) -> Result<NewSidecar> {
        let written = policy::validate(document)?;
        let drafted = vetting::rules(to_draft, &mut answer, &written)?;
        let mut additions = Additions::to(&document.text)?;
        self.add_words(to_draft, &mut answer, &written.0, &mut additions)?;
        drop_groundless_terms(to_draft, &mut answer, &written);
        add_terms(&answer, &written.0, &mut additions)?;

        let mut rules = Vec::new();
        for DraftedRule { key, table, rule, trial } in &drafted {
            let mut table = table.clone();
            let id = self.free_id(&rule.id);
            table["id"] = id.clone().into();
            additions.table_to(key, &table)?;

            let hits =
                self.tracked.map(|tracked| trial.hits(tracked)).transpose()?.unwrap_or_default();
            rules.push(RuleInTree {
                rule: id,
                hits: hits.len(),
                places: hits.iter().take(PLACES).map(ToString::to_string).collect(),
            });
        }
        add_examples(to_draft, &answer, &drafted, &written.0, &mut additions)?;

        let text = additions.text();
        SidecarTrial::of(to_draft, &text)?;
        Ok(NewSidecar { text, added: additions.counts, rules, dropped: answer.dropped })
    }

    /// A waiver for one rule would excuse another of the same id.
    fn free_id(&self, wanted: &str) -> String {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let mut candidates = std::iter::once(wanted.to_owned())
            .chain((2..).map(|number| format!("{wanted}-{number}")));
        candidates.find(|id| ids.insert(id.clone())).unwrap_or_default()
    }

    fn add_words(
        &self,
        to_draft: RecordToDraft<'_>,
        answer: &mut ProposedSidecar,
        written: &Sidecar,
        additions: &mut Additions,
    ) -> Result<()> {
        let others =
            to_draft.policy.rulebook()?.all.iter().flat_map(|rules| &rules.sidecar.example);
        let welcome: Vec<_> = (written.example.iter().chain(others))
            .filter(|example| {
                example.proposal.is_some() && example.verdict > Verdict::LikelyConflict
            })
            .collect();
        let flags_welcome = |alias: &str| {
            let alone =
                toml::Table::from_iter([("aliases".to_owned(), vec![alias].into())]).to_string();
            welcome.iter().any(|example| {
                SidecarTrial::of(to_draft, &alone)
                    .and_then(|trial| trial.verdict(example))
                    .is_ok_and(|verdict| verdict <= Verdict::LikelyConflict)
            })
        };
        let is_unmatched = |glob: &str| {
            PathGlob::try_from(glob.to_owned()).is_ok_and(|glob| {
                glob.is_negated() || !to_draft.policy.files.has_match(&glob, |_| true)
            })
        };

        let mut dropped = Vec::new();
        for key in ["aliases", "asked_as", "governs"] {
            for text in answer.list(key).iter().filter_map(toml::Value::as_str) {
                match key {
                    "aliases" if flags_welcome(text) => dropped
                        .push(format!("the alias `{text}`, since an example that is fine has it")),
                    "aliases" if !is_distinctive(to_draft, text) => {
                        dropped.push(format!("the alias `{text}`, since it can match nothing"))
                    }
                    "governs" if is_unmatched(text) => {
                        dropped.push(format!("`{text}` in `governs`, since it names no file"))
                    }
                    _ => additions.text_to(key, text),
                }
            }
        }
        answer.dropped.extend(dropped);
        Ok(())
    }
}

/// Whether a proposal that asks for the alias in so many words is flagged.
fn is_distinctive(to_draft: RecordToDraft<'_>, alias: &str) -> bool {
    let alone = toml::Table::from_iter([("aliases".to_owned(), vec![alias].into())]).to_string();
    SidecarTrial::of(to_draft, &alone)
        .and_then(|trial| trial.verdict_on_proposal(alias))
        .is_ok_and(vetting::is_breach)
}

/// A criterion softens the rules that are there already, and that is for a person to do. A carve-out
/// overrides only aliases, and needs a part of the record that gives it.
fn drop_groundless_terms(
    to_draft: RecordToDraft<'_>,
    answer: &mut ProposedSidecar,
    written: &(Sidecar, Vec<Rule>),
) {
    let (sidecar, rules) = written;
    let has_ground = to_draft.record.parts(Part::CarveOut).next().is_some();
    if !sidecar.aliases.is_empty()
        && sidecar.carve_out.is_empty()
        && !has_ground
        && answer.table.remove("carve_out").is_some()
    {
        answer.dropped.push("`carve_out`, since the record has no section for it".into());
    }
    if !rules.is_empty()
        && sidecar.reopen.criteria.is_empty()
        && answer.table.remove("reopen").is_some()
    {
        answer.dropped.push("`reopen`, since it would soften a rule that is there".into());
    }
}

/// Carve-outs and criteria. Where a person has listed either, that list is taken to be whole.
fn add_terms(answer: &ProposedSidecar, written: &Sidecar, additions: &mut Additions) -> Result<()> {
    if written.carve_out.is_empty() {
        answer
            .list("carve_out")
            .iter()
            .try_for_each(|open| additions.table_to("carve_out", open))?;
    }

    if !written.reopen.criteria.is_empty() {
        return Ok(());
    }
    let reopen = answer.table.get("reopen");
    let Some(mut criteria) = reopen.and_then(|reopen| reopen.get("criteria")?.as_array().cloned())
    else {
        return Ok(());
    };
    criteria
        .iter_mut()
        .filter_map(toml::Value::as_table_mut)
        .for_each(|criterion| drop(criterion.remove("carve_out")));
    additions.criteria(&criteria, reopen.and_then(|reopen| reopen.get("need")?.as_str()))
}

/// Adds the examples that come with new rules, each with the verdict that the whole sidecar gives it.
fn add_examples(
    to_draft: RecordToDraft<'_>,
    answer: &ProposedSidecar,
    drafted: &[DraftedRule<'_>],
    written: &Sidecar,
    additions: &mut Additions,
) -> Result<()> {
    let trial = SidecarTrial::of(to_draft, &additions.text())?;
    let mut known: HashSet<_> = written
        .example
        .iter()
        .map(|example| (example.path.clone(), example.line.clone()))
        .collect();

    for table in answer.list("example") {
        let example: Example = table.clone().try_into()?;
        if example.path.is_none() || drafted.is_empty() {
            continue;
        }
        let verdict = trial.verdict(&example)?;
        if vetting::is_breach(verdict) == vetting::is_breach(example.verdict)
            && known.insert((example.path, example.line))
        {
            let mut table = table.clone();
            table["verdict"] = verdict.to_string().into();
            additions.table_to("example", &table)?;
        }
    }
    Ok(())
}
