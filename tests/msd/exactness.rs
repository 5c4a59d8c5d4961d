//! The target gets the worker's unlanded work, and nothing that it has taken out.

use serde_json::json;

use crate::lab::{Lab, assert_says};

const STRATEGIES: [&str; 2] = ["merge", "squash"];

/// Dispatches `name` with these options, and commits a file of that name there.
fn worker(name: &str, options: &str) -> String {
    format!("git msd dispatch {name} --path ../{name} {options}; (cd ../{name}; ci {name})")
}

#[test]
fn what_the_target_took_out_of_a_squash_stays_out() {
    let by_hand = "git merge -q --squash agent-a; git commit -qm squashed";
    for squash in ["git msd land a --strategy squash", by_hand] {
        for strategy in STRATEGIES {
            let lab = Lab::worked()
                .then("w", "ci README.md debug; ci stays")
                .then("r", &format!("ci later; {squash}; git rm -q work; ci README.md"))
                .then("w", "ci second");
            assert_eq!(lab.sh("r", "git msd diff a -- --name-only"), "second");

            lab.msd("r", &format!("land a --strategy {strategy}")).ok();
            let change = lab.sh("r", "git log -1 --format=%s; git diff --name-only main~ main");
            assert_eq!(change, "write second\nsecond");
            assert_eq!(lab.row("a")["state"], "landed");
        }
    }
}

#[test]
fn a_dropped_commit_stays_out_of_the_tree_and_the_history_however_it_came() {
    for way_in in [
        "ci key; git msd dispatch a --path ../w",
        "git msd dispatch a --path ../w; (cd ../w; ci early); ci key; git msd sync a",
        "git msd dispatch a --path ../w --as delegate; ci key; git -C ../w msd align main",
        "ci key; git worktree add -q ../w -b agent-a",
    ] {
        let lab = Lab::new()
            .then("r", way_in)
            .then("r", "git reset -q --hard HEAD~")
            .then("w", "ci work");
        lab.msd("r", "land agent-a --into main").ok();
        assert!(lab.has("r/work"));
        assert_eq!(lab.sh("r", "git log --oneline --full-history main -- key"), "", "{way_in}");
    }
}

#[test]
fn a_dropped_commit_is_not_published_even_after_a_merge_was_handed_over() {
    let lab = Lab::new()
        .then("r", "git init -q --bare ../origin; git remote add origin ../origin; ci key; git msd dispatch a --path ../w")
        .then("w", "ci README.md mine")
        .then("r", "git reset -q --hard HEAD~; ci README.md theirs; git msd sync a --hand-over")
        .then("w", "test ! -e key; put README.md both; git commit -qa --no-edit");
    lab.msd("r", "publish a").refused(1, "diverged");
    lab.sh("r", "git msd sync a; git msd publish a");
    assert_eq!(
        lab.sh(
            "origin",
            "git log --oneline --full-history agent-a -- key; git show agent-a:README.md"
        ),
        "both"
    );
}

#[test]
fn one_history_has_one_state_by_merge_and_by_squash() {
    for (later, state) in [
        ("git rm -q two; git commit -qm drop", "landed"),
        ("git rm -q two; git mv one moved; git commit -qm move; ci moved other", "landed"),
        (
            "git rm -q two; mkdir lib; git mv one lib; echo 51 >> lib/one; git commit -qam move",
            "landed",
        ),
        ("git rm -q one two; git commit -qm drop", "unlanded"),
        (
            "git mv one moved; git commit -qm move; git rm -q moved two; git commit -qm drop",
            "unlanded",
        ),
    ] {
        for strategy in STRATEGIES {
            let lab = Lab::dispatched("")
                .then("w", "ci one $(seq 50); ci two")
                .then("r", &format!("ci other; git msd land a --strategy {strategy}; {later}"));
            assert_eq!(lab.row("a")["state"], state, "{strategy}: {later}");
        }
    }
}

#[test]
fn a_landing_outlasts_a_rebase_of_the_target() {
    let lab = Lab::worked()
        .then("r", "git branch theirs; git msd land a; ci later; git msd sync a")
        .then("r", "git switch -q theirs; ci upstream; git switch -q main; git rebase -q theirs");
    assert_eq!(lab.row("a")["state"], "landed");
    lab.sh("w", "ci more");
    assert_eq!(
        lab.sh("r", "git msd land a >&2; git log --format=%s -4"),
        "write more\nwrite later\nwrite work\nwrite upstream"
    );
}

#[test]
fn the_same_first_commit_as_anothers_is_no_obstacle() {
    let lab = Lab::new()
        .then(
            "r",
            "ci list $(seq 20); git msd dispatch a --path ../w; git msd dispatch b --path ../b",
        )
        .then("w", "ci list one $(seq 2 20)")
        .then("b", "swap list 1s/1/one/; git commit -qam typo; ci list one $(seq 2 19) twenty");
    lab.sh("r", "git msd land a b; grep -q twenty list");
}

#[test]
fn a_base_that_has_been_squashed_with_its_owner_does_not_land_again() {
    let lab = Lab::worked()
        .then("w", "ci draft")
        .then("r", &worker("b", "--base agent-a"))
        .then("w", "git rm -q draft; ci work final");
    lab.sh("r", "git msd land a b --strategy squash --batch --verify true; test -f b -a ! -e draft; grep -q final work");
}

#[test]
fn only_what_is_still_reported_lands_with_ready() {
    for meanwhile in
        ["touch wip; git add wip; git commit -qm wip", "git msd report stuck why", "touch draft"]
    {
        let lab = Lab::worked()
            .then("r", &worker("b", ""))
            .then("w", "git msd report done")
            .then("b", "git msd report done");

        let verify =
            format!("if mkdir $MSD_PRIMARY/../once; then cd $MSD_PRIMARY/../b; {meanwhile}; fi");
        lab.msd("r", &format!("land --ready --batch --verify '{verify}'")).ok();
        assert_eq!(
            ["r/work", "r/b", "r/wip"].map(|path| lab.has(path)),
            [true, false, false],
            "{meanwhile}"
        );
    }
}

#[test]
fn a_child_waits_for_a_parent_that_is_empty_reset_or_reverted() {
    let empty =
        Lab::dispatched("").then("r", &worker("b", "--on a")).then("b", "git msd report done");
    assert_says(
        &empty.msd("r", "land --ready").ok().finding("unlanded")["message"],
        "no commit yet",
    );
    empty.sh("w", "ci work");
    empty.sh("r", "git msd land b a; test -f b -a -f work");

    for undo in ["git reset -q --hard HEAD~", "git revert --no-edit HEAD"] {
        for reap in ["", "--reap"] {
            let lab = Lab::worked()
                .then("r", &format!("{}; git msd land a {reap}; {undo}", worker("b", "--on a")));
            lab.msd("r", "land b").refused(1, "unlanded");
        }
    }
}

#[test]
fn the_top_of_a_stack_goes_onto_the_next_below() {
    let lab = Lab::worked()
        .then("r", &format!("{}; {}", worker("mid", "--on a"), worker("top", "--on mid")));
    assert_eq!(
        lab.msd("r", "land top").refused(1, "unlanded")["next"][0]["argv"],
        json!(["git", "msd", "land", "a", "mid", "top"])
    );

    lab.sh(
        "r",
        "git msd reap --abandon mid; git msd sync top; test -f ../top/work -a ! -e ../top/mid",
    );
    assert_eq!(lab.row("top")["on"], "a");
    lab.sh("r", "git msd land top a; git msd restore mid");
    assert_eq!(lab.row("mid")["state"], "unlanded");
}

#[test]
fn a_child_does_not_land_on_a_target_that_lacks_its_parents_pull_request() {
    let lab = Lab::worked()
        .then("r", &worker("b", "--on a"))
        .then("r", "git init -q --bare ../origin; git remote add origin ../origin; git push -q origin agent-a:main");
    assert_says(&lab.msd("r", "land b").refused(1, "unlanded")["message"], "upstream");
    lab.msd("r", "sync b").refused(1, "unlanded");
    lab.sh("r", "git msd land b --fetch; test -f work -a -f b");
}

#[test]
fn a_new_base_takes_a_worktree_off_its_stack() {
    for advance in ["ci later", "true"] {
        let lab = Lab::worked().then("r", &format!("{}; {advance}", worker("b", "--on a")));
        lab.sh("r", "git msd repair b --base main --rebase; git msd sync b; git msd land b; test -f b -a ! -e work");
    }
}

#[test]
fn a_repair_names_the_branch_as_the_policy_does() {
    let lab = Lab::governed()
        .then(
            "r",
            "ci policy/worktrees.toml 'branch = \"wip/{name}\"'; git worktree add -q --detach ../w",
        )
        .then("r", "git msd adopt ../w --name a --repair");
    assert_eq!(lab.row("a")["branch"], "wip/a");
}

#[test]
fn a_flag_is_not_filed_as_a_report() {
    let lab = Lab::worked();
    for args in ["report done --dry-run", "report stuck -n"] {
        lab.msd("w", args).refused(2, "usage");
    }
    assert_eq!(lab.row("a")["report"], json!(null));
    lab.msd("w", "report done '- one\n- two'").ok();
}

#[test]
fn only_a_checkout_that_needs_a_filter_is_sent_to_its_key() {
    let lab = Lab::new().then("r", "put ../file");
    let refusal = lab.msd("r", "dispatch filter --path ../file/filter").refused(1, "rejected");
    assert!(!refusal["hint"].as_str().unwrap().contains("msd.keys"));
}

#[test]
fn a_converted_file_that_git_leaves_torn_is_put_back() {
    let lab = Lab::new()
        .then(
            "r",
            "ci .gitattributes '*.txt text eol=crlf'; ci a.txt old; git msd dispatch a --path ../w",
        )
        .then("w", "seq 100000 > a.txt; git commit -qam long");
    let shim = "#!/bin/sh\nPATH=${PATH#*:}\ncase \"$*\" in *--ff-only*) trap '' XFSZ; ulimit -f 100;; esac\nexec git \"$@\"\n";
    lab.write("shim/git", shim);
    lab.try_sh("r", "chmod +x ../shim/git; PATH=$PWD/../shim:$PATH git-msd land a").exits(1);
    assert_eq!(lab.sh("r", "git status --short"), "");
    lab.msd("r", "land a").ok();
}

#[test]
fn a_file_is_deleted_only_if_a_fresh_checkout_would_give_its_bytes() {
    let filters = "git config filter.big.clean 'sed s/whole/pointer/'; git config filter.big.smudge 'sed s/pointer/whole/'
        git config filter.strip.clean 'sed /output/d'; ci .gitattributes '*.bin filter=big' '*.nb filter=strip'; ci a.bin whole";
    let lab = Lab::new()
        .then(
            "r",
            &format!("{filters}; put ../old/n.nb code output; git msd dispatch a --path ../w"),
        )
        .then("w", "mv ../old nb; git add nb; git commit -qm notebooks")
        .then("r", "git msd land a --reap");
    assert_eq!(
        lab.sh("r/.git/msd/trash", "cd */files; find . -type f; cat nb/n.nb"),
        "./nb/n.nb\ncode\noutput"
    );
}

#[test]
fn a_restored_file_with_other_line_endings_is_no_edit() {
    let lab = Lab::new()
        .then("r", "git config core.autocrlf true; git msd dispatch a --path ../w")
        .then("w", "ci work one two");
    lab.sh("r", "git msd reap --abandon a; git msd restore a; git msd land a");
}

#[test]
fn a_handed_over_merge_is_one_that_git_can_finish_or_abort() {
    let lab = Lab::worked()
        .then("w", "git rm -q src/main.rs; ci README.md mine; put draft")
        .then("r", "ci README.md theirs; ci src/main.rs edited; ci later");
    let before = lab.checkout_state("w");
    lab.msd("r", "sync a --hand-over").ok();
    assert_eq!(
        lab.sh("w", "git status --short; head -1 README.md"),
        "UU README.md\nA  later\nDU src/main.rs\n?? draft\n<<<<<<< HEAD"
    );
    lab.sh("w", "git merge --abort");
    assert_eq!(lab.checkout_state("w"), before);
}

fn stack() -> Lab {
    Lab::new().then("r", &worker("p", "")).then("r", &worker("c", "--on p"))
}

/// With a bare `origin`, and a reviewer's clone of it.
fn with_reviewer(lab: Lab) -> Lab {
    lab.then("r", "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q")
        .then(".", "git clone -q origin reviewer")
}

/// Has the reviewer run `script` on a published branch, and push.
fn review(lab: &Lab, branch: &str, script: &str) {
    lab.sh("reviewer", &format!("git fetch -q; git switch -q {branch}; {script}; git push -q"));
}

#[test]
fn a_pull_that_was_given_up_lends_no_right_to_force() {
    let lab = with_reviewer(Lab::worked()).then("r", "git msd publish a");
    review(&lab, "agent-a", "ci work theirs");
    lab.sh("w", "ci work mine; git -C ../r msd sync a --pull --hand-over; git merge --abort");

    lab.msd("r", "publish a").refused(1, "rejected");
    assert_eq!(lab.rev("origin", "agent-a"), lab.rev("reviewer", "HEAD"));
}

#[test]
fn what_a_pull_brings_of_the_target_or_the_parent_is_not_the_work() {
    let lab = with_reviewer(Lab::worked())
        .then("r", "git msd publish a; ci key; git push -q origin main");
    review(&lab, "agent-a", "git merge -q origin/main");
    lab.sh("r", "git msd sync a --pull; git reset -q --hard HEAD~; git push -qf origin main; git msd land a");
    assert!(lab.has("r/work") && !lab.has("r/key"));

    let lab = with_reviewer(stack())
        .then("r", "git msd publish p c; (cd ../p; ci more); git msd publish p");
    review(&lab, "agent-c", "git merge -q origin/agent-p");
    lab.sh("r", "git msd sync c --pull; git msd reap --abandon p; git msd sync c; git msd land c");
    assert!(lab.has("r/c") && !lab.has("r/more") && !lab.has("r/p"));
}

#[test]
fn a_report_does_not_cover_pulled_commits() {
    let lab = with_reviewer(Lab::worked())
        .then("w", "git msd report done")
        .then("r", "git msd publish a");
    review(&lab, "agent-a", "ci unreported");
    lab.sh("r", "git msd sync a --pull; git msd land --ready");
    assert!(!lab.has("r/unreported"));
}

#[test]
fn work_is_work_again_after_every_reset() {
    let lab = Lab::worked()
        .then("r", "ci one; git msd land a; git msd sync a; git reset -q --hard HEAD~");
    lab.sh("r", "ci two; git msd land a; git reset -q --hard HEAD~");
    assert_eq!(lab.row("a")["state"], "unlanded");
    lab.sh("r", "git msd land a; test -f work");
}

#[test]
fn every_reverted_landing_comes_back() {
    let lab =
        Lab::worked().then("r", "git msd land a --strategy squash -m one").then("w", "ci second");
    lab.sh("r", "git msd land a --strategy squash -m two; git revert --no-edit HEAD HEAD~");
    lab.sh("r", "git msd land a --accept reverted; test -f work -a -f second");
}

#[test]
fn a_child_never_lands_without_the_work_that_it_stands_on() {
    let afresh =
        stack().then("r", "git msd repair p --recreate; (cd ../p; ci other); git msd land p");
    afresh.msd("r", "land c").refused(1, "unlanded");
    afresh.sh("r", "git msd sync c; git msd land c; test -f c -a ! -f p");

    let reverted = stack()
        .then("r", "git msd land p c --strategy squash -m one; git revert --no-edit HEAD HEAD~");
    reverted.msd("r", "land c --accept reverted").refused(1, "unlanded");
}

#[test]
fn a_child_does_not_wait_for_its_parents_later_work() {
    for later in [
        "git msd land p; (cd ../p; ci bad); git msd land p; git revert --no-edit HEAD",
        "git msd land p --strategy squash -m one; git msd sync p; (cd ../p; ci two); git msd land p; (cd ../p; ci wip)",
    ] {
        stack().then("r", later).msd("r", "land c").ok();
    }
}

#[test]
fn a_stack_takes_its_turn_on_the_branch_that_it_lands_on() {
    let lab = stack()
        .then("r", "git branch one; git branch two; git msd land p c --into one; git msd land p");
    let refusal = lab.msd("r", "land c --into two").refused(1, "unlanded");
    assert_says(&refusal["hint"], "land p c --into two");

    lab.sh("c", "git msd report done; git -C ../r msd land --ready");
    assert!(!lab.has("r/c"));
}
