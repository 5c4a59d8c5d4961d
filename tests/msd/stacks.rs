//! Stacks, where they meet reverts, pull requests and the queue.

use serde_json::json;

use crate::lab::{Lab, assert_says};
use crate::queue::{lab, starts, task};

const REPORT: &str = "git msd report done";

fn publishing() -> Lab {
    lab().then("r", "git init -q --bare ../origin; git remote add origin ../origin; ci policy/worktrees.toml 'deliver = \"publish\"'; git push -qu origin main")
}

/// `c` has deleted a file that it got from main, and `p` has been reverted to before that file.
fn with_reverted_parent(strategy: &str) -> Lab {
    let lab = lab();
    lab.work("p", "ci p").work("x", "ci debug");
    task(&lab, "c", "--on p", "ci more; done_");
    lab.sh("r", &format!("git msd land p x --strategy {strategy}; git msd reap x; git msd sync c"));
    lab.then("c", "git rm -q debug; ci c").then("r", "git msd revert p")
}

#[test]
fn a_sync_onto_a_parent_that_is_behind_drops_none_of_the_work() {
    for strategy in ["merge", "squash"] {
        let lab = with_reverted_parent(strategy);
        lab.follow(&lab.msd("r", "sync c").refused(1, "unlanded"));
        assert_eq!(lab.sh("r", "git msd diff c -- --name-status"), "A\tc\nD\tdebug");

        let lab = with_reverted_parent(strategy).then("p", &format!("ci p mended; {REPORT}"));
        assert_eq!(lab.msd("r", "queue").ok().json()["landed"], json!(["p", "c"]));
        assert!(lab.has("r/c") && lab.has("r/more") && !lab.has("r/debug"), "{strategy}");
    }
}

#[test]
fn a_child_starts_though_its_parents_landing_was_rebased() {
    let lab = lab();
    lab.work("p", "true");
    task(&lab, "c", "--on p", "test -e p; ci c; done_");
    lab.sh("p", &format!("ci p; {REPORT}"));
    lab.sh("r", "git msd queue p; git checkout -qb newer main~; ci other; git checkout -q main; git rebase -q newer");
    assert_eq!(lab.msd("r", "queue").ok().json()["landed"], json!(["c"]));
}

#[test]
fn a_reverted_child_waits_for_its_reverted_parent() {
    let lab = lab();
    lab.work("p", "ci p");
    task(&lab, "c", "--on p", "");
    lab.sh("c", "ci c");
    lab.sh("r", "git msd land p c --reap; git msd revert c; git msd revert p");
    lab.sh("c", &format!("ci c mended; {REPORT}"));
    lab.msd("r", "land c").refused(1, "unlanded");

    lab.sh("p", &format!("ci p mended; {REPORT}"));
    lab.sh("r", "git msd land --ready; test -e p -a -e c");
}

#[test]
fn the_hint_leads_past_a_parent_that_is_stuck_and_empty() {
    let lab = lab();
    lab.work("p", "git msd report stuck Help");
    task(&lab, "c", "--on p", "");
    lab.sh("c", "ci c");
    lab.follow(&lab.msd("r", "land c").refused(1, "unlanded"));
    lab.msd("r", "land c").ok();
}

#[test]
fn the_target_reaches_a_published_stack_from_the_bottom() {
    let lab = publishing();
    task(
        &lab,
        "p",
        "",
        "if [ -e x ]; then ci p.test true; else ci p.test 'test ! -e x'; fi; done_",
    );
    lab.msd("r", "queue").ok();
    task(&lab, "c", "--on p", "ci c $MSD_ATTEMPT; done_");
    lab.sh("r", "ci x; git push -q");

    lab.msd("r", "queue").ok();
    assert_eq!(lab.sh("origin", "git show agent-c:p.test agent-c:x"), "true\nx");
    assert_eq!((starts(&lab, "p"), starts(&lab, "c")), (2, 2));
}

#[test]
fn a_childs_conflict_with_the_target_is_handed_over_through_its_published_parent() {
    let conflicting = || {
        let lab = publishing();
        lab.work("p", &format!("ci p; {REPORT}"));
        task(&lab, "c", "--on p", "put README.md both; git commit -qam Merge; done_");
        lab.then("c", &format!("ci README.md child; {REPORT}"))
            .then("r", "ci README.md main; git push -q; git msd publish p")
    };

    let lab = conflicting();
    assert_says(&lab.msd("r", "sync c").ok().finding("unlanded")["hint"], "sync p c");
    lab.follow(&lab.msd("r", "publish c").refused(1, "conflict"));
    assert!(lab.read("c/README.md").contains("<<<<<<<"));

    let lab = conflicting();
    assert_eq!(lab.msd("r", "queue").ok().json()["published"], json!(["p", "c"]));
    assert_eq!(lab.sh("origin", "git show agent-c:README.md"), "both");
}

#[test]
fn a_child_waits_for_a_published_parent_that_was_sent_back() {
    let lab = publishing();
    task(&lab, "p", "", "ci p v$MSD_ATTEMPT; done_");
    lab.msd("r", "queue").ok();
    task(&lab, "c", "--on p", "ci c $(cat p); done_");
    lab.sh("r", "git msd review p --changes Again; git msd queue");
    assert_eq!(lab.sh("origin", "git show agent-c:c"), "v2");
}

#[test]
fn the_top_of_a_published_stack_follows_its_rebased_middle() {
    let lab = publishing();
    lab.work("p", &format!("ci p; ci p2; {REPORT}"));
    for (name, on) in [("c", "p"), ("e", "c")] {
        task(&lab, name, &format!("--on {on}"), "exit 1");
        lab.sh(name, &format!("ci {name}; {REPORT}"));
    }
    lab.sh(
        "r",
        "git msd publish p; git merge -q --squash agent-p; git commit -qm Squash; git push -q",
    );
    assert_eq!(lab.msd("r", "queue").ok().json()["published"], json!(["c", "e"]));
}

#[test]
fn work_that_was_sent_back_does_not_land_unattended_as_anothers_base() {
    let lab = lab();
    lab.work("p", "ci p");
    task(&lab, "c", "--base agent-p --into main", "ci c; done_");
    lab.sh("r", "git msd review p --changes Insecure");
    assert_says(&lab.msd("r", "queue c").refused(1, "returned")["message"], "Insecure");
    assert!(lab.msd("r", "land c --accept returned").ok().has("returned"));
}

#[test]
fn a_parent_that_is_not_the_queues_to_sync_is_left_alone_and_holds_nobody_up() {
    for (report, names) in [("true", ""), (REPORT, "c")] {
        let lab = publishing();
        lab.work("p", &format!("ci p; {report}"));
        task(&lab, "c", "--on p", "ci c.test true; done_");
        lab.sh("c", &format!("ci c.test false; {REPORT}"));
        lab.sh("r", "git msd publish p; ci other; git push -q");

        let parent = lab.rev("p", "HEAD");
        assert_eq!(lab.msd("r", &format!("queue {names}")).ok().json()["published"], json!(["c"]));
        assert_eq!(lab.rev("p", "HEAD"), parent);
    }
}

#[test]
fn a_child_is_published_only_if_its_merge_keeps_the_rules() {
    let lab = publishing();
    lab.write(
        "r/decisions/0099-x.toml",
        "[[require]]\nid = 'kept'\npaths = ['f']\ncontains = 'SPDX'",
    );
    lab.sh("r", "put decisions/0099-x.md '# X'; git add .; ci f SPDX 1 2 3 4 SPDX");
    lab.work("p", "ci p");
    task(&lab, "c", "--on p", "");
    lab.sh("c", "ci f 1 2 3 4 SPDX");
    lab.sh("r", "ci f SPDX 1 2 3 4; git push -q; git msd publish p");
    lab.msd("r", "publish c").refused(1, "breaks-rule");
}

#[test]
fn reverted_work_does_not_take_its_own_landing_in_from_below() {
    let lab = Lab::trusting("verify = 'true'")
        .then("r", "ci policy/worktrees.toml \"keep_both = ['list']\"; ci list top");
    lab.sh("r", "git msd dispatch a --path ../a; (cd ../a; ci lower)");
    lab.sh("r", "git msd dispatch b --on a --path ../b; (cd ../b; ci upper; ci list top b)");
    lab.sh("r", "git msd land a b --reap; ci list top b later");
    // The work of b no longer fits the target, so it comes back on what it first landed on.
    lab.sh("r", "git msd revert a -m wrong; git msd revert b -m wrong");

    let refusal = lab.msd("r", "sync b").refused(1, "unlanded");
    assert_says(&refusal["message"], "the revert of this work");
    lab.follow(&refusal);
    assert!(lab.has("b/upper") && lab.has("b/lower"));
}
