//! The git commands that someone else is running in a checkout.
//!
//! git reads the index before it locks it. So a `git pull` that overlaps a move of ours writes back
//! an index that lacks the move, and the next commit would undo it. No lock file shows that danger.

use crate::base::processes::{self, Process};
use crate::git::Checkout;

/// The commands that read HEAD and the index, and later write them.
const WRITERS: &[&str] = &[
    "add",
    "am",
    "checkout",
    "cherry-pick",
    "commit",
    "merge",
    "mv",
    "pull",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
    "switch",
];

/// Whether any git stands in one of the checkouts.
pub fn any_runs_in(checkouts: &[Checkout]) -> bool {
    !gits(|git| checkouts.iter().any(|checkout| git.folder.starts_with(&checkout.root))).is_empty()
}

/// Waits a little for the gits that may change the checkout. Returns the command of one that goes on.
pub fn wait_for_writers(checkout: &Checkout) -> Option<String> {
    // git moves to the top of its checkout as it starts.
    let writers = || gits(|git| git.folder == checkout.root && writer(&git.arguments()).is_some());
    if processes::wait_for_none(processes::GRACE, writers) {
        return None;
    }
    writers().iter().find_map(|git| writer(&git.arguments())).map(|name| format!("git {name}"))
}

/// Those that have started this process are left out, since they wait for it.
fn gits(is_wanted: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut gits = processes::all();
    gits.retain(|process| process.is_git() && is_wanted(process));
    if !gits.is_empty() {
        let ancestors = processes::ancestors();
        gits.retain(|git| !ancestors.contains(&git.id));
    }
    gits
}

fn writer(arguments: &[String]) -> Option<&'static str> {
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        if matches!(word, "-C" | "-c" | "--git-dir" | "--work-tree") {
            words.next();
        } else if !word.starts_with('-') {
            return WRITERS.iter().copied().find(|name| *name == word);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_subcommand_counts() {
        for (line, expected) in [
            ("pull --rebase", Some("pull")),
            ("-C merge -c a=b --no-pager commit", Some("commit")),
            ("log merge", None),
            ("--version", None),
        ] {
            let arguments: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(writer(&arguments), expected, "{line}");
        }
    }
}
