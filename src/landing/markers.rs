//! Conflict markers that git msd left in a worktree, and that have been committed.

use crate::base::limits::OBJECT_BYTES;
use crate::base::repo_path::RepoPath;
use crate::finding::{Result, Source};
use crate::git::{EntryKind, Oid, Repo, TreeEntry};
use crate::store::Shelf;
use crate::worktree::{Work, Worktree};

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

    let mut found = Vec::new();
    for change in work.changes(repo)?.iter() {
        let has_had_conflict = paths.contains(&change.path);
        let is_left = |line: &str| {
            is_marker(line, &change.path)
                && (has_had_conflict || labels.iter().any(|label| line.contains(label)))
        };

        let old = text_of(repo, change.old);
        let mut known: Vec<_> = old.lines().filter(|line| is_left(line)).collect();
        let new = text_of(repo, change.new);
        for (number, line) in (1..).zip(new.lines()).filter(|(_, line)| is_left(line)) {
            let Some(at) = known.iter().position(|known| *known == line) else {
                found.push(Source::new(&change.path, number));
                break;
            };
            known.swap_remove(at);
        }
    }
    Ok(found)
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
