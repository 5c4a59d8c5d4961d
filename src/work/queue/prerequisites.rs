//! The tasks that have to land before another starts.

use crate::finding::{Code, Finding, Next, Result, hint};
use crate::git::Repo;
use crate::task::store::{Assignment, Parent, TaskRecord};

/// Why the task cannot start yet, for each of them that has not landed.
pub fn unmet(repo: &Repo, assignment: &Assignment) -> Result<Vec<Finding>> {
    let mut causes = Vec::new();
    for earlier @ Parent { name, .. } in &assignment.after {
        let waits = |why: &str| {
            Finding::error(Code::Waiting, format!("it starts after {name}, which {why}"))
        };
        match TaskRecord::of_parent(repo, earlier)? {
            Some(record) if has_landed(repo, &record)? => {}
            Some(record) if !record.is_reaped => {
                causes.push(
                    waits("has not landed")
                        .hint(hint!("`{}` says how that stands", Next::owner("log").arg(name))),
                );
            }
            _ => {
                let alone = assignment.command("adopt").with("--update --after").arg("");
                causes.push(waits("was abandoned").hint(hint!(
                    "`{}` brings that back; or `{alone}` lets this one start without it",
                    Next::owner("restore").arg(name)
                )));
            }
        }
    }
    Ok(causes)
}

fn has_landed(
    repo: &Repo,
    TaskRecord { assignment, history, is_reaped, .. }: &TaskRecord,
) -> Result<bool> {
    let Some(last) = history.landings.last().filter(|last| !last.is_given_back) else {
        return Ok(false);
    };
    let is_whole = match &assignment.branch {
        Some(branch) if !is_reaped => repo.tip(branch)? == Some(last.tip),
        _ => !history.ends_unlanded(),
    };
    Ok(is_whole && last.counts_in(repo, repo.require_tip(&assignment.target)?)?)
}
