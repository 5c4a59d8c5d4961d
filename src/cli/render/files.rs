//! The files that `init`, `install` and `records new` wrote, and what to do next.

use std::path::Path;

use super::Output;
use crate::base::escape::{shell, terminal};
use crate::base::wording;
use crate::decisions::authoring::{Advice, Effect, Written};

/// Paths are shown from `folder` where they lie in it.
pub fn written(report: &Written, folder: &Path) -> Output {
    let mut output = Output::of_report(report, &report.findings);
    for file in &report.files {
        let path = file.path.strip_prefix(folder).unwrap_or(&file.path);
        output.text +=
            &format!("{} {}\n", verb(file.action, report.dry_run), terminal(path.display()));
    }

    output.commentary = report.advice.iter().map(|advice| words(advice) + "\n").collect();
    output
}

pub(super) fn verb(effect: Effect, dry_run: bool) -> &'static str {
    let (past, conditional) = match effect {
        Effect::Unchanged => ("unchanged", "unchanged"),
        Effect::Created => ("created", "would create"),
        Effect::Updated => ("updated", "would update"),
        Effect::Removed => ("removed", "would remove"),
    };
    if dry_run { conditional } else { past }
}

fn words(advice: &Advice) -> String {
    match advice {
        Advice::PolicyInPlace => "the policy is in place, so there is nothing to write".into(),
        Advice::CommitPolicy => {
            "next: `git msd lint`, then commit these files; worktrees are judged by the committed policy".into()
        }
        Advice::ReadCommands(path) => format!("next: read {path}, commit both files, run `git msd trust`, and try the commands with `git msd doctor --gate`"),
        Advice::ImportsCurrent => "the imported records are as their sources have them".into(),
        Advice::TakenUp(folders) => {
            let paths = wording::list(folders.iter().map(|folder| &folder.path));
            terminal(format!("your records in {paths} are read where they are"))
        }
        Advice::Commit(file) => format!("commit {file}: a worktree that lacks it goes without"),
        Advice::ZshPath(folder) => {
            format!("zsh needs `fpath+=({})` before compinit", shell(folder.display()))
        }
        Advice::Trust(host) => host.trust.unwrap_or_default().into(),
    }
}
