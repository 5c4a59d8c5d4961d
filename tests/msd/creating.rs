//! `dispatch`, `adopt` and `repair`.

use crate::lab::{Lab, assert_says};

fn is_bare_of_worktrees(lab: &Lab) -> bool {
    lab.sh("r", "git branch --list 'agent-*'; git worktree list | tail -n +2; ls .git/msd/tasks/open/* .git/msd/journal 2>/dev/null | grep json || true").is_empty()
        && !lab.has("r.worktrees")
}

#[test]
fn dispatch_prints_the_path_of_a_fresh_worktree() {
    let lab = Lab::new();
    assert_eq!(
        lab.sh("r/src", "git msd dispatch a"),
        lab.root.join("r.worktrees/a").to_str().unwrap()
    );
    lab.msd("r.worktrees/a", "check --fresh").ok();
    let row = lab.row("a");
    assert_eq!(
        [&row["branch"], &row["role"], &row["target"], &row["state"]],
        ["agent-a", "executor", "main", "empty"]
    );
}

#[test]
fn twenty_dispatches_at_once_all_succeed_and_set_no_upstream() {
    let lab = Lab::new().then(".", "mv r origin; git clone -q origin r");
    lab.sh("r", "for n in $(seq 20); do git msd dispatch t$n --base origin/main & done; wait");
    let status = lab.msd("r", "status").json();
    assert_eq!(
        status["worktrees"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["assigned"] == true && row["state"] == "empty")
            .count(),
        20
    );
    assert!(!lab.read("r/.git/config").contains("agent-"));
}

#[test]
fn a_held_config_lock_does_not_stop_dispatch() {
    Lab::new()
        .then("r", "touch .git/config.lock; git msd dispatch a --path ../w")
        .msd("w", "check --fresh")
        .ok();
}

#[test]
fn a_checkout_that_fails_half_way_leaves_nothing() {
    let filter = "ci .gitattributes 'src/* filter=bad'; git config filter.bad.smudge false; git config filter.bad.clean cat; git config filter.bad.required true";
    for fault in [filter, "hook post-checkout 'exit 1'"] {
        let lab = Lab::new().then("r", fault);
        lab.msd("r", "dispatch a").refused(1, "rejected");
        assert!(is_bare_of_worktrees(&lab), "{fault}");
    }
}

#[test]
fn a_taken_name_branch_or_folder_is_refused() {
    let lab = Lab::dispatched("").then("r", "git branch agent-b; put ../full/file");
    for args in ["a", "b", "c --path ../full"] {
        lab.msd("r", &format!("dispatch {args}")).refused(1, "exists");
    }
    assert_eq!(lab.read("full/file"), "../full/file");
}

#[test]
fn bad_names_and_refs_are_refused() {
    let lab = Lab::new();
    for name in [
        "../x",
        "-x",
        "-- -x",
        "'a b'",
        "a..b",
        "x.lock",
        "''",
        "a//b",
        "\"$(printf 'a\\nb')\"",
        "\"$(printf 'a\\377')\"",
    ] {
        lab.msd("r", &format!("dispatch {name}")).refused(1, "bad-name");
    }
    lab.msd("r", "dispatch a --base nothing").refused(1, "no-such-ref");
    lab.msd("r", "dispatch a --into nothing").refused(1, "no-such-ref");
    assert_says(
        &lab.msd("r", "dispatch a --as executer").refused(2, "unknown-role")["hint"],
        "executor",
    );
    assert!(is_bare_of_worktrees(&lab));
}

#[test]
fn uncommitted_changes_are_named_in_a_warning() {
    let run = Lab::governed()
        .then("r", "put notes; echo '# x' >> policy/roles.toml")
        .msd("r", "dispatch a")
        .ok();
    assert_says(&run.finding("uncommitted-changes")["message"], "notes");
    assert_says(&run.finding("uncommitted-policy")["message"], "policy/roles.toml");
}

#[test]
fn worktreeinclude_copies_only_ignored_files() {
    let lab =
        Lab::new().then("r", "put .env secret; put ignored/deep/key; put target/big; put plain");
    lab.write("r/.worktreeinclude", "\u{FEFF}.env\r\n\r\nignored/\r\nplain\r\n");
    lab.msd("r", "dispatch a --path ../w").ok();
    assert_eq!(
        [".env", "ignored/deep/key", "target", "plain"].map(|path| lab.has(&format!("w/{path}"))),
        [true, true, false, false]
    );
    lab.msd("w", "check --fresh").ok();
}

#[test]
fn an_executor_may_run_no_owners_command() {
    let lab = Lab::worked();
    for args in [
        "dispatch b",
        "adopt .",
        "repair a",
        "land a",
        "reap",
        "restore a",
        "restore --expire 0",
        "doctor --fix",
        "init",
        "install git-hooks",
    ] {
        lab.msd("w", args).refused(1, "not-permitted");
        lab.msd("r", &format!("{args} --role executor")).refused(1, "not-permitted");
    }
}

#[test]
fn a_worktree_adopted_behind_is_blocked_until_repaired() {
    let lab = Lab::behind();
    lab.msd("r", "adopt ../w").refused(1, "base-mismatch");
    assert_eq!(lab.row("w")["state"], "blocked");
    lab.msd("r", "repair agent-a").ok();
    assert_eq!(
        (&lab.row("w")["state"], lab.rev("w", "HEAD")),
        (&"empty".into(), lab.rev("r", "main"))
    );
    lab.msd("r", "adopt ../w").refused(1, "exists");
}

#[test]
fn a_worktree_with_work_is_adopted_at_its_merge_base() {
    let lab = Lab::behind().then("w", "ci work");
    assert_says(&lab.msd("r", "adopt ../w").ok().finding("behind")["message"], "write later");
    assert_eq!(lab.row("w")["base"], lab.rev("r", "main~"));
}

#[test]
fn a_detached_worktree_gets_a_branch_from_repair() {
    let lab = Lab::new()
        .then("r", "git worktree add -q --detach ../w; ci later; git msd adopt ../w --repair");
    assert_eq!(lab.msd("w", "check --fresh").ok().json()["branch"], "agent-w");
}

#[test]
fn an_untouched_worktree_on_a_diverged_commit_is_moved() {
    let lab = Lab::diverged().then("r", "git msd adopt ../w --repair");
    assert_eq!(lab.rev("w", "HEAD"), lab.rev("r", "phase"));
    lab.msd("w", "check --fresh").ok();
}

#[test]
fn repair_replays_only_the_worktrees_own_commits_and_can_be_undone() {
    let lab = Lab::diverged().then("w", "ci work");
    let old = lab.rev("w", "HEAD");
    lab.msd("r", "adopt ../w --base phase").refused(1, "base-mismatch");
    lab.msd("r", "repair w").refused(1, "has-work");
    lab.msd("r", "repair w --rebase").ok();
    assert_eq!(
        (lab.rev("w", "HEAD~"), lab.has("w/work"), lab.has("w/on-main")),
        (lab.rev("r", "phase"), true, false)
    );
    assert_eq!(lab.row("w")["state"], "unlanded");
    lab.collect_garbage();
    assert_eq!(lab.sh("r", "git -C \"$(git msd restore w)\" rev-parse HEAD"), old);
}

#[test]
fn a_rebase_that_conflicts_changes_nothing() {
    let lab = Lab::dispatched("").then("w", "ci README.md mine").then("r", "ci README.md theirs");
    let before = lab.checkout_state("w");
    assert_says(
        &lab.msd("r", "repair a --base main --rebase").refused(1, "conflict")["message"],
        "README.md",
    );
    assert_eq!((lab.checkout_state("w"), &lab.row("a")["state"]), (before, &"unlanded".into()));
}

#[test]
fn recreate_keeps_the_commits_and_the_files() {
    let lab = Lab::worked()
        .then("w", "put draft; put .env secret")
        .then("r", "git msd repair a --recreate");
    lab.msd("w", "check --fresh").ok();
    lab.collect_garbage();
    lab.msd("r", "restore a").ok();
    assert_eq!(
        ["work", "draft", ".env"].map(|file| lab.read(&format!("w-restored/{file}"))),
        ["work", "draft", "secret"]
    );
    assert_eq!([&lab.row("a")["state"], &lab.row("a-restored")["state"]], ["empty", "unlanded"]);
}

#[test]
fn repair_returns_a_worktree_to_its_branch_unless_that_leaves_work() {
    let lab = Lab::worked().then("w", "git switch -qc stray").then("r", "git msd repair a");
    assert_eq!([&lab.row("a")["branch"], &lab.row("a")["state"]], ["agent-a", "unlanded"]);
    lab.sh("w", "git switch -q stray; ci more");
    lab.msd("r", "repair a").refused(1, "has-work");
}

#[test]
fn an_assignment_does_not_attach_to_a_later_worktree_of_the_same_name() {
    let lab =
        Lab::dispatched("").then("r", "git worktree remove ../w; git worktree add -q ../w agent-a");
    assert_eq!(lab.msd("w", "explain").json()["role"], "delegate");
}

#[test]
fn a_damaged_assignment_fails_closed_until_the_worktree_is_adopted_again() {
    for damage in
        ["echo '{' > .git/msd/tasks/open/a/terms.json", "rm .git/msd/tasks/open/a/terms.json"]
    {
        let lab = Lab::dispatched("").then("r", damage);
        lab.msd("w", "align").refused(1, "bad-assignment");
        lab.msd("r", "adopt ../w").ok();
        assert_eq!(lab.row("a")["role"], "executor");
    }
}

#[test]
fn work_that_another_ref_holds_too_is_still_work_after_its_reflog_is_gone() {
    let lab = Lab::worked()
        .then("r", "git branch backup agent-a; git reflog expire --expire=now --all; ci later");
    assert_says(&lab.msd("r", "repair a --base main").refused(1, "has-work")["hint"], "--base");
    lab.sh("w", "ci more; git -C ../r msd repair a --base main --rebase; test -f work -a -f more -a -f later");
}

#[test]
fn a_rebase_that_would_drop_what_a_merge_added_is_refused() {
    let lab = Lab::worked()
        .then("r", "ci later")
        .then("w", "git merge -q --no-commit main; ci fix")
        .then("r", "ci latest");
    lab.msd("r", "repair a --base main --rebase").refused(1, "has-work");
}

#[test]
fn a_repair_says_what_it_leaves_blocked() {
    let lab = Lab::worked().then("w", "git commit -q --amend -m other");
    let left = lab.msd("r", "repair a --rebase").ok().finding("role-exceeded");
    assert_says(&left["hint"], "--accept role-exceeded");
}

#[test]
fn a_branch_may_have_a_name_that_only_windows_forbids() {
    let lab = Lab::new().then("r", "git msd dispatch feature/aux --path ../w").then("w", "ci nul");
    lab.sh("r", "ci later; git msd land feature/aux --reap; test -e nul");
}

#[test]
fn no_local_branch_is_named_like_a_remotes() {
    let lab = Lab::new().then("r", "git clone -q --bare . ../o; git -C ../o branch login");
    lab.sh("r", "git remote add origin ../o; git fetch -q");
    for branch in ["origin/login", "remotes/origin/login"] {
        let refusal = lab.msd("r", &format!("dispatch a --branch {branch}")).refused(1, "bad-name");
        assert_says(&refusal["hint"], "--branch login");
    }
}

#[test]
fn a_copied_link_that_leads_out_of_the_checkout_still_leads_there() {
    let lab =
        Lab::new().then("r", "ci .worktreeinclude .env; put ../dev.env A=1; ln -s ../dev.env .env");
    lab.sh("r", "git msd dispatch a");
    assert_eq!(lab.read("r.worktrees/a/.env"), "A=1");
}

#[test]
fn a_repository_around_the_worktrees_does_not_see_them() {
    let lab = Lab::new().then(".", "git init -q .; put .git/info/exclude r/");
    lab.sh("r", "git msd dispatch a");
    assert_eq!(lab.sh(".", "git status --porcelain"), "");
}

#[test]
fn a_restored_worktree_is_tied_by_relative_paths_if_git_ties_so() {
    let lab = Lab::new()
        .then("r", "git config worktree.useRelativePaths true; git msd dispatch a --path ../w");
    let as_git_ties = lab.read("w/.git");
    lab.sh("r", "git msd reap --abandon a; git msd restore a");
    assert_eq!(lab.read("w/.git"), as_git_ties);
    lab.msd("w", "check").ok();
}
