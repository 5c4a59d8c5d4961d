//! `sync`, stacks and `report`: keeping workers current with no override.

use serde_json::json;

use crate::lab::{Lab, assert_says};

fn conflicting() -> Lab {
    Lab::worked().then("w", "ci README.md mine").then("r", "ci README.md theirs; ci later")
}

/// `a` in `w` has changed `s` twice, and `b` on top of it once more.
fn stacked() -> Lab {
    Lab::dispatched("")
        .then("w", "ci s 1; ci s 1 2 3 4 5")
        .then("r", "git msd dispatch b --on a --path ../b; ci later")
        .then("b", "ci s 1 2 3 4 5 6")
}

#[test]
fn the_target_comes_in_and_is_the_base_and_edits_stay() {
    for (flag, commits) in [("", "2"), ("--rebase", "1")] {
        let lab = Lab::worked().then("w", "put README.md edited; put draft").then("r", "ci later");
        let done = lab.msd("r", &format!("sync a {flag}")).ok().json();
        assert_eq!(done["done"][0]["commit"], lab.rev("w", "HEAD"));
        assert_eq!(
            lab.sh("w", "git status --short; git rev-list --count main.."),
            format!(" M README.md\n?? draft\n{commits}")
        );

        let row = lab.row("a");
        assert_eq!(
            (&row["base"], &row["state"]),
            (&lab.rev("r", "main").into(), &"unlanded".into())
        );
        assert_eq!(lab.msd("r", "sync a").ok().json()["done"][0]["action"], "unchanged");

        lab.sh("w", "git add .; git commit -qm rest; git msd check");
        assert_eq!(lab.msd("r", "land a").ok().findings().len(), 0);
    }
}

#[test]
fn an_empty_worktree_stays_empty_and_rebased_work_stays_work() {
    let lab = Lab::worked()
        .then("r", "git msd dispatch b --path ../b; ci later; git msd sync --all --rebase");
    assert_eq!(lab.row("b")["state"], "empty");
    lab.sh("b", "git msd check --fresh; test -f later");
    lab.sh("r", "git merge -q agent-a");
    assert_eq!(lab.row("a")["state"], "landed");
}

#[test]
fn a_conflict_or_an_edit_in_the_way_changes_nothing() {
    let in_the_way =
        Lab::worked().then("w", "put README.md edited").then("r", "ci README.md theirs");
    let ignored = Lab::worked().then("w", "put .env mine").then("r", "ci .env theirs");
    for (lab, code) in
        [(conflicting(), "conflict"), (in_the_way, "dirty"), (ignored, "would-overwrite")]
    {
        let before = lab.checkout_state("w");
        for flag in ["", "--rebase"] {
            lab.msd("r", &format!("sync a {flag}")).refused(1, code);
            assert_eq!(lab.checkout_state("w"), before);
        }
    }
}

#[test]
fn a_dry_run_writes_nothing() {
    let lab = stacked();
    let before = lab.bytes();
    let done = lab.msd("r", "sync --all --dry-run").ok().json();
    assert_eq!(
        (&done["done"][0]["action"], &done["done"][1]["action"]),
        (&"synced".into(), &"synced".into())
    );
    assert!(lab.bytes() == before);
}

#[test]
fn only_the_owner_syncs_and_a_forbidden_move_stays_on_record() {
    let lab = Lab::worked().then("w", "git commit -q --amend -m again").then("r", "ci later");
    lab.msd("w", "sync a").refused(1, "not-permitted");
    lab.msd("r", "sync a --rebase").ok();
    lab.msd("r", "land a").refused(1, "role-exceeded");
}

#[test]
fn a_base_that_the_target_never_had_keeps_its_commits() {
    for flag in ["", "--rebase"] {
        let lab = Lab::new()
            .then("r", "git switch -qc spike; ci spiked; git switch -q main; git msd dispatch a --path ../w --base spike; ci later")
            .then("w", "ci work");
        lab.sh("r", &format!("git msd sync a {flag}; git msd land a; test -f spiked -a -f work"));
    }
}

#[test]
fn a_worker_may_finish_the_one_merge_that_was_handed_over() {
    let lab = conflicting();
    let allows =
        |line: &str| lab.msd("w", &format!("explain --command '{line}'")).json()["allowed"] == true;
    let finishing = [
        "git checkout --ours README.md",
        "git checkout --theirs -- README.md",
        "git merge --continue",
    ];
    assert!(!finishing.iter().any(|line| allows(line)));

    assert_eq!(lab.msd("r", "sync a --hand-over").ok().json()["done"][0]["action"], "handed-over");
    assert!(
        lab.read("w/README.md").contains("<<<<<<<") && finishing.iter().all(|line| allows(line))
    );
    assert!(
        !["git merge main", "git merge --abort", "git checkout .", "git reset --hard"]
            .iter()
            .any(|line| allows(line))
    );
    lab.msd("w", "check").ok();
    lab.msd("r", "land --all").ok().finding("in-progress");

    lab.sh("w", "git checkout -q --ours README.md; git show main:README.md >> README.md; git add README.md; git merge --continue");
    assert_eq!(lab.row("a")["base"], lab.rev("r", "main"));
    assert!(!finishing.iter().any(|line| allows(line)));
    lab.msd("r", "land a --dry-run").ok();

    lab.sh("r", "ci more");
    lab.sh("w", "git merge -q --no-commit main; git commit -q --no-edit");
    lab.msd("r", "land a").refused(1, "role-exceeded");
}

#[test]
fn stacked_work_lands_after_its_parent_by_any_strategy() {
    for options in
        ["--strategy merge", "--strategy squash", "--strategy squash --batch --verify true"]
    {
        let lab = stacked()
            .then("w", "ci s one 2 3 4 5")
            .then("r", "git msd dispatch 0 --on b --path ../0")
            .then("0", "ci top");
        lab.msd("r", "land b").refused(1, "unlanded");
        lab.msd("r", &format!("land --all --reap {options}")).ok();
        assert_eq!(
            lab.sh("r", "echo $(cat s top); git branch --list 'agent-*'"),
            "one 2 3 4 5 6 top",
            "{options}"
        );
    }
}

#[test]
fn sync_restacks_after_the_parent_has_grown_or_was_rebased_or_squashed() {
    let lab = stacked().then("w", "ci s one 2 3 4 5");
    lab.sh("r", "git msd sync b; grep -q one ../b/s; test ! -e ../b/later");
    lab.sh("r", "git msd sync b a --rebase");
    assert_eq!(lab.sh("b", "git rev-list --count agent-a..; ls later"), "1\nlater");

    lab.sh("r", "git msd land a --strategy squash --reap; git msd sync b");
    assert_eq!(lab.sh("b", "git rev-list --count main..; echo $(cat s)"), "1\none 2 3 4 5 6");
    lab.msd("r", "land b").ok();
}

#[test]
fn a_restack_that_conflicts_is_handed_over_with_only_its_own_conflict() {
    let lab = stacked()
        .then("w", "ci s one 2 3 4 5 seven")
        .then("r", "git msd land a --strategy squash --reap");
    lab.msd("r", "land b").refused(1, "conflict");
    lab.msd("r", "sync b --hand-over").ok();
    assert!(lab.read("b/s").starts_with("one\n2\n3\n4\n5\n<<<<<<<"));

    lab.sh("b", "put s one 2 3 4 5 6 seven; git commit -qa --no-edit");
    assert_eq!(
        lab.sh("r", "git msd land b --strategy squash --reap >&2; echo $(cat s)"),
        "one 2 3 4 5 6 seven"
    );
}

#[test]
fn work_that_was_abandoned_does_not_land_under_another() {
    let lab = Lab::worked()
        .then("r", "git msd dispatch b --on a --path ../b; git msd reap --abandon a")
        .then("b", "ci own");
    lab.msd("r", "land b").refused(1, "unlanded");
    lab.msd("r", "sync b").ok().finding("missing");
    lab.sh("r", "git msd land b; test -f own -a ! -e work");
}

#[test]
fn done_checks_what_land_would_and_a_later_change_withdraws_it() {
    let lab = Lab::dispatched("--task 'Add the client'");
    lab.msd("r", "report done").refused(1, "not-a-worktree");
    lab.msd("w", "report done").refused(1, "empty");
    lab.sh("w", "ci work; put draft");
    lab.msd("w", "report done").refused(1, "dirty");
    conflicting().msd("w", "report done").refused(1, "conflict");

    lab.sh("w", "rm draft; git msd report done 'all of it'");
    assert_eq!(lab.row("a")["report"], json!({"kind": "done", "note": "all of it"}));
    assert_eq!(lab.row("a")["task"], "Add the client");
    for change in ["put work edited", "git commit -qam again"] {
        lab.sh("w", change);
        assert_eq!(lab.row("a")["report"], json!(null));
        assert_eq!(lab.msd("r", "land --ready").ok().json()["done"], json!([]));
    }

    lab.sh("w", "git msd report done");
    lab.sh("r", "ci later; git msd sync a; git msd land --ready; test -f work");
}

#[test]
fn land_all_passes_over_the_stuck_and_the_unfinished() {
    let task = "ci .project/tasks/tasks-x.md --- 'status: in-progress' --- '- [x] one' '- [ ] two'";
    let lab = Lab::worked()
        .then("w", "put draft; git msd report stuck 'needs a key'")
        .then("r", "git msd dispatch b --path ../b")
        .then("b", task);
    let run = lab.msd("r", "land --all --reap").ok();
    assert_says(&run.finding("stuck")["message"], "needs a key");
    assert_eq!(
        (&run.finding("unfinished")["worktree"], &run.json()["done"]),
        (&"b".into(), &json!([]))
    );

    lab.sh("b", "git msd report done");
    assert_eq!(lab.msd("r", "land --all").ok().json()["done"][0]["name"], "b");
}

/// Two commits of `a` are on main as one, by `land` or by plain git.
fn squashed() -> [Lab; 2] {
    ["git msd land a --strategy squash", "git merge -q --squash agent-a; git commit -qm squashed"]
        .map(|squash| Lab::worked().then("w", "ci README.md debug").then("r", squash))
}

#[test]
fn taking_back_a_part_of_what_was_squashed_is_work() {
    for undo in ["git rm -q work; git commit -qm drop", "ci README.md", "ci README.md further"] {
        for lab in squashed() {
            lab.sh("w", undo);
            assert_eq!(lab.row("a")["state"], "unlanded", "{undo}");
            let wanted = lab.rev("w", "HEAD^{tree}");
            lab.sh("r", "git msd land a");
            assert_eq!(lab.rev("r", "main^{tree}"), wanted, "{undo}");

            lab.sh("r", "git reset -q --hard HEAD~");
            lab.sh("r", "git msd sync --all; git msd land a");
            assert_eq!(lab.rev("r", "main^{tree}"), wanted, "{undo}");
        }
    }
}

#[test]
fn squashed_work_stays_landed_through_a_sync() {
    for lab in squashed() {
        lab.sh("r", "ci later; git msd sync a");
        assert_eq!(lab.row("a")["state"], "landed");
    }
}

#[test]
fn stacked_work_may_take_back_a_part_of_what_it_stands_on() {
    let lab = stacked()
        .then("w", "ci more")
        .then("r", "git msd sync b")
        .then("b", "git rm -q more; git commit -qm drop");
    lab.sh("r", "git msd land a --strategy squash --reap; git msd land b; test ! -e more");
}

#[test]
fn stacked_work_waits_for_a_parent_that_is_stuck_or_made_afresh() {
    let lab = stacked().then("w", "git msd report stuck why");
    assert_eq!(lab.msd("r", "land --all").ok().json()["done"], json!([]));
    lab.sh("r", "git msd repair a --recreate");
    lab.msd("r", "land b").refused(1, "unlanded");
}

/// `w` has delivered the file `work`, and main has reverted that.
fn reverted(strategy: &str) -> Lab {
    let revert = if strategy == "merge" { "-m1 HEAD" } else { "HEAD" };
    Lab::dispatched("").then("w", "ci work").then(
        "r",
        &format!("ci other; git msd land a --strategy {strategy}; git revert --no-edit {revert}"),
    )
}

#[test]
fn a_sync_keeps_squashed_work_that_was_reverted_and_its_mend_lands_whole() {
    for sync in ["--all", "a", "a --rebase"] {
        let lab = reverted("squash").then("w", "ci work mended; ci fix");
        lab.msd("r", &format!("sync {sync}")).ok();
        assert_eq!(lab.read("w/work"), "mended", "{sync}");

        let refusal = lab.msd("r", "land a").refused(1, "reverted");
        assert_says(&refusal["hint"], "lands it again");
        lab.msd("r", "land a --accept reverted").ok();
        assert!(lab.read("r/work") == "mended" && lab.has("r/fix"), "{sync}");
        assert_eq!(lab.row("a")["state"], "landed");
    }
}

#[test]
fn reverted_work_is_not_called_landed_after_a_sync() {
    for strategy in ["merge", "squash"] {
        let lab = reverted(strategy).then("r", "git msd sync --all; git msd sync a; git msd reap");
        assert_eq!(lab.row("a")["state"], "unlanded", "{strategy}");
    }

    let land_sync_revert = "git msd land a; ci other; git msd sync a; git revert --no-edit HEAD~";
    let lab = Lab::dispatched("").then("w", "ci work").then("r", land_sync_revert);
    assert_eq!(lab.row("a")["state"], "unlanded");

    lab.sh("w", "ci fix");
    assert_says(&lab.msd("r", "land a").refused(1, "reverted")["hint"], "only the later commits");
    lab.sh("r", "git revert --no-edit HEAD; git msd land a");
}

#[test]
fn a_sync_does_not_let_work_back_in_that_was_squashed_by_hand_and_reverted() {
    let by_hand = "git merge -q --squash agent-a; git commit -qm squash; git revert --no-edit HEAD";
    let lab =
        Lab::dispatched("").then("w", "ci work").then("r", by_hand).then("r", "git msd sync a");
    lab.msd("r", "land a").refused(1, "reverted");
}

#[test]
fn a_sync_keeps_work_whose_landing_was_reset_away() {
    for sync in ["a", "a --rebase"] {
        let undo = "ci other; git msd land a; git msd sync a; git reset -q --hard HEAD~; ci later";
        let lab = Lab::dispatched("").then("w", "ci work").then("r", undo);
        lab.sh("r", &format!("git msd sync {sync}; git msd land a"));
        assert!(lab.has("r/work") && lab.has("r/later"), "{sync}");
    }
}
