//! A task's record outlives its folder, and its landings outlive a rewrite of the target.

use crate::lab::{Lab, assert_says};

const VERIFIED: &str = "git config msd.verify true";
/// Makes a colleague's commit on `from`, and rebases main onto it.
fn pull_rebase(from: &str) -> String {
    format!(
        "git checkout -q --detach {from}; ci colleague; new=$(git rev-parse HEAD); git checkout -q main; git rebase -q $new"
    )
}

#[test]
fn a_review_outlives_a_worktree_that_plain_git_removes() {
    for removal in ["git worktree remove ../w", "rm -r ../w; git worktree prune"] {
        let lab = Lab::worked().then("r", &format!("git msd review a --changes Wrong; {removal}"));
        assert!(lab.msd("r", "land --all").has("returned") && !lab.has("r/work"));
        lab.msd("r", "land a").refused(1, "returned");

        lab.sh("r", "git worktree add -q ../w agent-a; git msd adopt ../w --name a");
        assert!(lab.sh("w", "git msd brief").contains("Wrong"));
    }
}

#[test]
fn work_whose_record_cannot_be_read_does_not_land() {
    for file in ["terms.json", "history.json", "notes.jsonl"] {
        let lab =
            Lab::worked().then("r", &format!("echo nonsense >> .git/msd/tasks/open/a/{file}"));
        for args in ["land a", "land --all"] {
            assert_says(&lab.msd("r", args).refused(2, "bad-assignment")["message"], file);
        }
        assert!(!lab.has("r/work"));
    }
}

#[test]
fn a_landing_is_found_again_after_the_target_is_rewritten() {
    let amend = "put extra; git add extra; git commit -q --amend --no-edit".to_owned();
    for (strategy, rewrite) in
        [("merge", pull_rebase("start")), ("squash", pull_rebase("start")), ("merge", amend)]
    {
        let lab = Lab::new().then("r", "git tag start");
        lab.work("a", "ci one; ci two");
        lab.sh("r", "git msd dispatch child --on a --path ../child; cd ../child; ci child");
        lab.sh("r", &format!("git msd land a --strategy {strategy} --reap; {rewrite}"));
        lab.msd("r", "land child --dry-run").ok();

        lab.sh("r", "git msd revert a");
        assert!(!lab.has("r/one") && !lab.has("r/two") && lab.has("a/two"));
        lab.msd("r", "land child").refused(1, "unlanded");
    }
}

#[test]
fn a_reused_name_means_the_newest_task() {
    let lab = Lab::new();
    lab.work("a", "ci monday").sh("r", "git msd land a --reap; git tag monday");
    lab.work("a", "ci tuesday")
        .sh("r", &format!("git msd land a --reap; {}", pull_rebase("monday")));
    lab.sh("r", "git msd revert a");
    assert!(lab.has("r/monday") && !lab.has("r/tuesday"));

    lab.sh("r", "git msd reap --abandon a");
    lab.work("a", "ci wednesday").sh("r", "git msd reap --abandon a");
    lab.msd("r", "revert a").refused(1, "not-found");
}

#[test]
fn work_that_a_revert_gave_back_lands_after_a_rebase_of_the_target() {
    let lab = Lab::worked().then(
        "r",
        &format!(
            "git tag start; git msd land a --reap; git msd revert a; {}",
            pull_rebase("start")
        ),
    );
    lab.sh("w", "ci mended; git msd report done; git -C ../r msd land --ready");
    assert!(lab.has("r/work") && lab.has("r/mended"));
}

#[test]
fn a_revert_takes_its_lines_out_of_a_file_that_keeps_both() {
    let policy =
        "ci policy/msd.toml 'version = 1'; ci policy/worktrees.toml 'keep_both = [\"log\"]'";
    let lab = Lab::new().then("r", &format!("{VERIFIED}; {policy}; ci log top"));
    lab.work("a", "ci log top '- cart'").work("b", "ci log top '- tax'");
    assert_eq!(lab.sh("r", "git msd land a b >&2; git msd revert a >&2; cat log"), "top\n- tax");
}

#[test]
fn a_report_does_not_answer_a_new_task_that_its_agent_has_not_heard() {
    let lab = Lab::dispatched("--task Old");
    let agent = "touch x; git add x; git commit -qm x; git -C ../r msd adopt a --update --task New; git msd report done";
    let refused = lab.try_sh("r", &format!("git msd run a -- sh -c '{agent}'")).exits(1);
    assert!(refused.stderr.contains("New"), "{refused:?}");
    lab.msd("r", "land a").refused(1, "returned");

    lab.sh("w", "ci new; git msd report done; git -C ../r msd land --ready");
    assert!(lab.has("r/new"));
}

#[test]
fn the_owners_obstacle_is_logged_once_and_shown_while_it_stands() {
    let lab = Lab::worked().then("w", "git msd report done").then("r", "put work mine");
    for _ in 0..2 {
        lab.msd("r", "land --ready").refused(1, "would-overwrite");
    }
    assert_eq!(lab.events(""), ["dispatched a", "reported a", "refused a"]);
    let status = lab.msd("r", "status");
    assert!(status.has("would-overwrite") && !status.has("ready"));

    let status = lab.then("r", "rm work").msd("r", "status");
    assert!(!status.has("would-overwrite") && status.has("ready"));
}

#[test]
fn the_first_parents_keep_each_landing_and_a_message_is_never_dropped() {
    let lab = Lab::new();
    lab.work("a", "ci a").work("b", "ci b").work("c", "ci c");
    lab.sh("r", "git msd land a -m First; git msd sync b; git msd land b; git msd sync c --rebase");
    lab.msd("r", "land c --strategy ff-only -m Third").refused(2, "usage");
    assert_eq!(
        lab.sh("r", "git msd land c --strategy no-ff >&2; git log -3 --first-parent --format=%s"),
        "Merge branch 'agent-c' into main\nMerge branch 'agent-b' into main\nFirst"
    );
}

#[test]
fn another_branchs_commits_do_not_land_as_a_workers() {
    for from in ["main", "topic"] {
        let lab = Lab::new().then(
            "r",
            &format!(
            "git branch release; git checkout -qb topic; ci topic; git checkout -q main; ci main
            git worktree add -q ../w -b agent-a {from}; cd ../w; ci work"
        ),
        );
        lab.msd("r", "land ../w --into release").refused(1, "base-mismatch");
        lab.follow(&lab.msd("r", "adopt ../w --into release").refused(1, "base-mismatch"));
        assert_eq!(
            lab.sh("r", "git msd land w >&2; git diff --name-only release@{1} release"),
            "work"
        );
    }
}

#[test]
fn repair_brings_back_commits_that_were_made_off_the_branch() {
    for leave in
        ["git checkout -q --detach", "git checkout -qb mine", "git checkout -q --detach HEAD~"]
    {
        let lab = Lab::worked().then("w", &format!("{leave}; ci later"));
        lab.follow(&lab.msd("r", "repair a").refused(1, "has-work"));
        assert_eq!(
            lab.sh("w", "git branch --show-current; cat work later"),
            "agent-a\nwork\nlater"
        );
        lab.msd("r", "land a").ok();
    }
}

#[test]
fn a_landing_that_would_change_a_path_of_no_commit_is_refused() {
    let lab = Lab::new();
    lab.work("a", "ci work");
    // The merge now leaves the file as the worker's branch had it, so no commit seems to delete it.
    lab.sh(
        "r",
        "ci kept; git msd sync a; cd ../a; git rm -q kept; git commit -q --amend --no-edit",
    );
    let refusal = lab.msd("r", "land a --accept role-exceeded").refused(1, "stray-change");
    assert_says(&refusal["message"], "kept");
}

#[test]
fn a_worktree_that_is_added_again_elsewhere_takes_up_its_task() {
    let lab = Lab::dispatched("--only work").then("w", "ci work; ci more");
    lab.sh("r", "git msd review a --changes Wrong; git worktree remove ../w; git worktree add -q ../again agent-a");
    lab.follow(&lab.msd("r", "land ../again --into main").refused(1, "in-use"));
    assert!(
        lab.msd("r", "land a").has("denied-path")
            && lab.sh("again", "git msd brief").contains("Wrong")
    );
}

#[test]
fn an_agent_that_has_read_its_brief_is_told_of_a_later_review() {
    let lab =
        Lab::worked().then("w", "git msd brief; git -C ../r msd review a --changes Stop; ci more");
    assert_says(&lab.msd("w", "report done").refused(1, "returned")["message"], "Stop");
    lab.msd("w", "report done").ok();
}

#[test]
fn a_landing_is_reverted_from_a_squash_of_several_and_from_a_rebase_with_a_conflict() {
    let lab = Lab::new().then("r", "git tag start");
    lab.work("a", "ci a").work("b", "ci b");
    lab.sh(
        "r",
        "git msd land a b --reap; git reset -q --soft start; git commit -qm both; git msd revert a",
    );
    assert!(!lab.has("r/a") && lab.has("r/b") && lab.has("a/a"));

    let lab = Lab::worked().then("r", "git tag start; git msd land a; git checkout -qb up start; put work theirs; git add .; git commit -qm up");
    lab.sh("r", "git checkout -q main; git rebase -q up || { put work both; git add .; GIT_EDITOR=true git rebase --continue; }");
    assert_eq!(lab.row("a")["state"], "landed");
}

#[test]
fn landed_work_keeps_its_worktree_and_its_files_while_it_has_a_new_task() {
    let lab = Lab::dispatched("--task Old").then("w", "ci work");
    lab.sh("r", "git msd land a; git msd adopt a --update --task New; git msd reap; git msd repair a --rebase");
    assert!(lab.has("w/work"));
}
