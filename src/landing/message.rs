//! The message of the commit that a landing makes.

use super::rebase;
use crate::base::{escape, wording};
use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};
use crate::store::Landing;
use crate::worktree::Worktree;

/// Past this many commits, a squash only counts the older ones.
const MOST_QUOTED: usize = 100;

pub fn for_merge(worktree: &Worktree, target: &Branch) -> String {
    let name = worktree.head.branch.as_ref().map_or(worktree.name.clone(), Branch::to_string);
    paragraphs([format!("Merge branch '{name}' into {target}"), task_of(worktree)])
}

/// From the messages of the commits that have yet to land.
pub fn for_squash(repo: &Repo, worktree: &Worktree, commits: &[Oid]) -> Result<String> {
    // The merges that brought the target in say nothing of the work.
    let mut messages = Vec::new();
    for &commit in &rebase::parents_first(repo, commits)? {
        if repo.commit(commit)?.parents.len() < 2 {
            messages.push(repo.message(commit)?);
        }
    }
    messages.retain(|message| !message.trim().is_empty());
    if messages.is_empty() {
        messages.push(format!("Squash {}", worktree.name));
    }

    // A commit that an earlier squash made has the task already.
    let task = task_of(worktree);
    let is_told = messages.iter().any(|message| message.contains(&task));
    Ok(squash(&messages, if is_told { "" } else { &task }))
}

pub fn for_revert(worktree: &Worktree, landing: &Landing, reason: Option<&str>) -> String {
    let range = format!("This reverts {}..{}.", landing.from.short(), landing.to.short());
    let reason = reason.map(|reason| quoted("Reason", reason)).unwrap_or_default();
    paragraphs([format!("Revert \"{}\"", worktree.name), range, reason, task_of(worktree)])
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn task_of(worktree: &Worktree) -> String {
    let task = worktree.assignment.as_ref().and_then(|assignment| assignment.task.as_deref());
    task.map(|task| quoted("Task", task)).unwrap_or_default()
}

/// Someone else's text, so that no line of it is a trailer, a comment or the start of a patch.
fn quoted(label: &str, text: &str) -> String {
    const MOST_LINES: usize = 40;
    const WIDTH: usize = 96;

    let mut lines = Vec::new();
    for line in text.trim().lines() {
        let mut filled = String::from(">");
        for word in
            line.split_whitespace().map(|word| escape::terminal(wording::shorten(word, 2 * WIDTH)))
        {
            if filled.len() > 1 && filled.len() + word.len() >= WIDTH {
                lines.push(std::mem::replace(&mut filled, ">".into()));
            }
            filled += &format!(" {word}");
        }
        lines.push(filled);
    }
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., ["> …".into()]);
    }
    format!("{label}:\n{}", lines.join("\n"))
}

/// The first message, then each later one as a list item, then the task, then the trailers of them all.
fn squash(messages: &[String], task: &str) -> String {
    let mut texts = Vec::new();
    let mut trailers: Vec<&str> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let (text, own) = split_trailers(message.trim());
        for trailer in own {
            if !trailers.contains(&trailer) {
                trailers.push(trailer);
            }
        }

        match index {
            0 => texts.push(text.to_owned()),
            1..MOST_QUOTED => texts.push(format!("* {text}")),
            MOST_QUOTED => texts.push(format!("* and {} more", messages.len() - index)),
            _ => {}
        }
    }

    paragraphs(texts.into_iter().chain([task.to_owned(), trailers.join("\n")]))
}

/// git reads trailers only from the last paragraph, so they have to move there.
fn split_trailers(message: &str) -> (&str, Vec<&str>) {
    let is_trailer = |line: &str| {
        let key = line.split_once(": ").map_or("", |(key, _)| key);
        key == "BREAKING CHANGE"
            || !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    match message.rsplit_once("\n\n") {
        Some((text, last)) if last.lines().all(is_trailer) => {
            (text.trim_end(), last.lines().collect())
        }
        _ => (message, Vec::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_message_stays_as_it_is() {
        let message = "fix: the thing\n\nWhy it was needed.\n\nCloses: #12";
        assert_eq!(squash(&[format!("{message}\n")], ""), message);
    }

    #[test]
    fn the_trailers_of_all_come_last_and_once() {
        let messages = [
            "feat: a\n\nWhy a.\n\nRefs: 1\nAcked-by: X",
            "fix: b",
            "fix: c\n\nWhy c.\n\nAcked-by: X",
        ];
        assert_eq!(
            squash(&messages.map(String::from), ""),
            "feat: a\n\nWhy a.\n\n* fix: b\n\n* fix: c\n\nWhy c.\n\nRefs: 1\nAcked-by: X"
        );
    }
}
