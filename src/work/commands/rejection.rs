//! The rejected idea that a task is closest to, which `dispatch` and the brief name.

use crate::decisions::triage::{Judged, Proposal, Triage};
use crate::finding::{Citation, Code, Finding, Next, Source, hint};
use crate::policy::Policy;
use crate::task::session::Session;

pub struct Rejection {
    pub record: Citation,
    pub title: String,
}

impl Rejection {
    pub fn near(judged: &Judged<'_>) -> Option<Self> {
        let record =
            judged.matches.iter().find(|found| found.is_close && found.record.rejects())?.record;
        Some(Self { record: record.citation(), title: record.heading().to_owned() })
    }

    pub fn note(self) -> Finding {
        Finding::note(
            Code::NearRejection,
            format!("its task is close to a rejected idea: {}", self.title),
        )
        .hint(hint!(
            "`{}` says why that was rejected",
            Next::owner("records show").arg(&self.record.id)
        ))
        .citing(self.record)
    }
}

/// It is only advice, so a task or a record that cannot be read gives none.
pub fn closest_to(session: &Session, policy: &Policy, task: &str) -> Option<Rejection> {
    let triage =
        Triage::unverified(policy, Some(&session.repo), session.environment.today()).ok()?;
    let proposal =
        Proposal::new("task".into(), None, task.into(), Source::new("task", None)).ok()?;
    Rejection::near(&triage.judge_proposal(&proposal))
}
