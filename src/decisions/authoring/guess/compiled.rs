//! The suites of the languages whose build tool finds and runs the tests by itself.

use super::suite::{Suite, Suites};
use super::survey::Survey;
use crate::base::repo_path::RepoPath;

/// The files by which a tool is known, its `setup` and its `verify`. In each group, the first that fits counts.
type Tools = &'static [(&'static [&'static str], Option<&'static str>, &'static str)];

const OTHERS: &[Tools] = &[
    &[
        (&["mvnw"], None, "./mvnw -B verify"),
        (&["pom.xml"], None, "mvn -B verify"),
        (&["gradlew"], None, "./gradlew check"),
    ],
    &[(&["Gemfile", "Rakefile"], Some("bundle install"), "bundle exec rake")],
    &[(&["mix.exs"], Some("mix deps.get"), "mix test")],
];

pub fn rust(survey: &Survey<'_>) -> Suites {
    let mut suites = Vec::new();
    // Each workspace, with the folders that it leaves out.
    let mut workspaces: Vec<(RepoPath, Vec<RepoPath>)> = Vec::new();
    for folder in survey.folders_with(&["Cargo.toml"]) {
        let manifest = survey.toml(&folder, "Cargo.toml");
        let mut verify = String::from("cargo test");
        if let Some(workspace) = manifest.get("workspace") {
            let excluded = workspace["exclude"].as_array().into_iter().flatten();
            let excluded = excluded
                .filter_map(|path| Some(folder.join(RepoPath::normal(path.as_str()?)?.bytes())));
            workspaces.push((folder.clone(), excluded.collect()));
            verify += " --workspace";
        } else if workspaces.iter().any(|(root, excluded)| {
            folder.is_within(root) && !excluded.iter().any(|path| folder.is_within(path))
        }) {
            continue;
        }
        if survey.has(&folder, "Cargo.lock") {
            verify += " --locked";
        }
        suites.push(Suite::new(&folder, None, &verify));
    }
    Ok(suites)
}

/// `./...` stops at the folder of another module.
pub fn go(survey: &Survey<'_>) -> Suites {
    let modules = survey.folders_with(&["go.mod"]);
    let has_code =
        |module: &&RepoPath| survey.within(module).any(|path| path.name().ends_with("_test.go"));
    Ok(modules
        .iter()
        .filter(has_code)
        .map(|module| Suite::new(module, None, "go test ./..."))
        .collect())
}

/// These tools go through the projects inside their own.
pub fn others(survey: &Survey<'_>) -> Suites {
    let mut suites = Vec::new();
    for group in OTHERS {
        let names: Vec<_> = group.iter().flat_map(|(names, ..)| names.iter().copied()).collect();
        let mut found: Vec<Suite> = Vec::new();
        for folder in survey.folders_with(&names) {
            let tool =
                group.iter().find(|(names, ..)| names.iter().all(|name| survey.has(&folder, name)));
            if let Some((_, setup, verify)) = tool
                && !found.iter().any(|outer| folder.is_within(&outer.folder))
            {
                found.push(Suite::new(&folder, *setup, verify));
            }
        }
        suites.extend(found);
    }
    Ok(suites)
}
