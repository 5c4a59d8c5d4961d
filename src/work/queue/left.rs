//! What the queue says of a task that it cannot move: the cause, and the next command.

use super::decide::{Stage, Why};
use super::task::{Observer, Task};
use crate::base::wording;
use crate::finding::{Code, Finding, Hint, Next, Result, Severity, hint};
use crate::git::Repo;
use crate::task::store::Assignment;
use crate::work::landing::turn;
use crate::work::worktree::{Planned, returns};

/// `refused` is what the last command said of it. The findings are errors, unless it is finished.
pub fn findings(
    observer: &Observer<'_>,
    task: &Task,
    why: Why,
    refused: Vec<Finding>,
) -> Vec<Finding> {
    let mut findings =
        causes(observer, task, why, refused).unwrap_or_else(|error| error.findings());
    if why == Why::Finished {
        findings.retain(|finding| finding.is_error() || finding.severity == Severity::Warning);
        return findings
            .into_iter()
            .map(|finding| finding.into_warning().about(task.name()))
            .collect();
    }

    if findings.is_empty() {
        findings.push(
            Finding::error(Code::Waiting, "it was passed over").hint(task.worktree.command("land")),
        );
    }
    if !findings.iter().any(Finding::is_error) {
        findings.iter_mut().for_each(|finding| finding.severity = Severity::Error);
    }
    findings.into_iter().map(|finding| finding.about(task.name())).collect()
}

fn causes(
    observer: &Observer<'_>,
    task: &Task,
    why: Why,
    refused: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let session = observer.session;
    let worktree = &task.worktree;
    let waiting =
        |message: &str, hint: Hint| vec![Finding::error(Code::Waiting, message).hint(hint)];

    let give_task = format!("`{} --update --task TEXT`", worktree.command("adopt"));

    Ok(match why {
        Why::Finished | Why::Refused | Why::Halted => refused,
        Why::Prerequisite => super::prerequisites::unmet(&session.repo, &task.assignment)?,
        Why::Outdated => {
            let target = &task.assignment.target;
            let conflict = Finding::error(
                Code::Conflict,
                format!("it is published, and now conflicts with {target}"),
            );
            [vec![conflict.hint(worktree.sync_hint(target, "--hand-over"))], refused].concat()
        }
        Why::Unfit if !worktree.problems.is_empty() => worktree.problems.clone(),
        Why::Unfit => vec![
            worktree
                .unfit()
                .unwrap_or(Finding::error(Code::Missing, "its folder is gone").hint(
                    worktree.way_back().unwrap_or(worktree.command("reap --abandon").into()),
                )),
        ],
        Why::Stuck => {
            let cause = worktree
                .standing(&session.repo)?
                .report()
                .and_then(|report| report.note)
                .unwrap_or_default();
            let hint = returns::answer_to_stuck(worktree, task.facts.stage == Stage::GivenUp);
            vec![Finding::error(Code::Stuck, format!("it is stuck: {cause}")).hint(hint)]
        }
        Why::Occupied => {
            let names = observer
                .occupants(worktree)
                .into_iter()
                .map(|process| format!("{} (pid {})", process.name, process.id));
            let message = format!("a process is running in it: {}", wording::list(names));
            vec![
                Finding::error(Code::InUse, message)
                    .hint(hint!("once that has ended, `{}`", worktree.command("queue"))),
            ]
        }
        Why::NoAgent => {
            let mut hint =
                format!("`{} --agent CMD` starts a worker there", worktree.command("queue"));
            if !task.facts.has_task {
                hint += &format!(", after {give_task}");
            }
            let returned: Vec<_> = returns::of(&session.repo, worktree)?
                .iter()
                .map(|cause| cause.finding().hint(hint.clone()))
                .collect();
            if returned.is_empty() {
                waiting("its worker has not reported, and there is no agent to start", hint.into())
            } else {
                returned
            }
        }
        Why::NoTask => waiting("it has no task to give an agent", give_task.into()),
        Why::Below => Vec::from_iter(
            turn::out_of_turn(session, worktree, &task.assignment.target, &Planned::default())?
                .map(|cause| {
                    let parent = task.assignment.basis.parent.as_ref().filter(|on| {
                        matches!(Assignment::named(&session.repo, &on.name), Ok(Some(_)))
                    });
                    match parent {
                        Some(parent) => cause.hint(hint!(
                            "it starts once that one is done; `{}` says how that stands",
                            Next::owner("log").arg(&parent.name)
                        )),
                        None => cause,
                    }
                }),
        ),
    })
}

/// Why the attempts have come to nothing.
pub fn cause_of_giving_up(repo: &Repo, task: &Task) -> Result<String> {
    let attempts = &task.facts.attempts;
    let returned =
        returns::of(repo, &task.worktree)?.into_iter().map(|cause| cause.finding().message);
    let causes: Vec<_> = returned.chain(attempts.trouble.clone()).collect();
    let cause =
        if causes.is_empty() { "its work is not done".to_owned() } else { causes.join("; and ") };
    Ok(format!("after {}, {cause}", wording::count(attempts.spent as usize, "attempt")))
}
