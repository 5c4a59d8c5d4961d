//! Asking the user's own model command about a proposal or a change. Nothing that it says is
//! trusted: its answer counts only as far as the records bear it out.

mod answer;
mod command;
mod prompt;
mod review;

use super::opinion::{Opinion, Ruling};
use super::{Excerpt, Judged, Proposal, Relation, Triage};
use crate::decisions::rules::{Decider, Hit};
use crate::finding::{Code, Finding};
use crate::policy::sidecar::Verdict;
use answer::Basis;

pub use answer::objects_in;
pub use command::Judge;
pub use prompt::{Prompt, fence, printable};
pub use review::{Review, ReviewVerdict, Submission};

impl<'p> Triage<'p> {
    /// Adds the judge's opinion to `judged`, or else the finding that it gave none.
    pub fn consult<'t>(
        &'t self,
        judge: &Judge,
        prompt: &Prompt,
        proposal: &Proposal,
        judged: &mut Judged<'t>,
    ) {
        let checked =
            judge.ask(&prompt.text).and_then(|printed| self.check_answer(&printed, prompt));

        match checked {
            Ok((opinion, basis)) => {
                if let Some(basis) = basis {
                    self.apply_opinion(&opinion, basis, proposal, judged);
                }
                judged.judge = Some(opinion);
            }
            Err(cause) => {
                let finding = Finding::error(Code::JudgeFailed, format!("the judge {cause}"))
                    .at(proposal.origin.clone())
                    .hint("`--print-prompt` shows what it was asked; `--judge ''` goes without it");
                judged.findings.push(finding);
            }
        }
    }

    /// The judge's opinion may raise the verdict, and never lowers it.
    fn apply_opinion<'t>(
        &'t self,
        opinion: &Opinion,
        basis: Basis,
        proposal: &Proposal,
        judged: &mut Judged<'t>,
    ) {
        let (verdict, relation, words) = match opinion.verdict {
            Ruling::Conflict => {
                (Verdict::LikelyConflict, Relation::Rejected, "goes against this record")
            }
            Ruling::CarveOut => {
                (Verdict::CarveOut, Relation::CarveOut, "is left open by this record")
            }
            Ruling::None => return,
        };
        let record = &self.records[basis.at].0;
        let leads = verdict < judged.verdict
            || verdict == judged.verdict && judged.decided_by != Some(Decider::Rule);

        let reason =
            opinion.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let hit = Hit::new(verdict, format!("the judge finds that it {words}{reason}"));
        let finding = hit.finding.citing(record.citation()).at(proposal.origin.clone());
        judged.findings.insert(if leads { 0 } else { judged.findings.len() }, finding);

        let known = judged.matches.iter().position(|found| std::ptr::eq(found.record, record));
        if !leads && known.is_some() {
            return;
        }

        let mut found = known.map_or_else(
            || self.unranked(basis.at, relation, proposal, &[]),
            |at| judged.matches.remove(at),
        );
        found.relation = relation;
        found.is_close = true;
        found.excerpt = Excerpt {
            text: opinion.quote.clone().unwrap_or_default(),
            line: basis.line,
            shared: Vec::new(),
        };
        judged.matches.insert(if leads { 0 } else { judged.matches.len() }, found);

        if leads {
            if verdict == Verdict::LikelyConflict && judged.verdict != verdict {
                judged.raise_priority();
            }
            if known != Some(0) {
                judged.claims.clear();
            }
            judged.verdict = verdict;
            judged.decided_by = Some(Decider::Judge);
        }
    }
}
