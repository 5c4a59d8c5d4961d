//! Changes of the target's that a worker has thrown away in a merge that was handed over.
//!
//! ```text
//! target     base---theirs
//!               \        \
//! worktree       ours-----merge---tip     `tip` has what `ours` had where `theirs` had changed it.
//! ```

use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::tally;
use crate::finding::Result;
use crate::git::{Gitlink, Oid, Repo};
use crate::project_commands;
use crate::work::worktree::{Judgement, Work, Worktree};

/// The submodules that the work takes back to an older commit, or to one that its target has left. `git add -A` does
/// that unasked, wherever a submodule has stayed behind.
pub fn submodules_set_back(repo: &Repo, worktree: &Worktree, work: &Work) -> Result<Vec<RepoPath>> {
    let mut paths = Vec::new();
    let Some(start) = work.start else { return Ok(paths) };
    for change in work.changes(repo)?.iter() {
        let Some(link) = Gitlink::after(change) else { continue };
        let mut clones = worktree.sound().cloned().into_iter().chain(repo.primary());
        let order = Gitlink::before(change)
            .and_then(|old| clones.find_map(|clone| clone.submodule_order(&link, old.commit)));
        if order.map_or_else(|| repo.has_had(start, &link), |order| Ok(order.is_lt()))? {
            paths.push(link.path);
        }
    }
    Ok(paths)
}

/// The paths in which the work, as it is now, still lacks such a change.
pub fn paths(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Result<Vec<RepoPath>> {
    let mut paths = Vec::new();
    let Some(assignment) =
        worktree.assignment.as_ref().filter(|assignment| !assignment.handed_over.is_empty())
    else {
        return Ok(paths);
    };
    let work = judged.work.changes(repo)?;

    for &commit in &judged.work.commits {
        let [ours, theirs] = repo.commit(commit)?.parents[..] else { continue };
        let (true, Some(base)) =
            (assignment.handed_over.contains(&theirs), repo.merge_base(ours, theirs)?)
        else {
            continue;
        };
        let moved = repo.renames_among(&repo.changes(Some(base), ours)?)?;

        for change in repo.changes(Some(base), theirs)?.iter() {
            let path = &change.path;
            let is_generated = judged.policy.commands.regenerator_of(path).is_some()
                || project_commands::is_lock_file(path);
            if is_generated
                || paths.contains(path)
                || work.iter().all(|landing| landing.path != *path)
            {
                continue;
            }
            let now_at =
                moved.iter().find(|rename| rename.from == *path).map_or(path, |rename| &rename.to);
            let [before, after] =
                [ours, judged.work.tip].map(|commit| repo.entry_at(commit, now_at));
            let [base, theirs, ours, tip] =
                [change.old, change.new, before?, after?].map(|entry| entry.map(|entry| entry.id));

            let text = |blob: Option<Oid>| {
                String::from_utf8(repo.blob(blob?, CHANGED_FILE_BYTES).ok()?).ok()
            };
            let is_dropped = match (text(base), text(theirs), text(ours), text(tip)) {
                (base, Some(theirs), Some(ours), Some(tip)) => {
                    let newest =
                        text(repo.entry_at(judged.target_tip, path)?.map(|entry| entry.id));
                    let newest = newest.as_ref().unwrap_or(&theirs);
                    drops_lines(&base.unwrap_or_default(), [&theirs, newest], &ours, &tip)
                }
                // A file that is new on the target may have followed a folder that the work has moved.
                _ => {
                    tip == ours
                        && ours != theirs
                        && !work
                            .iter()
                            .any(|other| theirs.is_some() && other.new.map(|new| new.id) == theirs)
                }
            };
            if is_dropped {
                paths.push(path.clone());
            }
        }
    }
    Ok(paths)
}

fn counts<'t>(items: impl Iterator<Item = &'t str>) -> impl Fn(&str) -> usize {
    let counts = tally::of(items);
    move |item| counts.get(item).copied().unwrap_or(0)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether `tip` has nothing of one of the edits from `base` to `theirs`, and has kept the lines that `ours`
/// had there. A line in conflict that has been rewritten may well hold both sides, so that does not count.
/// Nor does an edit that the target has taken back itself, on its way from `theirs` to `newest`.
fn drops_lines(base: &str, [theirs, newest]: [&str; 2], ours: &str, tip: &str) -> bool {
    let [in_base, in_theirs, in_newest, in_ours, in_tip] =
        [base, theirs, newest, ours, tip].map(|text| counts(lines(text)));
    let [said_in_base, said_in_theirs, said_in_ours, said_in_tip] =
        [base, theirs, ours, tip].map(|text| counts(words(text)));
    let has_kept_ours =
        lines(ours).all(|line| in_ours(line) <= in_base(line) || in_tip(line) >= in_ours(line));

    let [their_patch, our_patch] = [theirs, ours]
        .map(|side| diffy::DiffOptions::new().set_context_len(0).create_patch(base, side));
    let conflicts = |theirs: diffy::HunkRange| {
        let mut ours = our_patch.hunks().iter().map(diffy::Hunk::old_range);
        ours.any(|ours| ours.start() <= theirs.end() && theirs.start() <= ours.end())
    };
    their_patch.hunks().iter().filter(|hunk| has_kept_ours || !conflicts(hunk.old_range())).any(
        |hunk| {
            let (mut removed, mut added) = (Vec::new(), Vec::new());
            for line in hunk.lines() {
                match line {
                    diffy::Line::Delete(text) => removed.extend(lines(text)),
                    diffy::Line::Insert(text) => added.extend(lines(text)),
                    diffy::Line::Context(_) => {}
                }
            }
            let mut new_words: Vec<_> = added.iter().flat_map(|line| words(line)).collect();
            new_words.retain(|word| said_in_theirs(word) > said_in_base(word));

            let lacks_added = added.iter().all(|line| in_tip(line) <= in_ours(line))
                && new_words.iter().all(|word| said_in_tip(word) <= said_in_ours(word));
            let keeps_removed = removed.iter().all(|line| in_tip(line) >= in_ours(line));
            let would_show = added
                .iter()
                .any(|line| in_tip(line) < in_theirs(line).min(in_newest(line)))
                || removed.iter().any(|line| in_tip(line) > in_theirs(line).max(in_newest(line)));
            lacks_added && keeps_removed && would_show
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keeping_ones_own_side_drops_the_targets() {
        let (base, theirs, ours) = ("top\nend\n", "top\nSection a\nend\n", "top\nSection b\nend\n");
        for (tip, is_dropped) in [
            (ours, true),
            ("top\nSection b\nend\nmore\n", true),
            ("top\nSection a\nSection b\nend\n", false),
            ("top\nSections a and b\nend\n", false),
            ("top\nPart a\nSection b\nend\n", false),
            (theirs, false),
        ] {
            assert_eq!(drops_lines(base, [theirs; 2], ours, tip), is_dropped, "{tip}");
        }
    }

    #[test]
    fn an_edit_that_the_target_has_taken_back_is_not_dropped() {
        let (base, theirs, ours) = ("top\na\n", "top\n", "top\na\nmine\n");
        assert!(drops_lines(base, [theirs, "top\nother\n"], ours, ours));
        assert!(!drops_lines(base, [theirs, "top\nother\na\n"], ours, ours));

        let (replaced, ours) = ("top\nb\n", "top\na\nb\nmine\n");
        assert!(!drops_lines(base, [replaced, "top\nb\na\n"], ours, ours));
    }

    #[test]
    fn how_the_conflict_was_resolved_excuses_no_change_elsewhere() {
        let file = |timeout, sign| format!("timeout = {timeout}\n-\n-\n-\nif a {sign} b\n");
        let (base, theirs, ours) = (file(10, ">"), file(30, ">="), file(60, ">"));
        for (tip, is_dropped) in
            [(file(30, ">"), true), (file(90, ">"), true), (file(90, ">="), false)]
        {
            assert_eq!(drops_lines(&base, [&theirs; 2], &ours, &tip), is_dropped, "{tip}");
        }
    }

    #[test]
    fn undoing_an_edit_or_a_deletion_that_did_not_conflict_drops_it() {
        let (base, ours) = ("x = 1\nold\n-\n", "x = 1\nold\n-\nmine\n");
        for theirs in ["x = 2\nold\n-\n", "x = 1\n-\n"] {
            assert!(drops_lines(base, [theirs; 2], ours, ours), "{theirs}");
            assert!(!drops_lines(base, [theirs; 2], ours, &format!("{theirs}mine\n")), "{theirs}");
        }
    }
}
