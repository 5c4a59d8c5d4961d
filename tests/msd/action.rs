//! The GitHub action takes a release's binary only when that is the action's own code, and whole.

use crate::lab::Lab;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

/// A server in a folder, whose repository `r` has a tag and that tag's release.
fn released() -> Lab {
    let release = format!("releases/download/{TAG}");
    let publish = format!(
        "git tag -a {TAG} -m release; ci later
        put ../built/git-msd '#!/bin/sh' 'echo git-msd {version}'; chmod +x ../built/git-msd
        bash '{PROJECT}/.ci/pack' ../built/git-msd x86_64-unknown-linux-gnu {release}
        cd {release}; (sha256sum *.gz || shasum -a 256 *.gz) > SHA256SUMS",
        version = env!("CARGO_PKG_VERSION")
    );
    Lab::new().then("r", &publish)
}

/// What the step printed, and the cache key that it gave if a build is needed.
fn download(lab: &Lab, variables: &str) -> (String, Option<String>) {
    let printed = lab.sh(
        ".",
        &format!(
            "rm -rf root*; : > output
            env GITHUB_SERVER_URL=file://$PWD ACTION_REPOSITORY=r ACTION_REF={TAG} ROOT=$PWD/root \
            GITHUB_OUTPUT=$PWD/output RUNNER_OS=Linux RUNNER_ARCH=X64 {variables} \
            bash '{PROJECT}/action/download'"
        ),
    );
    let key = lab.read("output").strip_prefix("build=").map(str::to_owned);
    assert_eq!(lab.has("root/bin/git-msd"), key.is_none(), "{variables}: {printed}");
    (printed, key)
}

#[test]
fn the_tag_and_its_commit_take_the_binary_and_anything_else_is_built() {
    let lab = released();
    assert_eq!(download(&lab, "").1, None);
    assert_eq!(download(&lab, &format!("ACTION_REF={}", lab.rev("r", "main~"))).1, None);

    let later = format!("ACTION_REF={}", lab.rev("r", "main"));
    for variables in
        [&later, "ACTION_REF=main", "ACTION_REPOSITORY=", "RUNNER_ARCH=ARM64", "RUNNER_OS=macOS"]
    {
        assert!(download(&lab, variables).1.is_some(), "{variables}");
    }
    assert_eq!(download(&lab, &later).1, download(&lab, "ACTION_REF=main").1);
}

#[test]
fn a_binary_that_does_not_match_its_checksum_is_never_used() {
    for damage in ["for file in *.gz; do echo >> $file; done", ": > SHA256SUMS"] {
        let lab = released().then(&format!("r/releases/download/{TAG}"), damage);
        let (printed, key) = download(&lab, "");
        assert!(key.is_some() && printed.contains("does not match its checksum"), "{printed}");
    }
}

/// The exit code of the action's last step for a pull request from `main` to `pr`.
fn judge(lab: &Lab, event: &str, variables: &str) -> i32 {
    let action = std::fs::read_to_string(format!("{PROJECT}/action.yml")).unwrap();
    lab.write("step.sh", action.rsplit_once("run: |").unwrap().1);
    lab.write(
        "event.json",
        format!(r#"{{{event}, "pull_request": {{"title": "A change", "labels": [{LABEL}]}}}}"#),
    );
    let step = format!(
        "env BASE=$(git rev-parse main) HEAD=$(git rev-parse pr) STRICT=false ACCEPT_REOPEN=false \
        GITHUB_EVENT_NAME=pull_request GITHUB_EVENT_PATH=../event.json {variables} bash -eo pipefail ../step.sh"
    );
    lab.try_sh("r", &step).code
}

const LABEL: &str = r#"{"name": "reopen-accepted"}"#;

#[test]
fn a_label_accepts_only_the_run_that_it_starts() {
    let lab = Lab::governed().then(
        "r",
        "git switch -qc pr; git rm -q out-of-scope/executor-self-repair.toml; git commit -qm drop",
    );
    let accepting = |event: &str| judge(&lab, event, "ACCEPT_REOPEN=true");
    assert_eq!(accepting(&format!(r#""action": "labeled", "label": {LABEL}"#)), 0);
    assert_eq!(accepting(r#""action": "labeled", "label": {"name": "docs"}"#), 1);
    assert_eq!(accepting(r#""action": "synchronize""#), 1);
    assert_eq!(accepting(r#""action": "edited""#), 1);
}

#[test]
fn a_check_that_is_due_runs_unless_the_workflow_says_not() {
    let lab = Lab::governed();
    lab.write("r/decisions/0100-layers.md", "# Layers\n\nStatus: accepted\n");
    lab.write(
        "r/decisions/0100-layers.toml",
        "[[require]]\nid = 'layers'\npaths = ['src/**']\ncheck = 'layers'",
    );
    lab.write("r/policy/commands.toml", "[checks]\nlayers = 'false'");
    lab.sh("r", "git add .; git commit -qm check; git switch -qc pr; ci src/a");
    assert_eq!(judge(&lab, r#""action": "opened""#, ""), 1);
    assert_eq!(judge(&lab, r#""action": "opened""#, "RUN_CHECKS=false"), 0);
}
