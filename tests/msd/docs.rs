//! The README and the docs say what the program does.

use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::lab::Lab;

fn project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).expect(path)
}

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    /// Every age in the examples is "now".
    Real,
    /// Every commit has the same id in each run.
    Fixed,
}

/// Follows a page from top to bottom, in `folder` of the lab. A block that is marked `file=PATH` is
/// written to that path, one that is marked `sh run` is run, and so are the `console` examples.
fn follow(lab: &Lab, folder: &str, path: &str, clock: Clock) {
    let page = project_file(path);
    let marked = Regex::new(r"(?ms)^```\w+ (?:file=(\S+)|run)\n(.*?)^```\n").unwrap();
    let mut blocks = marked.captures_iter(&page);
    for (index, text) in marked.split(&page).enumerate() {
        if text.contains("```console") {
            run_text(lab, folder, &format!("page-{index}.md"), text, clock);
        }
        let Some(block) = blocks.next() else { break };
        match block.get(1) {
            Some(file) => lab.write(&format!("{folder}/{}", file.as_str()), &block[2]),
            // A night exits 1 if it leaves something to the owner. The examples after it show what it did.
            None => drop(lab.try_sh(folder, &format!("PATH={STAND_INS}:$PATH\n{}", &block[2]))),
        }
    }
}

fn follow_tutorial(lab: &Lab, folder: &str, name: &str) {
    follow(lab, folder, &format!("docs/tutorials/{name}.md"), Clock::Real);
}

/// For npm, gh and an agent.
const STAND_INS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/readme");

fn run_text(lab: &Lab, folder: &str, name: &str, text: &str, clock: Clock) {
    // trycmd runs a page's commands in the folder beside it that has its stem and `.in`.
    lab.write(name, text);
    std::os::unix::fs::symlink(lab.root.join(folder), lab.root.join(name).with_extension("in"))
        .unwrap();
    let (cases, git) = (trycmd::TestCases::new(), lab.root.join("git"));
    let variables = lab
        .environment()
        .into_iter()
        .filter(|(name, _)| clock == Clock::Fixed || !name.ends_with("_DATE"))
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
    Lab::new().then("r", &format!("for part in policy decisions out-of-scope docs src tests Cargo.toml; do cp -R '{source}'/$part .; done; git add .; git commit -qm policy"))
}

#[test]
fn the_readmes_examples_run() {
    let project = r#"put package.json '{"scripts": {"test": "node --test"}}'; put package-lock.json {}
        put src/cart.js 'export const total = sum'; put test/cart.test.js 'grep -q sum src/cart.js'
        git add .; git commit -qm shop"#;
    let lab = Lab::new().then("r", project);
    follow(&lab, "r", "README.md", Clock::Fixed);
    assert!(lab.has("r/src/coupon.js") && lab.read("r/src/cart.js").ends_with("sum"));
    assert!(lab.read("r/README.md").ends_with("Fixed.") && !lab.has("r.worktrees/fix-typo"));
}

#[test]
fn the_examples_in_the_docs_run() {
    let host = "git worktree add -q ../host -b worktree-agent-7; ci later";
    follow(&project().then("r", host), "r", "docs/guard.md", Clock::Real);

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
