//! Policy, records and task state held against each other. Everything is reported in one run.

mod imports;
mod names;
mod records;
mod rules;
mod schema;

use jiff::civil::Date;
use serde::Serialize;

use crate::finding::{Answer, Code, Finding, Result, Severity};
use crate::git::Files;
use crate::policy::task_files::{self, ProjectState};
use crate::policy::{Policy, StateKind};

#[derive(Serialize)]
pub struct Linted {
    #[serde(rename = "records_checked")]
    pub records: usize,
    #[serde(rename = "sidecars_checked")]
    pub sidecars: usize,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Linted {
    /// A broken policy is lint's answer; only a newer one leaves it without any.
    pub fn answer(&self) -> Answer {
        let answer = Answer::of(&self.findings);
        let is_newer = self.findings.iter().any(|finding| finding.code == Code::NewerFormat);
        if is_newer { answer } else { answer.min(Answer::No) }
    }
}

/// With `strict`, warnings are errors.
pub fn lint(files: Files, today: Date, strict: bool) -> Result<Linted> {
    let (policy, mut typed) = Policy::read(files)?;
    let book = policy.rulebook()?;
    let (records, unreadable) = policy.records()?.read_all()?;
    let mut findings = schema::validate(&policy)?;

    // The schema finds every fault of a file, and so says again what the parser stopped at.
    typed.extend(book.problems.clone());
    typed.retain(|finding| findings.iter().all(|known| known.source != finding.source));
    findings.extend(typed.into_iter().chain(unreadable));
    findings.extend(records::oddities(&records, book));
    records::soften_for_unusual(&mut findings, &records, &policy);
    findings.extend(records::unread_sidecars(&policy)?);
    findings.extend(task_state(&policy)?);
    findings.extend(names::leading_nowhere(&policy, &records)?);

    let counts = (records.len(), book.all.len());
    findings.extend(rules::check(&policy, records, today)?);
    findings.extend(imports::check(&policy)?);
    findings.retain(|finding| !imports::is_sources_business(finding));

    if policy.home.is_none() {
        let finding = Finding::error(
            Code::NoPolicy,
            "there is no policy/msd.toml or .msd/msd.toml, so the built-in roles apply",
        )
        .hint("`git msd init`");
        if counts == (0, 0) && findings.is_empty() {
            return Err(finding.into());
        }
        findings.push(finding.with_severity(Severity::Note));
    }

    findings.retain(|finding| {
        finding.is_error() || !policy.allowed_codes().iter().any(|code| code == finding.code.name())
    });
    for finding in &mut findings {
        if strict && finding.severity == Severity::Warning {
            finding.severity = Severity::Error;
        }
    }

    findings.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(Linted { findings, records: counts.0, sidecars: counts.1 })
}

fn task_state(policy: &Policy) -> Result<Vec<Finding>> {
    let state = ProjectState::read(&policy.files, &policy.state)?;
    let layout = &policy.state;
    let mut findings = state.unreadable.clone();
    for (kind, files) in [(StateKind::Tasks, &state.tasks), (StateKind::Plans, &state.plans)] {
        findings.extend(files.iter().filter_map(|file| {
            task_files::unknown_status(layout, kind, file.status().as_ref(), file.source("status"))
        }));
    }

    let features = state.features.iter();
    findings.extend(features.filter_map(|feature| {
        task_files::unknown_status(
            layout,
            StateKind::Features,
            feature.status.as_ref(),
            feature.source.clone(),
        )
    }));

    for tasks in state.tasks.iter().filter(|tasks| state.plan_of(tasks).is_none()) {
        let absent = tasks.front.get("plan").map(|plan| {
            Finding::warning(Code::BadState, format!("its plan {plan} does not exist"))
        });
        findings.extend(absent.map(|finding| finding.at(tasks.source("plan"))));
    }
    Ok(findings)
}
