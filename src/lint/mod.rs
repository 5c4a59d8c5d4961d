//! Policy, records and task state held against each other. Everything is reported in one run.

mod records;
mod rules;
mod schema;

use anyhow::Result;
use jiff::civil::Date;

use crate::git::Files;
use crate::policy::{Policy, StateKind};
use crate::report::{Code, Finding, Severity};
use crate::state::{self, State};

pub struct Linted {
    pub findings: Vec<Finding>,
    pub records: usize,
    pub sidecars: usize,
}

pub fn lint(files: Files, today: Date) -> Result<Linted> {
    let (policy, mut typed) = Policy::read(files)?;
    let book = policy.rulebook()?;
    let (records, unreadable) = crate::records::read_all(&policy.files, policy.folders()?)?;
    let mut findings = schema::validate(&policy)?;
    // The schema finds every fault of a file, and so says again what the parser stopped at.
    typed.extend(book.problems.clone());
    typed.retain(|own| findings.iter().all(|known| known.source != own.source));
    findings.extend(typed.into_iter().chain(unreadable));
    findings.extend(records::oddities(&records, book));
    findings.extend(task_state(&policy)?);
    let counts = (records.len(), book.all.len());
    findings.extend(rules::check(&policy, records, today)?);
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
    findings.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(Linted { findings, records: counts.0, sidecars: counts.1 })
}

fn task_state(policy: &Policy) -> Result<Vec<Finding>> {
    let (state, layout) = (State::read(&policy.files, &policy.state)?, &policy.state);
    let mut findings = state.unreadable.clone();
    for (kind, files) in [(StateKind::Tasks, &state.tasks), (StateKind::Plans, &state.plans)] {
        findings.extend(files.iter().filter_map(|file| {
            state::unknown_status(layout, kind, file.status().as_ref(), file.source("status"))
        }));
    }
    let features = state.features.iter();
    findings.extend(features.filter_map(|own| {
        state::unknown_status(layout, StateKind::Features, own.status.as_ref(), own.source.clone())
    }));
    for tasks in state.tasks.iter().filter(|tasks| state.plan_of(tasks).is_none()) {
        let absent = tasks.front.get("plan").map(|plan| {
            Finding::warning(Code::BadState, format!("its plan {plan} does not exist"))
        });
        findings.extend(absent.map(|finding| finding.at(tasks.source("plan"))));
    }
    Ok(findings)
}
