//! The `pre-commit` and `pre-push` backstop. A hook or a hooks folder of someone else's is never displaced.

use crate::base::disk;
use crate::decisions::authoring::Edit;
use crate::finding::{Code, Finding};
use crate::git::Repo;

const HOOKS: [&str; 2] = ["pre-commit", "pre-push"];

fn script(name: &str) -> String {
    format!(
        "#!/bin/sh\n# Written by `git msd install git-hooks`; `--undo` removes it.\nexec git-msd hook {name} \"$@\"\n"
    )
}

/// A line for someone else's hook. After `pre-push`, the rest of that gets git's list of refs too.
fn shared_line(name: &str) -> String {
    if name != "pre-push" {
        return format!("git-msd hook {name} || exit 1");
    }
    r#"refs=$(mktemp); cat >"$refs"; git-msd hook pre-push <"$refs" || { rm "$refs"; exit 1; }; exec <"$refs"; rm "$refs""#.into()
}

/// The edits, and a refusal for each hook whose place is taken.
pub fn plan(repo: &Repo, undo: bool) -> (Vec<Edit>, Vec<Finding>) {
    let mut edits = Vec::new();
    let mut refusals = Vec::new();
    let managed = repo.config("core.hooksPath").filter(|_| !undo);
    for name in HOOKS {
        let path = repo.default_hooks_folder().join(name);
        let content = std::fs::read(&path)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .unwrap_or_default();
        let line = format!("git-msd hook {name}");
        let refuse = |cause: String| {
            Finding::error(Code::Exists, format!("{name} was not installed: {cause}"))
                .hint(format!("add `{}` to the top of the hook that is in use", shared_line(name)))
        };
        match &managed {
            Some(folder) => refusals
                .push(refuse(format!("core.hooksPath is {folder}, which another tool owns"))),
            None if undo => edits.extend((content == script(name)).then(|| Edit::remove(path))),
            None if !disk::exists(&path) || content == script(name) => {
                edits.push(Edit { is_executable: true, ..Edit::write(path, script(name)) })
            }
            None if content.contains(&line) => {}
            None => refusals.push(refuse(format!("{} is another hook", path.display()))),
        }
    }

    (edits, refusals)
}
