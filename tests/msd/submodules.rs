//! A worktree has the submodules that the user has initialised, from its dispatch to the trash.

use crate::lab::{Lab, assert_says};

/// With the submodule `m`, and `w` dispatched as `a`.
fn lab() -> Lab {
    Lab::new()
        .then(".", "git init -q -b main sub; cd sub; ci first")
        .then("r", "git submodule -q add ../sub m; git commit -qm sub")
        .then("r", "git msd dispatch a --path ../w")
        .then("w", "ci work")
}

const BUMP: &str = "(cd ../sub; ci second); git -C m pull -q; git commit -qam bump";

#[test]
fn a_new_worktree_has_its_submodules_and_a_sync_moves_them() {
    let lab = lab().then("r", BUMP);
    assert!(lab.has("w/m/first") && !lab.has("w/m/second"));

    lab.msd("r", "sync a").lacks("setup-failed");
    assert!(lab.has("w/m/second"));
    lab.msd("r", "land a").ok();
}

#[test]
fn one_that_the_user_has_not_initialised_stays_empty() {
    let lab = lab().then("r", "git submodule -q deinit m; git msd dispatch b --path ../b");
    assert!(!lab.has("b/m/first"));
}

#[test]
fn one_that_cannot_be_fetched_is_named_with_its_cure() {
    let lab = lab().then(".", "mv sub away");
    let warning = lab.msd("r", "dispatch b --path ../b").ok().finding("setup-failed");
    assert_says(&warning["message"], "submodules m are not at their commits");

    lab.sh(".", "mv away sub");
    lab.follow(&warning);
    assert!(lab.has("b/m/first"));
}

#[test]
fn one_that_cannot_follow_a_sync_is_emptied_so_that_no_commit_takes_it_back() {
    let lab = lab().then("r", BUMP).then("r", "git submodule -q deinit m").then(".", "mv sub away");
    lab.sh("r", "git submodule -q init");
    lab.msd("r", "sync a").ok().finding("setup-failed");
    lab.sh("w", "put more; git add -A; git commit -qm more");
    assert_eq!(lab.rev("w", "HEAD:m"), lab.rev("r", "HEAD:m"));
}

#[test]
fn the_trash_keeps_a_submodule_only_if_a_new_clone_would_lack_something() {
    let untouched = lab().then("r", "git msd land a --reap");
    assert_eq!(untouched.msd("r", "restore").json()["trash"], serde_json::json!([]));

    for change in [
        "put $(git rev-parse --git-path info/exclude) mine; put mine",
        "git switch -q -c mine; ci mine; git switch -q --detach HEAD~",
        "put first mine; git stash -q",
        "git tag -am mine mine",
        "git tag -am mine mine; git gc -q",
        "git branch mine",
        "git update-index --assume-unchanged first; put first mine",
    ] {
        let lab = lab().then("w/m", change).then("r", "git msd land a --reap; git msd restore a");
        lab.sh("w/m", "grep -rq mine . || git log --all -m -p | grep -q +mine || git show mine");
    }
}

#[test]
fn a_commit_that_the_remote_lacks_comes_from_the_users_own_clone() {
    let lab = lab().then("r", "(cd m; ci unpushed); git commit -qam bump");
    lab.msd("r", "sync a").ok().lacks("setup-failed");
    lab.msd("r", "dispatch b --path ../b").ok().lacks("setup-failed");
    assert!(lab.has("w/m/unpushed") && lab.has("b/m/unpushed"));
    lab.msd("b", "check --fresh").ok();
}

#[test]
fn every_move_of_a_checkout_takes_its_submodules_along() {
    let repaired = lab().then("r", BUMP).then("r", "git msd repair a --rebase --base main");
    assert!(repaired.has("w/m/second"));

    let landed = lab().then("sub", "ci second");
    landed.sh("w", "git -C m pull -q origin main; git commit -qam bump");
    landed.msd("r", "land a").ok();
    assert!(landed.has("r/m/second"));
    landed.msd("r", "revert a -m wrong").ok();
    assert!(!landed.has("r/m/second"));
}

#[test]
fn one_that_the_target_has_moved_leaves_its_old_folder() {
    let lab = lab().then("r", "git mv m n; git commit -qm move; git msd sync a");
    assert!(!lab.has("w/m") && lab.has("w/n/first"));
}

#[test]
fn an_ignored_file_in_one_is_kept_and_work_that_sets_it_back_is_held() {
    let lab = lab().then("r", BUMP);
    lab.sh("w/m", "put $(git rev-parse --git-path info/exclude) second; put second mine");
    lab.msd("r", "sync a").finding("setup-failed");
    assert_eq!(lab.read("w/m/second").trim(), "mine");

    lab.sh("w", "git commit -qam all");
    let held = lab.msd("r", "land a").finding("drops-landed-work");
    assert_says(&held["message"], "sets the submodule m back");
}

#[test]
fn nested_ones_are_in_the_worktree_and_in_the_gate() {
    let lab = lab()
        .then(".", "git init -q -b main inner; cd inner; ci deep")
        .then("sub", "git submodule -q add ../inner i; git commit -qm inner")
        .then("r", "git -C m pull -q; git -C m submodule -q update --init; git commit -qam bump")
        .then("r", "git msd dispatch b --path ../b")
        .then("b", "ci work");
    assert!(lab.has("b/m/i/deep"));
    lab.msd("r", "land b --reap --verify 'test -f m/i/deep'").ok();
    assert_eq!(lab.msd("r", "restore").json()["trash"], serde_json::json!([]));

    lab.sh(
        "r",
        "git msd sync a; test -f ../w/m/i/deep; (cd ../sub; git rm -q i; git commit -qm gone)",
    );
    lab.sh("r", "git -C m pull -q; git commit -qam bump; git msd sync a");
    assert!(!lab.has("w/m/i"));
}

#[test]
fn align_moves_them_too() {
    let lab = lab().then("r", "git msd dispatch b --as delegate --path ../b").then("r", BUMP);
    lab.msd("b", "align main").ok();
    assert!(lab.has("b/m/second"));
}

#[test]
fn a_commit_that_only_the_submodules_head_held_gets_a_ref() {
    let lab = lab().then("r", "(cd m; git switch -q --detach; ci mine); git commit -qam mine");
    let mine = lab.rev("r/m", "HEAD");
    lab.sh("r", "git msd sync a; (cd ../sub; ci second)");
    lab.sh("w", "git -C m fetch -q; git -C m switch -q --detach origin/main; git commit -qam bump");

    lab.msd("r", "land a").ok();
    assert_eq!(lab.rev("r/m", &format!("refs/msd/kept/{mine}")), mine);
}

#[test]
fn a_commit_that_the_target_has_skipped_is_a_step_back_too() {
    let lab = lab().then("sub", "ci skipped").then("r", BUMP).then("r", "git msd sync a");
    lab.sh("w", "git -C m switch -q --detach HEAD~; git commit -qam back");
    lab.msd("r", "land a").refused(1, "drops-landed-work");
}
