//! What an agent's model reads: its brief, a denial, and the reason why it may not stop yet.

use super::{Output, human};
use crate::base::capability::{Capabilities, Capability};
use crate::base::escape::terminal;
use crate::base::wording;
use crate::commands::brief::{Brief, Rejected};
use crate::finding::Finding;
use crate::hosts::{Agent, Dialect, answer};

const MOST_WORDS: usize = 400;

/// What a worker may lack, each with what to do instead.
const INSTEAD: &[(&[Capability], &str)] = &[
    (
        &[Capability::Reset, Capability::Switch, Capability::Merge, Capability::Align],
        "for newer commits or a wrong base, `git msd report stuck WHY`",
    ),
    (&[Capability::Rewrite], "add a commit"),
    (&[Capability::Stash, Capability::Discard], "`git msd shelve`, and `git msd shelve --back`"),
    (&[Capability::SkipHooks], "fix what the hook reports"),
];

fn plain(findings: &[Finding]) -> String {
    anstream::adapter::strip_str(&human::findings(findings)).to_string()
}

fn for_the_host(answer: serde_json::Value) -> Output {
    Output { text: format!("{answer}\n"), ..Output::default() }
}

pub fn denial(dialect: Dialect, findings: Vec<Finding>) -> Output {
    let answer = answer::denial(dialect, plain(&findings).trim_end());
    Output { findings, ..answer.map(for_the_host).unwrap_or_default() }
}

pub fn context(agent: &Agent, brief: &Brief) -> Output {
    for_the_host(answer::context(agent.dialect, agent.event.as_deref(), &text(brief)))
}

pub fn back_to_work(agent: &Agent, findings: &[Finding]) -> Output {
    let reason = format!(
        "This work cannot land yet. Mend it and run `git msd report done`, or run `git msd report stuck WHY`.\n{}",
        plain(findings)
    );
    for_the_host(answer::back_to_work(agent.dialect, &reason))
}

pub fn brief(brief: &Brief) -> Output {
    let mut output = Output { text: text(brief), ..Output::of_report(brief, &[]) };
    output.fields["text"] = output.text.clone().into();
    output
}

fn text(brief: &Brief) -> String {
    let mut lines = if brief.capabilities.has(Capability::Worktree) {
        for_owner(brief)
    } else {
        for_worker(brief)
    };
    lines.extend(
        brief.verify.iter().map(|verify| format!("Work must pass: {}", at_most(verify, 30))),
    );

    if brief.has_records {
        lines.push("Before you change a file, `git msd records --for PATH` lists the decisions and rules that govern it.".into());
    }

    // The ideas get the room that is left, less that of the last line.
    let mut room = MOST_WORDS.saturating_sub(words(&lines.join(" ")) + 20);
    let fits = |line: &String| room.checked_sub(words(line)).map(|left| room = left).is_some();
    let idea =
        |Rejected { id, title }: &Rejected| format!("- {}: {}", at_most(id, 3), at_most(title, 16));
    let ideas: Vec<_> = brief.rejected.iter().map(idea).take_while(fits).collect();

    let more = brief.rejected.len() - ideas.len();
    if !brief.rejected.is_empty() {
        lines.push(
            "Do not propose these rejected ideas; `git msd records show ID` says why:".into(),
        );
    }
    lines.extend(ideas);
    lines.extend((more > 0).then(|| format!("- and {more} more: `git msd records`")));
    lines.iter().map(|line| terminal(line) + "\n").collect()
}

fn for_owner(brief: &Brief) -> Vec<String> {
    let lines = [
        &format!("This repository uses git msd. You are its owner here, as {}.", brief.role),
        "`git msd dispatch NAME --task TEXT` makes a worktree for one worker, and prints its path. Keep the planning to yourself.",
        "`git msd status` shows who is stuck, done or in conflict, and what to run.",
        "`git msd sync NAME` brings the target in; `--hand-over` leaves a conflict to the worker.",
        "Read `git msd diff NAME`, then `git msd land --ready --reap`, or `git msd publish NAME` for a pull request.",
        "Do not merge, reset or remove a worker's worktree with plain git. Ask the user before `git msd trust` or `--accept`.",
    ];
    lines.map(String::from).into()
}

fn for_worker(brief: &Brief) -> Vec<String> {
    let mut lines = vec![format!(
        "This repository uses git msd. You are a worker: {}.",
        brief.role.with_article()
    )];
    lines.extend(brief.task.iter().map(|task| format!("Your task: {}", at_most(task, 90))));
    lines.push(match (&brief.branch, brief.base, &brief.target) {
        _ if !brief.is_in_worktree => {
            "You stand in the primary checkout. Work only in the worktree that you were given, by its full path.".into()
        }
        (branch, base, target) => format!(
            "You work on {}, from base {}, for the target {}.",
            branch.as_ref().map_or("a detached HEAD".into(), ToString::to_string),
            base.map_or("unknown".into(), |base| base.short()),
            target.as_ref().map_or("unknown".into(), ToString::to_string),
        ),
    });

    let align =
        if brief.capabilities.has(Capability::Align) { "`git msd align`, then " } else { "" };
    lines.push(format!("Start there with {align}`git msd check`. If that fails, do no work: `git msd report stuck WHY`."));
    lines.push(format!("You may: {}. You may not:", brief.capabilities));

    let mut others = Capabilities::ALL.without(brief.capabilities).without(Capability::Unknown);
    for (group, instead) in INSTEAD {
        let lacking: Capabilities = group.iter().copied().filter(|own| others.has(*own)).collect();
        others = others.without(lacking);
        lines.extend((!lacking.is_empty()).then(|| format!("- {lacking}. Instead: {instead}.")));
    }
    lines.extend(others.iter().map(|own| format!("- {}.", own.verb())));
    if !brief.deny_paths.is_empty() {
        lines.push(format!("- change {}.", at_most(&wording::list(&brief.deny_paths), 20)));
    }

    if brief.is_merging {
        lines.push(
            "The owner has handed you a merge: resolve it, `git add`, and `git commit --no-edit`."
                .into(),
        );
    }
    lines.push("Commit your work, and end with `git msd report done`.".into());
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
