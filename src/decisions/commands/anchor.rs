//! Giving each finding a place in the repository, as the reports for a forge need.

use std::path::Path;

use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::finding::{Finding, Result, Source};
use crate::git::Repo;
use crate::policy::HOMES;

/// A finding about something else, such as a description in a temporary file, names that in its
/// message, and is placed at its record or at the policy.
pub fn in_repository(repo: &Repo, findings: &mut [Finding]) -> Result<()> {
    let Some(root) = &repo.here.root else { return Ok(()) };
    // A rule may be about a file that only the change has.
    let inside = |path: &str, is_of_rule: bool| {
        let file = disk::real_path(&root.join(path));
        let is_known = is_of_rule && Path::new(path).is_relative() || disk::exists(&file);
        if is_known { RepoPath::inside(root, &file) } else { None }
    };

    let mut markers = HOMES.iter().map(|home| RepoPath::new(home).join("msd.toml"));
    let mut fallback = markers.find(|marker| marker.on_disk(root).exists());
    if let (None, Some(head)) = (&fallback, repo.head(&repo.here.git_dir)?.commit) {
        fallback = repo.changes(None, head)?.first().map(|file| file.path.clone());
    }

    for finding in findings {
        if let Some(source) = finding.source.take() {
            match inside(&source.path, finding.record.is_some() && source.path != "stdin") {
                Some(path) => finding.source = Some(Source::new(path, source.line)),
                None => finding.message += &format!(" (in {source})"),
            }
        }
        let record = || inside(finding.record.as_ref()?.path.as_ref()?, true);
        finding.source = finding
            .source
            .clone()
            .or_else(|| Some(Source::new(record().or(fallback.clone())?, None)));
    }
    Ok(())
}
