//! Keeping a project's commands away from the user's virtualenv and global git settings.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::finding::Result;
use crate::git;
use crate::task::session::Environment;

/// A variable with its new value, or with `None` if it is unset.
pub type Override = (&'static str, Option<OsString>);

/// What takes the user's active virtualenv away. `poetry install` and `pip install -e .` would point
/// that at the checkout which they run in.
pub fn without_virtualenv(environment: &Environment) -> Vec<Override> {
    let variable = environment.folder_variable;
    let mut overrides = Vec::new();

    if let Some(virtualenv) = variable("VIRTUAL_ENV") {
        let path = variable("PATH").unwrap_or_default();
        let others = env::split_paths(&path).filter(|folder| !folder.starts_with(&virtualenv));
        overrides.push(("VIRTUAL_ENV", None));
        overrides.push(("PATH", env::join_paths(others).ok()));
    }
    // A conda environment stays on the PATH, since it may also hold the compiler or Node.js.
    if variable("CONDA_DEFAULT_ENV").is_some_and(|name| name != Path::new("base")) {
        overrides.extend([("CONDA_DEFAULT_ENV", None), ("CONDA_PREFIX", None)]);
    }
    if !overrides.is_empty() {
        // Otherwise a bare `pip install` would now go to the system's Python.
        overrides.push(("PIP_REQUIRE_VIRTUALENV", Some("true".into())));
    }
    if variable("UV_PROJECT_ENVIRONMENT").is_some_and(|folder| folder.is_absolute()) {
        overrides.push(("UV_PROJECT_ENVIRONMENT", None));
    }
    overrides
}

pub fn apply(overrides: Vec<Override>, command: &mut Command) {
    for (name, value) in overrides {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Has `git config --global` write to `stand_in`, which takes in the user's real settings.
pub fn shield_global_settings(
    environment: &Environment,
    stand_in: &Path,
    command: &mut Command,
) -> Result<()> {
    let variable = environment.folder_variable;
    // git expands `~` as it reads, so a test that gives itself another HOME still gets its own files.
    let real = match (variable("GIT_CONFIG_GLOBAL"), &environment.home) {
        (Some(chosen), _) => vec![environment.folder.join(chosen)],
        (None, Some(_)) => {
            let folder = variable("XDG_CONFIG_HOME").unwrap_or("~/.config".into());
            vec![folder.join("git/config"), "~/.gitconfig".into()]
        }
        (None, None) => Vec::new(),
    };

    if !stand_in.exists() {
        let real: Vec<_> = real.iter().map(|file| file.as_path()).collect();
        std::fs::write(stand_in, git::include_section(&real))?;
    }
    command.env("GIT_CONFIG_GLOBAL", stand_in);
    Ok(())
}
