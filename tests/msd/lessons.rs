//! Each lesson that the project is built on, told as the story of what would go wrong without it.

use crate::lab::{Lab, assert_says};
use crate::status::{STATE, with_state};

/// A tool makes `agent-a` while the host puts the worker on a branch of its own. The first branch
/// is an ancestor of main, so git calls it merged, and the feature would be marked done.
#[test]
fn an_empty_branch_beside_the_real_one_is_never_taken_for_landed() {
    let lab = with_state(
        "git worktree add -q ../host -b worktree-agent-1; (cd ../host; ci code; tasks completed; save); ci later",
    );
    assert!(lab.sh("r", "git branch --merged").contains("agent-a"));

    assert_eq!(
        [&lab.row("a")["state"], &lab.row("worktree-agent-1")["state"]],
        ["empty", "unlanded"]
    );
    assert_eq!(
        lab.msd("r", "land a").refused(1, "empty")["record"],
        "0002-ask-git-which-branch-holds-the-work"
    );
    lab.msd("r", "status").lacks("orphaned-flip");
    assert_eq!(lab.msd("r", "reap").ok().json()["done"], serde_json::json!([]));
}

/// If status were committed to main at hand-over, abandoned work would look under way for ever.
#[test]
fn status_rides_the_branch_and_reaches_main_only_with_the_work() {
    let lab = with_state("true");
    let main = lab.rev("r", "main");
    lab.sh("w", &format!("{STATE} put code; tasks completed; feature implemented; save"));
    assert_eq!(
        (lab.rev("r", "main"), &lab.row("a")["tasks"][0]["status"]),
        (main, &"completed".into())
    );

    lab.sh("r", "git msd reap --abandon a; grep -q 'status: tasked' .project/features/demo.md");
    lab.sh("r", "git msd restore a; git msd land a; grep -q 'status: implemented' .project/features/demo.md");
    assert_eq!(lab.msd("r", "status").findings().len(), 0);
}

/// A worker's test suite runs `git init` from a hook, where GIT_DIR is set. The worker notices
/// nothing, and the owner's checkout stops working.
#[test]
fn a_delegated_run_that_flips_core_bare_is_caught_before_anything_lands() {
    let lab = Lab::dispatched("")
        .then("r", "hook pre-commit 'cd \"$(mktemp -d \"$PWD/../tmp.XXXXXX\")\"; git init -q'")
        .then("w", "ci work");
    assert_eq!(lab.sh("w", "git config core.bare"), "true");

    let refusal = lab.msd("r", "land a").refused(1, "core-bare");
    assert_says(&refusal["hint"], "doctor --fix");
    assert_eq!(refusal["record"], "0005-check-core-bare-after-delegation");
    lab.sh("r", "git msd doctor --fix; git msd land a; git status; test -f work");
}

/// A plan written in a worktree is not where the next step looks for it.
#[test]
fn planning_is_refused_a_worktree_and_a_plan_written_in_one_is_pointed_out() {
    let lab = Lab::new();
    assert_eq!(
        lab.msd("r", "dispatch a --activity plan").refused(1, "not-delegable")["record"],
        "delegated-planning"
    );

    lab.sh("r", "cd \"$(git msd dispatch a)\"; ci .project/plans/plan-next.md");
    assert_eq!(lab.msd("r", "status").finding("trapped-artifact")["record"], "delegated-planning");
    lab.then("r", "git msd land a").msd("r", "status").lacks("trapped-artifact");
}
