//! The message of the commit that a landing makes.

use std::collections::HashSet;

use super::rebase;
use crate::base::{escape, wording};
use crate::finding::Result;
use crate::git::{Branch, CommitMessage, Oid, Person, Repo};
use crate::task::store::{Assignment, Landing};
use crate::work::worktree::Worktree;

pub fn for_merge(worktree: &Worktree, target: &Branch) -> CommitMessage {
    let name = worktree.head.branch.as_ref().map_or(worktree.name.clone(), Branch::to_string);
    paragraphs([format!("Merge branch '{name}' into {target}"), task_of(worktree)]).into()
}

/// From the commits that have yet to land. The author of the first is its author, and each other
/// author is named in a trailer. `given` is the user's own text, which replaces their messages.
pub fn for_squash(
    repo: &Repo,
    worktree: &Worktree,
    commits: &[Oid],
    given: Option<&str>,
) -> Result<CommitMessage> {
    let mut texts = Vec::new();
    let mut authors = Vec::new();
    for commit in rebase::parents_first(repo, commits)? {
        // The merges that brought the target in say nothing of the work.
        if repo.commit(commit)?.parents.len() < 2 {
            let CommitMessage { text, author } = repo.message(commit)?;
            texts.push(text);
            authors.extend(author.filter(|author| !authors.contains(author)));
        }
    }
    texts.retain(|text| !text.trim().is_empty());
    if texts.is_empty() {
        texts.push(format!("Squash {}", worktree.name));
    }

    let mut task = task_of(worktree);
    // A commit that an earlier squash made has the task already.
    if given.is_some() || texts.iter().any(|text| text.contains(&task)) {
        task.clear();
    }
    let texts = given.map_or(texts, |given| vec![given.to_owned()]);
    let text = squash(&texts, &task, authors.get(1..).unwrap_or_default());
    Ok(CommitMessage { text, author: authors.into_iter().next() })
}

pub fn for_revert(worktree: &Worktree, landing: &Landing, reason: Option<&str>) -> CommitMessage {
    let range = format!("This reverts {}..{}.", landing.from.short(), landing.to.short());
    let reason = reason.map(|reason| quoted("Reason", reason)).unwrap_or_default();
    paragraphs([format!("Revert \"{}\"", worktree.name), range, reason, task_of(worktree)]).into()
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn task_of(worktree: &Worktree) -> String {
    let title = worktree.assignment.as_ref().and_then(Assignment::title);
    title.map(|title| quoted("Task", title)).unwrap_or_default()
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
fn squash(messages: &[String], task: &str, co_authors: &[Person]) -> String {
    let mut texts = Vec::new();
    let mut trailers = Vec::new();
    for message in messages {
        let (text, its_trailers) = split_trailers(message.trim());
        texts.push(if texts.is_empty() { text.to_owned() } else { format!("* {text}") });
        trailers.extend(its_trailers.into_iter().map(String::from));
    }
    trailers.extend(co_authors.iter().map(|person| format!("Co-authored-by: {person}")));

    let mut seen = HashSet::new();
    trailers.retain(|trailer| seen.insert(trailer.to_lowercase()));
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
        assert_eq!(squash(&[format!("{message}\n")], "", &[]), message);
    }

    #[test]
    fn the_trailers_of_all_come_last_and_once() {
        let messages = [
            "feat: a\n\nWhy a.\n\nRefs: 1\nAcked-by: X",
            "fix: b",
            "fix: c\n\nWhy c.\n\nAcked-by: X",
        ];
        assert_eq!(
            squash(&messages.map(String::from), "", &[]),
            "feat: a\n\nWhy a.\n\n* fix: b\n\n* fix: c\n\nWhy c.\n\nRefs: 1\nAcked-by: X"
        );
    }
}
