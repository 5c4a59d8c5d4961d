//! Nothing slow holds the owner's lock, and results are printed before anything slow.

use crate::lab::Lab;

/// Succeeds, and says so, only if the owner's lock is free.
const PROBE: &str = "(unset MSD_OWNER GIT_DIR GIT_INDEX_FILE; cd \"$HOME/../r\" && git msd reap --gate --wait 0 >/dev/null 2>&1; echo $? >> ../probed)";

#[test]
fn no_hook_holds_the_lock() {
    for (hook, args) in [
        ("pre-merge-commit", "land a"),
        ("commit-msg", "sync a"),
        ("post-merge", "land a"),
        ("post-commit", "land a --strategy squash"),
        ("pre-rebase", "sync a --rebase"),
        ("post-checkout", "sync a --rebase"),
        ("post-checkout", "dispatch b"),
        ("pre-push", "publish a"),
    ] {
        let lab = Lab::worked()
            .then("r", "git init -q --bare ../origin; git remote add origin ../origin; ci later");
        lab.sh("r", &format!("mkdir ~; hook {hook} '{PROBE}'; git msd {args}; git msd doctor"));
        assert_eq!(lab.read("probed"), "0", "{hook} in {args}");
    }
}

#[test]
fn a_fetch_does_not_hold_the_lock() {
    let lab = Lab::worked()
        .then("r", "mkdir ~; git clone -q --bare . ../origin; git remote add origin ../origin");
    lab.sh(
        "r",
        &format!(
            "git config remote.origin.uploadpack '{PROBE}; git-upload-pack'; git msd land a --fetch"
        ),
    );
    assert_eq!(lab.read("probed"), "0");
}

#[test]
fn a_hook_that_is_held_back_leaves_the_others_in_force() {
    let lab = Lab::worked().then(
        "r",
        "hook post-merge 'echo $1 > ../ran'; hook reference-transaction 'test -e ../may'",
    );
    lab.msd("r", "land a").refused(1, "rejected");
    assert!(!lab.has("ran"));
    assert_eq!(lab.sh("r", "touch ../may; git msd land a >&2; cat ../ran"), "0");
}

#[test]
fn a_hook_that_starts_the_same_command_comes_to_an_end() {
    let again = "cd $HOME/../r && git msd land a";
    let lab =
        Lab::worked().then("r", &format!("mkdir ~; ci later; hook pre-merge-commit '{again}'"));
    lab.msd("r", "land a").refused(1, "rejected");
}

#[test]
fn a_change_of_terms_during_a_hook_is_not_overwritten() {
    let retask = "test -e $HOME/once || { touch $HOME/once; cd $HOME/../r; git msd adopt a --update --task new; }";
    for args in ["sync a", "land a"] {
        let lab = Lab::worked().then(
            "r",
            &format!("mkdir ~; ci later; hook pre-merge-commit '{retask}'; git msd {args}"),
        );
        assert_eq!(lab.row("a")["task"], "new", "{args}");
    }
}

#[test]
fn what_has_landed_is_printed_before_the_next_gate_runs_and_only_once() {
    let lab = Lab::worked().then("r", "git msd dispatch b --path ../b").then("b", "ci two");
    let killed =
        lab.feed("r", &["land", "--all", "--verify", "test ! -e two || kill -TERM $PPID"], "");
    assert!(killed.exits(-1).stdout.starts_with("landed a"));

    let said = lab.sh("r", "git msd land --all --reap --verify true");
    assert_eq!(
        ["removed a", "landed b", "removed b"].map(|line| said.matches(line).count()),
        [1, 1, 1],
        "{said}"
    );
}
