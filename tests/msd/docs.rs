//! The README and the docs say what the program does.

use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::lab::Lab;

fn project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).expect(path)
}

/// Runs the `console` examples of a page in `folder` of the lab.
fn run_examples(lab: &Lab, folder: &str, page: &str) {
    run_text(lab, folder, page.rsplit('/').next().unwrap(), &project_file(page));
}

/// Follows a tutorial from top to bottom: a block that is marked `file=PATH` is written to that
/// path, and the `console` examples in between are run.
fn follow_tutorial(lab: &Lab, folder: &str, name: &str) {
    let page = project_file(&format!("docs/tutorials/{name}.md"));
    let file_block = Regex::new(r"(?ms)^```\w+ file=(\S+)\n(.*?)^```\n").unwrap();
    let mut files = file_block.captures_iter(&page);
    for (index, text) in file_block.split(&page).enumerate() {
        if text.contains("```console") {
            run_text(lab, folder, &format!("{name}-{index}.md"), text);
        }
        if let Some(file) = files.next() {
            lab.write(&format!("{folder}/{}", &file[1]), &file[2]);
        }
    }
}

fn run_text(lab: &Lab, folder: &str, name: &str, text: &str) {
    // trycmd runs a page's commands in the folder beside it that has its stem and `.in`.
    lab.write(name, text);
    std::os::unix::fs::symlink(lab.root.join(folder), lab.root.join(name).with_extension("in"))
        .unwrap();
    let (cases, git) = (trycmd::TestCases::new(), lab.root.join("git"));
    // With the real clock, every age in the examples is "now".
    let variables = lab
        .environment()
        .into_iter()
        .filter(|(name, _)| !name.ends_with("_DATE"))
        .map(|(name, value)| format!("{name}='{value}'"));
    lab.write(
        "git",
        format!(
            "#!/bin/sh\nexec env -i COLUMNS=100 {} git \"$@\"\n",
            variables.collect::<Vec<_>>().join(" ")
        ),
    );
    lab.sh(".", "chmod +x git");
    cases.register_bin("git", git).case(lab.root.join(name)).run();
}

/// A repository with this project's own policy, records and examples.
fn project() -> Lab {
    let source = env!("CARGO_MANIFEST_DIR");
    Lab::new().then("r", &format!("for part in policy decisions out-of-scope docs; do cp -R '{source}'/$part .; done; git add .; git commit -qm policy"))
}

#[test]
fn the_readmes_examples_run() {
    let lab = Lab::new();
    lab.write("r/policy/commands.toml", "verify = 'grep -q done *.txt'");
    run_examples(&lab, "r", "README.md");
    assert!(lab.has("r/api.txt") && lab.has("r/guide.txt"));
}

#[test]
fn the_examples_in_the_docs_run() {
    let host = "git worktree add -q ../host -b worktree-agent-7; ci later";
    run_examples(&project().then("r", host), "r", "docs/guard.md");

    let login = "git worktree add -q ../login -b agent-login; git commit -q --allow-empty -m later";
    follow_tutorial(&Lab::governed().then("r", login), "login", "developer");
    follow_tutorial(&Lab::new(), "r", "owner");
    follow_tutorial(&project(), "r", "reviewer");
    follow_tutorial(&Lab::new(), "r", "maintainer");
}

#[test]
fn the_reference_has_every_finding_code() {
    assert!(
        project_file("docs/findings.md")
            .ends_with(&(Lab::empty().sh(".", "git msd explain --codes --format markdown") + "\n"))
    );
}

#[test]
fn the_committed_schemas_are_the_generated_ones_and_the_reference_has_every_key() {
    let (lab, reference) = (Lab::governed(), project_file("docs/policy.md"));
    for name in ["msd", "roles", "worktrees", "state", "commands", "sidecar"] {
        let path = format!("policy/schema/{name}.json");
        assert_eq!(
            lab.read(&format!("r/{path}")),
            project_file(&path).trim_end(),
            "delete {path} and run `git msd init`"
        );
        let mut pending =
            vec![(String::new(), serde_json::from_str::<Value>(&project_file(&path)).unwrap())];
        while let Some((prefix, schema)) = pending.pop() {
            for (key, value) in schema["properties"].as_object().into_iter().flatten() {
                let key = format!(
                    "{prefix}{}",
                    if name == "state" && prefix.is_empty() { "KIND" } else { key }
                );
                let tables = [
                    (".", value),
                    (".", &value["items"]),
                    (".NAME.", &value["additionalProperties"]),
                ];
                match tables.into_iter().find(|(_, table)| table["properties"].is_object()) {
                    Some((joint, table)) => pending.push((format!("{key}{joint}"), table.clone())),
                    None => assert!(
                        reference.contains(&format!("| `{key}` |")),
                        "docs/policy.md lacks `{key}`"
                    ),
                }
            }
        }
    }
}
