//! What an owner's command did, in words; and the listing of the trash.

use owo_colors::OwoColorize;

use super::table::{Cell, Table};
use super::{Output, Placement, View, markdown};
use crate::base::escape::{self, terminal};
use crate::base::limits::size_in_words;
use crate::base::wording;
use crate::finding::Answer;
use crate::policy::{Commands, Phase};
use crate::work::commands::restore;
use crate::work::steps::{Action, DoneKind, detail};
use crate::work::transaction::Outcome;

pub fn outcome(outcome: &Outcome) -> Output {
    let mut output =
        Output { shown: outcome.shown.findings, ..Output::of_report(outcome, &outcome.findings) };

    for (index, done) in outcome.done.iter().enumerate() {
        let detail = detail::detail(done);
        let is_new = index >= outcome.shown.done;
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
            if is_new {
                output.commentary += &line;
            }
        } else if is_new {
            output.text += &line;
        }

        if let DoneKind::Trusted(commands) = &done.kind {
            output.text += &listed(commands);
            output.markdown += &markdown::verbatim(&listed(commands));
            output.fields["commands"] = serde_json::json!(commands);
        }
    }

    output.has_spoken = outcome.shown.done > 0;
    match outcome.trash_bytes {
        Some(0) => output.text += "the trash holds nothing\n",
        Some(bytes) => output.text += &format!("the trash holds {}\n", size_and_way_out(bytes)),
        None => {}
    }
    output
}

fn size_and_way_out(bytes: u64) -> String {
    format!("{}; `{}` empties it", size_in_words(bytes), crate::task::store::trash::empty_command())
}

/// Each command whole, with all that could hide a part of it made visible.
fn listed(commands: &Commands) -> String {
    let mut entries = Vec::from_iter(commands.entries());
    // The commands come first, in the order in which they run.
    entries.sort_by_key(|(key, _)| {
        Phase::ALL.iter().position(|phase| phase.key() == key).unwrap_or(usize::MAX)
    });
    entries.iter().map(|(key, value)| format!("  {key:<9} {}\n", terminal(value))).collect()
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
        Action::Reviewed => ("reviewed", "would review"),
        Action::Reverted => ("reverted", "would revert"),
        Action::Returned => ("returned", "would return"),
        Action::Trusted => ("trusted", "would trust"),
        Action::Untrusted => ("untrusted", "would untrust"),
        Action::Unchanged => ("unchanged", "unchanged"),
    };
    if dry_run { conditional } else { past }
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
        format!("{}{items}, {}\n", table.text(view.width), size_and_way_out(listing.trash_bytes));
    Output { text, markdown: table.markdown(), ..output }
}
