//! What an owner's command did, in words; and the listing of the trash.

use owo_colors::OwoColorize;

use super::table::{Cell, Table};
use super::{Output, Placement, View, markdown};
use crate::base::escape::{shell, terminal};
use crate::base::limits::size_in_words;
use crate::base::{escape, wording};
use crate::commands::restore;
use crate::finding::Answer;
use crate::git::Oid;
use crate::policy::Commands;
use crate::steps::{Action, Done, DoneKind, Fix, Kept, Method, Synced};
use crate::transaction::Outcome;
use crate::worktree::problems;

pub fn outcome(outcome: &Outcome) -> Output {
    let mut output = Output::of_report(outcome, &outcome.findings);

    for (index, done) in outcome.done.iter().enumerate() {
        let detail = detail(done);
        let action = done.kind.action();
        let verb = verb(action, outcome.dry_run);
        let line =
            format!("{} {}\n", verb.green().bold(), terminal(format!("{}: {detail}", done.name)));
        output.markdown += &format!(
            "- **{verb}** {}: {}\n",
            escape::markdown(&done.name),
            escape::markdown(&detail)
        );
        output.fields["done"][index]["detail"] = detail.into();

        // Where the result is a place, stdout has the path alone.
        if matches!(
            done.kind,
            DoneKind::Dispatched { .. } | DoneKind::Reopened | DoneKind::Restored { .. }
        ) {
            output.fields["path"] = output.fields["done"][index]["path"].clone();
            output.path = done.path.clone();
            output.markdown.extend(
                done.path.iter().map(|path| format!("  - {}\n", escape::markdown(path.display()))),
            );
            output.commentary += &line;
        } else {
            output.text += &line;
        }

        if let DoneKind::Trusted(commands) = &done.kind {
            output.text += &listed(commands);
            output.markdown += &markdown::verbatim(&listed(commands));
            output.fields["commands"] = serde_json::json!(commands);
        }
    }

    match outcome.trash_bytes {
        Some(0) => output.text += "the trash holds nothing\n",
        Some(bytes) => output.text += &format!("the trash holds {}\n", size_in_words(bytes)),
        None => {}
    }
    output
}

/// Each command whole, with all that could hide a part of it made visible.
fn listed(commands: &Commands) -> String {
    let timeout = commands.timeout.map(|timeout| ("timeout", timeout.to_string()));
    let lines = commands.all().map(|(phase, line)| (phase.key(), terminal(line)));
    lines.chain(timeout).map(|(key, line)| format!("  {key:<9} {line}\n")).collect()
}

/// For `doctor`, damage is the answer, and no reason why it has none.
pub fn diagnosis(report: &Outcome) -> Output {
    let mut output = outcome(report);
    if output.findings.is_empty() {
        output.text += "no problems found\n";
    }

    let answer = Answer::of(&output.findings).min(Answer::No);
    Output { placement: Placement::Stdout, answer: Some(answer), ..output }
}

fn verb(action: Action, dry_run: bool) -> &'static str {
    let (past, conditional) = match action {
        Action::Dispatched => ("dispatched", "would dispatch"),
        Action::Adopted => ("adopted", "would adopt"),
        Action::Repaired => ("repaired", "would repair"),
        Action::Landed => ("landed", "would land"),
        Action::Reaped => ("removed", "would remove"),
        Action::Abandoned => ("abandoned", "would abandon"),
        Action::Restored => ("restored", "would restore"),
        Action::Expired => ("expired", "would expire"),
        Action::Fixed => ("fixed", "would fix"),
        Action::Synced => ("synced", "would sync"),
        Action::HandedOver => ("handed over", "would hand over"),
        Action::Published => ("published", "would publish"),
        Action::Trusted => ("trusted", "would trust"),
        Action::Untrusted => ("untrusted", "would untrust"),
        Action::Unchanged => ("unchanged", "unchanged"),
    };
    if dry_run { conditional } else { past }
}

/// The rest of a sentence that starts with the action and the name.
fn detail(done: &Done) -> String {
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
    if !kept.files.is_empty() {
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
    format!("the trash keeps {}; `{}` brings it back", parts.join("; "), restore_command(done))
}

fn restore_command(done: &Done) -> String {
    format!("git msd restore {}", shell(&done.name))
}

pub fn trash(listing: &restore::Listing, view: &View) -> Output {
    let output = Output::of_report(listing, &listing.findings);
    if listing.trash.is_empty() {
        return Output { text: "the trash is empty\n".into(), ..output };
    }

    let rows = listing.trash.iter().map(|entry| {
        vec![
            Cell::plain(&entry.name),
            Cell::plain(&entry.id),
            Cell::plain(entry.cause),
            Cell::plain(view.age(entry.time)),
            Cell::plain(entry.files),
            Cell::plain(size_in_words(entry.bytes)),
        ]
    });
    let table = Table::new(["NAME", "ID", "WHY", "AGE", "FILES", "SIZE"], rows);
    let items = wording::count(listing.trash.len(), "item");
    let text =
        format!("{}{items}, {}\n", table.text(view.width), size_in_words(listing.trash_bytes));
    Output { text, markdown: table.markdown(), ..output }
}
