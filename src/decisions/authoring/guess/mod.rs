//! A commands.toml, guessed from a project's files. Its `verify` tests every part of the project, or is left out.

mod compiled;
mod javascript;
mod python;
mod suite;
mod survey;

use super::quoted;
use crate::base::repo_path::RepoPath;
use crate::git::Files;
use suite::Suite;
use survey::Survey;

/// With more suites than this, the project is bound to have a way of its own to run them.
const MOST_SUITES: usize = 8;

/// A commands.toml.
pub struct Guess {
    pub text: String,
    /// Why it has no `verify`.
    pub doubt: Option<String>,
}

/// `tracked` are the paths that a clone would have.
pub fn commands(files: &Files, tracked: Vec<RepoPath>) -> Guess {
    let survey = Survey::new(files, tracked);
    let languages =
        [compiled::rust, python::suites, compiled::go, compiled::others, javascript::suites];

    let (mut suites, mut doubt) = (Vec::new(), None);
    for language in languages {
        match language(&survey) {
            Ok(found) => suites.extend(found),
            Err(cause) => doubt = doubt.or(Some(cause)),
        }
    }
    let root = RepoPath::default();
    if suites.is_empty()
        && survey.text(&root, "Makefile").lines().any(|line| line.starts_with("test:"))
    {
        suites.push(Suite::new(&root, None, "make test"));
        doubt = None;
    }
    let doubt = doubt.or(match suites.len() {
        0 => Some("no tests were found".into()),
        1..=MOST_SUITES => None,
        count => Some(format!("the project has {count} suites of tests")),
    });

    Guess { text: text(&suites, doubt.is_none()), doubt }
}

fn text(suites: &[Suite], is_sure: bool) -> String {
    let setup: Vec<_> = suites
        .iter()
        .filter_map(|suite| Some(suite.seen_from_root(suite.setup.as_ref()?)))
        .collect();
    let verify: Vec<_> = suites.iter().map(|suite| suite.seen_from_root(&suite.verify)).collect();
    let entry = |key: &str, lines: &[String], example: &str| match lines {
        [] => format!("# {key} = {}\n", quoted(example)),
        lines => {
            format!("{}{key} = {}\n", if is_sure { "" } else { "# " }, quoted(&lines.join(" && ")))
        }
    };
    format!(
        "# Runs in each new worktree, and before each run of the gate.\n{}\n\
         # Lets the gate reuse what `setup` has made, until a manifest, a lock file or one of these changes.\n\
         # setup_inputs = []\n\n\
         # Must pass on the merged result before work lands.\n{}",
        entry("setup", &setup, "make deps"),
        entry("verify", &verify, "make test")
    )
}
