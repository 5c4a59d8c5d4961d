//! What is called landed, what is honoured as git honours it, and what survives a move or a failure.

use crate::lab::{Lab, assert_says};

#[test]
fn the_same_edit_at_another_place_is_not_the_work() {
    let services = |a: &str, b: &str| format!("ci services a: 1 2 3 {a} 4 5 6 b: 1 2 3 {b} 4 5 6");
    let lab = Lab::new()
        .then("r", &format!("{}; git msd dispatch a --path ../w", services("off", "off")))
        .then("w", &services("on", "off"))
        .then("r", &services("off", "on"));

    assert_eq!(lab.row("a")["state"], "unlanded");
    lab.msd("r", "land a --reap").ok();
    assert_eq!(lab.sh("r", "grep -c '^on' services"), "2");
}

#[test]
fn work_that_the_target_has_reverted_is_not_landed() {
    for way_in in ["ci other; git cherry-pick agent-a", "git msd land a"] {
        let lab = Lab::worked().then("r", &format!("{way_in}; git revert --no-edit HEAD"));
        assert_eq!(lab.row("a")["state"], "unlanded", "{way_in}");
        lab.msd("r", "land a --reap").refused(1, "reverted");
        lab.msd("r", "reap").ok();
        assert!(lab.has("w/work"));
    }
}

#[test]
fn a_rebase_replays_commits_from_before_the_branch_existed() {
    let lab = Lab::new()
        .then("r", "git worktree add -q --detach ../w")
        .then("w", "ci work")
        .then("r", "git msd adopt ../w; git msd repair w; ci later");
    lab.msd("r", "repair w --base main --rebase").ok();
    assert!(lab.has("w/work") && lab.has("w/later"));
}

#[test]
fn a_gap_in_the_reflog_is_no_clean_audit() {
    let lab = Lab::worked()
        .then("r", "ci newer")
        .then("w", "git reset -q --soft main; git commit -qm squashed")
        .then("r", "git -c gc.reflogExpireUnreachable=now gc -q");
    lab.msd("r", "land a --dry-run").finding("no-reflog");
}

#[test]
fn land_into_is_judged_by_the_policy_of_that_branch() {
    let deny = r#"swap policy/roles.toml 's,^deny_paths = .*,deny_paths = ["infra/**"],'"#;
    let lab = Lab::new()
        .then(
            "r",
            &format!("git branch old; git msd init; {deny}; git add .; git commit -qm policy"),
        )
        .then("r", "git msd dispatch a --path ../w --base old --into old")
        .then("w", "ci infra/prod.tf");
    lab.msd("r", "land a --into main").refused(1, "denied-path");
}

#[test]
fn a_hook_cannot_change_what_a_squash_commits() {
    let lab = Lab::worked().then("r", "hook pre-commit 'git rm -qf work'");
    let before = lab.checkout_state("r");
    lab.msd("r", "land a --strategy squash --reap").refused(1, "rejected");
    assert_eq!(lab.checkout_state("r"), before);
}

#[test]
fn deleting_most_of_the_tree_needs_a_second_look() {
    let lab = Lab::dispatched("").then("w", "git rm -qr .; ci new");
    assert_says(&lab.msd("w", "report done").refused(1, "mass-deletion")["hint"], "report stuck");
    lab.msd("r", "land a").refused(1, "mass-deletion");
    lab.msd("r", "land a --accept mass-deletion").ok();

    let moved = Lab::dispatched("")
        .then("w", "mkdir pkg; git mv README.md src .gitignore pkg; git commit -qm move");
    moved.msd("r", "land a").lacks("mass-deletion");
}

#[test]
fn a_submodule_commit_that_only_the_worktree_holds_must_be_pushed() {
    let lab = Lab::new()
        .then(".", "git init -q sub; cd sub; ci s")
        .then(
            "r",
            "git submodule -q add ../sub m; git commit -qm sub; git msd dispatch a --path ../w",
        )
        .then("w", "git submodule -q update --init; (cd m; ci t); git commit -qam bump");
    let refusal = lab.msd("r", "land a").refused(1, "unpushed-submodule");

    lab.sh("r", refusal["hint"].as_str().unwrap().split('`').nth(1).unwrap());
    lab.sh("r", "git msd land a --reap; git submodule -q update; test -f m/t");
}

#[test]
fn attributes_and_merge_drivers_apply_with_no_checkout() {
    let both_sides = |attribute: &str| {
        Lab::new()
            .then("r", &format!("ci .gitattributes 'lock {attribute}'; ci lock 1 2 3 4 5 6; git msd dispatch a --path ../w"))
            .then("w", "ci lock 0 1 2 3 4 5 6")
            .then("r", "ci lock 1 2 3 4 5 6 7; git switch -qc side")
    };
    both_sides("-merge").msd("r", "land a").refused(1, "conflict");

    let lab = both_sides("merge=own").then("r", "git config merge.own.driver 'echo driven > %A'");
    assert_eq!(lab.sh("r", "git msd land a >&2; git show main:lock"), "driven");
}

#[test]
fn a_dry_run_builds_each_plan_on_the_one_before() {
    let lab = Lab::dispatched("")
        .then("r", "git msd dispatch b --path ../b")
        .then("w", "ci same one")
        .then("b", "ci same two");
    let before = lab.bytes();
    assert_eq!(lab.msd("r", "land a b --dry-run").refused(1, "conflict")["worktree"], "b");
    assert!(lab.bytes() == before);
}

#[test]
fn an_undo_follows_no_link() {
    let lab = Lab::new()
        .then("r", "put ../shared/x data; ln -s ../shared d; git add d; git commit -qm link; git msd dispatch a --path ../w")
        .then("w", "git rm -q d; ci d/x data")
        .then("r", "hook reference-transaction 'test $1 != prepared'");
    lab.msd("r", "land a").exits(1);
    assert_eq!(lab.read("shared/x"), "data");
    assert_eq!(lab.sh("r", "git status --short"), "");
}

#[test]
fn worktrees_that_moved_with_the_project_are_kept_and_tied_again() {
    let lab = Lab::new()
        .then(".", "mv r old; cd old; git msd dispatch a --path ignored/a; cd ignored/a; ci work; cd ../..; git msd land a")
        .then(".", "echo unsaved >> old/ignored/a/work; mv old r");

    assert_eq!(lab.msd("r", "reap").json()["done"], serde_json::json!([]));
    lab.msd("r", "doctor --fix").ok();
    assert_eq!(
        lab.sh("r/ignored/a", "git status --short; git branch --show-current"),
        " M work\nagent-a"
    );
    assert_eq!(lab.row("a")["state"], "landed");
}

#[test]
fn a_lock_that_another_git_holds_for_a_moment_is_waited_for() {
    let lab = Lab::worked();
    lab.sh(
        "r",
        "touch .git/index.lock; (sleep 0.5; rm .git/index.lock) & git msd land a; test -f work",
    );
}

#[test]
fn a_shared_repository_stays_writable_by_its_group() {
    let lab = Lab::with_init("-b main --shared=group");
    lab.sh(
        "r",
        "umask 022; git msd dispatch a --path ../w; put ../w/draft; git msd reap --abandon a",
    );
    assert_eq!(
        lab.sh("r", "find .git/msd -maxdepth 3 \\( -type d -o -name lock \\) ! -perm -g+w"),
        ""
    );
}

#[test]
fn a_restore_takes_another_name_where_git_cannot_make_the_branch() {
    let lab = Lab::new()
        .then("r", "git worktree add -q ../w -b feat; (cd ../w; ci work); git msd reap --abandon feat; git branch feat/next");
    assert_eq!(lab.msd("r", "restore feat").ok().json()["done"][0]["branch"], "feat-restored");
}

#[test]
fn a_recreation_that_fails_puts_the_old_worktree_back() {
    let lab =
        Lab::worked().then("w", "put draft").then("r", "hook post-checkout 'rm \"$0\"; exit 1'");
    lab.msd("r", "repair a --recreate").exits(1);
    assert!(lab.has("w/draft") && lab.has("w/work"));
}

#[test]
fn a_step_that_cannot_be_read_is_set_aside_and_blocks_nothing() {
    let lab = Lab::worked().then("r", "put .git/msd/journal/torn.json '{\"version\": 1, \"st'");
    assert_says(&lab.msd("r", "land a").ok().finding("interrupted")["message"], "torn.json");
    assert!(lab.has("r/.git/msd/set-aside/torn.json") && lab.has("r/work"));
}

#[test]
fn whatever_the_guard_allows_leaves_the_worktree_unblocked() {
    let lines = [
        "git cherry-pick fixes~1 fixes; git cherry-pick --abort",
        "git cherry-pick fixes~1",
        "git revert --no-edit HEAD",
        "git commit --amend -m again",
        "git reset --soft HEAD~",
        "git reset -q",
        "git reset --hard",
        "git merge fixes; git merge --abort",
        "git merge --no-edit main",
        "git merge --ff-only main",
        "git rebase main",
        "git rebase fixes; git rebase --abort",
        "git pull --no-rebase --no-edit . main",
        "git switch -c other; git switch agent-a",
        "git checkout --detach; git checkout agent-a",
        "git stash; git stash pop",
        "git checkout -B agent-a main",
        "git update-ref HEAD HEAD~",
    ];
    let roles = ["executor", "delegate", "orchestrator"];
    let mut allowed = 0;
    for (role, line) in roles.iter().flat_map(|role| lines.map(|line| (role, line))) {
        let lab = Lab::new()
            .then("r", "git switch -qc fixes; ci one; ci README.md theirs; git switch -q main")
            .then("r", &format!("git msd dispatch a --path ../w --as {role}; ci later"))
            .then("w", "ci README.md mine; ci more");
        let call = serde_json::json!({
            "hook_event_name": "PreToolUse", "cwd": lab.root.join("w"),
            "tool_name": "Bash", "tool_input": { "command": line },
        });

        if lab.feed("w", &["guard"], call.to_string()).code == 0 {
            allowed += 1;
            lab.try_sh("w", &format!("set +e; {line}"));
            assert_ne!(lab.row("a")["state"], "blocked", "{role}: {line}");
        }
    }
    assert!(allowed > lines.len());
}

/// Runs a script as a user whom permissions bind. root hands the lab to `nobody` for it.
#[cfg(target_os = "linux")]
fn without_privilege(lab: &Lab, script: &str) {
    lab.write("script", script);
    let as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    lab.sh(
        ".",
        &format!(
            "if [ $(id -u) != 0 ]; then exec sh -e script; fi
             mkdir bin; cp $(command -v git-msd) bin; chown -R 65534 .; PATH=$PWD/bin:$PATH {as_nobody} sh -e script"
        ),
    );
}

#[test]
#[cfg(target_os = "linux")]
fn read_only_and_unreadable_folders_go_to_the_trash_and_come_back() {
    without_privilege(
        &Lab::worked(),
        "mkdir -p w/ignored/ro w/ignored/shut; echo a > w/ignored/ro/f; echo b > w/ignored/shut/f
         chmod 555 w/ignored/ro w/ignored; chmod 0 w/ignored/shut; cd r
         git msd reap --abandon a; git msd restore a
         test $(stat -c %a ../w/ignored/ro) = 555 -a $(stat -c %a ../w/ignored/shut) = 0 -a -s ../w/ignored/ro/f
         git msd reap --abandon a; git msd restore --expire 0s; test -z \"$(ls .git/msd/trash)\"",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_trash_keeps_modes_and_times_across_file_systems() {
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let worktree = elsewhere.path().join("w");
    let script = format!(
        "w='{}'; git msd dispatch a --path $w; mkdir -m700 $w/keys; put $w/keys/id; touch -d 2001-01-01 $w/keys/id
         git msd reap --abandon a; git msd restore a; echo $(stat -c %a $w/keys) $(date -r $w/keys/id +%Y)",
        worktree.display()
    );
    assert_eq!(Lab::new().sh("r", &script).lines().last(), Some("700 2001"));
}

#[test]
fn safe_directory_is_taken_from_wherever_git_takes_it() {
    let lab = Lab::worked();
    let foreign =
        "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1; if [ $(id -u) = 0 ]; then chown -R 65534 .; fi";
    lab.sh("r", &format!("{foreign}; git -c safe.directory='*' msd status"));

    let variables = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*'";
    lab.sh("r", &format!("{foreign}; {variables} git msd status"));
    assert!(
        lab.try_sh("r", &format!("{foreign}; git msd status 2>&1"))
            .stdout
            .contains("safe.directory")
    );
}

#[test]
fn no_landing_moves_a_checkout_in_which_a_git_is_about_to_write() {
    let lab = Lab::worked();
    lab.write(
        "editor",
        "touch ../editing; until test -e ../saved; do sleep 0.1; done; echo Mine >$1",
    );
    lab.sh("r", "put mine; git add mine");
    let mut commit =
        lab.command("r", "git").arg("commit").env("GIT_EDITOR", "sh ../editor").spawn().unwrap();
    lab.sh(".", "until test -e editing; do sleep 0.1; done");

    let run = lab.msd("r", "land a");
    lab.write("saved", "");
    assert!(commit.wait().unwrap().success());
    assert_says(&run.refused(1, "in-progress")["message"], "`git commit` is running");
    lab.sh("r", "git msd land a; test -e work -a -e mine");
}
