//! `--only`, and what a worker may do to take a stray change back.

use serde_json::json;

use crate::lab::{Lab, assert_says};

fn scoped() -> Lab {
    let lab = Lab::new().then("r", "ci docs/guide.md; git msd install git-hooks");
    lab.then(
        "r",
        "git msd dispatch a --path ../w --only 'docs/**' --only '*.md' --only '!docs/frozen'",
    )
}

#[test]
fn every_check_holds_the_work_to_its_paths() {
    let lab = scoped();
    assert_eq!(lab.row("a")["only"], json!(["docs/**", "*.md", "!docs/frozen"]));
    assert!(lab.sh("w", "git msd brief").contains("Change only: docs/**, *.md"));

    for line in [
        "echo > docs/new/a",
        "sed -i s/a/b/ *.md",
        "cp README.md docs",
        "make > target/log",
        "rm -rf target",
        "echo > /tmp/x",
        "git add -A",
    ] {
        lab.guard("w", line).ok();
    }
    for line in [
        "echo > src/main.rs",
        "rm -r src",
        "git rm src/main.rs",
        "git mv docs/guide.md src",
        "touch docs/frozen/a",
        "touch Docs/a",
        "touch src/a.md",
    ] {
        assert!(lab.guard("w", line).exits(2).stderr.contains("denied-path"), "{line}");
    }

    assert!(lab.try_sh("w", "ci src/main.rs stray").exits(1).stderr.contains("outside this task"));
    lab.sh("w", "put docs/guide.md fine; git commit -qanm both");
    assert_says(&lab.msd("w", "report done").refused(1, "denied-path")["message"], "src/main.rs");
    lab.msd("r", "land a").refused(1, "denied-path");
    lab.sh("r", "git msd adopt a --update --task other");
    lab.msd("r", "land a").refused(1, "denied-path");
    lab.sh("r", "git msd adopt a --update --only '**'; git msd land a");
}

#[test]
fn a_stray_change_can_be_taken_back_under_the_guard_and_the_hook() {
    let lab = scoped().then(
        "w",
        "put docs/guide.md fine; put src/main.rs stray; put extra; git add .; git commit -qnm both",
    );
    let hint =
        lab.msd("w", "report done").refused(1, "denied-path")["hint"].as_str().unwrap().to_owned();
    for path in ["src/main.rs", "extra"] {
        let line = hint.split('`').nth(1).unwrap().replace("PATH", path);
        lab.guard("w", &line).ok();
        lab.sh("w", &line);
    }
    lab.sh("w", "git commit -qm back; git msd report done; git -C ../r msd land --ready");
}

#[test]
fn what_a_merge_brings_in_is_not_held_against_the_scope() {
    let lab = scoped()
        .then("w", "ci docs/guide.md mine")
        .then("r", "ci docs/guide.md theirs; ci src/new.rs; git msd sync a --hand-over");
    lab.sh("w", "put docs/guide.md both; git commit -qam merged; git msd report done");
}

#[test]
fn a_scope_that_allows_nothing_is_refused() {
    for glob in ["'!src'", "'a['", "''"] {
        Lab::new().msd("r", &format!("dispatch a --only {glob}")).refused(2, "usage");
    }
}

#[test]
fn a_file_may_be_taken_from_another_commit_only_where_no_edit_is_lost() {
    let lab = Lab::new().then("r", "ci ignored/kept; ci hidden; git msd dispatch a --path ../w");
    lab.sh("w", "ci README.md stray; git rm -q --cached ignored/kept; git commit -qm untrack; put src/main.rs edited");
    lab.sh("w", "git update-index --assume-unchanged hidden; put hidden edited");

    for line in [
        "git checkout main -- README.md && git commit -m back",
        "git checkout HEAD~2 README.md",
        "cd src; git restore -s main -SW ../README.md",
    ] {
        lab.guard("w", line).ok();
    }
    for line in [
        "git checkout main -- src",
        "git checkout main -- .",
        "git checkout main -- '*.rs'",
        "git checkout main -- $FILE",
        "git checkout main -- hidden",
        "git checkout main -- ignored/kept",
        "echo new > README.md; git checkout main -- README.md",
        "git msd shelve --back; git restore --source main README.md",
    ] {
        assert!(lab.guard("w", line).exits(2).stderr.contains("discard"), "{line}");
    }
}

#[test]
fn the_scope_follows_a_rename_on_the_target_only_for_work_that_has_kept_to_it() {
    let lab = Lab::new().then("r", "ci f 1 2 3 4; ci h 5 6 7 8");
    lab.sh("r", "for n in a b; do git msd dispatch $n --path ../$n --only f; done");
    lab.sh("a", "ci f 1 2 3 4 mine");
    lab.sh("b", "ci h 5 6 7 8 stray");
    lab.sh("r", "git mv f g; git mv h k; git commit -qm Move; git msd sync a b; git msd land a");
    assert!(lab.read("r/g").contains("mine"));
    lab.msd("r", "land b").refused(1, "denied-path");
}

#[test]
fn what_was_regenerated_is_within_the_scope_after_a_sync_or_a_revert() {
    for road in ["sync b", "land b --reap; git msd revert b", "land b; git msd revert b"] {
        let commands = "verify = 'true'\n[regenerate]\n'gen/*' = 'ls src >gen/list; ls src | grep -c . >gen/count'";
        let lab = Lab::trusting(commands).then("r", "ci gen/list; ci gen/count");
        lab.sh("r", "git msd dispatch b --path ../b --only src --only gen/list");
        lab.work("a", "ci src/a; ci gen/list a").sh("b", "ci src/b; ci gen/list b");
        lab.sh(
            "r",
            &format!("git msd land a; git msd {road}; git -C ../b msd report done; git msd land b --accept returned"),
        );
        assert_eq!(lab.sh("r", "cat gen/list gen/count"), "a\nb\nmain.rs\n3", "{road}");
    }
}

#[test]
fn neither_an_accepted_path_nor_an_excluded_one_joins_the_scope() {
    let lab = Lab::dispatched("--only docs").then("w", "ci docs/a; ci secret");
    lab.sh("r", "git msd land a --accept denied-path; git msd revert a");
    lab.msd("r", "land a").refused(1, "denied-path");

    let lab = Lab::new().then(
        "r",
        "ci src/a 1 2 3 4; git msd dispatch a --path ../w --only src --only '!src/locked'",
    );
    lab.sh("w", "ci src/a 1 2 3 4 mine");
    lab.sh("r", "mkdir src/locked; git mv src/a src/locked; git commit -qm Lock; git msd sync a");
    lab.msd("r", "land a").refused(1, "denied-path");
}
