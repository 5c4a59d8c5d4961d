//! The message of the commit that a landing makes.

use super::rebase;
use crate::finding::Result;
use crate::git::{Branch, Repo};
use crate::worktree::{Work, Worktree};

/// Past this many commits, a squash only counts the older ones.
const MOST_QUOTED: usize = 100;

pub fn for_merge(worktree: &Worktree, target: &Branch) -> String {
    let name = worktree.head.branch.as_ref().map_or(worktree.name.clone(), Branch::to_string);
    format!("Merge branch '{name}' into {target}")
}

/// From the messages of the commits that have yet to land.
pub fn for_squash(repo: &Repo, worktree: &Worktree, work: &Work) -> Result<String> {
    // The merges that brought the target in say nothing of the work.
    let mut messages = Vec::new();
    for &commit in &rebase::parents_first(repo, &work.commits)? {
        if repo.commit(commit)?.parents.len() < 2 {
            messages.push(repo.message(commit)?);
        }
    }
    messages.retain(|message| !message.trim().is_empty());
    Ok(if messages.is_empty() { format!("Squash {}", worktree.name) } else { squash(&messages) })
}

/// The first message, then each later one as a list item, then the trailers of them all.
fn squash(messages: &[String]) -> String {
    let mut paragraphs = Vec::new();
    let mut trailers: Vec<&str> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let (text, own) = split_trailers(message.trim());
        for trailer in own {
            if !trailers.contains(&trailer) {
                trailers.push(trailer);
            }
        }

        match index {
            0 => paragraphs.push(text.to_owned()),
            1..MOST_QUOTED => paragraphs.push(format!("* {text}")),
            MOST_QUOTED => paragraphs.push(format!("* and {} more", messages.len() - index)),
            _ => {}
        }
    }

    paragraphs.push(trailers.join("\n"));
    paragraphs.join("\n\n").trim_end().to_owned()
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
        assert_eq!(squash(&[format!("{message}\n")]), message);
    }

    #[test]
    fn the_trailers_of_all_come_last_and_once() {
        let messages = [
            "feat: a\n\nWhy a.\n\nRefs: 1\nAcked-by: X",
            "fix: b",
            "fix: c\n\nWhy c.\n\nAcked-by: X",
        ];
        assert_eq!(
            squash(&messages.map(String::from)),
            "feat: a\n\nWhy a.\n\n* fix: b\n\n* fix: c\n\nWhy c.\n\nRefs: 1\nAcked-by: X"
        );
    }
}
