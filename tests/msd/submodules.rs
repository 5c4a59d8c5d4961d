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
    let lab = lab().then("r", BUMP).then(".", "mv sub away");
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
        "git update-index --assume-unchanged first; put first mine",
    ] {
        let lab = lab().then("w/m", change).then("r", "git msd land a --reap; git msd restore a");
        lab.sh("w/m", "grep -rq mine . || git log --all -m -p | grep -q +mine");
    }
}
