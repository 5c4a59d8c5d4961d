//! Stacked work lands after the work that it stands on.

use crate::finding::{Code, Context, Finding, Hint, Next, Result, hint};
use crate::git::{Branch, Repo};
use crate::task::session::Session;
use crate::task::store::{Assignment, Basis, ReportKind};
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Planned, Worktree};

/// The refusal for a worktree whose turn has not come, with the next step towards it.
pub fn out_of_turn(
    session: &Session,
    worktree: &Worktree,
    target: &Branch,
    planned: &Planned,
) -> Result<Option<Finding>> {
    let stacked_on = stack::stacked_on_towards(session, worktree, target, planned)?;
    let message = match &stacked_on {
        StackedOn::Target => return Ok(None),
        StackedOn::Parent { worktree: parent, is_empty: false } => {
            format!("it is stacked on {}, which has not landed", parent.name)
        }
        StackedOn::Parent { worktree: parent, is_empty: true } => {
            format!("it is stacked on {}, which has no commit yet", parent.name)
        }
        StackedOn::Upstream(parent) => {
            format!("it is stacked on {parent}, which has landed only on its target's upstream")
        }
        StackedOn::Lost { name, .. } => {
            format!("it is stacked on {name}, which has gone without landing")
        }
    };

    let hint = way_forward(session, worktree, target, stacked_on, planned)?;
    Ok(Some(Finding::error(Code::Unlanded, message).hint(hint)))
}

/// A stack moves from the bottom, so that is where to look for the next step.
fn way_forward(
    session: &Session,
    top: &Worktree,
    target: &Branch,
    mut stacked_on: StackedOn,
    planned: &Planned,
) -> Result<Hint> {
    // Each worktree from the top down, and whether it is empty.
    let mut stack = vec![(top.clone(), false)];
    while let StackedOn::Parent { worktree, is_empty } = stacked_on {
        stacked_on = stack::stacked_on_towards(session, &worktree, target, planned)?;
        stack.push((*worktree, is_empty));
    }
    stack.reverse();

    // Naming such work would overrule what has sent it back.
    for (below, _) in stack[..stack.len() - 1].iter().filter(|(_, is_empty)| !is_empty) {
        let standing = below.standing(&session.repo)?;
        if standing.sent_back().is_some()
            || standing.report().is_some_and(|report| report.kind == ReportKind::Stuck)
        {
            let name = &below.name;
            return Ok(format!(
                "{name} is with its worker, who has to report it done first; `{}` says why",
                below.command("log")
            )
            .into());
        }
    }

    let (bottom, is_empty) = &stack[0];
    match stacked_on {
        StackedOn::Lost { name, .. } => {
            let restore = Next::owner("restore").arg(name);
            Ok(hint!(
                "`{}` takes that work out of it; `{restore}` brings that one back",
                bottom.command("sync")
            ))
        }
        StackedOn::Upstream(_) => Ok(hint!(
            "`{}` brings the target up to date, unless that has commits of its own and needs a `git pull`",
            bottom.command("sync").with("--fetch")
        )),
        _ if *is_empty => past_empty_parent(&session.repo, bottom, &stack[1].0),
        _ => {
            let with_work = stack.iter().take_while(|(_, is_empty)| !is_empty);
            let mut land =
                with_work.fold(Next::owner("land"), |land, (worktree, _)| land.arg(&worktree.name));
            if top.assigned_target() != Some(target) {
                land = land.with("--into").arg(target);
            }
            Ok(land.into())
        }
    }
}

fn past_empty_parent(repo: &Repo, parent: &Worktree, child: &Worktree) -> Result<Hint> {
    let Assignment { basis: Basis { base, .. }, target, .. } =
        child.assignment.as_ref().context("it has no assignment")?;
    if !repo.holds(repo.require_tip(target)?, *base)? {
        let sync = parent.command("sync").arg(&child.name);
        return Ok(hint!(
            "wait for its worker; `{}` takes out the commits that neither has made",
            sync
        ));
    }
    let unstack = child.command("adopt").with("--update --base").arg(base.short());
    Ok(hint!(
        "wait for its worker, or take {} off the stack with `{}`",
        Hint::from(child.name.as_str()),
        unstack
    ))
}
