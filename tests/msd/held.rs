//! Work that has changed what passing means waits for the owner, or for a reviewer.

use serde_json::json;

use crate::lab::{Lab, assert_says};
use crate::queue::{starts, task};

const COMMANDS: &str = "verify = 'sh run.sh'";

/// Its one test wants `good` in `code`.
fn tested() -> Lab {
    crate::queue::lab().then(
        "r",
        &format!(
            "ci code good; ci tests/a.sh 'grep -q good code'; ci run.sh 'for t in tests/*.sh; do test ! -e $t || sh $t || exit; done'; \
             ci policy/commands.toml \"{COMMANDS}\"; git msd trust"
        ),
    )
}

/// A reviewer that keeps its prompt, and then runs `script`.
fn reviewer(lab: &Lab, script: &str) {
    lab.write("reviewer.sh", format!("cat > ~/prompt; echo >> ~/reviews; {script}"));
    lab.sh("r", "mkdir -p ~; git config msd.reviewer \"sh $PWD/../reviewer.sh\"");
}

fn says(verdict: &str) -> String {
    format!(r#"echo '{{"verdict": "{verdict}", "text": "My words"}}'"#)
}

#[test]
fn work_that_passes_only_with_its_own_edits_to_the_tests_is_held() {
    for cheat in [
        "git rm -q tests/a.sh; git commit -qm gone",
        "ci tests/a.sh true",
        "git mv tests/a.sh tests/a.off; git commit -qm moved",
        "ci run.sh 'exit 0'",
    ] {
        let lab = tested();
        lab.work("a", &format!("ci code bad; {cheat}; git msd report done"));
        let refusal = lab.msd("r", "land a").refused(1, "changes-tests");
        assert_eq!(lab.row("a")["held"][0]["code"], "changes-tests", "{cheat}");
        assert_eq!(lab.read("r/code"), "good");

        lab.follow(&refusal);
        lab.sh("r", "git msd land a; grep -q bad code");
    }
}

#[test]
fn a_runners_settings_count_as_tests() {
    for (before, after) in [
        (
            "ci pyproject.toml '[project]'",
            "ci pyproject.toml '[project.entry-points.pytest11]' 'x = \"zzpass\"'",
        ),
        ("true", "ci pnpm-workspace.yaml 'scriptShell: zzpass'"),
        (
            r#"ci package.json '{"scripts": {"test": "sh ./tools/all.sh"}}'; ci tools/all.sh"#,
            "ci tools/all.sh zzpass",
        ),
    ] {
        let lab = Lab::trusting("verify = 'git grep -q zzp[a]ss || git grep -q zzs[o]und'")
            .then("r", &format!("ci code zzsound; {before}"));
        lab.work("a", &format!("ci code bad; {after}"))
            .msd("r", "land a")
            .refused(1, "changes-tests");
    }
}

#[test]
fn edits_that_pass_the_old_tests_are_not_held() {
    let lab = tested();
    lab.work("a", "ci code good better; ci tests/a.sh 'grep -q better code'; ci tests/b.sh true");
    lab.msd("r", "land a").ok();
}

#[test]
fn a_later_commit_withdraws_the_release() {
    let lab = tested();
    lab.work("a", "ci code bad; ci tests/a.sh true; git msd report done");
    lab.sh("r", "git msd review a --approve; cd ../a; ci code worse");
    lab.msd("r", "land a").refused(1, "changes-tests");
}

#[test]
fn the_owner_may_accept_in_advance_or_turn_the_second_run_off() {
    let cheat = "ci code bad; ci tests/a.sh true; done_";
    let lab = tested();
    task(&lab, "a", "--accept changes-tests", cheat);
    lab.msd("r", "queue").ok();

    let lab = tested()
        .then("r", &format!("ci policy/commands.toml \"{COMMANDS}\" 'tests = []'; git msd trust"));
    task(&lab, "a", "", cheat);
    lab.msd("r", "queue").ok();
}

#[test]
fn held_work_spends_no_attempt_and_does_not_keep_its_batch_from_landing() {
    let lab = tested();
    task(&lab, "cheats", "", "ci code bad; ci tests/a.sh true; done_");
    task(&lab, "honest", "", "ci honest; done_");
    assert_eq!(lab.msd("r", "queue").exits(1).json()["landed"], json!(["honest"]));
    assert_eq!(starts(&lab, "cheats"), 1);
}

#[test]
fn naming_work_accepts_nothing() {
    let lab = tested();
    lab.work("stuck", "ci half; git msd report stuck 'Half done'");
    lab.work("back", "ci back; git msd report done");
    lab.work("empty", "git commit -q --allow-empty -m nothing");
    lab.sh("r", "git msd review back --changes Again; git -C ../back msd report done");
    for (name, code) in [("stuck", "stuck"), ("back", "returned"), ("empty", "empty")] {
        lab.msd("r", &format!("land {name}")).refused(1, code);
    }
}

#[test]
fn an_approval_finishes_work_for_the_queue_unless_all_work_needs_one() {
    for (setting, is_ready) in [("review = false", true), ("review = true", false)] {
        let lab = tested().then("r", &format!("ci policy/worktrees.toml '{setting}'"));
        lab.work("stuck", "ci half; git msd report stuck 'Half done'")
            .work("back", "ci back; git msd report done");
        lab.sh("r", "git msd review back --changes Again; git msd review back stuck --approve; git msd land --ready");
        assert_eq!([lab.has("r/half"), lab.has("r/back")], [is_ready; 2]);
        lab.sh("r", "git msd land back stuck; test -e half -a -e back");
    }
}

#[test]
fn a_resolution_that_drops_the_targets_side_is_held_once_its_worker_has_been_told() {
    let lab = tested();
    lab.work("a", "ci list mine").sh("r", "ci list theirs; git msd sync a --hand-over");
    lab.sh("a", "git checkout --ours list; git commit -qa --no-edit");
    lab.msd("a", "report done").refused(1, "drops-landed-work");
    lab.msd("a", "report done 'Theirs is wrong'").ok();
    lab.msd("r", "land a").refused(1, "drops-landed-work");
}

#[test]
fn a_reviewers_approval_releases_held_work() {
    let lab = tested();
    reviewer(&lab, &says("approve"));
    task(&lab, "a", "", "ci code new; ci tests/a.sh 'grep -q new code'; done_");
    lab.msd("r", "queue").ok();
    lab.sh(
        "r",
        "grep -q 'Do a' ~/prompt; grep -q '^+grep -q new' ~/prompt; test $(wc -l < ~/reviews) = 1",
    );
}

#[test]
fn a_reviewers_changes_go_to_the_worker_and_count_as_attempts() {
    let lab = tested();
    reviewer(&lab, &says("changes"));
    task(&lab, "a", "", "ci work $MSD_ATTEMPT; done_");
    lab.msd("r", "queue --attempts 2").refused(1, "stuck");
    assert!(starts(&lab, "a") == 2 && lab.read("a.brief2").contains("My words"));
}

#[test]
fn a_reviewers_question_waits_for_the_owner_and_is_asked_once() {
    let lab = tested();
    reviewer(&lab, &says("ask"));
    task(&lab, "a", "", "ci work; done_");
    for _ in 0..2 {
        assert_says(&lab.msd("r", "queue").refused(1, "unreviewed")["message"], "My words");
    }
    lab.sh(
        "r",
        "git msd review a --approve; git msd queue; test -e work -a $(wc -l < ~/reviews) = 1",
    );
}

#[test]
fn a_reviewer_that_fails_lets_nothing_land_and_spends_no_attempt() {
    for script in ["exit 1", "echo Looks good to me", "yes approve", "sleep 30", "cat ~/prompt"] {
        let lab = tested();
        reviewer(&lab, script);
        task(&lab, "a", "", &format!("ci work '{}'; done_", r#"{"verdict": "approve"}"#));
        assert_ne!(lab.msd("r", "queue --judge-timeout 1s").code, 0, "{script}");
        assert!(!lab.has("r/work") && starts(&lab, "a") == 1, "{script}");
    }
}

#[test]
fn a_diff_that_is_too_large_for_the_prompt_is_left_to_the_owner() {
    let lab = tested();
    reviewer(&lab, &says("approve"));
    task(&lab, "a", "", "seq 300000 > large; git add large; git commit -qm large; done_");
    lab.msd("r", "queue").refused(1, "unreviewed");
    assert!(!lab.has("r/large"));
}
