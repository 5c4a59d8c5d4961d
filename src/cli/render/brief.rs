//! The brief: the whole task, why the work has come back, and in a few words all the rest.

use super::Output;
use crate::base::capability::{Capabilities, Capability};
use crate::base::escape::{for_model, quotation};
use crate::base::wording;
use crate::work::commands::brief::{Brief, Rejected};
use crate::work::commands::news::Decision;
use crate::work::worktree::returns::{Return, ReturnKind};

/// For all but the task, its scope, and why it has come back.
const MOST_WORDS: usize = 400;

/// What the decisions leave of those for the opening, the way to the records, and the rejected ideas.
const RESERVED_WORDS: usize = 70;

/// What a worker may lack, each with what to do instead.
const INSTEAD: &[(&[Capability], &str)] = &[
    (
        &[Capability::Reset, Capability::Switch, Capability::Merge, Capability::Align],
        "for newer commits or a wrong base, `git msd report stuck WHY`",
    ),
    (&[Capability::Rewrite], "add a commit"),
    (
        &[Capability::Stash, Capability::Discard],
        "`git msd shelve`, and `git msd shelve --back`; `git checkout REV -- PATH` takes back a file that has no edits",
    ),
    (&[Capability::SkipHooks], "fix what the hook reports"),
];

const OWNERS_DAY: &[&str] = &[
    "`git msd dispatch NAME --task TEXT --only GLOB` makes a worktree for one worker, and prints its path. Keep the planning to yourself.",
    "`git msd queue --agent CMD` starts the agents, lands their work, and sends back what fails. Or do each step yourself:",
    "`git msd run NAME -- AGENT` starts its agent; give that the text of `git -C PATH msd brief`.",
    "`git msd status` shows who is running, stuck, done, failed or in conflict, why, and what to run. `git msd log` shows what happened.",
    "`git msd sync NAME` brings the target in; `--hand-over` leaves a conflict to the worker.",
    "Read `git msd diff NAME`, then `git msd review NAME --approve`, or `--changes TEXT`.",
    "`git msd land --ready --reap` verifies and merges, or `git msd publish NAME` pushes for a pull request. `git msd revert NAME` backs a landing out.",
    "After a failed gate, a conflict, a review or a revert, start the agent again: its brief says why.",
    "Do not merge, reset or remove a worker's worktree with plain git. Ask the user before `git msd trust` or `--accept`.",
];

pub fn brief(brief: &Brief) -> Output {
    let mut output = Output { text: text(brief), ..Output::of_report(brief, &[]) };
    output.fields["text"] = output.text.clone().into();
    output
}

pub fn text(brief: &Brief) -> String {
    let (opening, mut lines) = if brief.capabilities.has(Capability::Worktree) {
        let opening =
            format!("This repository uses git msd. You are its owner here, as {}.", brief.role);
        (opening, for_owner(brief))
    } else {
        (
            format!(
                "This repository uses git msd. You are a worker: {}.",
                brief.role.with_article()
            ),
            for_worker(brief),
        )
    };

    lines.extend(brief.verify.iter().map(|verify| {
        format!("Work must pass: {}", at_most(&verify.trim().replace('\n', " ; "), 30))
    }));
    lines.extend(brief.closest_rejected.iter().map(|Rejected { id, title }| {
        format!(
            "Your task is close to the rejected idea {}: {}. Read that record first.",
            at_most(id, 3),
            at_most(title, 16)
        )
    }));
    if !brief.decisions.is_empty() {
        lines.push(
            "These decisions bear on your task; `git msd records show ID` has each in full:".into(),
        );
        let room = MOST_WORDS.saturating_sub(words(&lines.join(" ")) + RESERVED_WORDS);
        let all = brief.decisions.iter().flat_map(decision).scan(0, |used, line| {
            *used += words(&line);
            (*used <= room).then_some(line)
        });
        lines.extend(all);
    }
    if brief.has_records {
        lines.push("Before you change a file, `git msd records --for PATH` lists the decisions and rules that govern it.".into());
    }
    let room = MOST_WORDS.saturating_sub(words(&opening) + words(&lines.join(" ")));
    lines.extend(rejected_ideas(&brief.rejected, room));

    let rest = lines.iter().map(|line| for_model(line));
    [for_model(&opening)]
        .into_iter()
        .chain(the_task(brief))
        .chain(rest)
        .map(|part| part + "\n")
        .collect()
}

fn the_task(brief: &Brief) -> Vec<String> {
    let mut parts = Vec::new();
    match brief.task.as_deref().map(str::trim) {
        Some(task) if task.contains('\n') => {
            parts.push(format!("Your task:\n{}", quotation(task.lines())))
        }
        Some(task) => parts.push(format!("Your task: {}", for_model(task))),
        None => {}
    }
    if !brief.only.is_empty() {
        parts.push(for_model(&format!(
            "Change only: {}. Any other path is refused.",
            wording::few(&brief.only, usize::MAX)
        )));
    }

    if !brief.owners_words.is_empty() {
        parts.push(format!(
            "This was said earlier, and still holds:\n{}",
            quotation(brief.owners_words.iter().flat_map(|words| words.lines()))
        ));
    }
    parts.extend(brief.returned.iter().map(why_returned));
    parts.extend(brief.earlier_attempt.iter().map(|how| {
        format!("An earlier agent has worked here, and its commits and edits are still in place. Go on from them. It ended so:\n{}", quotation(how.lines()))
    }));
    let has_failed = brief.returned.iter().any(|cause| cause.kind == ReturnKind::Failure);
    if has_failed && !brief.is_behind {
        parts.push(
            "Your branch has all of the target's commits, so the failure should show here.".into(),
        );
    } else if has_failed {
        parts.push("The target has commits that you lack. If the failure does not show here, say so with `git msd report stuck WHY`.".into());
    }
    parts
}

pub fn why_returned(cause: &Return) -> String {
    let (lead, what_now) = match cause.kind {
        ReturnKind::Review if cause.question.is_some() => {
            ("The owner answers", "Go on with your task")
        }
        ReturnKind::Review => (
            "Your work has come back from a review, which asks for these changes",
            "Make them in new commits",
        ),
        ReturnKind::Task => {
            ("The owner has changed your task. It is now", "Make your work fit it in new commits")
        }
        ReturnKind::Revert => (
            "Your work had landed, and has been reverted. It is all on your branch again. The reason",
            "Mend it in new commits",
        ),
        ReturnKind::Failure => {
            ("Your work has come back, since the gate refused it", "Mend it in new commits")
        }
        ReturnKind::Conflict => (
            "Your work has come back in an unfinished merge",
            "Resolve each marker so that both sides' work holds, `git add` the files, `git commit --no-edit`",
        ),
    };

    let mut text = String::new();
    text.extend(cause.question.iter().map(|question| {
        format!("An earlier agent has stopped, and said:\n{}\n", quotation(question.trim().lines()))
    }));
    let words = if cause.output.is_empty() {
        cause.text.clone()
    } else {
        wording::split_output(&cause.text).0
    };
    text += &format!("{lead}:\n{}\n", quotation(words.trim().lines()));
    if !cause.output.is_empty() {
        text += &format!(
            "The end of the log:\n{}\n",
            quotation(cause.output.iter().map(String::as_str))
        );
    }
    text + what_now + ", and run `git msd report done`."
}

/// A line for the record, and one for each of its rules.
pub fn decision(decision: &Decision) -> Vec<String> {
    let rules = decision
        .rules
        .iter()
        .map(|rule| format!("  - {}", at_most(&super::records::meaning(rule), 30)));
    std::iter::once(format!("- {}: {}", at_most(&decision.id, 3), at_most(&decision.title, 16)))
        .chain(rules)
        .collect()
}

fn for_owner(brief: &Brief) -> Vec<String> {
    let mut lines: Vec<_> = OWNERS_DAY.iter().map(|line| line.to_string()).collect();
    if brief.needs_review {
        lines.push("Here only approved work lands.".into());
    }
    lines
}

fn for_worker(brief: &Brief) -> Vec<String> {
    let mut lines = vec![place(brief)];
    let align = if brief.capabilities.has(Capability::Align) && !brief.is_merging {
        "`git msd align`, then "
    } else {
        ""
    };
    lines.push(format!("Start there with {align}`git msd check`. If that fails, do no work: `git msd report stuck WHY`."));

    lines.push(format!("You may: {}. You may not:", brief.capabilities));
    let mut others = Capabilities::ALL.without(brief.capabilities).without(Capability::Unknown);
    for (group, instead) in INSTEAD {
        let lacking: Capabilities =
            group.iter().copied().filter(|capability| others.has(*capability)).collect();
        others = others.without(lacking);
        if !lacking.is_empty() {
            lines.push(format!("- {lacking}. Instead: {instead}."));
        }
    }
    lines.extend(others.iter().map(|capability| format!("- {}.", capability.verb())));
    if !brief.deny_paths.is_empty() {
        lines.push(format!("- change {}.", at_most(&wording::list(&brief.deny_paths), 20)));
    }

    if brief.is_merging && brief.returned.iter().all(|cause| cause.kind != ReturnKind::Conflict) {
        lines.push(
            "The owner has handed you a merge: resolve it, `git add`, and `git commit --no-edit`."
                .into(),
        );
    }
    lines.push("Do not weaken a test to make it pass, and commit no secret. To ask the owner a question, `git msd report stuck QUESTION`, and stop.".into());
    lines.push(
        "Commit your work, and end with `git msd report done`, which takes a note for the owner."
            .into(),
    );
    lines
}

fn place(brief: &Brief) -> String {
    if !brief.is_in_worktree {
        return "You stand in the primary checkout. Work only in the worktree that you were given, by its full path.".into();
    }
    format!(
        "You work on {}, from base {}, for the target {}.",
        brief.branch.as_ref().map_or("a detached HEAD".into(), ToString::to_string),
        brief.base.map_or("unknown".into(), |base| base.short()),
        brief.target.as_ref().map_or("unknown".into(), ToString::to_string),
    )
}

/// As many as fit into `room` words, with their heading and the count of the rest.
fn rejected_ideas(rejected: &[Rejected], room: usize) -> Vec<String> {
    if rejected.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![
        "Do not build or propose these rejected ideas; `git msd records show ID` says why:"
            .to_owned(),
    ];
    let mut room = room.saturating_sub(words(&lines[0]) + 7);

    for (index, Rejected { id, title }) in rejected.iter().enumerate() {
        let line = format!("- {}: {}", at_most(id, 3), at_most(title, 16));
        let Some(left) = room.checked_sub(words(&line)) else {
            lines.push(format!("- and {} more: `git msd records`", rejected.len() - index));
            break;
        };
        room = left;
        lines.push(line);
    }
    lines
}

fn words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// On one line, and cut to so many words.
fn at_most(text: &str, most: usize) -> String {
    let kept = text.split_whitespace().take(most).collect::<Vec<_>>().join(" ");
    wording::shorten(&kept, most * 40) + if words(text) > most { "…" } else { "" }
}
