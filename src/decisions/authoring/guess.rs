//! A commands.toml, guessed from the files at a project's root.

use super::quoted;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::repo_path::RepoPath;
use crate::git::Files;

/// The files by which a tool is known, its `setup` and its `verify`. In each group, the first that fits counts.
type Tools = &'static [(&'static [&'static str], Option<&'static str>, &'static str)];

const JAVASCRIPT: Tools = &[
    (&["pnpm-lock.yaml"], Some("pnpm install --frozen-lockfile"), "pnpm test"),
    (&["yarn.lock", ".yarnrc.yml"], Some("yarn install --immutable"), "yarn test"),
    (&["yarn.lock"], Some("yarn install --frozen-lockfile"), "yarn test"),
    (&["bun.lock"], Some("bun install --frozen-lockfile"), "bun run test"),
    (&["bun.lockb"], Some("bun install --frozen-lockfile"), "bun run test"),
    (&["package-lock.json"], Some("npm ci"), "npm test"),
    (&["package.json"], Some("npm install --no-package-lock"), "npm test"),
];

const OTHERS: &[Tools] = &[
    &[
        (&["Cargo.toml", "Cargo.lock"], None, "cargo test --locked"),
        (&["Cargo.toml"], None, "cargo test"),
    ],
    &[
        (&["uv.lock"], Some("uv sync --locked"), "uv run --no-sync pytest"),
        (&["poetry.lock"], Some("poetry install"), "poetry run pytest"),
        (&["pyproject.toml"], None, "python3 -m pytest"),
        (&["setup.py"], None, "python3 -m pytest"),
    ],
    &[(&["go.mod"], None, "go test ./...")],
    &[
        (&["mvnw"], None, "./mvnw -B verify"),
        (&["pom.xml"], None, "mvn -B verify"),
        (&["gradlew"], None, "./gradlew check"),
    ],
    &[(&["Gemfile", "Rakefile"], Some("bundle install"), "bundle exec rake")],
    &[(&["mix.exs"], Some("mix deps.get"), "mix test")],
];

/// A commands.toml.
pub struct Guess {
    pub text: String,
    pub has_verify: bool,
}

pub fn commands(files: &Files) -> Guess {
    let text = |name: &str| {
        files.read_path(&RepoPath::new(name), SETTINGS_BYTES).ok().flatten().unwrap_or_default()
    };
    let has = |name: &&str| matches!(files.exactly(&RepoPath::new(name)), Ok(Some(_)));

    let package: serde_json::Value =
        serde_json::from_str(&text("package.json")).unwrap_or_default();
    let has_script = package["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"));
    let groups = OTHERS.iter().chain(has_script.then_some(&JAVASCRIPT));
    let tools: Vec<_> =
        groups.filter_map(|group| group.iter().find(|(names, ..)| names.iter().all(has))).collect();

    let mut verify: Vec<_> = tools.iter().map(|(_, _, verify)| *verify).collect();
    if verify.is_empty() && text("Makefile").lines().any(|line| line.starts_with("test:")) {
        verify.push("make test");
    }
    let setup: Vec<_> = tools.iter().filter_map(|(_, setup, _)| *setup).collect();

    let entry = |key: &str, lines: &[&str], example: &str| match lines {
        [] => format!("# {key} = {}\n", quoted(example)),
        lines => format!("{key} = {}\n", quoted(&lines.join(" && "))),
    };
    let text = format!(
        "# Runs in each new worktree.\n{}\n# Must pass on the merged result before work lands.\n{}",
        entry("setup", &setup, "make deps"),
        entry("verify", &verify, "make test")
    );
    Guess { text, has_verify: !verify.is_empty() }
}
