//! `revert`: the landing leaves the target, and the work comes back whole.

use crate::lab::{Lab, assert_says};

fn files(lab: &Lab) -> String {
    lab.sh("r", "git ls-files '[a-z]*' ':!src' | paste -sd' '")
}

#[test]
fn reverted_work_is_returned_and_lands_again_with_no_override() {
    let afterwards = [
        "true",
        "git msd reap a",
        "git msd sync a",
        "cd ../a; ci since",
        "cd ../a; put one edited; git add one",
    ];
    for landing in
        ["git msd land a", "ci other; git msd land a", "ci other; git msd land a --strategy squash"]
    {
        for meanwhile in afterwards {
            let lab = Lab::new();
            lab.work("a", "ci one; ci two")
                .sh("r", &format!("{landing}; ci other again; {meanwhile}"));
            lab.msd("r", "revert a -m 'It loops' --verify 'test ! -e one'").ok();

            let row = lab.row("a");
            assert_eq!(
                (files(&lab), &row["state"], &row["task"]),
                ("other".into(), &"unlanded".into(), &"Do a".into()),
                "{landing}; {meanwhile}"
            );
            assert!(lab.sh("a", "git msd check; git msd brief").contains("> It loops"));
            lab.msd("r", "land --all").ok().finding("returned");
            lab.msd("r", "revert a").ok().finding("reverted");

            lab.sh("a", "ci mended; git msd report done; cd ../r; git msd land --ready --reap");
            let expected = if meanwhile.contains("since") {
                "mended one other since two"
            } else {
                "mended one other two"
            };
            assert_eq!(files(&lab), expected, "{landing}; {meanwhile}");
            assert!(!lab.has("a") && lab.events("a").contains(&"reverted a".into()));
        }
    }
}

#[test]
fn only_the_last_landing_of_one_worktree_goes_and_a_sync_keeps_it() {
    let lab = Lab::new();
    lab.work("a", "ci first; git -C ../r msd land a; ci second").work("b", "ci b");
    lab.sh("r", "git msd land b a --batch --verify true; git msd revert a; git msd sync a");
    assert_eq!(files(&lab), "b first");
    assert_eq!(lab.sh("r", "git msd diff a -- --name-only"), "second");

    lab.sh(
        "r",
        "git msd land a --accept returned; git msd revert a; git msd land a --accept returned",
    );
    assert_eq!(files(&lab), "b first second");
}

#[test]
fn a_revert_by_hand_is_finished_by_following_the_hint() {
    for sync in ["true", "git msd sync a"] {
        let lab =
            Lab::worked().then("r", &format!("git msd land a; git revert --no-edit HEAD; {sync}"));
        let tip = lab.rev("r", "main");
        lab.follow(&lab.msd("r", "land a").refused(1, "reverted"));
        assert_eq!(lab.rev("r", "main"), tip);
        lab.sh(
            "w",
            "ci mended; git msd report done; git -C ../r msd land --ready; test -e ../r/work",
        );
    }
}

#[test]
fn a_revert_that_conflicts_or_fails_changes_nothing_and_says_what_to_do() {
    for (later, code) in [("ci a changed", "conflict"), ("ci needs-a", "verify-failed")] {
        let lab = Lab::trusting("verify = 'test -e a -o ! -e needs-a'");
        lab.work("a", "ci a; git -C ../r msd land a").sh("r", "git msd reap a");
        lab.work("b", later).sh("r", "git msd land b");
        let before = lab.checkout_state("r");

        let refusal = lab.msd("r", "revert a").refused(1, code);
        assert!(refusal.to_string().contains("b (Do b)") && !lab.has("a"));
        assert_eq!(lab.checkout_state("r"), before);
        lab.follow(&refusal);
        lab.sh("r", "git msd revert b; git msd revert a; test ! -e a");
    }
}

#[test]
fn there_must_be_a_landing_and_a_dry_run_writes_nothing() {
    let lab = Lab::worked();
    assert_says(&lab.msd("r", "revert a").refused(1, "not-found")["message"], "no landing");
    lab.msd("r", "revert nobody").refused(1, "not-found");
    lab.msd("w", "revert a").refused(1, "not-permitted");

    lab.sh("r", "git msd land a --reap");
    let before = lab.bytes();
    lab.msd("r", "revert a --dry-run").ok();
    assert!(lab.bytes() == before);
}

#[test]
fn stacked_work_waits_for_a_reverted_parent() {
    for reap in ["", "--reap"] {
        let lab = Lab::worked().then("r", "git msd dispatch c --on a --path ../c; cd ../c; ci c");
        lab.sh("r", &format!("git msd land a {reap}; git msd revert a"));
        assert_says(&lab.msd("r", "land c").refused(1, "unlanded")["hint"], "with its worker");
        lab.sh("r", "git msd review a --approve");
        lab.follow(&lab.msd("r", "land c").refused(1, "unlanded"));
        assert_eq!(files(&lab), "c work");
    }
}

#[test]
fn work_whose_conflict_was_settled_is_given_back_at_once() {
    for strategy in ["merge", "squash"] {
        let lab = Lab::trusting("verify = 'true'")
            .then("r", "ci policy/worktrees.toml 'keep_both = [\"LOG\"]'; ci LOG Log");
        lab.work("a", "ci LOG Log 'apples are red'").work("b", "ci LOG Log 'fix the parser'");
        lab.sh(
            "r",
            &format!(
                "git msd land a b --strategy {strategy}; (cd ../b; ci later); git msd revert b"
            ),
        );
        assert_eq!(lab.read("r/LOG"), "Log\napples are red");

        lab.sh("r", "git msd review b --approve; git msd land --ready; test -e later");
        assert_eq!(lab.read("r/LOG"), "Log\napples are red\nfix the parser");
    }
}

#[test]
fn a_landing_can_be_reverted_after_its_name_was_used_again() {
    let lab = Lab::new();
    lab.work("a", "ci one").sh("r", "git msd land a --reap");
    lab.work("a", "true");
    lab.follow(&lab.msd("r", "revert a").refused(1, "not-found"));
    assert!(!lab.has("r/one") && lab.has("a/one"));
}

#[test]
fn work_that_is_given_back_is_not_taken_for_its_own_landing() {
    let lab = Lab::trusting("verify = 'true'\n[regenerate]\nINDEX = 'echo $(ls work) > INDEX'")
        .then("r", "ci work/old; ci INDEX old");
    let work =
        |name| format!("put work/{name}; echo $(ls work) > INDEX; git add .; git commit -qm work");
    lab.work("a", &work("a")).work("b", &work("b"));
    lab.sh("r", "git msd dispatch c --on a --path ../c; (cd ../c; ci c); ci later; git msd land a b --reap; git msd revert a");
    lab.sh("a", "echo mended >> work/a; git commit -qam mend; git msd report done");

    lab.msd("r", "land c").refused(1, "unlanded");
    lab.sh("r", "git msd land a c; grep -q mended work/a");
}

#[test]
fn a_line_that_has_moved_since_its_landing_is_taken_back() {
    let lab = Lab::trusting("verify = 'true'");
    lab.sh("r", "ci policy/worktrees.toml \"keep_both = ['CHANGES']\"; ci CHANGES top old");
    lab.work("a", "ci CHANGES top old new");
    lab.sh("r", "git msd land a --reap; ci CHANGES top new old; git msd revert a");
    assert_eq!(lab.read("r/CHANGES"), "top\nold");
}

#[test]
fn work_that_no_longer_fits_comes_back_as_a_commit_that_the_target_lacks() {
    let lab = Lab::trusting("verify = 'true'");
    lab.sh("r", "ci policy/worktrees.toml \"keep_both = ['CHANGES']\"; ci CHANGES top");
    lab.work("a", "ci CHANGES top a");
    lab.sh("r", "git msd land a --reap; ci CHANGES top a later; git msd revert a");
    lab.try_sh("r", "git merge-base --is-ancestor agent-a main").exits(1);
}
