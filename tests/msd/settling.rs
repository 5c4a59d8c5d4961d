//! Conflicts that need no author: `keep_both` and `[regenerate]`.

use crate::lab::{Lab, assert_says};

const COMMANDS: &str = "verify = 'test \"$(cat deps/* | sort)\" = \"$(cat deps.lock)\"'
[regenerate]
'*.lock' = 'cat deps/* | sort > deps.lock; echo stray > README.md; test ! -e deps/bad'";

/// Two workers, `a` and `b`, have each added a dependency and a line of the changelog. `a` has landed.
fn lab(commands: &str, settings: &str) -> Lab {
    let lab = Lab::trusting(commands);
    lab.sh("r", &format!("ci deps/m m; ci deps.lock m; ci CHANGES '# Changes' '- Old'; ci policy/worktrees.toml {settings}"));
    for (name, lock) in [("a", "k m"), ("b", "l m")] {
        let dependency = &lock[..1];
        lab.work(name, &format!("ci deps/{dependency} {dependency}; ci deps.lock {lock}; ci CHANGES '# Changes' '- From {name}' '- Old'; git msd report done"));
    }
    lab.then("r", "git msd land a --accept unverified")
}

const KEEP: &str = "'keep_both = [\"CHANGES\"]'";
const SETTLED: &str = "# Changes\n- From a\n- From b\n- Old\nk\nl\nm";

#[test]
fn land_and_sync_settle_them_alike_and_say_so() {
    for first in ["land b", "land b --strategy squash", "sync b", "sync b --rebase --hand-over"] {
        let lab = lab(COMMANDS, KEEP);
        let readme = lab.read("r/README.md");
        assert_eq!(lab.row("b")["conflicts"], serde_json::json!([]));
        lab.sh("b", "git msd report done");
        let before = lab.bytes();
        lab.msd("r", &format!("{first} --dry-run")).ok().finding("resolved");
        assert!(before == lab.bytes(), "{first}");

        let notes = lab.msd("r", first).ok().findings();
        assert_eq!(notes.iter().filter(|note| note["code"] == "resolved").count(), 2, "{first}");
        lab.msd("r", "land --ready --reap").ok();
        assert_eq!(
            (lab.sh("r", "cat CHANGES deps.lock"), lab.read("r/README.md")),
            (SETTLED.into(), readme),
            "{first}"
        );
        assert!(!lab.has("b") && lab.events("").contains(&"resolved b".into()), "{first}");
    }
}

#[test]
fn status_calls_no_such_pair_an_overlap() {
    let lab = lab(COMMANDS, KEEP);
    lab.sh("r", "git msd dispatch c --path ../c --base \"$(git merge-base main agent-b)\"; cd ../c; ci CHANGES '# Changes' '- Third' '- Old'");
    lab.msd("r", "status").ok().lacks("overlap");
}

#[test]
fn nothing_is_settled_without_a_verify_or_outside_the_named_paths() {
    assert_says(
        &lab(COMMANDS, KEEP).msd("r", "land b --accept unverified").refused(1, "conflict")["hint"],
        "`verify` will see",
    );
    let unverified = lab(COMMANDS.split_once('\n').unwrap().1, KEEP);
    unverified.msd("r", "sync b").refused(1, "conflict");
    assert_eq!(unverified.row("b")["conflicts"].as_array().unwrap().len(), 2);

    let refusal = lab("verify = 'true'", "''").msd("r", "land b").refused(1, "conflict");
    assert_says(&refusal["hint"], "`keep_both`");
    assert_says(&refusal["hint"], "`[regenerate]`");
}

#[test]
fn a_worker_is_handed_only_what_is_left_with_the_command_for_generated_files() {
    let lab = lab(COMMANDS, KEEP).then("r", "ci README.md ours; cd ../b; ci README.md theirs");
    lab.sh("r", "git msd sync b --hand-over");
    assert_eq!(
        lab.sh("b", "git diff --name-only --diff-filter=U; grep -c From CHANGES"),
        "README.md\ndeps.lock\n2"
    );
    assert!(lab.sh("b", "git msd brief").contains("make deps.lock again with `cat deps/*"));
}

#[test]
fn a_command_that_fails_or_is_not_trusted_moves_nothing() {
    let lab = lab(COMMANDS, KEEP).then("b", "ci deps/bad");
    let tip = lab.rev("r", "main");
    let refusal = lab.msd("r", "land b").refused(1, "conflict");
    assert_says(&refusal["message"], "`regenerate` failed");

    lab.sh("r", "git config msd.verify true; git msd trust --revoke");
    lab.msd("r", "land b").refused(1, "untrusted-commands");
    lab.sh("r", "git msd trust");
    lab.follow(&refusal);
    assert_eq!(
        (lab.rev("r", "main"), lab.sh("b", "git diff --name-only --diff-filter=U | grep lock")),
        (tip, "deps.lock".into())
    );
}

#[test]
fn work_that_only_changes_a_generated_file_is_never_generated_away() {
    let lab = lab(COMMANDS, KEEP);
    lab.sh("r", "git msd dispatch pin --path ../pin --base \"$(git merge-base main agent-b)\"; cd ../pin; ci deps.lock pinned m");
    assert_eq!(lab.row("pin")["conflicts"], serde_json::json!(["deps.lock"]));
    lab.msd("r", "land pin").refused(1, "conflict");
    lab.msd("r", "sync pin").refused(1, "conflict");
}

#[test]
fn publish_leaves_a_conflict_that_needs_no_author_to_sync() {
    let lab = Lab::trusting("verify = 'true'").then("r", "ci policy/worktrees.toml 'keep_both = [\"LOG\"]'; ci LOG Log; git init -q --bare ../origin; git remote add origin ../origin");
    lab.work("a", "ci LOG Log 'fix the parser'")
        .sh("r", "ci LOG Log 'apples are red'; git push -qu origin main");
    lab.follow(&lab.msd("r", "publish a").refused(1, "conflict"));
    lab.msd("r", "publish a").ok();
}
