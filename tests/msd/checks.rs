//! Checks, which tie a decision to one of the project's commands.

use serde_json::json;

use crate::lab::{Lab, assert_says};
use crate::organisation::lab;

pub const LAYERS: &str = "[[require]]\nid = 'layers'\npaths = ['src']\ncheck = 'layers'";

fn checking(commands: &str) -> Lab {
    let lab = lab(LAYERS);
    lab.write("r/policy/commands.toml", commands);
    lab.then("r", "git add .; git commit -qm commands")
}

#[test]
fn a_check_runs_in_the_gate_for_the_work_that_touches_its_paths() {
    let lab = checking("[checks]\nlayers = 'echo >> $HOME.runs; ! grep -r upward src'");
    for (name, script) in [("docs", "ci guide"), ("bad", "ci src/b upward"), ("good", "ci src/c")] {
        lab.work(name, &format!("{script}; git msd report done"));
    }
    lab.msd("r", "land docs").ok();
    lab.follow(&lab.msd("r", "land good").refused(1, "untrusted-commands"));
    assert_eq!(lab.count("home.runs"), 0);

    let refusal = lab.msd("r", "land --ready --batch").refused(1, "breaks-rule");
    assert_eq!(
        (&refusal["worktree"], &refusal["record"], lab.has("r/src/c")),
        (&json!("bad"), &json!("0001-no-soap"), true)
    );
    assert!(lab.sh("bad", "git msd brief").contains("src/b:upward"));

    lab.msd("r", "land bad --accept breaks-rule").ok().finding("breaks-rule");
    lab.work("later", "ci src/d");
    assert_says(
        &lab.msd("r", "land later").refused(1, "breaks-rule")["message"],
        "fails by itself",
    );
}

#[test]
fn triage_runs_a_check_only_when_asked_and_by_the_bases_commands() {
    let lab = checking("[checks]\nlayers = '! grep -r upward src'");
    lab.sh("r", "git switch -qc pr; ci src/b upward; ci policy/commands.toml '[checks]' 'layers = \"true\"'");
    lab.msd("r", "triage --accept-reopen --range main..pr").exits(2).finding("check-not-run");
    lab.msd("r", "triage --accept-reopen --skip-checks --range main..pr")
        .ok()
        .finding("check-not-run");
    for branch in ["pr", "main"] {
        lab.sh("r", &format!("git switch -q {branch}"));
        assert_eq!(
            lab.msd("r", "triage --accept-reopen --run-checks --range main..pr")
                .refused(1, "conflict")["rule"],
            "layers"
        );
    }
    lab.msd("r", "triage --tree --run-checks").ok().lacks("check-not-run");
}

#[test]
fn a_check_that_is_undefined_or_times_out_is_no_pass() {
    for (commands, code) in [
        ("verify = 'true'", "check-not-run"),
        ("timeout = '1s'\n[checks]\nlayers = 'test ! -e src/b || sleep 60'", "breaks-rule"),
    ] {
        let lab = checking(commands).then("r", "git msd trust");
        lab.work("a", "ci src/b");
        lab.msd("r", "land a").refused(1, code);
        lab.msd("r", "triage --run-checks --range main..agent-a").exits(1);
    }
    checking("").msd("r", "lint").refused(1, "check-not-run");
}

#[test]
fn a_check_sees_the_files_that_are_judged() {
    let lab = checking(
        "verify = 'echo ok >src/b'\n[checks]\nlayers = '! grep -r BAD src && test ! -e src/c -o ! -e c'",
    ).then("r", "git msd trust");
    lab.work("a", "put src/b BAD; git add .; put src/b ok");
    lab.msd("a", "triage --staged --run-checks").refused(1, "conflict");
    lab.sh("a", "git commit -qm bad; git checkout -q .");
    lab.msd("r", "land a").refused(1, "breaks-rule");

    lab.work("b", "put src/c").sh("r", "ci c");
    lab.msd("b", "triage --worktree --run-checks").refused(1, "conflict");
}

#[test]
fn a_check_fails_if_any_part_of_its_pipe_does() {
    let lab = checking("[checks]\nlayers = 'false | tail'").then("r", "git msd trust");
    lab.work("a", "ci src/b").msd("r", "land a").refused(1, "breaks-rule");
}

#[test]
fn an_undefined_check_holds_up_only_the_work_that_calls_for_it() {
    let lab = checking("verify = 'true'").then("r", "git msd trust");
    for (name, path) in [("a", "docs/a"), ("b", "src/b"), ("c", "docs/c")] {
        lab.work(name, &format!("ci {path}"));
    }
    lab.msd("r", "land --all --batch").exits(1);
    assert!(lab.has("r/docs/a") && lab.has("r/docs/c") && !lab.has("r/src/b"));
}

#[test]
fn a_check_has_what_verify_built_though_that_changed_a_tracked_file() {
    let lab = checking(
        "verify = 'mkdir -p target; touch target/built; echo more >>src/a'\n[checks]\nlayers = 'test -e target/built'",
    );
    lab.sh("r", "git msd trust");
    assert!(lab.work("a", "ci src/b").msd("r", "land a").ok().has("verify-changed-files"));
}
