//! What was done, in the words that the report and the log share.

use super::{Action, Done, DoneKind, Fix, Kept, Method, Synced};
use crate::base::escape::shell;
use crate::base::limits::size_in_words;
use crate::base::wording;
use crate::git::Oid;
use crate::task::store::{Cause, Event, EventKind};
use crate::work::worktree::problems;

/// The rest of a sentence that starts with the action and the name.
pub fn detail(done: &Done) -> String {
    match &done.kind {
        DoneKind::Dispatched { base, role, target, copied } => {
            let mut detail = format!("at {}, as {role}, for {}", base.short(), shell(target));
            if *copied > 0 {
                detail += &format!(
                    ", with {} that .worktreeinclude names",
                    wording::count(*copied, "file")
                );
            }
            detail
        }
        DoneKind::Adopted { base, role, target } => {
            format!("at {}, as {role}, for {target}", base.short())
        }
        DoneKind::Repaired { base, moved_to, replayed } => {
            repaired(done, *base, *moved_to, *replayed)
        }
        DoneKind::Recreated { base, kept } => {
            format!("made afresh at {}; {}", base.short(), in_trash(done, kept))
        }
        DoneKind::Landed { commits, method, target, result } => {
            let how = match method {
                Method::FastForward => "fast-forwarded",
                Method::Merge => "merged",
                Method::Squash => "squashed",
                Method::Copy => "copied",
            };
            let now = result.map(|tip| format!(", now at {}", tip.short())).unwrap_or_default();
            format!("{} {how} into {target}{now}", wording::count(*commits, "commit"))
        }
        DoneKind::AlreadyLanded { target, is_ancestor } => {
            let how = if *is_ancestor { "" } else { " as other commits, or on its upstream" };
            format!("its work has already landed on {target}{how}")
        }
        DoneKind::Synced { source, how } => synced(source, how),
        DoneKind::Published { to, is_forced, next } => {
            let how = if *is_forced { ", over what was published before" } else { "" };
            format!("pushed to {to}{how}; `{next}` opens the pull request")
        }
        DoneKind::Approved => {
            format!("approved {}", done.commit.map(Oid::short).unwrap_or_default())
        }
        DoneKind::SentBack(text) => {
            format!("changes are asked for: {}", wording::shorten(text, 3000))
        }
        DoneKind::Reverted { target, result } => {
            let now = result.map(|tip| format!(", now at {}", tip.short())).unwrap_or_default();
            format!("its last landing is backed out of {target}{now}")
        }
        DoneKind::GivenBack => {
            "what had landed is its work again, and `git msd brief` tells its worker why".into()
        }
        DoneKind::Trusted(_) => "the commands that are committed on it".into(),
        DoneKind::Reopened => "it is there already".into(),
        DoneKind::Untrusted => "no command of the project's runs until it is trusted again".into(),
        DoneKind::GateRemoved => "the gate's worktree, which the next landing makes again".into(),
        DoneKind::Removed { kept, .. } => in_trash(done, kept),
        DoneKind::Restored { new_name, other_refs } => {
            let mut detail = problems::place(done.branch.as_ref());
            if let Some(name) = new_name {
                detail += &format!(", as {name}");
            }
            if !other_refs.is_empty() {
                detail += &format!("; other commits are at {}", wording::list(other_refs));
            }
            detail
        }
        DoneKind::Expired { id, bytes } => format!("{id}, {}", size_in_words(*bytes)),
        DoneKind::Fixed(Fix::Config { file, value: Some(value), .. }) => {
            format!("set to {value} in {}", file.display())
        }
        DoneKind::Fixed(Fix::Config { file, value: None, .. }) => {
            format!("unset in {}", file.display())
        }
        DoneKind::Fixed(Fix::Relink(_)) => "wrote its .git file again".into(),
    }
}

fn repaired(done: &Done, base: Oid, moved_to: Option<Oid>, replayed: Option<usize>) -> String {
    let mut steps = Vec::new();
    if let Some(commit) = moved_to {
        steps.push(format!("put {} at {}", problems::place(done.branch.as_ref()), commit.short()));
    }
    if let Some(commits) = replayed {
        let commits = wording::count(commits, "commit");
        steps.push(format!(
            "replayed {commits} on {}; `{}` brings back the old ones",
            base.short(),
            restore_command(done)
        ));
    }

    if steps.is_empty() {
        format!("it is on its base {}", base.short())
    } else {
        steps.join(", and ")
    }
}

fn synced(source: &str, how: &Synced) -> String {
    match how {
        Synced::Already => format!("it has all of {source}"),
        Synced::FastForward => format!("fast-forwarded to {source}"),
        Synced::Squash => format!("made its work again on {source}, as one commit"),
        Synced::Merge => format!("merged {source} into it"),
        Synced::Rebase(commits) => {
            format!("replayed {} on {source}", wording::count(*commits, "commit"))
        }
        Synced::HandOver(paths) => format!(
            "the merge of {source} conflicts in {}; its worker resolves that, then runs `git add` and `git commit --no-edit`",
            wording::list(paths)
        ),
    }
}

fn in_trash(done: &Done, kept: &Kept) -> String {
    if kept.is_empty() {
        return "nothing needed keeping".into();
    }

    let mut parts = Vec::new();
    if !kept.files.is_empty() && !kept.are_from_setup {
        parts.push(wording::list(&kept.files));
    }
    if !kept.objects.is_empty() {
        parts.push(format!(
            "the history of {}",
            wording::list(kept.objects.iter().map(|id| id.short()))
        ));
    }
    if kept.has_submodules {
        parts.push("its submodules' repositories".to_owned());
    }
    if kept.is_missing {
        parts.push("its git directory, since its folder was not found".to_owned());
    }
    if parts.is_empty() {
        return "it had no file of its own but those that `setup` made".into();
    }
    format!("the trash keeps {}; `{}` brings it back", parts.join("; "), restore_command(done))
}

fn restore_command(done: &Done) -> String {
    format!("git msd restore {}", shell(&done.name))
}

/// The log's event for it; `None` if nothing changed.
pub fn event(done: &Done) -> Option<Event> {
    let mut detail = detail(done);
    let kind = match done.kind.action() {
        _ if matches!(done.kind, DoneKind::Removed { cause: Cause::Repaired, .. }) => {
            detail.insert_str(0, "removed, to be made afresh; ");
            EventKind::Repaired
        }
        Action::Abandoned => {
            detail.insert_str(0, "abandoned; ");
            EventKind::Reaped
        }
        Action::Dispatched => EventKind::Dispatched,
        Action::Adopted => EventKind::Adopted,
        Action::Repaired => EventKind::Repaired,
        Action::Landed => EventKind::Landed,
        Action::Reaped => EventKind::Reaped,
        Action::Restored => EventKind::Restored,
        Action::Expired => EventKind::Expired,
        Action::Fixed => EventKind::Fixed,
        Action::Synced | Action::HandedOver => EventKind::Synced,
        Action::Published => EventKind::Published,
        Action::Reviewed => EventKind::Reviewed,
        Action::Reverted => EventKind::Reverted,
        Action::Returned => EventKind::Restored,
        Action::Trusted => EventKind::Trusted,
        Action::Untrusted => EventKind::Untrusted,
        Action::Unchanged => return None,
    };
    let next =
        if let DoneKind::Published { next, .. } = &done.kind { Some(next.clone()) } else { None };
    Some(Event { next, ..Event::new(kind, &done.name, done.commit, &detail) })
}
