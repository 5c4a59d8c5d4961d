//! Conflict markers that git msd left in a worktree, and that have been committed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::base::limits::{CHANGED_FILE_BYTES, OBJECT_BYTES};
use crate::base::repo_path::RepoPath;
use crate::finding::{Result, Source};
use crate::git::{EntryKind, Oid, Repo, TreeEntry};
use crate::task::store::Shelf;
use crate::work::worktree::{Work, Worktree};

/// The first marker in each file. Only the paths that had a conflict are searched for any marker, since
/// a test's data may hold some. In the others, it takes the label that git msd gave the other side.
pub fn committed(repo: &Repo, worktree: &Worktree, work: &Work) -> Result<Vec<Source>> {
    let mut paths = Vec::new();
    let mut labels = Vec::new();
    if let Some(assignment) = &worktree.assignment {
        paths.extend(assignment.conflicted.iter().cloned());
        labels.extend(assignment.handed_over.iter().map(Oid::to_string));
    }
    if let Some(checkout) = &worktree.checkout {
        paths.extend(Shelf::read(repo, &checkout.git_dir).unwrap_or_default().conflicted);
    }
    if paths.is_empty() && labels.is_empty() {
        return Ok(Vec::new());
    }

    // A file that had a conflict may have been moved since.
    let changes = work.changes(repo)?;
    let mut to_check_out = paths.clone();
    if changes.iter().any(|change| change.new.is_none() && paths.contains(&change.path)) {
        to_check_out.extend(
            changes.iter().filter(|change| change.old.is_none()).map(|change| change.path.clone()),
        );
    }

    // A filter such as Git LFS stores a pointer, and the markers are only in what that stands for.
    let checkout = worktree.sound().cloned().or_else(|| repo.primary());
    let checked_out = repo.check_out_afresh(checkout.as_ref(), work.tip, &to_check_out)?;

    let mut found = Vec::new();
    for change in changes.iter() {
        let has_had_conflict = paths.contains(&change.path);
        let is_left = |line: &str| {
            is_marker(line, &change.path)
                && (has_had_conflict || labels.iter().any(|label| line.contains(label)))
        };

        let old = text_of(repo, change.old);
        let texts = [text_of(repo, change.new), text_on_disk(&checked_out.file(&change.path))];
        let line = texts.iter().find_map(|new| first_new_line(&old, new, is_left));
        found.extend(line.map(|line| Source::new(&change.path, line)));
    }
    Ok(found)
}

/// The number of the first line that `fits`, and that `old` does not have as often.
fn first_new_line(old: &str, new: &str, fits: impl Fn(&str) -> bool) -> Option<usize> {
    let mut known: Vec<_> = old.lines().filter(|line| fits(line)).collect();
    for (number, line) in (1..).zip(new.lines()).filter(|(_, line)| fits(line)) {
        let Some(at) = known.iter().position(|known| *known == line) else { return Some(number) };
        known.swap_remove(at);
    }
    None
}

/// The start of a file is enough, since a conflict between two pointers is a few lines long.
fn text_on_disk(file: &Path) -> String {
    let mut bytes = Vec::new();
    if !file.is_symlink() {
        let _ =
            File::open(file).and_then(|file| file.take(CHANGED_FILE_BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// git writes no markers into what is no text file, or too large to be read as one.
fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> String {
    let file = entry.filter(|entry| matches!(entry.kind, EntryKind::File | EntryKind::Executable));
    let bytes = file.and_then(|file| repo.blob(file.id, OBJECT_BYTES).ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn is_marker(line: &str, path: &RepoPath) -> bool {
    let opens_with = |sign: char| {
        let rest = line.trim_start_matches(sign);
        line.len() - rest.len() >= 7 && rest.starts_with(' ')
    };
    // In prose, the middle marker is also how a heading is underlined.
    let is_prose =
        path.has_extension(&["md", "markdown", "rst", "txt", "adoc"]) || !path.name().contains('.');
    ['<', '>', '|'].into_iter().any(opens_with) || line == "=======" && !is_prose
}
